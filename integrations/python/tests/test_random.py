"""Draws have their distribution, follow PyTorch's seed, and ignore layout."""

import math

import pytest
import torch
import torch.nn.functional as F
from operators import random_operands, sdpa, with_gradients
from support import assert_rounded, assert_same_bits, scattered
from torch.utils.checkpoint import checkpoint

import softhalf.torch as st

COUNT = 40_000
# What fills a tensor, a point, and the probability of falling below it.
DISTRIBUTIONS = {
    "uniform": (lambda x, **g: x.uniform_(-1, 3, **g), 0, 0.25),
    "normal": (lambda x, **g: x.normal_(1, 2, **g), -1, 0.158655),
    "normal of tensors": (lambda x, **g: torch.normal(x.fill_(1), x + 1, **g), -1, 0.158655),
    "bernoulli": (lambda x, **g: x.bernoulli_(0.3, **g), 0.5, 0.7),
    "bernoulli of a tensor": (lambda x, **g: torch.bernoulli(x.fill_(0.25), **g), 0.5, 0.75),
    "exponential": (lambda x, **g: x.exponential_(2, **g), 0.5, 1 - math.exp(-1)),
    "geometric": (lambda x, **g: x.geometric_(0.25, **g), 2.5, 1 - 0.75**2),
    "cauchy": (lambda x, **g: x.cauchy_(1, 2, **g), -1, 0.25),
    "log_normal": (lambda x, **g: x.log_normal_(1, 1, **g), 1, 0.158655),
}


def assert_share(events, probability):
    deviation = math.sqrt(probability * (1 - probability) / events.numel())
    assert abs(events.double().mean() - probability) < 5 * deviation + 2**-9 * probability


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_distribution(name, dtype):
    fill, point, probability = DISTRIBUTIONS[name]
    empty = torch.zeros(200, COUNT // 200, dtype=dtype)
    with st.enabled(reproducible=True):
        torch.manual_seed(5)
        first, second = fill(empty.clone()), fill(empty.clone())
        again = fill(scattered(empty), generator=torch.Generator().manual_seed(5))
    assert not st.report().unguaranteed
    assert_share(first < point, probability)
    assert_same_bits(again, first)
    assert not torch.equal(first, second)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.uniform_(1, 0),
        lambda x: x.half().uniform_(0, 1e6),
        lambda x: x.normal_(0, -1),
        lambda x: x.bernoulli_(1.5),
        lambda x: x.exponential_(0),
        lambda x: torch.dropout(x, 1.5, True),
    ],
)
def test_a_parameter_out_of_range_raises(call):
    with st.enabled(reproducible=True), pytest.raises(RuntimeError):
        call(torch.ones(3))


def test_dropout_scales_exactly_and_its_gradients_have_its_mask(dtype, backend):
    x = (torch.rand(COUNT) + 1).to(dtype).requires_grad_()
    hidden = x * 1
    y = F.dropout(hidden, 0.1)
    hidden.detach().zero_()  # PyTorch does not save it
    assert_share(y == 0, 0.1)
    factors = (y != 0).double() / 0.9
    assert_rounded(y, x.double() * factors, slack=0)
    dy = torch.randn(COUNT).to(dtype).requires_grad_()
    (dx,) = torch.autograd.grad(y, x, dy, create_graph=True)
    assert_rounded(dx, dy.double() * factors, slack=0)
    assert_rounded(torch.autograd.grad(dx.sum(), dy)[0], factors, slack=0)
    assert F.dropout(x, 0.1, training=False) is x


def test_attention_drops_weights_and_its_gradients_have_that_mask(dtype, backend):
    q, k, v = random_operands([(3, 2, 30, 8), (3, 2, 40, 8), (3, 2, 40, 8)], dtype)

    def attend(q, k, v):
        torch.manual_seed(1)
        return sdpa(q, k, v, dropout_p=0.25)

    is_kept = attend(q * 0, k, torch.eye(40).to(dtype).expand(3, 2, -1, -1)) != 0
    assert_share(is_kept, 0.75)
    results, dy = with_gradients(attend, [q, k, v])
    exact, _ = with_gradients(
        lambda q, k, v: (q @ k.mT / 8**0.5).softmax(-1) * is_kept / 0.75 @ v,
        [x.double() for x in (q, k, v)],
        dy,
    )
    for result, right in zip(results, exact, strict=True):
        assert_rounded(result, right, slack=4 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_draws_the_same_masks_again(reentrant, dtype, backend):
    def block(x):
        return F.dropout(sdpa(x, x, x, dropout_p=0.5), 0.5)

    def gradient(function):
        x = start.clone().requires_grad_()
        torch.manual_seed(2)
        function(x).sum().backward()
        return x.grad

    start = torch.randn(2, 9, 8).to(dtype)
    recomputed = gradient(lambda x: checkpoint(block, x, use_reentrant=reentrant))
    assert_same_bits(recomputed, gradient(block))
