"""Reproducible ranges. PyTorch's restart their arithmetic at each vector, and for each thread."""

import math
from typing import Any

import torch
from torch import Tensor

from softhalf.torch._formulas.elementary import exp_of_double
from softhalf.torch._formulas.kernel import defines


@defines("arange.start_out")
def _arange(start: float, end: float, step: float) -> Any:
    if step == 0 or not 0 <= (end - start) / step < 2**53:
        return NotImplemented
    return (torch.arange(math.ceil((end - start) / step)).double() * step + start).float()


def _evenly(start: float, end: float, steps: int) -> Tensor:
    """In fp64, from the nearer end, so that both ends are exact."""
    places, step = torch.arange(steps).double(), (end - start) / max(1, steps - 1)
    return torch.where(
        places < steps / 2, places * step + start, (places - (steps - 1)) * step + end
    )


@defines("linspace.out")
def _linspace(start: float, end: float, steps: int) -> Any:
    return NotImplemented if steps < 0 else _evenly(start, end, steps).float()


@defines("logspace.out")
def _logspace(start: float, end: float, steps: int, base: float) -> Any:
    if steps < 0 or base <= 0:
        return NotImplemented
    return exp_of_double(_evenly(start, end, steps) * math.log(base))
