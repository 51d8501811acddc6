"""Elementary functions of fp32 tensors, with the same bits on every machine.

They use IEEE arithmetic, one operation to a call so that none is fused, and softhalf's own exp,
log, sin, cos and sqrt. Only arithmetic is done in fp64. Each is within a few ulps, and has the
special values of the C library's function.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_LN2 = math.log(2)

# Interpolants at Chebyshev points, lowest power first, each good to 4e-8.
# fmt: off
# erf(x) / x in x^2, for |x| <= 1.
_ERF = (
    1.12837917, -0.376126267, 0.112835947, -0.026854212, 0.00518908743, -0.00080168643,
    7.87587511e-05,
)
# erfc(x) exp(x^2) / t in t - 1/2, where t = 2 / (2 + x), for 0 <= x <= 10.5.
_ERFC = (
    0.510791355, 0.687160716, 0.558943485, 0.145765346, -0.172042933, -0.103569318, 0.0979403193,
    0.0528369302, -0.0752313073, -0.010731221, 0.0334850387,
)
# erfinv(x) / x in w - 2, where w = -log(1 - x^2), for w <= 4.
_ERFINV_CENTRE = (
    1.37721521, 0.249768163, -0.00196813988, -0.00169246503, 0.000215925717, 7.87219342e-06,
    -4.86393151e-06, 2.15595568e-07, 6.5816087e-08,
)
# The same in sqrt(w) - 3, for the rest of fp32.
_ERFINV_TAIL = (
    2.83297682, 1.00167491, 0.00944467246, -0.00763669822, 0.00569020334, -0.00359740596,
    0.0014789261, -6.36733632e-05, -0.000300869362, 0.000125241129, -8.3248619e-06,
)
# fmt: on
# The series of atan(t) / t in t^2, for |t| <= tan(pi / 8).
_ATAN = tuple((-1) ** k / (2 * k + 1) for k in range(10))


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    result = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        result.add_(coefficient).mul_(x)
    return result.add_(coefficients[0])


def exp_of_double(x: Tensor) -> Tensor:
    """In fp32. Rounding a large `x` to fp32 first would cost as many ulps as it is large."""
    x = x.clamp(-200, 200)
    high = x.float()
    return high.exp() * (x - high + 1).float()


def expm1(x: Tensor) -> Tensor:
    # The rounding error of `u` cancels in the quotient.
    u = x.exp()
    near_zero = torch.where(u == 1, x, (u - 1) * (x / u.log()))
    return torch.where(x.abs() < 1, near_zero, u - 1)


def log1p(x: Tensor) -> Tensor:
    # As in expm1.
    u = x + 1
    return torch.where((u == 1) | (u == math.inf), x, u.log() * (x / (u - 1)))


def _power_of_two(exponent: Tensor) -> Tensor:
    return ((exponent.long() + 1023) << 52).view(torch.float64)


def fmod(x: Tensor, y: Tensor) -> Tensor:
    """Long division, 26 bits of the quotient at a time, so that every step is exact in fp64."""
    size = y.abs().double()
    rest = torch.where(x.isfinite() & (size > 0), x.abs().double(), math.nan)
    while (is_left := rest >= size).any():
        shift = rest.frexp().exponent - size.frexp().exponent - 26
        step = size * _power_of_two(shift.clamp(0, 300))
        rest = torch.where(is_left, rest - (rest / step).trunc() * step, rest)
    return rest.float().copysign(x)


def exp2(x: Tensor) -> Tensor:
    x = x.clamp(-160, 160)
    whole = x.round()
    power = _power_of_two(whole.nan_to_num())
    return (((x - whole) * _LN2).exp().double() * power).float()


def logarithm(x: Tensor, log2_of_base: float) -> Tensor:
    """Exact for the powers of 2 and of 10, in their own base."""
    mantissa, exponent = x.frexp()
    is_low = mantissa < math.sqrt(0.5)
    fraction = torch.where(is_low, mantissa * 2, mantissa).log().double() / _LN2
    return ((fraction + (exponent.double() - is_low.double())) / log2_of_base).float()


def sinh(x: Tensor) -> Tensor:
    size = x.abs()
    grown = expm1(size)
    return torch.where(size < 20, (grown + grown / (grown + 1)) / 2, _half_exp(size)).copysign(x)


def cosh(x: Tensor) -> Tensor:
    size = x.abs()
    grown = size.exp()
    return torch.where(size < 20, (grown + 1 / grown) / 2, _half_exp(size))


def _half_exp(x: Tensor) -> Tensor:
    """exp(x) / 2, which is finite where exp(x) is not."""
    root = (x / 2).exp()
    return root / 2 * root


def asinh(x: Tensor) -> Tensor:
    size = x.abs()
    square = size * size
    moderate = log1p(size + square / ((square + 1).sqrt() + 1))
    return torch.where(size < 2**16, moderate, size.log() + _LN2).copysign(x)


def acosh(x: Tensor) -> Tensor:
    excess = x - 1
    moderate = log1p(excess + excess.sqrt() * (x + 1).sqrt())
    return torch.where(x < 2**16, moderate, x.log() + _LN2)


def atanh(x: Tensor) -> Tensor:
    size = x.abs()
    result = log1p(2 * size / (1 - size)) / 2
    return torch.where(size > 1, math.nan, result).copysign(x)


def atan2(y: Tensor, x: Tensor) -> Tensor:
    rise, run = y.abs().double(), x.abs().double()
    small, large = rise.minimum(run), rise.maximum(run)
    ratio = torch.where(large == 0, 0.0, torch.where(small == large, 1.0, small / large))
    is_steep = ratio > math.sqrt(2) - 1
    t = torch.where(is_steep, (ratio - 1) / (ratio + 1), ratio)
    angle = t * _polynomial(t * t, _ATAN)
    angle = torch.where(is_steep, angle + math.pi / 4, angle)
    angle = torch.where(rise > run, math.pi / 2 - angle, angle)
    return torch.where(x.signbit(), math.pi - angle, angle).float().copysign(y)


def other_leg(x: Tensor) -> Tensor:
    """sqrt(1 - x^2)."""
    return ((1 - x) * (1 + x)).sqrt()


def hypot(x: Tensor, y: Tensor) -> Tensor:
    x, y = x.abs(), y.abs()
    large = x.maximum(y)
    ratio = torch.where(large == 0, 0.0, x.minimum(y) / large)
    return torch.where(
        (x == math.inf) | (y == math.inf), math.inf, large * (ratio * ratio + 1).sqrt()
    )


def sinc(x: Tensor) -> Tensor:
    whole = x.round()
    sine = ((x - whole) * math.pi).sin()
    is_odd = (whole / 2).frac() != 0
    return torch.where(x.abs() < 2**-14, 1.0, torch.where(is_odd, -sine, sine) / (x * math.pi))


def _erfc_of_positive(x: Tensor) -> Tensor:
    x = x.clamp(max=10.5).double()
    t = 2 / (x + 2)
    return (t * _polynomial(t - 0.5, _ERFC)).float() * exp_of_double(-x * x)


def erfc(x: Tensor) -> Tensor:
    tail = _erfc_of_positive(x.abs())
    return torch.where(x < 0, 2 - tail, tail)


def erf(x: Tensor) -> Tensor:
    # Beside 1, the tail needs few digits, so this stays in fp32.
    size, square = x.abs(), x * x
    t = 2 / (size + 2)
    tail = t * _polynomial(t - 0.5, _ERFC) * (-square).exp()
    return torch.where(size < 1, x * _polynomial(square, _ERF), (1 - tail).copysign(x))


def erfinv(x: Tensor) -> Tensor:
    w = -((1 - x) * (1 + x)).log()
    centre, tail = _polynomial(w - 2, _ERFINV_CENTRE), _polynomial(w.sqrt() - 3, _ERFINV_TAIL)
    return x * torch.where(w < 4, centre, torch.where(w == math.inf, w, tail))
