"""Reproducible losses and their gradients."""

from typing import Any

import torch
from torch import Tensor

from softhalf.torch._formulas.elementary import log1p
from softhalf.torch._formulas.kernel import defines

_NONE, _MEAN = 0, 1


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    if reduction == _NONE:
        return losses
    return losses.sum() / losses.numel() if reduction == _MEAN else losses.sum()


def _chained(grad: Tensor, slopes: Tensor, x: Tensor, reduction: int) -> Tensor:
    return slopes * (grad / x.numel() if reduction == _MEAN else grad)


@defines("mse_loss", promotes=True)
def _mse(x: Tensor, target: Tensor, reduction: int) -> Tensor:
    error = x - target
    return _reduced(error * error, reduction)


@defines("mse_loss_backward", promotes=True)
def _mse_backward(grad: Tensor, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    return _chained(grad, 2 * (x - target), x, reduction)


@defines("smooth_l1_loss", promotes=True)
def _smooth_l1(x: Tensor, target: Tensor, reduction: int, beta: float) -> Any:
    if beta < 0:
        return NotImplemented
    size = (x - target).abs()
    return _reduced(torch.where(size < beta, size * size / (2 * beta), size - beta / 2), reduction)


@defines("smooth_l1_loss_backward", promotes=True)
def _smooth_l1_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, beta: float
) -> Tensor:
    return _chained(grad, ((x - target) / beta).clamp(-1, 1), x, reduction)


@defines("huber_loss", promotes=True)
def _huber(x: Tensor, target: Tensor, reduction: int, delta: float) -> Any:
    if delta <= 0:
        return NotImplemented
    size = (x - target).abs()
    return _reduced(
        torch.where(size < delta, size * size / 2, (size - delta / 2) * delta), reduction
    )


@defines("huber_loss_backward")
def _huber_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, delta: float
) -> Tensor:
    return _chained(grad, (x - target).clamp(-delta, delta), x, reduction)


def _is_probability(x: Tensor) -> bool:
    return x.is_floating_point() and bool(((x >= 0) & (x <= 1)).all())


@defines("binary_cross_entropy")
def _cross_entropy(x: Tensor, target: Tensor, weight: Tensor | None, reduction: int) -> Any:
    if x.squeeze().shape != target.squeeze().shape:
        return NotImplemented
    if not (_is_probability(x) and _is_probability(target)):
        return NotImplemented
    target = target.reshape(x.shape)
    losses = (target - 1) * log1p(-x).clamp(min=-100) - target * x.log().clamp(min=-100)
    return _reduced(losses if weight is None else losses.mul_(weight), reduction)


@defines("binary_cross_entropy_backward")
def _cross_entropy_backward(
    grad: Tensor, x: Tensor, target: Tensor, weight: Tensor | None, reduction: int
) -> Tensor:
    slopes = (x - target.reshape(x.shape)) / ((1 - x) * x).clamp(min=1e-12)
    return _chained(grad, slopes if weight is None else slopes * weight, x, reduction)
