"""Widens `torch.signal.windows`, whose Python code refuses 16 bits before it calls any operator."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.signal import windows

from softhalf.torch._functions.calls import SIXTEEN_BITS

Window = Callable[..., Tensor]


def _widened(window: Window) -> Window:
    @wraps(window)
    def widened(
        *args: Any, dtype: torch.dtype | None = None, requires_grad: bool = False, **named: Any
    ) -> Tensor:
        dtype = dtype or torch.get_default_dtype()
        if dtype not in SIXTEEN_BITS:
            return window(*args, dtype=dtype, requires_grad=requires_grad, **named)
        return window(*args, dtype=torch.float32, **named).to(dtype).requires_grad_(requires_grad)

    return widened


_STOCK = {name: getattr(windows, name) for name in windows.__all__}
_WIDENED = {name: _widened(window) for name, window in _STOCK.items()}


def widen_windows(is_on: bool) -> None:
    vars(windows).update(_WIDENED if is_on else _STOCK)
