"""Softmax, activations, and the gradient of an embedding."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

import softhalf
from softhalf.torch._handlers import Handler, destination, handles, require, require_one_dtype


def _along(dim: int, kernel: Handler, first: Tensor, *others: Tensor, out: Tensor | None) -> Tensor:
    """Runs a kernel for the last axis on another one."""
    require(-first.ndim <= dim < first.ndim, "dim: is not an axis")
    require(all(other.shape == first.shape for other in others), "the shapes do not match")
    require_one_dtype(first, *others)
    out = destination(out, first, first.shape)
    if dim in (-1, first.ndim - 1):
        kernel(first, *others, out=out)
    else:
        kernel(*(x.transpose(dim, -1) for x in (first, *others)), out=out.transpose(dim, -1))
    return out


def _handle_softmax(name: str, kernel: Handler, gradient: Handler) -> None:
    @handles(f"_{name}", f"_{name}.out")
    def forward(x: Tensor, dim: int, half_to_float: bool, *, out: Tensor | None = None) -> Tensor:
        require(not half_to_float, "half_to_float: is set")
        return _along(dim, kernel, x, out=out)

    @handles(f"_{name}_backward_data")
    def backward(dy: Tensor, y: Tensor, dim: int, input_dtype: torch.dtype) -> Tensor:
        require(input_dtype is dy.dtype, "input_dtype: is not that of the gradient")
        return _along(dim, gradient, y, dy, out=None)


_handle_softmax("softmax", softhalf.softmax, softhalf.softmax_backward)
_handle_softmax("log_softmax", softhalf.log_softmax, softhalf.log_softmax_backward)


def _elementwise(kernel: Handler, first: Tensor, *others: Tensor, out: Tensor | None) -> Tensor:
    """Runs a kernel in the order of the output's memory, which by default is that of `first`."""
    require(all(other.shape == first.shape for other in others), "the shapes do not match")
    require_one_dtype(first, *others)
    if out is None:
        out = torch.empty_like(first)
    elif out is not first:
        destination(out, first, first.shape)
    if out.is_contiguous():
        kernel(first, *others, out=out)
    else:
        order = sorted(range(out.ndim), key=out.stride, reverse=True)
        kernel(*(x.permute(order) for x in (first, *others)), out=out.permute(order))
    return out


def _gelu(approximate: str = "none") -> str:
    require(approximate in ("none", "tanh"), "approximate: is unknown")
    return "gelu" if approximate == "none" else "gelu_tanh"


def _handle_activation(name: str, function: Callable[..., str], *, has_backward: bool) -> None:
    """`function` turns the operator's options into softhalf's name for it."""

    @handles(f"{name}.out")
    def forward(x: Tensor, *, out: Tensor | None = None, **options: str) -> Tensor:
        return _elementwise(partial(softhalf.activation, function(**options)), x, out=out)

    @handles(f"{name}_")
    def in_place(x: Tensor, **options: str) -> Tensor:
        return forward(x, out=x, **options)

    def backward(dy: Tensor, x: Tensor, **options: str) -> Tensor:
        kernel = partial(softhalf.activation_backward, function(**options))
        return _elementwise(kernel, x, dy, out=None)

    if name != "silu":  # which has a native kernel
        handles(name)(forward)
    if has_backward:
        handles(f"{name}_backward")(backward)


_handle_activation("gelu", _gelu, has_backward=True)
_handle_activation("silu", lambda: "silu", has_backward=True)
# PyTorch takes these gradients from the result, with plain arithmetic.
_handle_activation("sigmoid", lambda: "sigmoid", has_backward=False)
_handle_activation("tanh", lambda: "tanh", has_backward=False)


@handles("embedding_dense_backward")
def embedding_backward(
    dy: Tensor, indices: Tensor, entries: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    """PyTorch sums in 16 bits here, where the gradient of a frequent token stops growing."""
    require(not scale_grad_by_freq, "scale_grad_by_freq: is set")
    require(entries >= 0, "num_weights: is negative")
    return softhalf.embedding_backward(dy, indices, entries, ignore_index=padding_idx)
