"""Linear layers in which PyTorch would round the product before it adds the bias."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from softhalf.torch._functions.handlers import require, require_one_dtype


def linear_on_rows(_: object, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    """One addmm on the rows of x, in operators that autograd and tracers record."""
    # To inspect a symbolic size would fix it, and those exist only under the Python dispatcher.
    if bias is None or torch._C._dispatch_tls_is_dispatch_key_included(
        torch.DispatchKey.PythonDispatcher
    ):
        return NotImplemented
    if x.ndim in (0, 2) or weight.ndim not in (1, 2) or x.is_nested:
        return NotImplemented
    if any(each.layout is not torch.strided or each.dtype != x.dtype for each in (x, weight, bias)):
        return NotImplemented
    shape, width = (*x.shape[:-1], *weight.shape[:-1]), x.shape[-1]
    sizes = zip(reversed(bias.shape), reversed(shape), strict=False)
    fits = bias.ndim <= len(shape) and all(own in (1, size) for own, size in sizes)
    if not fits or width != weight.shape[-1] or x.numel() == 0:
        return NotImplemented
    rows, matrix = x.reshape(-1, width), weight.reshape(math.prod(weight.shape[:-1]), width)
    if bias.ndim >= weight.ndim:
        bias = bias.expand(shape).reshape(len(rows), len(matrix))
    return torch.ops.aten._unsafe_view(torch.addmm(bias, rows, matrix.T), shape)


def linear_into(
    _: object, x: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Tensor
) -> Tensor:
    require_one_dtype(x, out)
    y = F.linear(x, weight, bias)
    require(out.shape == y.shape or out.numel() == 0, "out: has another shape")
    return out.resize_(y.shape).copy_(y)
