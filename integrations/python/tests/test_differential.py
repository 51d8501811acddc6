"""Random programs do with the backend what they do without it, up to rounding.

The oracle is stock PyTorch in float64. How far rounding may take a program from that depends on the
program, so it is measured, by Monte Carlo arithmetic: the float64 program runs again, and each
operator's result gets a random error as large as that of one rounding to 16 bits.
"""

import itertools
import time
from collections import Counter

import pytest
import torch
from random_programs import Program
from support import SEED, TRIALS_PERCENT, seeded, seeds
from torch.utils._python_dispatch import TorchDispatchMode

import softhalf.torch as st

# The largest error of 32 runs is about two standard deviations, so this allows about eight.
MOST_RUNS, MARGIN = 32, 4
# Of a program that overwrites a saved tensor, or asks for what PyTorch cannot do.
REFUSALS = "inplace", "in-place", "is not implemented", "ZeroTensors are immutable"
# Operators that only make or move values.
EXACT = ("empty", "zeros", "ones", "clone", "copy", "_unsafe_view", "unsafe_split", "cat", "stack")


class Rounding(TorchDispatchMode):
    """Disturbs float64 results as rounding them to `dtype` might, underflow included."""

    def __init__(self, dtype):
        super().__init__()
        self.info, self.largest = torch.finfo(dtype), 0.0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        results = operator(*args, **(kwargs or {}))
        is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
        if not is_view and not any(word in operator.__name__ for word in EXACT):
            for x in results if isinstance(results, tuple | list) else [results]:
                if isinstance(x, torch.Tensor) and x.dtype is torch.float64:
                    self.disturb(x)
        return results

    def disturb(self, x):
        if x.numel() == 0:
            return
        size = x.abs().nan_to_num(posinf=0)  # -Inf masks a key
        self.largest = max(self.largest, size.max().item())
        half_ulp = size.clamp(min=self.info.tiny) * self.info.eps / 2
        x += half_ulp * (size > 0) * torch.empty_like(size).uniform_(-1, 1)


def errors(results, exact):
    """The largest of each tensor. A second derivative that is 0 may also be absent."""
    names = results.keys() | exact.keys()
    differences = {name: results.get(name, 0) - exact.get(name, 0) for name in names}
    return {name: torch.as_tensor(x).abs().max().item() for name, x in differences.items()}


def compare(program):
    """Says whether the program was compared, or why not."""
    try:
        stock = program.run(program.dtype)
    except RuntimeError as error:
        assert any(cause in str(error) for cause in REFUSALS)
        return "refused by PyTorch"
    try:
        results = program.run(program.dtype, lambda is_on: (st.enable if is_on else st.disable)())
    finally:
        st.disable()
    assert program.order == 2 or results.keys() == stock.keys()

    exact = program.run(torch.float64)
    beyond = errors(results, exact)
    for _ in range(MOST_RUNS):
        with Rounding(program.dtype) as rounding:
            spread = errors(program.run(torch.float64), exact)
        if rounding.largest > rounding.info.max / 2:
            return "overflows"
        # Written so that a NaN on either side stays beyond.
        beyond = {name: x for name, x in beyond.items() if not x <= MARGIN * spread.get(name, 0)}
        if not beyond:
            return "compared"
    raise AssertionError(
        {name: f"{x:.3g}, not {spread.get(name, 0):.3g}" for name, x in beyond.items()}
    )


def compare_programs(seeds):
    torch.set_num_threads(1)
    outcomes = Counter()
    for seed in seeds:
        with seeded(seed):
            program = Program()
            try:
                outcomes[compare(program)] += 1
            except Exception as error:
                error.add_note(str(program))
                raise
    print(f"\nseed {SEED}, {outcomes.total()} programs: {dict(outcomes)}")
    assert outcomes.total() < 100 or outcomes["compared"] > outcomes.total() / 2


def test_random_programs_follow_pytorch():
    compare_programs(seeds(400))


@pytest.mark.slow
def test_random_programs_follow_pytorch_for_ten_minutes():
    end = time.monotonic() + 600 * TRIALS_PERCENT / 100
    compare_programs(itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(SEED)))
