"""What the Python functions in the table of operators share.

Such a function takes its ATen operator, and then that one's arguments. Unless sure that PyTorch
would accept the call, it raises `Error` before it writes anything. The call then goes to PyTorch's
kernel, which gives its own result or error. So does a call that is not softhalf's to take, for
which the function returns `NotImplemented`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from softhalf import Error

Function = Callable[..., Any]


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Error(reason)


def require_one_dtype(first: Tensor, *others: Tensor | None) -> None:
    for other in others:
        if other is not None and other.dtype is not first.dtype:
            raise Error("the operands have different types")


def is_plain(*values: object) -> bool:
    """False if a tracer, a transform or a subclass must see each operation on these."""
    return (
        torch._C._len_torch_dispatch_stack() == 0
        and not torch._C._are_functorch_transforms_active()
        and all(_is_plain_tensor(x) for x in values if isinstance(x, Tensor))
    )


def _is_plain_tensor(x: Tensor) -> bool:
    return (
        not torch._C._dispatch_keys(x).has(torch.DispatchKey.Python)
        and torch._C._has_storage(x)
        and not x.is_nested
        and torch.autograd.forward_ad.unpack_dual(x).tangent is None
    )
