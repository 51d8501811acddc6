"""What the replacements of PyTorch's kernels share.

A handler has the parameters and defaults of its ATen operator, and is called only if its first
argument is bf16 or fp16. Unless sure that PyTorch would accept the call, it raises `Error` before
it writes anything. The call then goes to PyTorch's kernel, which gives its own result or error.
So does a call that is not softhalf's to take, for which the handler returns `NotImplemented`.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from softhalf import Error

Handler = Callable[..., Any]
_AnyHandler = TypeVar("_AnyHandler", bound=Handler)

# By operator and dispatch key.
HANDLERS: dict[tuple[str, str], Handler] = {}


def handles(*operators: str, key: str = "CPU") -> Callable[[_AnyHandler], _AnyHandler]:
    def register(handler: _AnyHandler) -> _AnyHandler:
        HANDLERS.update({(operator, key): handler for operator in operators})
        return handler

    return register


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Error(reason)


def require_one_dtype(first: Tensor, *others: Tensor | None) -> None:
    for other in others:
        if other is not None and other.dtype is not first.dtype:
            raise Error("the operands have different types")


def is_plain(*tensors: Tensor | None) -> bool:
    """False if a tracer, a transform or a subclass must see each operation."""
    return (
        torch._C._len_torch_dispatch_stack() == 0
        and not torch._C._are_functorch_transforms_active()
        and torch.autograd.forward_ad._current_level < 0
        and all(
            x is None or (type(x) in (Tensor, torch.nn.Parameter) and torch._C._has_storage(x))
            for x in tensors
        )
    )


def destination(out: Tensor | None, like: Tensor, shape: Sequence[int]) -> Tensor:
    """The caller's `out`, grown if it is empty, or else a new tensor."""
    if out is None:
        return like.new_empty(shape)
    require_one_dtype(like, out)
    if out.shape != tuple(shape):
        require(out.numel() == 0, "out: has another shape")
        out.resize_(shape)
    return out
