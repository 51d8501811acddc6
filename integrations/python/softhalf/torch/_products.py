"""Matrix products. `matmul`, `linear`, `einsum`, `mv` and their gradients all end in these, or
in the native kernels for `mm` and `linear`.
"""

import math
from typing import Any

import torch
from torch import Tensor

from softhalf import Error, activation, gemm
from softhalf.torch._handlers import Handler, destination, handles, require, require_one_dtype

Scalar = complex  # to a type checker, also an int or a float


def _product_shape(a: Tensor, b: Tensor, rank: int) -> tuple[int, ...]:
    left, right = a.shape, b.shape
    require_one_dtype(a, b)
    require(len(left) == len(right) == rank, "an operand has the wrong rank")
    require(left[:-2] == right[:-2] and left[-1] == right[-2], "the shapes do not match")
    return (*left[:-1], right[-1])


def _factor(value: Scalar) -> float:
    if isinstance(value, complex) or not math.fabs(value) <= torch.finfo(torch.float32).max:
        raise Error("alpha or beta is not a finite fp32 number")
    return float(value)


def _accumulate(
    addend: Tensor, a: Tensor, b: Tensor, beta: Scalar, alpha: Scalar, out: Tensor
) -> None:
    """out = beta * addend + alpha * a @ b, rounded once. The addend may be `out` itself."""
    alpha, beta = _factor(alpha), _factor(beta)
    if addend.is_set_to(out):
        gemm(a, b, alpha=alpha, beta=beta, out=out)
    elif beta == 1:
        gemm(a, b, alpha=alpha, bias=addend, out=out)
    elif beta != 0:
        gemm(a, b, alpha=alpha, bias=addend.float() * beta, out=out)
    else:
        # A NaN in the addend must not get past, though a wrong shape must be refused.
        sizes = zip(reversed(addend.shape), reversed(out.shape), strict=False)
        fits = addend.ndim <= out.ndim and all(own in (1, size) for own, size in sizes)
        require(fits, "the addend does not broadcast to the product")
        gemm(a, b, alpha=alpha, out=out)


@handles("mm.out")
def mm_out(a: Tensor, b: Tensor, *, out: Tensor) -> Tensor:
    return gemm(a, b, out=destination(out, a, _product_shape(a, b, 2)))


@handles("bmm", "bmm.out")
def bmm(a: Tensor, b: Tensor, *, out: Tensor | None = None) -> Tensor:
    return gemm(a, b, out=destination(out, a, _product_shape(a, b, 3)))


@handles("dot", "vdot")
def dot(a: Tensor, b: Tensor) -> Tensor:
    require(a.ndim == 1 == b.ndim, "an operand has the wrong rank")
    out = a.new_empty(())
    mm_out(a[None], b[:, None], out=out[None, None])
    return out


def _adding(rank: int) -> Handler:
    def add_product(
        addend: Tensor,
        a: Tensor,
        b: Tensor,
        *,
        beta: Scalar = 1,
        alpha: Scalar = 1,
        out: Tensor | None = None,
    ) -> Tensor:
        require_one_dtype(addend, a)
        out = destination(out, a, _product_shape(a, b, rank))
        _accumulate(addend, a, b, beta, alpha, out)
        return out

    return add_product


addmm, baddbmm = _adding(2), _adding(3)


def addbmm(addend: Tensor, a: Tensor, b: Tensor, **options: Any) -> Any:
    """One product whose sum runs over the batch too, so that it rounds only once."""
    _product_shape(a, b, 3)
    return addmm(addend, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **options)


def addmv(addend: Tensor, a: Tensor, x: Tensor, *, out: Tensor | None = None, **scales: Any) -> Any:
    require(a.ndim == 2 and x.ndim == 1 and addend.ndim <= 1, "an operand has the wrong rank")
    out = destination(out, a, a.shape[:1])
    addmm(addend.reshape(1, addend.numel()), x[None], a.T, out=out[None], **scales)
    return out


@handles("linear.out")
def linear_out(x: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Tensor) -> Any:
    """PyTorch's kernel rounds before it adds the bias, unless x is a matrix."""
    if bias is None or x.ndim == 2:
        return NotImplemented
    y = torch.nn.functional.linear(x, weight, bias)
    return destination(out, y, y.shape).copy_(y)


@handles("_addmm_activation")
def addmm_activation(*operands: Tensor, use_gelu: bool = False, **scales: Scalar) -> Any:
    """It rounds twice, as the two operators do that it stands for."""
    y = addmm(*operands, **scales)
    return activation("gelu" if use_gelu else "relu", y, out=y)


def _handle_all_forms(name: str, handler: Handler) -> None:
    handles(name, f"{name}.out")(handler)

    @handles(f"{name}_")
    def in_place(addend: Tensor, a: Tensor, b: Tensor, **scales: Scalar) -> Any:
        require(addend.numel() > 0, "an empty tensor cannot grow in place")
        return handler(addend, a, b, out=addend, **scales)


_handle_all_forms("addmm", addmm)
_handle_all_forms("baddbmm", baddbmm)
_handle_all_forms("addbmm", addbmm)
_handle_all_forms("addmv", addmv)
