"""The steps of one optimizer's weights: each is checked as it is added, and then all are taken."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

import softhalf
from softhalf import Error, StepRule, _native
from softhalf.torch._training.shards import Shard, local, placed_like, shard_of
from softhalf.torch._training.stale_state import refresh


class Recipe(NamedTuple):
    """What the weights of a group share."""

    rule: StepRule
    has_float_moments: bool
    keys: tuple[str, ...]
    """Of a state: the count, the Kahan buffer, the master copy, and then the moments."""


class _GpuStep(NamedTuple):
    rule: StepRule
    arrays: list[Any]
    counter: Tensor
    steps_done: int
    number: int
    first_index: int


def _first_index(weight: Tensor, shard: Shard | None) -> int:
    if shard is None or weight.numel() == 0 or weight.ndim == 0:
        return 0
    whole, offsets = shard
    if weight.shape[1:] != whole[1:]:
        raise Error("weight: on a GPU, only its first axis may be sharded")
    return offsets[0] * weight[0].numel()


class Steps:
    """Use it without gradients. A state's buffers and its count are updated in place."""

    def __init__(self, capacity: int, *, counts_each_move: bool) -> None:
        self._on_cpu = _native._StepList(capacity)
        self._on_gpus: list[_GpuStep] = []
        self._counts_each_move = counts_each_move
        self._dtensors: list[Tensor] = []

    def add_ready(
        self, recipe: Recipe, first_number: int, weights: list[Tensor], states: Mapping[Tensor, Any]
    ) -> list[int]:
        """Quickly adds the usual weights of a group, and returns the places of those to `add`."""
        rule, has_float_moments, keys = recipe
        return self._on_cpu.add_ready(rule, has_float_moments, first_number, weights, states, keys)

    def add(
        self,
        recipe: Recipe,
        number: int,
        weight: Tensor,
        gradient: Tensor,
        state: Mapping[str, Any],
    ) -> None:
        """`state` has just what the recipe calls for, placed as the weight is."""
        rule, has_float_moments, keys = recipe
        part, shard = local(weight), shard_of("weight", weight)
        gradient = local(placed_like("gradient", gradient, weight))
        counter, compensation, master, *moments = (local(state.get(key)) for key in keys)
        if part.is_cpu:
            buffers = counter, compensation, master, *moments
            self._on_cpu.add(rule, has_float_moments, number, shard, part, gradient, *buffers)
        else:
            extra = compensation if master is None else master
            arrays = [part, gradient, *(*moments, None)[:2], extra]
            first_index = _first_index(part, shard)
            self._on_gpus.append(_GpuStep(rule, arrays, counter, int(counter), number, first_index))
        if part is not weight:
            self._dtensors.append(weight)

    def run(self) -> None:
        extras = [(each.arrays[0], each.arrays[-1]) for each in self._on_gpus]
        refresh(self._on_cpu.extras + [pair for pair in extras if pair[1] is not None])
        self._on_cpu.run()
        for rule, arrays, counter, steps_done, number, first_index in self._on_gpus:
            step = 1 + (int(counter) if self._counts_each_move else steps_done)
            softhalf.optimizer_step(
                rule, *arrays, step=step, tensor=number, first_index=first_index
            )
            counter.fill_(step)
        torch.autograd.graph.increment_version(self._on_cpu.weights + self._dtensors)
