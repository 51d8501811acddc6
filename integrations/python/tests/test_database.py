"""Every operator of PyTorch's own database that takes fp32, with bf16 and fp16."""

import contextlib
import math
import re

import pytest
import torch
from database import ENTRIES, attempt, cast, error, samples, spread, stretched, succeeds, tensors

import softhalf.torch

REFUSE_BF16 = {
    "view_as_complex",  # A view cannot be widened, and bf16 has no complex type.
    "svd_lowrank",  # Python code that multiplies its bf16 input by fp32 noise.
    "pca_lowrank",
}


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def refusing(dtype, choose):
    softhalf.torch.enable()
    return {
        name
        for name, entry in ENTRIES.items()
        for sample in choose(entry)
        if not succeeds(entry, cast(sample, dtype))
        and succeeds(entry, cast(sample, dtype, torch.float32))
    }


@pytest.mark.parametrize("count", [2, pytest.param(100, marks=pytest.mark.slow)])
def test_only_the_documented_operators_refuse(count, dtype):
    found = refusing(dtype, lambda entry: spread(samples(entry, 4 * count), count))
    assert found == (REFUSE_BF16 if dtype is torch.bfloat16 else set())


# Their results are random, undefined, or one of many right answers.
UNCOMPARABLE = re.compile(
    r"empty|resize|rand|dropout|normal(\.|$)|uniform|bernoulli|multinomial|cauchy|exponential"
    r"|geometric|rrelu|fractional|lowrank|pinv.singular|view_as_complex"
)
COMPARABLE = {name: entry for name, entry in ENTRIES.items() if not UNCOMPARABLE.search(name)}

INACCURATE = {
    # Python code that rounds between its operators, whose terms then cancel or overflow fp16.
    "nn.functional.normalize",
    "nn.functional.linear_cross_entropy",
    "nn.functional.multi_head_attention_forward",
    "nn.functional.multilabel_soft_margin_loss",
    # PyTorch's gradient of `pow` rounds the exponent less one, which may make it whole.
    "__rpow__",
}


def outcomes(calls, *types):
    """For each (name, sample), the results and gradients, or None."""
    return [attempt(ENTRIES[name], cast(sample, *types)) for name, sample in calls]


def short_calls(count, names=COMPARABLE):
    return [
        (name, sample)
        for name in names
        for sample in spread(samples(ENTRIES[name], 8 * count), count)
        if not sample[1].get("dropout_p")
    ]


def short_and_long_calls(names):
    for name in names:
        short = short_calls(8, [name])
        long = [
            (name, each) for _, sample in short[:3] for each in stretched(ENTRIES[name], sample)
        ]
        yield from short + long[:6]


def excess(result, single, exact, dtype):
    """The error in epsilons, less four times as many as fp32 is off by on the same problem."""
    conditioning = error(single, exact, torch.float32)
    size = exact.to_dense().to(torch.complex128).abs()
    overflows = (size.isfinite() & (size > torch.finfo(dtype).max)).any()
    return (
        0
        if overflows or conditioning == math.inf
        else error(result, exact, dtype) - 4 * conditioning
    )


def inaccurate(names, dtype, context):
    calls = list(short_and_long_calls(names))
    singles, exacts = outcomes(calls, dtype, torch.float32), outcomes(calls, dtype, torch.float64)
    with context():
        results = outcomes(calls, dtype)
    return {
        name
        for (name, _), *outcome in zip(calls, results, singles, exacts, strict=True)
        if None not in outcome
        for each in zip(*outcome, strict=True)
        if not excess(*each, dtype) <= 4
    }


@pytest.mark.slow
def test_short_and_long_samples_are_within_four_epsilons_of_fp64(dtype):
    names = list(COMPARABLE)
    found = set().union(
        *(inaccurate(names[i::20], dtype, softhalf.torch.enabled) for i in range(20))
    )
    print(f"of {len(names)} operators, these are not: {sorted(found)}")
    assert found <= INACCURATE
    assert inaccurate(["index_put", "index_add", "index_select"], dtype, contextlib.nullcontext), (
        "stock PyTorch should fail"
    )


@pytest.mark.slow
@pytest.mark.parametrize("autocast", [False, True])
def test_types_and_shapes_are_those_of_pytorch(dtype, autocast):
    def described():
        with torch.autocast("cpu", dtype, enabled=autocast):
            return [
                ys and [(y.dtype, y.shape, y.layout) for y in ys] for ys in outcomes(calls, dtype)
            ]

    calls = short_calls(5)
    stock = described()
    softhalf.torch.enable()
    pairs = zip(calls, stock, described(), strict=True)
    assert not {name for (name, _), theirs, ours in pairs if theirs not in (None, ours)}


def other_forms(entry, first, expected):
    """Functions of a sample that must give `expected` too. `first` is its first argument."""

    def into_out(*args, **kwargs):
        outs = [y.new_empty(0) for y in expected]
        entry(*args, **kwargs, out=outs if len(outs) > 1 else outs[0])
        return outs

    def in_place(first, *args, **kwargs):
        entry.inplace_variant(first, *args, **kwargs)
        return first

    @torch.inference_mode()
    def inferred(*args, **kwargs):
        return [y.to_dense() for y in tensors(entry(*args, **kwargs))]

    yield "inference", inferred
    if entry.supports_out:
        yield "out", into_out
    fits = torch.is_tensor(first) and (first.shape, first.dtype) == (
        expected[0].shape,
        expected[0].dtype,
    )
    if entry.inplace_variant is not None and fits:
        yield "in place", in_place


def differ(results, expected, dtype, tolerance=0):
    return results is None or any(
        error(a, b, dtype) > tolerance for a, b in zip(results, expected, strict=True)
    )


@pytest.mark.slow
@pytest.mark.parametrize("reproducible", [False, True])
@torch.no_grad()
def test_out_in_place_and_inference_forms_agree(dtype, reproducible):
    calls = short_calls(4)
    softhalf.torch.enable(reproducible=reproducible)
    differing = set()
    for (name, sample), expected, wide in zip(
        calls, outcomes(calls, dtype), outcomes(calls, dtype, torch.float64), strict=True
    ):
        if not (expected and wide):
            continue
        peers = dict(other_forms(ENTRIES[name], cast(sample, torch.float64)[0][0], wide))
        for form, function in other_forms(ENTRIES[name], cast(sample, dtype)[0][0], expected):
            if form not in peers or differ(
                attempt(peers[form], cast(sample, dtype, torch.float64)), wide, dtype, 1e-6
            ):
                continue  # PyTorch lacks that form, or gets it wrong.
            if differ(attempt(function, cast(sample, dtype)), expected, dtype):
                differing.add((name, form))
    assert not differing
