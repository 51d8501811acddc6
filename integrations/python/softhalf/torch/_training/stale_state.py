"""Keeps a master copy or a Kahan buffer from undoing what others wrote to the weights.

Only the values can tell: a write through `.data` leaves no trace in a tensor's version, and loading
a model changes the version of weights that still fit their optimizer's state.
"""

import torch
from torch import Tensor

from softhalf import _native

# A step may leave a hair over half an ulp in a Kahan buffer. This share of it is below half.
_WITHIN_ROUNDING = 0.99


def _refresh_master(weight: Tensor, master: Tensor) -> None:
    """Takes the weight wherever the master copy does not round to it."""
    torch.where(master.to(weight.dtype) == weight, master, weight.float(), out=master)


def _refresh_compensation(weight: Tensor, compensation: Tensor) -> None:
    """If no step could have left this buffer, clears it wherever it would move the weight."""

    def moves(share: float) -> Tensor:
        return (weight + share * compensation.float()).to(weight.dtype) != weight

    if moves(_WITHIN_ROUNDING).any():
        compensation.masked_fill_(moves(1), 0)


def refresh(pairs: list[tuple[Tensor, Tensor]]) -> None:
    """Takes weights, each with its master copy or its Kahan buffer, and mends those in place."""
    may_be_stale = iter(_native._may_be_stale([pair for pair in pairs if pair[0].is_cpu]))
    for weight, extra in pairs:
        if not weight.is_cpu or next(may_be_stale):
            mend = _refresh_master if extra.dtype is torch.float32 else _refresh_compensation
            mend(weight, extra)
