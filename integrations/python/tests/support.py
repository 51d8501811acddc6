"""Seeds, operands in awkward layouts, and comparisons that fail on NaN."""

import os
import random
from contextlib import contextmanager

import torch

SEED = int(os.environ.get("SOFTHALF_SEED", random.randrange(10**6)))
TRIALS_PERCENT = int(os.environ.get("SOFTHALF_TRIALS", 100))


def seeds(trials):
    """One for each trial of a property test."""
    return range(SEED, SEED + max(1, trials * TRIALS_PERCENT // 100))


@contextmanager
def seeded(seed):
    random.seed(seed)
    torch.manual_seed(seed)
    try:
        yield
    except Exception as error:
        error.add_note(f"replay with SOFTHALF_SEED={seed}")
        raise


def unaligned(x):
    """The same values and strides, at an odd address."""
    if x.numel() == 0:
        return x
    span = 1 + sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    memory = torch.frombuffer(bytearray(span * x.itemsize + 1), dtype=x.dtype, offset=1)
    assert memory.data_ptr() % 2 == 1
    return memory.as_strided(x.shape, x.stride()).copy_(x)


def scattered(x):
    """The same values, with the axes in any order in memory, and perhaps with gaps."""
    order = random.sample(range(x.ndim), x.ndim)
    steps = [random.choice([1, 1, 1, 2]) for _ in order]
    sizes = [x.shape[axis] * step for axis, step in zip(order, steps, strict=True)]
    memory = x.new_zeros([size + random.choice([0, 0, 3]) for size in sizes])
    view = memory[tuple(slice(0, size, step) for size, step in zip(sizes, steps, strict=True))]
    return view.permute([order.index(axis) for axis in range(x.ndim)]).copy_(x)


def awkward(x):
    """The same values: as they lie, scattered, unaligned, or both."""
    x = scattered(x) if random.random() < 0.7 else x
    return unaligned(x) if random.random() < 0.3 else x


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
