"""Reproducible products, norms and distances, from softhalf's sum."""

import math
from typing import Any

import torch
from torch import Tensor

from softhalf.torch._formulas.kernel import defines


@defines("nansum")
def _nansum(x: Tensor, dim: list[int] | None, keepdim: bool) -> Tensor:
    return x.masked_fill(x.isnan(), 0).sum(dim, keepdim)


@defines("prod")
def _prod(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    if x.numel() == 0:
        return x.sum(dim, keepdim) + 1
    # A cumulative product goes in order, and in fp64.
    if dim is None or x.ndim == 0:
        return x.cumprod(dim).clone() if dim is not None else x.flatten().cumprod(0)[-1].clone()
    last = x.cumprod(dim).narrow(dim, -1, 1).clone(memory_format=torch.contiguous_format)
    return last if keepdim else last.squeeze(dim)


def _length(x: Tensor, order: float, dim: list[int] | None, keepdim: bool = False) -> Tensor:
    size = x.abs()
    if order == 0:
        return (size != 0).float().sum(dim, keepdim)
    if math.isinf(order):
        return (size.amax if order > 0 else size.amin)(dim or (), keepdim)
    if order == 1:
        return size.sum(dim, keepdim)
    if order == 2:
        return (size * size).sum(dim, keepdim).sqrt()
    return size.pow(order).sum(dim, keepdim).pow(1 / order)


@defines("linalg_vector_norm", "norm")
def _norm(
    x: Tensor, order: float | None = 2, dim: list[int] | None = None, keepdim: bool = False
) -> Any:
    order = 2 if order is None else order
    if not x.is_floating_point() or (x.numel() == 0 and not 0 <= order < math.inf):
        return NotImplemented
    return _length(x, order, dim, keepdim)


@defines("linalg__powsum")
def _sum_of_powers(x: Tensor, order: float, dim: list[int] | None, keepdim: bool) -> Tensor:
    return x.abs().pow(order).sum(dim, keepdim)


def _sum_over_others(x: Tensor, dim: int) -> Tensor:
    others = [axis for axis in range(x.ndim) if axis != dim % x.ndim]
    return x.sum(others, keepdim=True) if others else x


@defines("renorm")
def _renorm(x: Tensor, order: float, dim: int, limit: float) -> Any:
    if order <= 0 or limit < 0 or x.ndim < 2 or not -x.ndim <= dim < x.ndim:
        return NotImplemented
    lengths = _length(x, order, [axis for axis in range(x.ndim) if axis != dim % x.ndim], True)
    return x * torch.where(lengths > limit, limit / (lengths + 1e-7), 1.0)


# The lengths stay fp32 for 16-bit weights.
@defines("_weight_norm_interface", widens=False)
def _weight_norm(direction: Tensor, gain: Tensor, dim: int) -> Any:
    if gain.dtype is not direction.dtype or gain.numel() != direction.shape[dim]:
        return NotImplemented
    wide = direction.float().contiguous()
    lengths = _sum_over_others(wide * wide, dim).sqrt()
    weight = wide * (gain.float().reshape(lengths.shape) / lengths)
    return weight.to(direction.dtype), lengths.reshape(gain.shape)


@defines("_weight_norm_interface_backward", widens=False)
def _weight_norm_backward(
    grad: Tensor, direction: Tensor, gain: Tensor, lengths: Tensor, dim: int
) -> tuple[Tensor, Tensor]:
    grad, wide = grad.float().contiguous(), direction.float().contiguous()
    along = _sum_over_others(grad * wide, dim)
    lengths = lengths.reshape(along.shape)
    along = along / lengths
    across = (grad - wide * (along / lengths)) * (gain.float().reshape(along.shape) / lengths)
    return across.to(direction.dtype), along.reshape(gain.shape).to(gain.dtype)


@defines("linalg_cross")
def _cross(x: Tensor, y: Tensor, dim: int) -> Any:
    if x.ndim != y.ndim or not -x.ndim <= dim < x.ndim or (x.shape[dim], y.shape[dim]) != (3, 3):
        return NotImplemented
    if x.dtype is not y.dtype:
        return NotImplemented
    return (x.roll(-1, dim) * y.roll(1, dim) - x.roll(1, dim) * y.roll(-1, dim)).contiguous()


@defines("addr")
def _addr(x: Tensor, column: Tensor, row: Tensor, beta: float, alpha: float) -> Any:
    if (column.ndim, row.ndim) != (1, 1) or x.ndim > 2 or isinstance(alpha, bool):
        return NotImplemented
    outer = (column * alpha)[:, None] * row
    x = x.expand(outer.shape)
    return outer if beta == 0 else outer + x * beta


def _blocks_of_rows(x: Tensor, y: Tensor) -> int:
    """How many rows of `x` to take at a time, so that their differences from `y` stay small."""
    batch: int = math.prod(torch.broadcast_shapes(x.shape[:-2], y.shape[:-2]))
    return max(1, 2**22 // max(1, batch * y.shape[-2] * y.shape[-1]))


@defines("_cdist_forward")
def _cdist(x: Tensor, y: Tensor, order: float, compute_mode: int | None) -> Any:
    if min(x.ndim, y.ndim) < 2 or x.shape[-1] != y.shape[-1] or x.shape[-1] == 0 or order < 0:
        return NotImplemented
    if x.dtype is not y.dtype or compute_mode not in (None, 0, 1, 2):
        return NotImplemented
    blocks = x.split(_blocks_of_rows(x, y), -2)
    distances = [_length(rows.unsqueeze(-2) - y.unsqueeze(-3), order, [-1]) for rows in blocks]
    return torch.cat(distances, -2).contiguous()


def _slopes_of_length(x: Tensor, order: float, length: Tensor) -> Tensor:
    if order == 0:
        return torch.zeros_like(x)
    if order == 1:
        return x.sign()
    if math.isinf(order):
        return x.sign() * (x.abs() == length)
    share = x.abs() / length
    return torch.where(x == 0, 0.0, x.sign() * (share if order == 2 else share.pow(order - 1)))


@defines("_cdist_backward")
def _cdist_backward(grad: Tensor, x: Tensor, y: Tensor, order: float, distances: Tensor) -> Tensor:
    rows = _blocks_of_rows(x, y)
    gradients = []
    for block, weights, lengths in zip(
        x.split(rows, -2), grad.split(rows, -2), distances.split(rows, -2), strict=True
    ):
        slopes = _slopes_of_length(block.unsqueeze(-2) - y.unsqueeze(-3), order, lengths[..., None])
        gradients.append((slopes * weights[..., None]).sum(-2))
    return torch.cat(gradients, -2).contiguous()
