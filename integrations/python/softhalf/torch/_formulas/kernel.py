"""Turns a formula on fp32 tensors into a kernel for all forms and types of its operator."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._ops import OpOverload

from softhalf.torch._functions.calls import (
    SIXTEEN_BITS,
    Signature,
    floating,
    named,
    operand_types,
    returned,
    signature,
    store,
)

Formula = Callable[..., Any]
_AnyFormula = TypeVar("_AnyFormula", bound=Formula)

# By operator.
KERNELS: dict[str, Formula] = {}


def _is_operand(form: Signature, name: str) -> bool:
    """Also where an overload takes a number in a tensor's place."""
    return name in form.tensors or name in ("self", "other")


def _result_type(form: Signature, call: dict[str, Any], promotes: bool) -> torch.dtype | None:
    """None for a mix of types that PyTorch refuses."""
    operands = [x for name, x in call.items() if _is_operand(form, name) and x is not None]
    if any(x.is_complex() for x in operands if isinstance(x, Tensor)):
        return None
    if any(isinstance(x, complex) for x in call.values()):
        return None
    if promotes:
        if "grad_output" in call:
            return call["self"].dtype  # type: ignore[no-any-return]
        dtype = torch.result_type(operands[0], operands[-1])
        return dtype if dtype.is_floating_point else None
    types = operand_types(form, call)
    if call.get("dtype") is not None:
        # Operands are first cast to `dtype`, except that norms refuse to narrow them.
        is_widening = call["dtype"] is torch.float32 and types <= set(SIXTEEN_BITS)
        types = {call["dtype"]} | (types if "norm" in form.name and not is_widening else set())
    types |= {out.dtype for out in floating(call, form.outs)}
    return types.pop() if len(types) == 1 else None


def _can_store(result: Tensor, out: Tensor, promotes: bool, may_grow: bool) -> bool:
    fits = out.shape == result.shape or (may_grow and out.numel() == 0)
    return fits and (out.dtype is result.dtype or (promotes and out.is_floating_point()))


def kernel(formula: Formula, *, promotes: bool = False, widens: bool = True) -> Formula:
    """The formula takes the schema's arguments in order, less `dtype` and the `out` tensors.

    It returns NotImplemented where PyTorch would raise. Its fp32 results are rounded once.
    `promotes`: operands may have any types, and all arrive as fp32. A gradient has `self`'s.
    `widens`: if false, tensors arrive as they are, and the formula also rounds its results.
    """

    def run(operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
        form = signature(operator)
        call = form.defaults | named(form, args, kwargs)
        dtype = _result_type(form, call, promotes) if widens else torch.float32
        if dtype not in (*SIXTEEN_BITS, torch.float32):
            return NotImplemented

        def operand(name: str) -> Any:
            x = call[name]
            if not _is_operand(form, name) or x is None or not widens:
                return x
            if not isinstance(x, Tensor):
                return torch.scalar_tensor(x, dtype=torch.float32)
            if call.get("dtype") is not None:
                x = x.to(dtype)
            return x.float() if promotes or x.is_floating_point() else x

        names = [name for name in form.defaults if name != "dtype" and name not in form.outs]
        results = formula(*map(operand, names))
        if results is NotImplemented:
            return NotImplemented
        rounded = tuple(
            x.to(dtype) if x is not None and x.dtype is torch.float32 else x
            for x in (results if isinstance(results, tuple) else (results,))
        )
        written = [(x, call[name]) for x, name in zip(rounded, form.returned, strict=True) if name]
        if not all(_can_store(x, out, promotes, bool(form.outs)) for x, out in written):
            return NotImplemented
        for x, out in written:
            store(x, out)
        return returned(form, call, rounded if len(rounded) > 1 else rounded[0], lambda x: x)

    return run


def defines(*names: str, **options: bool) -> Callable[[_AnyFormula], _AnyFormula]:
    """Enters the formula's kernel, with the options of `kernel`, for the named operators."""

    def register(formula: _AnyFormula) -> _AnyFormula:
        KERNELS.update(dict.fromkeys(names, kernel(formula, **options)))
        return formula

    return register
