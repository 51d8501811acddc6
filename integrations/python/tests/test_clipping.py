"""`clip_grad_norm_`. PyTorch's, in float64, is the oracle."""

import math

import pytest
import torch
from support import assert_rounded, assert_same_bits, awkward

import softhalf
import softhalf.torch as st

ORDERS = 2, 1, 0.5, 3, 40, math.inf


def holding(gradients):
    weights = [torch.zeros(each.shape, dtype=each.dtype) for each in gradients]
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient
    return weights


def mixed_gradients():
    shapes = (), (0, 3), (70, 90), (5, 9, 3, 3)
    dtypes = torch.bfloat16, torch.float16, torch.float32
    return [torch.randn(shape).to(dtype) for shape in shapes for dtype in dtypes]


def test_fp16_gradients_whose_norm_is_beyond_fp16():
    (weight,) = holding([torch.full((1024,), 4096, dtype=torch.float16)])
    assert st.clip_grad_norm_(weight, 1.0) == 131072
    assert (weight.grad == 1 / 32).all()


@pytest.mark.parametrize("order", [2, 1, math.inf])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_gradients_whose_norm_is_beyond_fp32(dtype, order):
    (weight,) = holding([torch.full((1024,), -(2.0**127), dtype=dtype)])
    assert st.clip_grad_norm_(weight, 2**-30, order).item() == 2**127 * 1024 ** (1 / order)
    assert (weight.grad == -(2**-30) / 1024 ** (1 / order)).all()


@pytest.mark.parametrize("order", ORDERS)
def test_it_clips_as_pytorch_does_in_any_layout_and_on_any_threads(order):
    gradients = mixed_gradients()
    exact = holding([each.double() for each in gradients])
    others = holding([awkward(each.clone()) for each in gradients])
    right = torch.nn.utils.clip_grad_norm_([w for w in exact if w.numel()], 1.5, order)
    norm = st.clip_grad_norm_(iter([*holding(gradients), torch.ones(1)]), 1.5, order)
    torch.testing.assert_close(norm, right, rtol=1e-5, atol=0)
    torch.set_num_threads(3)
    assert st.clip_grad_norm_(others * 2, 1.5, order) == norm
    for gradient, other, weight in zip(gradients, others, exact, strict=True):
        assert_same_bits(gradient, other.grad)
        if gradient.dtype is torch.float32:
            torch.testing.assert_close(gradient.double(), weight.grad, rtol=1e-5, atol=0)
        else:
            assert_rounded(gradient, weight.grad, slack=0)


@pytest.mark.parametrize("order", [2, 1, math.inf])
@pytest.mark.parametrize("value", [0, 0.25, math.inf, math.nan])
def test_small_and_non_finite_gradients_stay_as_they_are(value, order, dtype):
    gradient = torch.tensor([0, value, 0], dtype=dtype)
    weights, before = holding([gradient]), gradient.clone()
    norm = st.clip_grad_norm_(weights, 1, order)
    torch.testing.assert_close(norm.item(), float(value), equal_nan=True)
    torch.testing.assert_close(gradient, before, rtol=0, atol=0, equal_nan=True)
    if not math.isfinite(value):
        with pytest.raises(RuntimeError, match="non-finite"):
            st.clip_grad_norm_(weights, 1, order, error_if_nonfinite=True)


def test_no_gradients_have_a_norm_of_zero():
    assert st.clip_grad_norm_([], 1) == st.clip_grad_norm_(torch.ones(2), 1, math.inf) == 0


@pytest.mark.parametrize(
    ("message", "last", "arguments"),
    [
        ("max_norm", torch.ones(2), (-1,)),
        ("max_norm", torch.ones(2), (math.nan,)),
        ("norm_type", torch.ones(2), (1, 0)),
        ("sparse", torch.ones(2).to_sparse(), (1,)),
        ("must be bfloat16", torch.ones(2).double(), (1,)),
        ("share memory", torch.ones(1).expand(2), (1,)),
    ],
)
def test_a_refused_call_clips_nothing(message, last, arguments):
    weights = holding([torch.ones(9), last])
    with pytest.raises(softhalf.Error, match=message):
        st.clip_grad_norm_(weights, *arguments)
    assert (weights[0].grad == 1).all()
