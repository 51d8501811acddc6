"""Reproducible sums over indices, from softhalf's index_add."""

import math
from typing import Any

import torch
from torch import Tensor

from softhalf.torch._formulas.kernel import defines

_SUM, _MEAN, _MAX = range(3)


def _are_within(indices: Tensor, low: int, high: int) -> bool:
    return bool(((indices >= low) & (indices < high)).all())


@defines("put")
def _put(x: Tensor, indices: Tensor, values: Tensor, accumulate: bool) -> Any:
    if indices.dtype is not torch.int64 or not values.is_floating_point():
        return NotImplemented
    if indices.numel() != values.numel() or not _are_within(indices, -x.numel(), x.numel()):
        return NotImplemented
    flat, indices, values = x.flatten().clone(), indices.flatten(), values.flatten()
    indices = torch.where(indices < 0, indices + x.numel(), indices)
    # Where indices repeat, scatter keeps the last value, with any number of threads.
    (flat.index_add_ if accumulate else flat.scatter_)(0, indices, values)
    return flat.view(x.shape)


def _bag_sizes(indices: Tensor, offsets: Tensor, include_last_offset: bool) -> Tensor | None:
    """None unless the offsets split all of the indices into bags."""
    types = (torch.int32, torch.int64)
    if (indices.ndim, offsets.ndim) != (1, 1) or not {indices.dtype, offsets.dtype} <= set(types):
        return None
    if len(offsets) == 0 or offsets[0] != 0:
        return None
    end = offsets.new_tensor([] if include_last_offset else [len(indices)])
    sizes = torch.cat([offsets, end]).diff().long()
    return sizes if bool((sizes >= 0).all()) and sizes.sum() == len(indices) else None


def _largest_rows(rows: Tensor, indices: Tensor, bags: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each bag's maxima, and the index of the first row that has each. Zeros for an empty bag."""
    spread = bags[:, None].expand(rows.shape)
    maxima = rows.new_zeros(count, rows.shape[1])
    maxima.scatter_reduce_(0, spread, rows, "amax", include_self=False)
    places = torch.arange(len(rows))[:, None].where(rows == maxima[bags], len(rows))
    firsts = places.new_full(maxima.shape, len(rows)).scatter_reduce_(0, spread, places, "amin")
    return maxima, torch.cat([indices, indices.new_zeros(1)])[firsts]


# The table may be vast, so only the rows in use are widened.
@defines("_embedding_bag", "_embedding_bag_forward_only", widens=False)
def _embedding_bag(
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    weights: Tensor | None,
    include_last_offset: bool,
    padding: int,
) -> Any:
    sizes = _bag_sizes(indices, offsets, include_last_offset)
    if sizes is None or table.ndim != 2 or not _are_within(indices, 0, len(table)):
        return NotImplemented
    if weights is not None and (mode, weights.dtype, weights.shape) != (
        _SUM,
        table.dtype,
        indices.shape,
    ):
        return NotImplemented
    index_type = torch.promote_types(indices.dtype, offsets.dtype)
    all_bags = torch.repeat_interleave(sizes, output_size=len(indices))
    is_used = indices != padding
    bags, used = all_bags[is_used], indices[is_used].to(index_type)
    sizes = bags.bincount(minlength=len(sizes))
    rows = table.index_select(0, used).float()
    if weights is not None:
        rows = rows * weights[is_used].float()[:, None]
    if mode == _MAX:
        result, sources = _largest_rows(rows, used, bags, len(sizes))
    else:
        result = rows.new_zeros(len(sizes), table.shape[1]).index_add_(0, bags, rows)
        sources = sizes.new_zeros(len(sizes), dtype=index_type)
    if mode == _MEAN:
        result /= sizes.clamp(min=1)[:, None]
    # PyTorch's fast path leaves this one empty, and compiled code checks its shape.
    is_dense = table.stride(1) == 1 and (weights is None or weights.stride(0) == 1)
    if mode == _SUM and padding < 0 and is_dense:
        all_bags = all_bags.new_empty(0)
    return result.to(table.dtype), all_bags.to(index_type), sizes.to(index_type), sources


@defines("_embedding_bag_dense_backward")
def _embedding_bag_backward(
    grad: Tensor,
    indices: Tensor,
    bags: Tensor,
    sizes: Tensor,
    sources: Tensor,
    table_rows: int,
    scale_grad_by_freq: bool,
    mode: int,
    weights: Tensor | None,
    padding: int,
) -> Tensor:
    result = grad.new_zeros(table_rows, grad.shape[1])
    sizes = sizes[: len(grad)]
    if mode == _MAX:
        return result.scatter_add_(0, sources[sizes > 0].long(), grad[sizes > 0])
    if mode == _MEAN:
        grad = grad / sizes.clamp(min=1)[:, None]
    is_used = indices != padding
    used = indices[is_used]
    rows = grad.index_select(0, bags[is_used])
    if weights is not None:
        rows = rows * weights[is_used][:, None]
    if scale_grad_by_freq:
        rows = rows / used.bincount()[used][:, None]
    return result.index_add_(0, used, rows)


@defines("_embedding_bag_per_sample_weights_backward", widens=False)
def _per_sample_weights_backward(
    grad: Tensor,
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bags: Tensor,
    mode: int,
    padding: int,
) -> Any:
    if mode != _SUM:
        return NotImplemented
    bags = torch.searchsorted(offsets.contiguous(), torch.arange(len(indices)), right=True) - 1
    products = grad.index_select(0, bags).float() * table.index_select(0, indices).float()
    return products.sum(1).masked_fill_(indices == padding, 0).to(grad.dtype)


@defines("histc")
def _histc(x: Tensor, bins: int, low: float, high: float) -> Any:
    if low == high and x.numel() > 0:
        low, high = float(x.amin()), float(x.amax())
    if low == high:
        low, high = low - 1, high + 1
    if bins <= 0 or not (x.is_floating_point() and 0 < high - low < math.inf):
        return NotImplemented
    places = (x[(x >= low) & (x <= high)] - low) * bins / (high - low)
    return places.long().clamp_(max=bins - 1).bincount(minlength=bins).float()
