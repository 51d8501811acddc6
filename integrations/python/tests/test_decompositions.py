"""Under reproducible=True, the operators that are exact, or computed from exact ones."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from database import ENTRIES, attempt, cast, error, samples, spread, succeeds
from support import assert_same_bits

import softhalf.torch
from softhalf.torch._formulas.decompositions import DECOMPOSED
from softhalf.torch._functions.widening import WIDENED
from softhalf.torch._routing.exact import EXACT, NO_WORK
from softhalf.torch._routing.overloads import all_overloads

IN_SOME_VERSIONS = {
    "_upsample_inter_area2d",
    "_upsample_lanczos2d_aa",
    "_upsample_lanczos2d_aa_backward",
    "cholesky",
    "linalg__powsum",
    "linalg_matrix_sqrth",
    "linalg_polar",
}

SPECIAL = [0.0, 1e-45, 1e-38, 1e-20, 0.5, 1 - 2**-24, 1.0, 1 + 2**-23, 2.0, 88.9, 3e38, math.inf]


def reproducibly(function, *args, **kwargs):
    """Fails if the call runs an operator without the guarantee."""
    with softhalf.torch.enabled(reproducible=True):
        softhalf.torch.report(reset=True)
        result = function(*args, **kwargs)
        assert not softhalf.torch.report().unguaranteed
    return result


def specials():
    return torch.tensor([*SPECIAL, *(-x for x in SPECIAL), math.nan])


def everywhere(count):
    """Values of every size, and many more where functions bend."""
    any_bits = torch.randint(-(2**31), 2**31, (count,), dtype=torch.int32).view(torch.float32)
    near_one = (1 - torch.rand(count) ** 8) * torch.randn(count).sign()
    values = torch.cat([any_bits, near_one, *(torch.randn(count) * s for s in (0.1, 1, 5, 40))])
    return values[torch.randperm(len(values))]


def assert_within(result, exact, ulps, floor=2**-126):
    """NaN and infinities are where fp64 has them. Below `floor`, errors count as if at `floor`."""
    is_finite = exact.float().isfinite()
    torch.testing.assert_close(
        result[~is_finite], exact[~is_finite].float(), rtol=0, atol=0, equal_nan=True
    )
    errors = (result - exact).abs() / exact.abs().clamp(min=floor) * 2**23
    assert errors[is_finite].max() <= ulps


IN_TORCH = """
    acos acosh asin asinh atan atanh cosh erf erfc erfinv exp2 expm1 log10 log1p log2 logit selu
    sinh tan
"""
UNARY = {name: getattr(torch, name) for name in IN_TORCH.split()} | {
    "entr": torch.special.entr,
    "elu": F.elu,
    "logsigmoid": F.logsigmoid,
    "mish": F.mish,
    "softplus": F.softplus,
}


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_variable_are_within_four_ulps(name):
    function, x = UNARY[name], torch.cat([specials(), everywhere(20_000)])
    result, exact = reproducibly(function, x), function(x.double())
    # mish multiplies an exponential that may have underflowed by as much as 100.
    assert_within(result, exact, 4, floor=2**-119 if name == "mish" else 2**-126)
    if name not in ("entr", "logsigmoid"):
        assert torch.equal(result[exact == 0].signbit(), exact[exact == 0].signbit())


# With the size below which their error is absolute.
BINARY = {
    torch.atan2: 2**-126,
    torch.fmod: 2**-126,
    torch.remainder: 2**-126,
    torch.hypot: 2**-126,
    torch.xlogy: 2**-126,
    torch.special.xlog1py: 2**-126,
    torch.logaddexp: 1,
    torch.logaddexp2: 1,
}


@pytest.mark.parametrize("function", BINARY, ids=lambda function: function.__name__)
def test_functions_of_two_variables_are_within_four_ulps(function):
    pairs = torch.cartesian_prod(specials(), specials()).T
    x, y = (torch.cat([special, everywhere(10_000)]) for special in pairs)
    assert_within(
        reproducibly(function, x, y), function(x.double(), y.double()), 4, BINARY[function]
    )


def test_powers_of_the_base_are_exact():
    exponents = torch.arange(-149, 128).float()
    powers = torch.tensor([2.0**n for n in range(-149, 128)])
    assert_same_bits(reproducibly(torch.exp2, exponents), powers)
    assert_same_bits(reproducibly(torch.log2, powers), exponents)
    tens = torch.tensor([10.0**n for n in range(11)])
    assert reproducibly(torch.log10, tens).tolist() == list(range(11))


def test_floor_division_is_pythons():
    pairs = [(x / 4, y / 4) for x in range(-20, 21) for y in range(-9, 10) if y] + [(1.0, 0.1)]
    x, y = torch.tensor(pairs).T
    expected = torch.tensor([a // b for a, b in zip(x.tolist(), y.tolist(), strict=True)])
    assert_same_bits(reproducibly(torch.floor_divide, x, y), expected)


def test_sixteen_bits_are_rounded_once(dtype):
    x = (torch.randn(1000) * 3).to(dtype)
    for function in F.mish, torch.erf, lambda x: F.huber_loss(x, x.flip(0)):
        assert_same_bits(reproducibly(function, x), reproducibly(function, x.float()).to(dtype))


def test_all_forms_agree():
    x = torch.rand(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    expected, out, copy = reproducibly(torch.xlogy, x, x.new_full((), 3)), torch.empty(0), x.clone()
    assert reproducibly(torch.xlogy, x, 3, out=out) is out
    assert reproducibly(copy.xlogy_, 3) is copy
    for result in out, copy:
        assert_same_bits(result, expected)
        assert result.stride() == expected.stride() == x.stride()
    assert reproducibly(torch.atan2, x.bfloat16(), x.long()).dtype is torch.bfloat16
    assert reproducibly(torch.atan2, x.bfloat16(), x.half()).dtype is torch.float32


def test_every_listed_name_is_an_operator():
    missing = {
        name for name in (*WIDENED, *EXACT, *NO_WORK, *DECOMPOSED) if not all_overloads(name)
    }
    assert missing <= IN_SOME_VERSIONS


def test_a_complex_product_is_reported():
    with pytest.raises(AssertionError, match="mul"):
        reproducibly(torch.mul, torch.tensor([1j]), torch.tensor([1j]))


def test_an_operator_without_a_formula_is_reported():
    with pytest.raises(AssertionError, match="lgamma"):
        reproducibly(torch.lgamma, torch.ones(1))


@pytest.mark.parametrize("dim", [0, 2])
def test_weight_norm(dim, dtype):
    shape = [4, 1, 1] if dim == 0 else [1, 1, 6]
    sample = [torch.randn(size, requires_grad=True) for size in ([4, 5, 6], shape)], {"dim": dim}
    results = reproducibly(attempt, torch._weight_norm, cast(sample, dtype))
    exact = attempt(torch._weight_norm, cast(sample, dtype, torch.float64))
    for got, expected in zip(results, exact, strict=True):
        assert got.dtype is dtype and error(got, expected, dtype) <= 0.51


def test_initializers_and_rotary_tables_have_the_guarantee():
    weights = reproducibly(torch.nn.init.trunc_normal_, torch.empty(100_000))
    assert abs(weights.std() - 0.8796) < 0.01 and weights.abs().max() <= 2
    angles = reproducibly(torch.arange, 0, 500, 0.25)
    table = reproducibly(torch.polar, torch.ones(2000), angles)
    assert (table - (1j * torch.arange(2000).double() / 4).exp()).abs().max() < 2**-22


# Entries of the database that reach a formula.
OPERATORS = """
    addr arange cdist div.floor_rounding div.trunc_rounding floor_divide grid_sampler_3d histc
    linalg.cross linalg.vector_norm linspace logit logspace nansum prod put sinc
"""
LAYERS = """
    binary_cross_entropy binary_cross_entropy_with_logits celu elu embedding_bag glu grid_sample
    huber_loss logsigmoid mish mse_loss prelu selu smooth_l1_loss softplus
"""
COVERED = OPERATORS.split() + [f"nn.functional.{name}" for name in LAYERS.split()]


@pytest.mark.parametrize("name", COVERED)
def test_samples_of_the_database_agree_with_pytorch(name):
    entry = ENTRIES[name]
    chosen = [s for s in spread(samples(entry), 40) if s[1].get("mode") != "bicubic"]
    results = reproducibly(lambda: [attempt(entry, cast(s, torch.float32)) for s in chosen])
    for sample, result in zip(chosen, results, strict=True):
        stock, exact = (attempt(entry, cast(sample, t)) for t in (torch.float32, torch.float64))
        for got, peer, truth in zip(result, stock, exact, strict=True):
            assert got.dtype is peer.dtype
            # The floor is for a lone gradient at a zero of its function.
            ours, theirs = (error(y, truth, torch.float32, floor=0.1) for y in (got, peer))
            assert ours <= 8 + 2 * theirs


def test_calls_that_pytorch_refuses_still_raise():
    cases = [
        (name, case.sample_input)
        for name in COVERED
        if ENTRIES[name].error_inputs_func
        for case in ENTRIES[name].error_inputs("cpu")
    ]
    assert len(cases) > 20
    softhalf.torch.enable(reproducible=True)
    assert not [n for n, s in cases if succeeds(ENTRIES[n], ((s.input, *s.args), s.kwargs))]


@pytest.mark.slow
def test_what_is_guaranteed_has_the_same_bits_on_other_machines():
    def digests(capability, threads, **more):
        settings = {"ATEN_CPU_CAPABILITY": capability, "OMP_NUM_THREADS": threads, **more}
        settings["OMP_WAIT_POLICY"] = "passive"
        script = Path(__file__).with_name("database_digests.py")
        return json.loads(
            subprocess.check_output([sys.executable, script], env=os.environ | settings)
        )

    first = digests("default", "1", MKL_CBWR="COMPATIBLE")
    assert len({case.split()[0] for case in first}) > 400
    for other in digests("avx2", "3"), digests("avx512", "1"):
        shared = first.keys() & other.keys()
        print(f"{len(shared)} calls of {len({case.split()[0] for case in shared})} operators")
        assert len(shared) > 0.99 * len(first)
        assert not {case.rsplit(maxsplit=2)[0] for case in shared if first[case] != other[case]}
