"""A communication hook for DistributedDataParallel whose sums have one order and one rounding."""

from typing import TYPE_CHECKING

import torch
import torch.distributed as dist
from torch import Tensor

from softhalf import Error

# DDP reads a hook's annotations, so this one cannot be a string.
if TYPE_CHECKING or dist.is_available():
    from torch._C._distributed_c10d import GradBucket
else:
    GradBucket = object


def fp32_mean_hook(
    process_group: "dist.ProcessGroup | None", bucket: GradBucket
) -> torch.futures.Future[Tensor]:
    """Sums the ranks' gradients in fp32 in rank order, divides by their number, and rounds once.

        model.register_comm_hook(None, softhalf.torch.fp32_mean_hook)

    Gradients travel in their own type. Each rank sums one slice of a bucket, and shares the result.
    """
    gradients = bucket.buffer()
    if gradients.layout is not torch.strided:
        raise Error("fp32_mean_hook: does not take sparse gradients")
    ranks, count = dist.get_world_size(process_group), gradients.numel()
    slices = gradients.new_empty(ranks, -(-count // ranks))
    slices.view(-1)[:count] = gradients
    slices.view(-1)[count:] = 0
    received = torch.empty_like(slices)
    # It waits here. Started from callbacks, collectives could take another order on each rank.
    dist.all_to_all_single(
        received.view(torch.uint8), slices.view(torch.uint8), group=process_group
    )

    total = received[0].to(torch.promote_types(gradients.dtype, torch.float32))
    for term in received[1:]:
        total += term
    mean = total.div_(ranks).to(gradients.dtype)
    means = list(slices.view(torch.uint8))
    work = dist.all_gather(means, mean.view(torch.uint8), process_group, async_op=True)

    def finish(gathered: torch.futures.Future[list[Tensor]]) -> Tensor:
        gathered.wait()  # which raises if the exchange failed
        return gradients.copy_(slices.view(-1)[:count])

    result: torch.futures.Future[Tensor] = work.get_future().then(finish)
    return result
