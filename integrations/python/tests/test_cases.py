"""Inputs on which other libraries go wrong in 16 bits, each with its right value."""

import math

import pytest
import torch
import torch.nn.functional as F
from support import assert_rounded, assert_same_bits

import softhalf.torch as st

layouts = pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)


@pytest.fixture(autouse=True, params=[False, True], ids=["default", "reproducible"])
def either_backend(request):
    st.enable(reproducible=request.param)


def assert_is(result, value, dtype):
    """Exactly `value`, rounded once. A number stands for every element."""
    assert result.numel() > 0
    expected = torch.as_tensor(value, dtype=torch.float64).to(dtype)
    assert_same_bits(result, expected if expected.ndim else expected.expand(result.shape))


@pytest.mark.parametrize("dilation", [1, 2])
def test_the_gradients_of_a_convolution_sum_3072_images(dtype, dilation):
    layer = torch.nn.Conv2d(2, 3, 3, dilation=dilation, dtype=dtype)
    side = 2 * dilation + 1
    y = layer(torch.ones(3072, 2, side, side, dtype=dtype))
    assert y.shape == (3072, 3, 1, 1)
    y.backward(torch.ones_like(y))
    assert_is(layer.weight.grad, 3072, dtype)
    assert_is(layer.bias.grad, 3072, dtype)


def test_adaptive_pooling_averages_4096_threes(dtype):
    threes = torch.full((1, 1, 16, 32, 32), 3, dtype=dtype)
    assert_is(F.adaptive_avg_pool3d(threes, (1, 2, 2)), torch.full((1, 1, 1, 2, 2), 3), dtype)


@layouts
def test_average_pooling_counts_the_padding_but_not_the_overhang(dtype, layout):
    nines = torch.full((1, 19, 4, 4), 9, dtype=dtype).contiguous(memory_format=layout)
    y = F.avg_pool2d(nines, 3, stride=2, padding=1, ceil_mode=True, count_include_pad=True)
    edge = torch.tensor([2, 3, 1.5])
    assert_is(y, edge.outer(edge).expand(1, 19, 3, 3), dtype)


@layouts
@pytest.mark.parametrize("place", range(4))
def test_max_pooling_passes_on_a_nan_in_each_of_19_channels(dtype, layout, place):
    x = torch.randn(1, 19, 2, 4).to(dtype, memory_format=layout)
    x[:, :, place // 2, place % 2] = math.nan
    with_nan, without = F.max_pool2d(x, 2).unbind(-1)
    assert with_nan.isnan().all()
    assert_same_bits(without.flatten(), x[..., 2:].amax((2, 3)).flatten())


def test_average_pooling_takes_three_axes(dtype):
    assert_is(F.avg_pool3d(torch.arange(8, dtype=dtype).view(1, 1, 2, 2, 2), 2), 3.5, dtype)


def test_resizing_antialiases(dtype):
    x = torch.tensor([[[[0, 7, 14, 21]]]], dtype=dtype)
    assert_is(F.interpolate(x, (1, 2), mode="bilinear", antialias=True), [[[[5, 16]]]], dtype)


@layouts
def test_group_norm_takes_values_whose_squares_overflow_fp16(dtype, layout):
    signs = torch.tensor([-1, 1]).repeat(1, 4, 64, 32)
    assert_is(F.group_norm((768 * signs).to(dtype, memory_format=layout), 1), signs, dtype)


def alternating(dtype):
    return torch.tensor([4, 2], dtype=dtype).repeat(35000)


@pytest.mark.parametrize(
    ("reduce", "value"),
    [(torch.mean, 3), (torch.var, 70000 / 69999), (torch.norm, math.sqrt(700000))],
    ids=["mean", "var", "norm"],
)
def test_statistics_of_70000_values(dtype, reduce, value):
    assert_is(reduce(alternating(dtype)), value, dtype)


def test_a_cumulative_sum_does_not_drift(dtype):
    x = alternating(dtype)[:4096]
    assert_is(x.cumsum(0), x.long().cumsum(0), dtype)
    assert x.cumsum(0)[-1] == 12288


def test_cross_entropy_averages_16384_targets(dtype):
    loss = F.cross_entropy(torch.zeros(16384, 64, dtype=dtype), torch.randint(64, (16384,)))
    assert_is(loss, math.log(64), dtype)


def test_cross_entropy_has_a_gradient_with_65536_targets(dtype):
    logits = torch.zeros(65536, 64, dtype=dtype, requires_grad=True)
    targets = torch.randint(64, (65536,))
    F.cross_entropy(logits, targets).backward()
    assert_is(logits.grad, (1 / 64 - F.one_hot(targets, 64)) / 65536, dtype)


def test_the_gradient_of_indexing_sums_6144_equal_indices(dtype):
    w = torch.zeros(3, 5, dtype=dtype, requires_grad=True)
    y = w[torch.ones(6144, dtype=torch.long)]
    y.backward(torch.ones_like(y))
    assert_is(w.grad, [[0] * 5, [6144] * 5, [0] * 5], dtype)


def test_an_lstm_trains_under_autocast(dtype):
    lstm, x = torch.nn.LSTM(8, 16, 2), torch.randn(5, 3, 8)
    with torch.autocast("cpu", dtype):
        y = lstm(x)[0]
    assert y.dtype == dtype
    gradients = torch.autograd.grad(y.float().sum(), list(lstm.parameters()))
    # It must not reach oneDNN, which raises only on a CPU that lacks the format.
    assert st.report().routed and not any("mkldnn" in name for name in st.report().left_alone)

    st.disable()
    exact = lstm.double()(x.double())[0]
    assert_rounded(y, exact, slack=torch.finfo(dtype).eps)
    exact_gradients = torch.autograd.grad(exact.sum(), list(lstm.parameters()))
    for ours, theirs in zip(gradients, exact_gradients, strict=True):
        assert (ours - theirs).norm() <= 4 * torch.finfo(dtype).eps * theirs.norm()


@pytest.mark.parametrize(
    "draw", [torch.rand_like, torch.Tensor.uniform_, lambda x: torch.rand(len(x), dtype=x.dtype)]
)
def test_a_thousandth_of_uniform_numbers_lie_below_a_thousandth(dtype, draw):
    count = 4_000_000
    x = draw(torch.empty(count, dtype=dtype))
    assert ((x >= 0) & (x < 1)).all()
    # Five standard deviations, and the width of the format's step at the threshold.
    slack = 5 * math.sqrt(0.001 / count) + 0.001 * torch.finfo(dtype).eps
    assert abs((x < 0.001).sum().item() / count - 0.001) <= slack


def test_512_backward_passes_accumulate_in_an_fp32_gradient(dtype):
    layer = torch.nn.Linear(3, 2, dtype=dtype)
    for weight in layer.parameters():
        weight.grad_dtype = torch.float32
    for _ in range(512):
        layer(torch.ones(1, 3, dtype=dtype)).sum().backward()
    for weight in layer.parameters():
        assert_is(weight.grad, 512, torch.float32)
