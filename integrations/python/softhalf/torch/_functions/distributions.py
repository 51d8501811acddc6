"""Distributions that PyTorch draws with MKL or libm, made of softhalf's uniform and normal ones."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from softhalf.torch._functions.handlers import require


def _uniform(like: Tensor, generator: Generator | None) -> Tensor:
    return torch.rand(like.shape, dtype=torch.float32, device=like.device, generator=generator)


def _log_of_uniform(like: Tensor, generator: Generator | None) -> Tensor:
    """Finite and never 0, since `multinomial` divides by an exponential draw."""
    return _uniform(like, generator).clamp_(min=2**-25).log_()


def bernoulli(
    _: object, x: Tensor, p: Tensor | float = 0.5, *, generator: Generator | None = None
) -> Tensor:
    in_range = (0 <= p) & (p <= 1)  # noqa: SIM300
    require(in_range.all() if isinstance(in_range, Tensor) else in_range, "p: is no probability")
    return x.copy_(_uniform(x, generator) < p)


def exponential(
    _: object, x: Tensor, rate: float = 1.0, *, generator: Generator | None = None
) -> Tensor:
    require(rate > 0, "lambd: is not positive")
    return x.copy_(_log_of_uniform(x, generator).div_(-rate))


def geometric(_: object, x: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    require(0 < p < 1, "p: is no probability")
    log_of_failure = torch.tensor(-p, dtype=torch.float32, device=x.device).log1p()
    return x.copy_(_log_of_uniform(x, generator).div_(log_of_failure).ceil_())


def cauchy(
    _: object, x: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    require(sigma > 0, "sigma: is not positive")
    return x.copy_(_uniform(x, generator).sub_(0.5).mul_(math.pi).tan_().mul_(sigma).add_(median))


def log_normal(
    _: object, x: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    require(std > 0, "std: is not positive")
    logarithms = torch.empty(x.shape, dtype=torch.float32, device=x.device)
    return x.copy_(logarithms.normal_(mean, std, generator=generator).exp_())


def normal(
    _: object,
    mean: Tensor | float,
    deviation: Tensor | float = 1.0,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
) -> Any:
    tensors = [x for x in (mean, deviation) if isinstance(x, Tensor)]
    require(all(x.dtype is tensors[0].dtype for x in tensors), "the operands have different types")
    wide_mean, wide_deviation = (
        torch.as_tensor(x, dtype=torch.float32, device="cpu") for x in (mean, deviation)
    )
    require((wide_deviation >= 0).all(), "std: is negative")
    shape = torch.broadcast_shapes(*(x.shape for x in tensors))
    require(
        out is None or out.shape == shape or math.prod(out.shape) == 0, "out: has another shape"
    )
    y = torch.randn(shape, dtype=torch.float32, device="cpu", generator=generator)
    y = y.mul_(wide_deviation).add_(wide_mean)
    return y.to(tensors[0].dtype) if out is None else out.resize_(shape).copy_(y)
