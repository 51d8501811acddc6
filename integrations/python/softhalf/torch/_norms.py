"""LayerNorm and RMSNorm.

These are replaced above autograd. Below it, PyTorch has no RMSNorm on the CPU, and its LayerNorm
hands the backward pass a mean and a deviation that are rounded to 16 bits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import softhalf
from softhalf.torch._handlers import Handler, handles, require, require_one_dtype

_STATISTICS = 4


@dataclass(frozen=True)
class _Kind:
    forward: Handler
    backward: Handler
    is_centred: bool

    def formula(self, eps: float, x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
        """In PyTorch's own operations, which can be differentiated any number of times."""
        y = x.float()
        y = y - y.mean(-1, keepdim=True) if self.is_centred else y
        y = y * (y.square().mean(-1, keepdim=True) + eps).rsqrt()
        y = y if weight is None else y * weight
        return (y if bias is None else y + bias).to(x.dtype)


_LAYER = _Kind(softhalf.layer_norm, softhalf.layer_norm_backward, is_centred=True)
_RMS = _Kind(softhalf.rms_norm, softhalf.rms_norm_backward, is_centred=False)


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, kind: _Kind, eps: float, x: Tensor, weight: Tensor | None, bias: Tensor | None
    ) -> Any:
        statistics = x.new_empty((*x.shape[:-1], _STATISTICS), dtype=torch.float32)
        y = kind.forward(x, weight, bias, eps=eps, statistics=statistics)
        ctx.kind, ctx.eps = kind, eps
        ctx.save_for_backward(x, weight, bias, statistics)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, statistics = ctx.saved_tensors
        wanted = ctx.needs_input_grad[2:]
        if torch.is_grad_enabled() or not _is_plain(dy):
            with torch.enable_grad():
                y = ctx.kind.formula(ctx.eps, *inputs)
            sources = [x for x, is_wanted in zip(inputs, wanted, strict=True) if is_wanted]
            found = iter(torch.autograd.grad(y, sources, dy, create_graph=torch.is_grad_enabled()))
            return None, None, *(next(found) if is_wanted else None for is_wanted in wanted)
        x, weight, bias = inputs
        dweight = torch.empty_like(weight) if wanted[1] else None
        dbias = torch.empty_like(bias) if wanted[2] else None
        dx = ctx.kind.backward(x, statistics, dy, weight, dweight=dweight, dbias=dbias)
        return None, None, dx, dweight, dbias


def _is_plain(*tensors: Tensor | None) -> bool:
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


def _normalize(
    kind: _Kind,
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Any:
    require(_is_plain(x, weight, bias), "is being traced or transformed")
    shape = tuple(shape)
    parameters = [each for each in (weight, bias) if each is not None]
    require(shape and x.shape[-len(shape) :] == shape, "normalized_shape: does not end the input's")
    require(all(each.shape == shape for each in parameters), "a parameter has another shape")
    require(x.numel() > 0, "the input is empty")
    if parameters:
        require_one_dtype(*parameters)
        require(parameters[0].dtype in (x.dtype, torch.float32), "a parameter has another type")
    if len(shape) > 1:
        weight, bias = (each if each is None else each.flatten() for each in (weight, bias))
        rows = x.flatten(-len(shape))
        return _normalize(kind, rows, [math.prod(shape)], weight, bias, eps).view(x.shape)
    if torch.is_grad_enabled() and any(each.requires_grad for each in (x, *parameters)):
        record: Handler = _Norm.apply
        return record(kind, eps, x, weight, bias)
    return kind.forward(x, weight, bias, eps=eps)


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
