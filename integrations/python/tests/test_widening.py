"""The operators that run in fp32 and round once, in every form and mode."""

import pytest
import torch
import torch.nn.functional as F
from database import cast, run
from support import assert_rounded, assert_same_bits

import softhalf.torch

pytestmark = pytest.mark.usefixtures("backend")

N = 6144
FIRST = torch.zeros(N, dtype=torch.long)


def near_one(*shape):
    return (1 + torch.rand(shape) / 8).requires_grad_()


def bags(mode, **options):
    return lambda table: F.embedding_bag(FIRST + 1, table, FIRST[:1], mode=mode, **options)


def uncoalesced(values):
    return torch.sparse_coo_tensor(FIRST[None], values, (2,), check_invariants=True)


# Thousands of terms meet in one result or gradient. The shapes are those of the operands.
LONG = {
    "embedding_bag": (lambda w: F.embedding_bag(FIRST[:, None], w), (2, 3)),
    "embedding_bag mean": (lambda w: bags("mean")(w + 15), (3, 3)),
    "embedding_bag padded": (lambda w: bags("mean", padding_idx=2)(w + 15), (3, 3)),
    "embedding_bag all padding": (lambda w: bags("mean", padding_idx=1)(w), (3, 3)),
    "scatter_reduce": (lambda x, y: x.scatter_reduce(0, FIRST, y, "mean"), (2,), (N,)),
    "index_reduce": (lambda x, y: x.index_reduce(0, FIRST, y, "mean"), (2,), (N,)),
    "segment_reduce": (lambda x: torch.segment_reduce(x, "sum", lengths=FIRST[:1] + N), (N,)),
    "put": (lambda x, y: x.put(FIRST, y, accumulate=True), (2,), (N,)),
    "take": (lambda x: x.take(FIRST), (2,)),
    "repeat_interleave": (lambda x: x.repeat_interleave(torch.tensor([N, 1])), (2,)),
    "unfold": (lambda x: x.unfold(0, 512, 1), (1024,)),
    "fold": (lambda x: F.fold(x, (1, 1023), (1, 512)), (512, 512)),
    "replicate": (lambda x: F.pad(x, (N, 0), "replicate"), (1, 2)),
    "replicate 2-d": (lambda x: F.pad(x, (80, 0, 80, 0), "replicate"), (1, 2, 2)),
    "grid_sample": (
        lambda x: F.grid_sample(x, x.new_full((1, 64, 96, 2), 0.25), align_corners=True),
        (1, 1, 2, 2),
    ),
    "histc": (lambda x: x.detach().histc(2, 0, 4), (N,)),
    "trace": (lambda x: x.expand(700, 700).trace(), (1,)),
    "prod": (lambda x: x.prod(), (150,)),
    "cumprod": (lambda x: x.cumprod(0), (100,)),
    "nanmean": (lambda x: (x * 16).nanmean(), (N,)),
    "vector_norm": (lambda x: torch.linalg.vector_norm(x * 8, 6), (N,)),
    "logcumsumexp": (lambda x: x.logcumsumexp(0), (N,)),
    "mse_loss": (lambda x: F.mse_loss(x * 4, torch.zeros_like(x)), (N,)),
    "smoothed cross_entropy": (
        lambda x: F.cross_entropy(x, FIRST[:2], label_smoothing=0.5),
        (2, 20_000),
    ),
    "coalesce": (lambda x: uncoalesced(x.detach()).coalesce().values(), (N,)),
    "to_dense": (lambda x: uncoalesced(x.detach()).to_dense(), (N,)),
    "sparse.mm": (lambda x, y: torch.sparse.mm(x.detach().to_sparse(), y), (2, N), (N, 2)),
}


@pytest.mark.parametrize("reproducible", [False, True])
@pytest.mark.parametrize("name", LONG)
def test_long_sums_are_rounded_once(name, dtype, reproducible):
    function, *shapes = LONG[name]
    sample = [near_one(*shape) for shape in shapes], {}
    softhalf.torch.enable(reproducible=reproducible)
    results, gradients = run(function, cast(sample, dtype))
    exact_results, exact_gradients = run(function, cast(sample, dtype, torch.float64))
    for got, exact in zip(results + gradients, exact_results + exact_gradients, strict=True):
        assert got.dtype is dtype
        assert_rounded(got, exact, slack=2**-16)


def test_results_and_gradients_are_those_of_fp32(dtype):
    sample = [torch.randn(5, 3, requires_grad=True), torch.randn(4, 3, requires_grad=True)], {}
    narrow = run(torch.cdist, cast(sample, dtype))
    assert softhalf.torch.report().widened["cdist"] == 1
    wide = run(torch.cdist, cast(sample, dtype, torch.float32))
    for got, expected in zip(narrow[0] + narrow[1], wide[0] + wide[1], strict=True):
        assert_same_bits(got, expected.to(dtype))


def test_only_real_results_are_rounded(dtype):
    x = torch.randn(4, 4).to(dtype)
    assert [y.dtype for y in torch.linalg.lu_factor_ex(x)] == [dtype, torch.int32, torch.int32]
    assert torch.equal(torch.fft.rfft(x), torch.fft.rfft(x.float()))
    counts, edges = torch.histogramdd(x, 2)
    assert {y.dtype for y in (counts, *edges)} == {dtype}
    for make in torch.complex, torch.polar:
        assert make(x, x).dtype is (torch.complex32 if dtype is torch.float16 else torch.complex64)


def test_out_is_returned_and_grown_with_the_layout_of_the_result(dtype):
    x = (torch.randn(4, 4) + 4 * torch.eye(4)).to(dtype)
    expected, out = torch.linalg.inv(x), x.new_empty(0)
    assert torch.linalg.inv(x, out=out) is out
    assert_same_bits(out, expected)
    assert out.stride() == expected.stride() == (1, 4)

    memory = x.new_zeros(4, 8)
    torch.linalg.inv(x, out=memory[:, ::2])
    assert_same_bits(memory[:, ::2], expected)
    assert not memory[:, 1::2].any()

    with pytest.warns(UserWarning, match="was resized"):
        assert torch.special.erfcx(x, out=x.new_empty(3)).shape == (4, 4)
    with pytest.raises(RuntimeError, match="automatic differentiation"):
        torch.special.erfcx(x, out=torch.zeros_like(x, requires_grad=True))


def test_in_place_forms_are_seen_by_views_and_autograd(dtype):
    base, terms = torch.zeros(2, 2, dtype=dtype), torch.ones(N, dtype=dtype, requires_grad=True)
    row = base[1]
    assert row.scatter_reduce_(0, FIRST, terms, "sum") is row
    assert base.tolist() == [[0, 0], [N, 0]]
    base.sum().backward()
    assert (terms.grad == 1).all()
    with pytest.raises(RuntimeError, match="leaf"):
        terms.cumprod_(0)


def test_mutated_arguments_are_written_back(dtype):
    x = torch.tensor([[1.0], [3.0]], dtype=dtype)
    for operator in torch.native_batch_norm, torch._native_batch_norm_legit:
        mean, variance = x.new_zeros(1), x.new_ones(1)
        operator(x, None, None, mean, variance, True, 0.5, 0.0)
        assert (mean.item(), variance.item()) == (1, 1.5)
    noise = torch.zeros_like(x)
    assert torch.ops.aten.rrelu_with_noise(-x, noise, 0.25, 0.25, True).tolist() == [
        [-0.25],
        [-0.75],
    ]
    assert (noise == 0.25).all()


def test_mixed_types_promote_or_raise_as_in_pytorch(dtype):
    x = torch.full((3, 3), 2.0, dtype=dtype)
    zeta = torch.special.zeta
    assert zeta(x, 2.5).dtype is zeta(2.5, x).dtype is dtype
    assert zeta(x, torch.tensor(2.5, dtype=torch.float64)).dtype is zeta(x, x.long()).dtype is dtype
    assert zeta(x, x.float()).dtype is zeta(x.bfloat16(), x.half()).dtype is torch.float32
    assert_same_bits(zeta(x, x, out=torch.empty(0)), zeta(x, x).float())
    assert x.nansum(dtype=torch.float32).dtype is torch.float32
    assert x.long().prod(dtype=dtype).dtype is x.float().nansum(dtype=dtype).dtype is dtype
    with pytest.raises(RuntimeError):
        torch.linalg.solve(x, x.float())
    with pytest.raises(RuntimeError, match="narrowing"):
        torch.linalg.matrix_norm(x.float(), dtype=dtype)


def test_channels_last_is_kept(dtype):
    x = torch.rand(2, 3, 4, 5).to(dtype, memory_format=torch.channels_last)
    assert torch.special.erfcx(x).stride() == x.stride()


def test_sparse_gradients_stay_sparse(dtype):
    table = torch.ones(3, 2, dtype=dtype, requires_grad=True)
    bags("mean", sparse=True)(table).sum().backward()
    assert table.grad.is_sparse


def in_inference_mode(function, x):
    with torch.inference_mode():
        return function(x)


def under_autocast(function, x):
    with torch.autocast("cpu", x.dtype):
        return function(x)


MODES = {
    "inference": in_inference_mode,
    "autocast": under_autocast,
    "vjp": lambda function, x: torch.func.vjp(function, x)[0],
    "jvp": lambda function, x: torch.func.jvp(function, (x,), (x,))[0],
    "vmap": lambda function, x: torch.vmap(function)(x),
    "compile": lambda function, x: torch.compile(function, backend="aot_eager", fullgraph=True)(x),
}


@pytest.mark.parametrize("mode", MODES)
def test_modes_change_no_bit(mode, dtype):
    def function(x):
        return torch.special.log_ndtr(torch.linalg.matrix_exp(x))

    x = (torch.randn(2, 4, 4) / 2).to(dtype)
    assert_same_bits(MODES[mode](function, x), function(x))


def test_compiled_gradients_are_those_of_eager_code(dtype):
    def function(x):
        return torch.linalg.solve(x, x.mT).logcumsumexp(0)

    sample = [(torch.randn(4, 4) + 4 * torch.eye(4)).requires_grad_()], {}
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    for got, expected in zip(
        *(run(f, cast(sample, dtype)) for f in (compiled, function)), strict=True
    ):
        assert_same_bits(got[0], expected[0])


def test_rare_classes_are_drawn_at_their_rate(dtype):
    # In 16 bits the scaled noise ties or overflows, and a tie goes to the first class.
    draws = torch.full((4000, 256), 2.0**14, dtype=dtype).multinomial(1)
    assert abs(draws.double().mean() - 127.5) < 6 * 74 / 4000**0.5


@pytest.mark.parametrize(
    "family, parameters, mean, deviation",
    [
        (torch.distributions.Gamma, (3, 1), 3, 3**0.5),
        (torch.distributions.Beta, (1, 3), 0.25, 0.2),
        (torch.distributions.Binomial, (16, 0.25), 4, 3**0.5),
    ],
)
def test_distributions_have_their_means(family, parameters, mean, deviation, dtype):
    draws = family(*(torch.tensor(p, dtype=dtype) for p in parameters)).sample([10_000])
    assert draws.dtype is dtype
    assert abs(draws.double().mean() - mean) < 6 * deviation / 100
