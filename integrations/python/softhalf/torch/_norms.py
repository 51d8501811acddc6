"""LayerNorm and RMSNorm.

These are replaced above autograd. Below it, PyTorch has no RMSNorm on the CPU, and its LayerNorm
hands the backward pass a mean and a deviation that are rounded to 16 bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import softhalf
from softhalf.torch._handlers import Handler, handles, is_plain, require, require_one_dtype

_STATISTICS = 4
_Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]


@dataclass(frozen=True)
class _Kind:
    forward: Handler
    backward: Handler
    is_centred: bool

    def gradients(self, eps: float, x: Tensor, weight: Tensor | None, dy: Tensor) -> _Gradients:
        """Of x, the weight and the bias, in fp32, by operations that autograd can differentiate."""
        x, dy = x.float(), dy.float()
        x = x - x.mean(-1, keepdim=True) if self.is_centred else x
        scale = (x.square().mean(-1, keepdim=True) + eps).rsqrt()
        normalized = x * scale
        dx = dy if weight is None else dy * weight
        dx = dx - dx.mean(-1, keepdim=True) if self.is_centred else dx
        dx = scale * (dx - normalized * (dx * normalized).mean(-1, keepdim=True))
        width = x.shape[-1]
        return dx, (dy * normalized).reshape(-1, width).sum(0), dy.reshape(-1, width).sum(0)


_LAYER = _Kind(softhalf.layer_norm, softhalf.layer_norm_backward, is_centred=True)
_RMS = _Kind(softhalf.rms_norm, softhalf.rms_norm_backward, is_centred=False)


def _rows(x: Tensor, axes: int) -> Tensor:
    """With the last `axes` axes as one."""
    return x if axes == 1 else x.reshape(*x.shape[:-axes], -1)


def _forward(
    kind: _Kind, axes: int, x: Tensor, weight: Tensor | None, bias: Tensor | None, **options: Any
) -> Any:
    """Like PyTorch's, the result is no view."""
    if axes == 1:
        return kind.forward(x, weight, bias, **options)
    y = x.new_empty(x.shape)
    kind.forward(_rows(x, axes), weight, bias, out=_rows(y, axes), **options)
    return y


class _Norm(torch.autograd.Function):
    """The weight and the bias are vectors."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor | None,
        bias: Tensor | None,
        kind: _Kind,
        axes: int,
        eps: float,
    ) -> Any:
        statistics = x.new_empty((*x.shape[:-axes], _STATISTICS), dtype=torch.float32)
        y = _forward(kind, axes, x, weight, bias, eps=eps, statistics=statistics)
        needs_dx, needs_dweight, needs_dbias = ctx.needs_input_grad[:3]
        dweight_dtype = weight.dtype if needs_dweight and weight is not None else None
        dbias_dtype = bias.dtype if needs_dbias and bias is not None else None
        ctx.options = kind, axes, eps, dweight_dtype, dbias_dtype
        # Only dx depends on the weight. The caller may overwrite what is not saved.
        ctx.save_for_backward(x, weight if needs_dx else None, statistics)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        whole, weight, statistics = ctx.saved_tensors
        kind, axes, eps, *dtypes = ctx.options
        if dy._is_zerotensor():  # which has no memory
            dy = torch.zeros_like(whole)
        elif dy.is_sparse:
            dy = dy.to_dense()
        x, dy = _rows(whole, axes), _rows(dy, axes)
        operands = x, statistics, dy, weight
        if not torch.is_grad_enabled() and is_plain(dy):
            dweight, dbias = [each and x.new_empty(x.shape[-1], dtype=each) for each in dtypes]
            dx = kind.backward(*operands, dweight=dweight, dbias=dbias)
        else:
            found = zip(kind.gradients(eps, x, weight, dy), (x.dtype, *dtypes), strict=True)
            dx, dweight, dbias = (dtype and each.to(dtype, copy=True) for each, dtype in found)
            if is_plain(dy):  # They keep their graph, and get the kernel's bits.
                with torch.no_grad():
                    kind.backward(*operands, dweight=dweight, dbias=dbias, out=dx)
        return dx if axes == 1 else dx.reshape(whole.shape), dweight, dbias, None, None, None


def _normalize(
    kind: _Kind,
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Any:
    require(is_plain(x, weight, bias), "is being traced or transformed")
    shape, axes = tuple(shape), len(shape)
    parameters = [each for each in (weight, bias) if each is not None]
    require(shape and x.shape[-axes:] == shape, "normalized_shape: does not end the input's")
    require(all(each.shape == shape for each in parameters), "a parameter has another shape")
    require(x.numel() > 0, "the input is empty")
    if parameters:
        require_one_dtype(*parameters)
        require(parameters[0].dtype in (x.dtype, torch.float32), "a parameter has another type")
    if axes > 1:
        weight, bias = (each if each is None else each.flatten() for each in (weight, bias))
    if torch.is_grad_enabled() and any(each.requires_grad for each in (x, *parameters)):
        # PyTorch's RMSNorm keeps an fp32 copy of x, so `x += norm(x)` must work.
        record: Handler = _Norm.apply
        return record(x if kind.is_centred else x.clone(), weight, bias, kind, axes, eps)
    return _forward(kind, axes, x, weight, bias, eps=eps)


# Inference mode skips the autograd key.
@handles("layer_norm")
@handles("layer_norm", key="AutogradCPU")
def layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Any:
    return _normalize(_LAYER, x, shape, weight, bias, eps)


@handles("rms_norm")
@handles("rms_norm", key="AutogradCPU")
def rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Any:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return _normalize(_RMS, x, shape, weight, None, eps)
