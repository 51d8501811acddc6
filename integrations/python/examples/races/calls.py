"""Single calls on random operands, in any type and grad mode, raced against stock fp32."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor

from races.timing import FORMATS, Contender, batched, take_turns
from softhalf.torch import enabled

GRAD_MODES: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "recording": torch.enable_grad,
    "with backward": torch.enable_grad,
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
}

Row = TypeVar("Row")
Setup = Callable[[torch.dtype], Callable[[], float]]
"""Makes the operands in a type, and gives what measures one call."""


@dataclass(frozen=True)
class Classes:
    """An operand of random integers below `count`."""

    count: int
    shape: tuple[int, ...]


def call(
    function: Callable[..., Tensor],
    *shapes: tuple[int, ...] | Classes,
    mode: str = "no_grad",
    spread: float = 1.0,
) -> Setup:
    """Operands are normal, with a standard deviation of `spread`, and require gradients."""

    def setup(dtype: torch.dtype) -> Callable[[], float]:
        torch.manual_seed(0)
        operands = [
            torch.randint(shape.count, shape.shape)
            if isinstance(shape, Classes)
            else (spread * torch.randn(shape)).to(dtype).requires_grad_()
            for shape in shapes
        ]
        leaves = [x for x in operands if x.requires_grad]
        forward = partial(function, *operands)
        timed = batched(forward)
        if mode == "with backward":
            with enabled():
                gradient = torch.randn_like(forward())
            timed = batched(lambda: torch.autograd.grad(forward(), leaves, gradient))

        def measure() -> float:
            with GRAD_MODES[mode]():
                return timed()

        return measure

    return setup


def against_fp32(setup: Setup, rounds: int) -> tuple[float, list[str]]:
    """The seconds of stock fp32, and the backend's speed in each format."""
    fp32 = Contender("fp32", setup(torch.float32))
    ours = [Contender(name, setup(dtype), enabled) for name, dtype in FORMATS.items()]
    take_turns([fp32, *ours], rounds)
    return fp32.median, [f"{each.speed(fp32):.2f}" for each in ours]


def matching(rows: Mapping[str, Row], args: Namespace) -> Iterator[tuple[str, Row]]:
    return ((name, row) for name, row in rows.items() if re.search(args.match, name))
