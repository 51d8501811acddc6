"""The operators that softhalf replaces above autograd, as plain fp32 arithmetic.

Autograd differentiates these where a backward kernel will not do: for higher derivatives, and for a
backward pass under vmap. Each takes what its forward kernel kept, and then that one's arguments.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from softhalf import _native

Kept = Sequence[Tensor]


def _standardized(x: Tensor, axes: list[int], eps: float, *, centres: bool = True) -> Tensor:
    x = x - x.mean(axes, keepdim=True) if centres else x
    return x * (x.square().mean(axes, keepdim=True) + eps).rsqrt()


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _by_channel(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    return _affine(x.movedim(1, -1), weight, bias).movedim(-1, 1)


def layer_norm(
    _: Kept,
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    *rest: object,
) -> Tensor:
    return _affine(_standardized(x, list(range(-len(shape), 0)), eps), weight, bias)


def rms_norm(
    _: Kept, x: Tensor, shape: Sequence[int], weight: Tensor | None, eps: float | None
) -> Tensor:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return _affine(_standardized(x, list(range(-len(shape), 0)), eps, centres=False), weight, None)


def batch_norm(
    _: Kept,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    is_training: bool,
    momentum: float,
    eps: float,
    *rest: object,
) -> Tensor:
    if is_training:
        return _by_channel(_standardized(x, [0, *range(2, x.ndim)], eps), weight, bias)
    scaled = _by_channel(_by_channel(x, None, -mean), (variance + eps).rsqrt(), None)
    return _by_channel(scaled, weight, bias)


def group_norm(
    _: Kept,
    x: Tensor,
    groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    *rest: object,
) -> Tensor:
    grouped = _standardized(x.reshape(len(x), groups, -1), [2], eps)
    return _by_channel(grouped.reshape(x.shape), weight, bias)


def _dropped(x: Tensor, probability: float, seed: Tensor) -> Tensor:
    """By the mask that the kernels make of that seed."""
    ones = torch.ones(x.shape, dtype=x.dtype, device=x.device)
    _, (factors,) = _native._Route("dropout").backward((ones, seed, None, probability), needs=1)
    scaled: Tensor = x * factors
    return scaled


def dropout(kept: Kept, x: Tensor, probability: float, is_training: bool) -> Tensor:
    return _dropped(x, probability, kept[0])


def scaled_dot_product_attention(
    kept: Kept,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    probability: float,
    is_causal: bool,
    scale: float | None,
    shares_heads: bool,
) -> Tensor:
    if shares_heads:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.mT * (1 / math.sqrt(q.shape[-1]) if scale is None else scale)
    scores = scores.expand(*kept[1].shape[:-1], -1)
    if is_causal:
        mask = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).tril()
    if mask is not None:
        scores = scores.where(mask, -math.inf) if mask.dtype is torch.bool else scores + mask
    weights: Tensor = torch.ops.aten._safe_softmax(scores, -1)
    return (_dropped(weights, probability, kept[2]) if probability else weights) @ v


def recurrent_layer(
    _: Kept,
    x: Tensor,
    h: Tensor,
    c: Tensor | None,
    input_weights: Tensor,
    state_weights: Tensor,
    input_bias: Tensor | None,
    state_bias: Tensor | None,
    batch_sizes: Tensor,
    is_reversed: bool,
) -> tuple[Tensor, ...]:
    """A GRU has no c."""
    parameters = input_weights, state_weights, input_bias, state_bias
    direction = slice(None, None, -1 if is_reversed else 1)
    state: tuple[Tensor, ...] = (h,) if c is None else (h, c)
    outputs = []
    for step in x.split(batch_sizes.tolist())[direction]:
        own = [each[: len(step)] for each in state]
        after = (
            (torch.gru_cell(step, own[0], *parameters),)
            if c is None
            else torch.lstm_cell(step, own, *parameters)
        )
        outputs.append(after[0])
        pairs = zip(after, state, strict=True)
        state = tuple(torch.cat([new, old[len(step) :]]) for new, old in pairs)
    return torch.cat(outputs[direction]), *state
