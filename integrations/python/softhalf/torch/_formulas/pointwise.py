"""Reproducible elementwise operators, activations and their gradients."""

import math
from typing import Any

import torch
from torch import Tensor

from softhalf.torch._formulas import elementary
from softhalf.torch._formulas.elementary import (
    atan2,
    exp2,
    expm1,
    fmod,
    log1p,
    logarithm,
    other_leg,
)
from softhalf.torch._formulas.kernel import Formula, defines
from softhalf.torch._functions.calls import SIXTEEN_BITS


def _times_logarithm(x: Tensor, y: Tensor, logarithm: Tensor) -> Tensor:
    return torch.where((x == 0) & ~y.isnan(), 0.0, x * logarithm)


def _log_of_sum(x: Tensor, y: Tensor, exp: Formula, log_of_base: float) -> Tensor:
    gap = torch.where(x == y, 0.0, -(x - y).abs())  # Equal infinities have no difference.
    return x.maximum(y) + log1p(exp(gap)) / log_of_base


def _is_short(rest: Tensor, y: Tensor) -> Tensor:
    """Where a truncated quotient with that remainder lies above the floor."""
    return (rest != 0) & ((rest < 0) != (y < 0))


def _remainder(x: Tensor, y: Tensor) -> Tensor:
    rest = fmod(x, y)
    return torch.where(_is_short(rest, y), rest + y, rest)


def _floor_divide(x: Tensor, y: Tensor) -> Tensor:
    rest, quotient = fmod(x, y), x / y
    whole = ((x - rest) / y).round() - _is_short(rest, y).float()
    return torch.where(y == 0, quotient, whole.copysign(quotient))


_FUNCTIONS: dict[str, Formula] = {
    "acos": lambda x: atan2(other_leg(x), x),
    "acosh": elementary.acosh,
    "asin": lambda x: atan2(x, other_leg(x)),
    "asinh": elementary.asinh,
    "atan": lambda x: atan2(x, x.new_ones(())),
    "atan2": atan2,
    "atanh": elementary.atanh,
    "cosh": elementary.cosh,
    "erf": elementary.erf,
    "erfc": elementary.erfc,
    "erfinv": elementary.erfinv,
    "exp2": exp2,
    "expm1": expm1,
    "floor_divide": _floor_divide,
    "fmod": fmod,
    "hypot": elementary.hypot,
    "log10": lambda x: logarithm(x, math.log2(10)),
    "log1p": log1p,
    "log2": lambda x: logarithm(x, 1),
    "logaddexp": lambda x, y: _log_of_sum(x, y, torch.exp, 1),
    "logaddexp2": lambda x, y: _log_of_sum(x, y, exp2, math.log(2)),
    "remainder": _remainder,
    "sinc": elementary.sinc,
    "sinh": elementary.sinh,
    "special_entr": lambda x: torch.where(x < 0, -math.inf, _times_logarithm(-x, x, x.log())),
    "special_xlog1py": lambda x, y: _times_logarithm(x, y, log1p(y)),
    "tan": lambda x: x.sin() / x.cos(),
    "xlogy": lambda x, y: _times_logarithm(x, y, y.log()),
}
for _name, _function in _FUNCTIONS.items():
    defines(_name, promotes=True)(_function)


@defines("div.Tensor_mode", promotes=True)
def _div(x: Tensor, y: Tensor, rounding_mode: str | None) -> Any:
    if rounding_mode == "floor":
        return _floor_divide(x, y)
    if rounding_mode == "trunc":
        return (x / y).trunc()
    return x / y if rounding_mode is None else NotImplemented


@defines("polar", widens=False)
def _polar(length: Tensor, angle: Tensor) -> Any:
    if length.dtype is not angle.dtype or length.dtype not in (*SIXTEEN_BITS, torch.float32):
        return NotImplemented
    part = torch.float16 if length.dtype is torch.float16 else torch.float32
    length, angle = length.float(), angle.float()
    parts = torch.stack([length * angle.cos(), length * angle.sin()], -1)
    return torch.view_as_complex(parts.to(part).contiguous())


@defines("logit", promotes=True)
def _logit(x: Tensor, eps: float | None) -> Tensor:
    if eps is not None and eps >= 0:
        x = torch.where(x < eps, eps, x.clamp(max=1 - eps))
    # Near 1/2 the odds are near 1, and their logarithm would magnify their rounding.
    return torch.where(x < 0.25, (x / (1 - x)).log(), log1p((2 * x - 1) / (1 - x)))


@defines("logit_backward")
def _logit_backward(grad: Tensor, x: Tensor, eps: float | None) -> Tensor:
    low, outside = (0.0, math.nan) if eps is None or eps < 0 else (eps, 0.0)
    return torch.where((x < low) | (x > 1 - low), outside, grad / (x * (1 - x)))


def _softplus_of(x: Tensor) -> Tensor:
    return x.clamp(min=0) + log1p((-x.abs()).exp())


@defines("softplus")
def _softplus(x: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = x * beta
    return torch.where(scaled > threshold, x, _softplus_of(scaled) / beta)


@defines("softplus_backward")
def _softplus_backward(grad: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = x * beta
    return torch.where(scaled > threshold, grad, grad * scaled.sigmoid())


@defines("elu")
def _elu(x: Tensor, alpha: float, scale: float, input_scale: float) -> Tensor:
    return torch.where(x > 0, x * scale, expm1(x * input_scale) * (alpha * scale))


@defines("elu_backward")
def _elu_backward(
    grad: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor
) -> Any:
    if is_result and alpha < 0:
        return NotImplemented
    slope = x + alpha * scale if is_result else (x * input_scale).exp() * (alpha * scale)
    return grad * torch.where(x <= 0, slope * input_scale, scale)


@defines("mish")
def _mish(x: Tensor) -> Tensor:
    return x * _tanh_of_softplus(x)


def _tanh_of_softplus(x: Tensor) -> Tensor:
    grown = x.clamp(max=20).exp()
    excess = grown * (grown + 2)
    return excess / (excess + 2)


@defines("mish_backward")
def _mish_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = _tanh_of_softplus(x)
    return grad * (gate + x * x.sigmoid() * (1 - gate * gate))


@defines("log_sigmoid_forward")
def _log_sigmoid(x: Tensor) -> tuple[Tensor, Tensor]:
    x = x.contiguous()
    buffer = (-x.abs()).exp()
    return x.clamp(max=0) - log1p(buffer), buffer


@defines("log_sigmoid_backward")
def _log_sigmoid_backward(grad: Tensor, x: Tensor, buffer: Tensor) -> Tensor:
    return grad * (-x).sigmoid()


def _has_halves(x: Tensor, dim: int) -> bool:
    return -x.ndim <= dim < x.ndim and x.shape[dim] % 2 == 0


@defines("glu")
def _glu(x: Tensor, dim: int) -> Any:
    if not _has_halves(x, dim):
        return NotImplemented
    value, gate = x.tensor_split(2, dim)
    return value * gate.sigmoid()


@defines("glu_backward")
def _glu_backward(grad: Tensor, x: Tensor, dim: int) -> Any:
    if not _has_halves(x, dim):
        return NotImplemented
    value, gate = x.tensor_split(2, dim)
    passed = grad * gate.sigmoid()
    return torch.cat([passed, passed * value * (-gate).sigmoid()], dim).contiguous()
