"""Calls that a kernel refuses as they stand, and takes once they are put another way."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from softhalf.torch._functions.handlers import require, require_one_dtype

# Of the elementwise operators with a kernel, those that make real numbers of integers.
_REAL_VALUED = {"cos", "exp", "log", "rsqrt", "sigmoid", "sin", "sqrt", "tanh"}


def with_one_dtype(
    operator: OpOverload, *args: Any, out: Tensor | None = None, **kwargs: Any
) -> Any:
    """An elementwise operator on tensors of mixed types, after PyTorch's promotion."""
    name = operator._opname.removesuffix("_")
    dtype = _promoted(args)
    if name in _REAL_VALUED and not dtype.is_floating_point and not dtype.is_complex:
        dtype = torch.get_default_dtype()
    tensors = [x for x in (*args, out) if isinstance(x, Tensor)]
    if dtype not in (torch.bfloat16, torch.float16, torch.float32):
        return NotImplemented
    if all(x.dtype is dtype for x in tensors):
        return NotImplemented
    destination = args[0] if name != operator._opname else out
    cast = [x.to(dtype) if isinstance(x, Tensor) else x for x in args]
    y = getattr(torch.ops.aten, name)(*cast, **kwargs)
    if destination is None:
        return y
    require(destination.is_floating_point(), "out: has another type")
    require(destination.shape == y.shape, "out: has another shape")
    return destination.copy_(y)


def _promoted(operands: Sequence[Any]) -> torch.dtype:
    """`torch.result_type`, for any number of operands."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    strongest = [x for x in tensors if x.ndim > 0] or tensors
    require(strongest, "no operand is a tensor")
    dtype = functools.reduce(torch.promote_types, (x.dtype for x in strongest))
    model = torch.empty([0] * min(strongest[0].ndim, 1), dtype=dtype, device="cpu")
    return functools.reduce(torch.promote_types, (torch.result_type(model, x) for x in operands))


def accumulate_by_index(
    _: object, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, *options: bool
) -> Tensor:
    """`x[indices] += values` with repeats, which is the gradient of `x[indices]`, as index_add."""
    require_one_dtype(x, values)
    by_axis: list[Tensor | None] = []
    for index in indices:
        if index is not None and index.dtype in (torch.bool, torch.uint8):
            covered = x.shape[len(by_axis) : len(by_axis) + index.ndim]
            require(index.ndim > 0 and index.shape == covered, "a mask has another shape")
            by_axis += index.nonzero().unbind(1)
        else:
            require(
                index is None or index.dtype in (torch.int32, torch.int64), "an index is no integer"
            )
            by_axis.append(index)
    chosen = {axis: index for axis, index in enumerate(by_axis) if index is not None}
    require(chosen and len(by_axis) <= x.ndim, "the indices do not fit")
    axes = list(chosen)
    table = x.movedim(axes, list(range(len(axes))))
    rest = table.shape[len(axes) :]
    try:
        places = torch.broadcast_shapes(*(index.shape for index in chosen.values()))
        # Adjacent indices put their axes where they stood, and others put them first.
        start = axes[0] if axes[-1] - axes[0] < len(axes) else 0
        terms = values.expand((*rest[:start], *places, *rest[start:]))
    except RuntimeError:
        return NotImplemented  # type: ignore[no-any-return]
    require(terms.numel() > 0, "there are no terms")
    rows = torch.zeros(places, dtype=torch.int64, device=x.device)
    for axis, index in chosen.items():
        size, (least, most) = x.shape[axis], index.aminmax()
        require(-size <= least.item() and most.item() < size, "an index is out of range")
        rows = rows * size + index.remainder(size)
    terms = terms.movedim(list(range(start, start + len(places))), list(range(len(places))))
    flat = table.reshape(math.prod(table.shape[: len(axes)]), *rest)
    flat.index_add_(0, rows.flatten(), terms.reshape(-1, *rest))
    if flat.data_ptr() != x.data_ptr():
        table.copy_(flat.view(table.shape))
    return x
