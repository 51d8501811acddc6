"""Reads a call of any ATen operator by its schema: what it reads, writes, and computes in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

SIXTEEN_BITS = (torch.bfloat16, torch.float16)


@dataclass(frozen=True)
class Signature:
    name: str
    """Of the functional form: "erf" for `erf_` and `erf.out` too."""
    defaults: dict[str, Any]
    """All parameters, in order. None where there is no default."""
    positional: tuple[str, ...]
    tensors: tuple[str, ...]
    """The parameters that take a tensor, or a list of them, other than `outs`."""
    outs: tuple[str, ...]
    updated: tuple[str, ...]
    """The parameters that are both read and written."""
    returned: tuple[str | None, ...]
    """For each result, the parameter that it is, or None for a new value."""
    is_pointwise: bool


@cache
def signature(operator: OpOverload) -> Signature:
    parameters = operator._schema.arguments
    written = [p for p in parameters if p.alias_info is not None and p.alias_info.is_write]
    outs = tuple(p.name for p in written if p.kwarg_only)
    by_alias = {frozenset(p.alias_info.before_set): p.name for p in written if p.alias_info}
    packet = operator.overloadpacket
    return Signature(
        name=packet.__name__.removesuffix("_"),
        defaults={p.name: p.default_value for p in parameters},
        positional=tuple(p.name for p in parameters if not p.kwarg_only),
        tensors=tuple(p.name for p in parameters if "Tensor" in str(p.type) and p.name not in outs),
        outs=outs,
        updated=tuple(p.name for p in written if not p.kwarg_only),
        returned=tuple(
            by_alias.get(frozenset(r.alias_info.before_set)) if r.alias_info else None
            for r in operator._schema.returns
        ),
        # Not every overload carries the tag.
        is_pointwise=any(
            torch.Tag.pointwise in getattr(packet, overload).tags for overload in packet.overloads()
        ),
    )


def named(form: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments that were given, by name."""
    return dict(zip(form.positional, args, strict=False)) | kwargs


def floating(arguments: dict[str, Any], names: tuple[str, ...]) -> Iterator[Tensor]:
    """The real floating-point tensors among the named arguments, also inside lists."""
    for name in names:
        value = arguments.get(name)
        for x in value if isinstance(value, list | tuple) else (value,):
            if isinstance(x, Tensor) and x.dtype.is_floating_point:
                yield x


def operand_types(form: Signature, arguments: dict[str, Any]) -> set[torch.dtype]:
    """The floating-point types that decide the result's. A scalar tensor yields, if pointwise."""
    operands = list(floating(arguments, form.tensors))
    if form.is_pointwise and any(x.ndim for x in operands):
        return {x.dtype for x in operands if x.ndim}
    return {x.dtype for x in operands}


def store(result: Tensor, out: Tensor) -> Tensor:
    """Copies into `out`, which takes the result's shape and layout if it has another shape."""
    if out.shape != result.shape:
        out.resize_(result.shape)
        if not result.is_contiguous():
            out.as_strided_(result.shape, torch.empty_like(result, device="meta").stride())
    return out.copy_(result)


def returned(
    form: Signature, arguments: dict[str, Any], results: Any, finish: Callable[[Any], Any]
) -> Any:
    """What the operator must return: the arguments that it wrote, and new results, finished."""
    if not form.returned:
        return None
    values = tuple(
        finish(result) if name is None else arguments[name]
        for name, result in zip(
            form.returned, results if len(form.returned) > 1 else (results,), strict=True
        )
    )
    return values if len(values) > 1 else values[0]
