"""Distributions that PyTorch draws with MKL or libm, made of softhalf's uniform and normal ones."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from softhalf.torch._handlers import require


def _uniform(like: Tensor, generator: Generator | None) -> Tensor:
    return torch.rand(like.shape, dtype=torch.float32, device=like.device, generator=generator)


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
    # Strictly between 0 and 1, since `multinomial` divides by the result.
    return x.copy_(_uniform(x, generator).clamp_(min=2**-25).log_().div_(-rate))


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
