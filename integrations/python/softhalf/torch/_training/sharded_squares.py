"""`softhalf.sum_squares` of DTensors, with the bits that the whole tensors would give.

That sum adds one term for each block of elements. So the ranks exchange the terms of the blocks
that they hold whole, and the values of those that they share.
"""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

import softhalf
from softhalf import _native
from softhalf.torch._training.shards import local

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor

_BLOCK = _native._SQUARES_BLOCK


class _Cut(NamedTuple):
    """A shard: the values before its first whole block, its whole blocks, and the values after."""

    head: int
    blocks: int
    tail: int


def _cut(tensor: Tensor, rank: int, ranks: int) -> _Cut:
    """The first axis is split as by `torch.chunk`."""
    count, rows = tensor.numel(), tensor.shape[0]
    share = -(-rows // ranks) * (count // rows)
    begin, end = min(rank * share, count), min((rank + 1) * share, count)
    head = min(-begin % _BLOCK, end - begin)
    return _Cut(head, *divmod(end - begin - head, _BLOCK))


def _gather(own: Tensor, sizes: list[list[int]], group: "dist.ProcessGroup") -> list[list[Tensor]]:
    """For each rank, its vector, in pieces of the sizes that are listed for it."""
    padded = own.new_zeros(max(1, *map(sum, sizes)))
    padded[: len(own)] = own
    vectors = [torch.empty_like(padded) for _ in sizes]
    dist.all_gather([each.view(torch.uint8) for each in vectors], padded.view(torch.uint8), group)
    return [list(v[: sum(each)].split(each)) for v, each in zip(vectors, sizes, strict=True)]


def _sum_row_shards(tensors: list["DTensor"], group: "dist.ProcessGroup") -> list[float]:
    ranks = group.size()
    cuts = [[_cut(tensor, rank, ranks) for tensor in tensors] for rank in range(ranks)]
    bodies: list[Tensor] = []
    ends: list[Tensor] = []
    for tensor, cut in zip(tensors, cuts[group.rank()], strict=True):
        head, body, tail = local(tensor).flatten().split([cut.head, cut.blocks * _BLOCK, cut.tail])
        bodies.append(body)
        ends += head, tail
    own_terms = ends[0].new_tensor(_native._sum_squares_of_blocks(bodies), dtype=torch.float64)
    terms = _gather(own_terms, [[cut.blocks for cut in each] for each in cuts], group)
    end_sizes = [[size for cut in each for size in (cut.head, cut.tail)] for each in cuts]
    values = _gather(torch.cat(ends), end_sizes, group)

    sums = []
    for number in range(len(tensors)):
        total, shared = 0.0, ends[0][:0]  # the block that has begun
        for rank in range(ranks):
            head, tail = values[rank][2 * number : 2 * number + 2]
            shared = torch.cat([shared, head])
            if len(shared) == _BLOCK:
                total, shared = total + softhalf.sum_squares(shared), shared[:0]
            for term in terms[rank][number].tolist():
                total += term
            shared = torch.cat([shared, tail])
        sums.append(total + softhalf.sum_squares(shared))
    return sums


def _row_group(tensor: "DTensor") -> "dist.ProcessGroup | None":
    """The ranks that split a CPU tensor's first axis, if it is split in no other way."""
    axes = [axis for axis, each in enumerate(tensor.placements) if not each.is_replicate()]
    if len(axes) != 1 or not tensor.is_cpu or tensor.numel() == 0:
        return None
    placement = tensor.placements[axes[0]]
    if not placement.is_shard(0) or hasattr(placement, "split_factor"):
        return None
    return tensor.device_mesh.get_group(axes[0])


def sum_squares_of_shards(tensors: dict[int, "DTensor"]) -> dict[int, float]:
    """A sum for each key. Tensors that are not split by rows alone are gathered, one at a time."""
    sums = {}
    batches: dict[tuple[dist.ProcessGroup, torch.dtype], dict[int, DTensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        if (group := _row_group(tensor)) is None:
            sums[key] = softhalf.sum_squares(tensor.full_tensor())
        else:
            batches[group, tensor.dtype][key] = tensor
    for (group, _), batch in batches.items():
        sums.update(zip(batch, _sum_row_shards(list(batch.values()), group), strict=True))
    return sums
