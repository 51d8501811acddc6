"""Where this rank's part of a DTensor lies. Nothing here imports DTensor before the user has."""

import math
import sys
from typing import TYPE_CHECKING, Any, TypeGuard

import torch
from torch import Tensor

from softhalf import Error

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor

# The shape of the whole tensor, and where on each axis the local part starts.
Shard = tuple[tuple[int, ...], tuple[int, ...]]

_shards: dict[Any, Shard] = {}  # by shape and spec, since finding one takes longer than a step


def is_dtensor(tensor: object) -> TypeGuard["DTensor"]:
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(tensor, module.DTensor)


def local(tensor: Any) -> Any:
    """The memory that this rank holds of a DTensor. Anything else is returned as it is."""
    if not is_dtensor(tensor):
        return tensor
    part = tensor.to_local()
    return part if part.numel() > 0 else part.reshape(0)  # empty shards come in several shapes


def _check_placements(name: str, tensor: "DTensor") -> None:
    for axis, placement in enumerate(tensor.placements):
        if placement.is_partial():
            raise Error(f"{name}: is a partial sum, so no rank holds its values")
        if (factor := getattr(placement, "split_factor", 1)) == 1:
            continue
        # FSDP2 marks so an axis that tensor parallelism has split first. That leaves one block.
        later = list(enumerate(tensor.placements))[axis + 1 :]
        dim = getattr(placement, "dim", None)
        sizes = (tensor.device_mesh.size(i) for i, each in later if getattr(each, "dim", -1) == dim)
        if math.prod(sizes) != factor:
            raise Error(f"{name}: has shards that are not one block each")


def shard_of(name: str, tensor: Tensor) -> Shard | None:
    """None for a plain tensor."""
    if not is_dtensor(tensor):
        return None
    key = tensor.shape, tensor.device_mesh, tensor.placements, tensor.device_mesh.get_rank()
    if (shard := _shards.get(key)) is None:
        _check_placements(name, tensor)
        (chunk,) = tensor.__create_chunk_list__()
        shard = _shards[key] = tuple(tensor.shape), tuple(chunk.offsets)
    return shard


def placed_like(name: str, tensor: Tensor, model: Tensor) -> Tensor:
    """The same values, split over the ranks as `model` is. Only a DTensor may need other ranks."""
    if not is_dtensor(model):
        if is_dtensor(tensor):
            raise Error(f"{name}: is a DTensor, but what it belongs to is not")
        return tensor
    if not is_dtensor(tensor):
        split = torch.distributed.tensor.distribute_tensor
        return split(tensor.detach(), model.device_mesh, model.placements, src_data_rank=None)
    if tensor.device_mesh != model.device_mesh:
        raise Error(f"{name}: is on another device mesh than what it belongs to")
    if tensor.placements == model.placements:
        return tensor
    return tensor.redistribute(placements=model.placements)
