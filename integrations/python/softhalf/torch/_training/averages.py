"""Averages of weights that keep moving in 16 bits, for `torch.optim.swa_utils.AveragedModel`."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch._compile import _disable_dynamo  # torch.compiler.disable would import Dynamo at once

from softhalf import Error, _native
from softhalf.torch._training.shards import local, placed_like, shard_of

Averager = Callable[[Sequence[Tensor], Sequence[Tensor], Tensor | int], None]

# The streams of random numbers start here. AveragedModel makes a call for each type, and the
# optimizers, whose rounding must not be correlated with this one, count their streams from 0.
_FIRST_STREAMS = {torch.bfloat16: 1 << 63, torch.float16: 3 << 62, torch.float32: 0}


@_disable_dynamo
@torch.no_grad()
def _update(
    averages: Sequence[Tensor],
    values: Sequence[Tensor],
    count: Tensor | int,
    *,
    rate: float | None,
    seed: int,
) -> None:
    if len(averages) != len(values):
        raise Error(f"values: has {len(values)} tensors, for {len(averages)} averages")
    if (count := int(count)) < 0:
        raise Error("count: must not be negative")
    rate = 1 / (count + 1) if rate is None else rate
    moves, others = [], []
    for number, (average, value) in enumerate(zip(averages, values, strict=True)):
        if value.shape != average.shape:
            raise Error(f"value {number}: must have the shape {tuple(average.shape)}")
        value = placed_like(f"value {number}", value, average)
        if average.dtype in _FIRST_STREAMS:
            shard = shard_of(f"average {number}", average)
            stream = _FIRST_STREAMS[average.dtype] + number
            moves.append((local(average), local(value), stream, shard))
        else:
            others.append((average, value.to(average)))
    _native._move_averages(moves, rate, seed, count)
    torch.autograd.graph.increment_version(averages)
    for average, value in others:
        if average.is_floating_point() or average.is_complex():
            average.lerp_(value, rate)
        else:
            average.copy_(value)


def _averager(rate: float | None, seed: int) -> Averager:
    if not 0 <= seed < 2**64:
        raise Error("seed: must be from 0 to 2**64 - 1")
    return partial(_update, rate=rate, seed=seed)


def get_ema_multi_avg_fn(decay: float = 0.999, *, seed: int = 0) -> Averager:
    """PyTorch's function of this name, with stochastic rounding, so that small moves count.

    The result moves `averages` toward `values` in place. It has no state: `seed` and its third
    argument, the number of models averaged so far, key the rounding. Integers are copied.
    """
    if not 0 <= decay <= 1:
        raise Error("decay: must be from 0 to 1")
    return _averager(1 - decay, seed)


def get_swa_multi_avg_fn(*, seed: int = 0) -> Averager:
    """Like `get_ema_multi_avg_fn`, but every model so far has the same weight."""
    return _averager(None, seed)
