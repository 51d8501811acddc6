"""Operands in awkward layouts, and comparisons that fail on NaN."""

import random

import torch


def scattered(x):
    """The same values, with the axes in any order in memory, and perhaps with gaps."""
    order = random.sample(range(x.ndim), x.ndim)
    steps = [random.choice([1, 1, 1, 2]) for _ in order]
    sizes = [x.shape[axis] * step for axis, step in zip(order, steps, strict=True)]
    memory = x.new_zeros([size + random.choice([0, 0, 3]) for size in sizes])
    view = memory[tuple(slice(0, size, step) for size, step in zip(sizes, steps, strict=True))]
    return view.permute([order.index(axis) for axis in range(x.ndim)]).copy_(x)


def assert_same_bits(a, b):
    assert (a.dtype, a.shape) == (b.dtype, b.shape)
    assert not a.isnan().any()
    assert torch.equal(a, b) and torch.equal(a.signbit(), b.signbit())


def assert_rounded(result, exact, slack=2**-14):
    """Within an ulp of a float64 result, plus `slack` times the largest value for cancellation."""
    assert result.shape == exact.shape
    if exact.numel() > 0:
        info = torch.finfo(result.dtype)
        limit = info.eps * exact.abs().clamp(min=info.tiny) + slack * exact.abs().max().clamp(min=1)
        assert ((result.double() - exact).abs() <= limit).all()
