"""Reproducible `grid_sample`, linear and nearest, with two or three spatial axes."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from softhalf.torch._formulas.kernel import defines

_LINEAR, _NEAREST = 0, 1
_ZEROS, _REFLECTION = 0, 2


class _Neighbour(NamedTuple):
    """A pixel beside each point of the grid, along one axis."""

    pixel: Tensor
    weight: Tensor
    slope: Tensor
    """Of the weight, with respect to the grid's coordinate."""


def _neighbours(
    points: Tensor, size: int, mode: int, padding: int, aligns: bool
) -> list[_Neighbour]:
    low, span = (0.0, size - 1) if aligns else (-0.5, size)
    offset, slope = (points + 1) * (span / 2), torch.full_like(points, span / 2)
    if padding == _REFLECTION and span > 0:
        folded = offset.abs().fmod(2 * span)
        slope = torch.where((folded > span) != (offset < 0), -slope, slope)
        offset = folded.minimum(2 * span - folded)
    place = offset + low
    if padding != _ZEROS:
        slope = slope * ((place > 0) & (place < size - 1))
        place = place.clamp(0, size - 1)
    if mode == _NEAREST:
        return [_Neighbour(place.round(), torch.ones_like(place), torch.zeros_like(place))]
    before = place.floor()
    share = place - before
    return [_Neighbour(before, 1 - share, -slope), _Neighbour(before + 1, share, slope)]


def _corners(
    x: Tensor, grid: Tensor, mode: int, padding: int, aligns: bool
) -> Iterator[tuple[Tensor, Tensor, tuple[_Neighbour, ...]]]:
    """Indices into the flattened pixels, where they lie outside, and their makings by axis."""
    sizes = x.shape[2:]
    coordinates = grid.flatten(1, -2)[:, None].unbind(-1)[::-1]
    axes = [
        _neighbours(*pair, mode, padding, aligns) for pair in zip(coordinates, sizes, strict=True)
    ]
    for corner in itertools.product(*axes):
        index = torch.zeros_like(corner[0].pixel, dtype=torch.int64)
        is_outside = torch.zeros_like(index, dtype=torch.bool)
        for neighbour, size in zip(corner, sizes, strict=True):
            is_outside |= ~((neighbour.pixel >= 0) & (neighbour.pixel < size))
            index = index * size + neighbour.pixel.masked_fill(is_outside, 0).long()
        yield index.expand(-1, x.shape[1], -1), is_outside, corner


def _fits(x: Tensor, grid: Tensor, mode: int, axes: int) -> bool:
    return (
        mode in (_LINEAR, _NEAREST)
        and (x.ndim, grid.ndim) == (axes + 2, axes + 2)
        and (len(grid), grid.shape[-1]) == (len(x), axes)
        and x.dtype is grid.dtype
        and 0 not in x.shape[2:]
    )


def _sample(x: Tensor, grid: Tensor, mode: int, padding: int, aligns: bool) -> Tensor:
    pixels = x.flatten(2)
    result = x.new_zeros(*x.shape[:2], *grid.shape[1:-1])
    for index, is_outside, corner in _corners(x, grid, mode, padding, aligns):
        values = pixels.gather(2, index).masked_fill_(is_outside, 0)
        result.flatten(2).add_(values * math.prod(each.weight for each in corner))
    return result


@defines("grid_sampler_2d")
def _sample_2d(x: Tensor, grid: Tensor, mode: int, padding: int, aligns: bool) -> Any:
    return _sample(x, grid, mode, padding, aligns) if _fits(x, grid, mode, 2) else NotImplemented


@defines("grid_sampler_3d")
def _sample_3d(x: Tensor, grid: Tensor, mode: int, padding: int, aligns: bool) -> Any:
    return _sample(x, grid, mode, padding, aligns) if _fits(x, grid, mode, 3) else NotImplemented


@defines("grid_sampler_2d_backward", "grid_sampler_3d_backward")
def _sample_backward(
    grad: Tensor, x: Tensor, grid: Tensor, mode: int, padding: int, aligns: bool, needs: list[bool]
) -> Any:
    if not _fits(x, grid, mode, x.ndim - 2):
        return NotImplemented
    grad, pixels = grad.flatten(2), x.flatten(2)
    of_x, of_grid = x.new_zeros(x.shape) if needs[0] else None, grid.new_zeros(grid.shape)
    for index, is_outside, corner in _corners(x, grid, mode, padding, aligns):
        weights = [each.weight for each in corner]
        if of_x is not None:
            shares = (grad * math.prod(weights)).masked_fill_(is_outside, 0)
            of_x.flatten(2).scatter_add_(2, index, shares)
        pull = (grad * pixels.gather(2, index)).sum(1, keepdim=True).masked_fill_(is_outside, 0)
        for axis, neighbour in enumerate(corner):
            slope = math.prod(weights[:axis] + weights[axis + 1 :]) * neighbour.slope
            of_grid[..., -1 - axis] += (pull * slope).view(grid.shape[:-1])
    return of_x, of_grid
