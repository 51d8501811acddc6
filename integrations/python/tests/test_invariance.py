"""A routed result depends on the values alone: not on layout, alignment, batch or grad mode."""

import copy
import random
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from operators import DIFFERENTIABLE, FORMS, forms, random_operands, sdpa, with_gradients
from support import assert_same_bits, awkward, seeded, seeds
from torch import nn
from torch.nn.utils import rnn

import softhalf
import softhalf.torch as st

GRAD_MODES = torch.enable_grad, torch.no_grad, torch.inference_mode


@pytest.fixture(autouse=True)
def nothing_falls_back(backend):
    yield
    assert not st.report().fell_back


def assert_all_same(results, expected):
    for result, right in zip(results, expected, strict=True):
        assert_same_bits(result, right)


def summable(y):
    """A gradient for y whose sums are exact in fp32: PyTorch sums that of a bias, in any order."""
    return (torch.randint(-128, 129, y.shape) / 64).to(y.dtype)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_an_operator_ignores_layout_alignment_and_grad_mode(name, dtype):
    function, shapes, _ = DIFFERENTIABLE[name]
    for seed in seeds(12):
        with seeded(seed):
            operands = random_operands(shapes, dtype)
            expected, dy = with_gradients(function, operands, summable(function(*operands)))
            moved = [awkward(x) for x in operands]
            assert_all_same(with_gradients(function, moved, awkward(dy))[0], expected)
            for mode in GRAD_MODES:
                moved = [
                    awkward(x).detach().requires_grad_(random.random() < 0.5) for x in operands
                ]
                with mode():
                    assert_same_bits(function(*moved), expected[0])


@pytest.mark.parametrize(("name", "shapes", "options"), [form[:3] for form in FORMS])
def test_every_form_ignores_layout_and_alignment(name, shapes, options, dtype):
    for seed in seeds(6):
        with seeded(seed), random.choice(GRAD_MODES[:2])():
            operands = random_operands(shapes, dtype)
            expected = getattr(torch.ops.aten, name)(*operands, **options)
            for result in forms(name, [awkward(x) for x in operands], **options):
                assert_same_bits(result, expected)


@pytest.mark.parametrize("shape", [(40,), (6, 40), (4, 3, 40), (2, 1, 3, 40), (2, *[1] * 7, 3, 40)])
@pytest.mark.parametrize("bias_shape", [(33,), (1,), (), (1, 33), (3, 33), (3, 1)])
def test_linear_adds_its_bias_before_it_rounds(shape, bias_shape, dtype):
    if len(bias_shape) == 2 and (len(shape) == 1 or bias_shape[0] not in (1, shape[-2])):
        bias_shape = bias_shape[1:]
    x, weight, bias = random_operands([shape, (33, 40), bias_shape], dtype)
    expected = softhalf.gemm(torch.atleast_2d(x), weight.T, bias=bias).view(*shape[:-1], 33)
    for seed in seeds(6):
        with seeded(seed), random.choice(GRAD_MODES)():
            assert_same_bits(F.linear(awkward(x), awkward(weight), awkward(bias)), expected)


def test_linear_with_one_output_adds_its_bias_before_it_rounds(dtype):
    x, weight, bias = random_operands([(4, 30, 40), (40,), ()], dtype)
    assert_same_bits(
        F.linear(x, weight, bias), softhalf.gemm(x, weight[:, None], bias=bias)[..., 0]
    )


@pytest.mark.parametrize("mode", GRAD_MODES)
def test_linear_of_the_last_tokens_has_the_bits_of_one_sample(mode, dtype):
    x, layer = torch.randn(4, 33, 128).to(dtype), nn.Linear(128, 128).to(dtype)
    with mode():
        assert_same_bits(layer(x[:, -1:])[:1], layer(x[:1, -1:]))


def heads(x):
    return x.unflatten(2, (2, -1)).transpose(1, 2)


# Each takes samples [batch, tokens, width], a matrix [width, width] and a vector [width].
BY_SAMPLE = {
    "mm": lambda x, w, v: x[:, 0] @ w,
    "mv": lambda x, w, v: x[:, 0] @ v,
    "dot": lambda x, w, v: torch.stack([v.dot(row) + row.vdot(v) for row in x[:, 0]]),
    "bmm": lambda x, w, v: x @ x.mT,
    "matmul": lambda x, w, v: w @ x.mT,
    "einsum": lambda x, w, v: torch.einsum("btd,ed->bte", x, w),
    "addmm": lambda x, w, v: torch.addmm(v, x[:, 0], w, beta=0.5, alpha=2),
    "addmv": lambda x, w, v: torch.addmv(v[0], x[:, 0], v),
    "baddbmm": lambda x, w, v: torch.baddbmm(v, x, w.expand(len(x), -1, -1)),
    "addbmm": lambda x, w, v: torch.addbmm(v, x.transpose(0, 1), w.expand(x.shape[1], -1, -1)),
    "linear": F.linear,
    "linear of the last tokens": lambda x, w, v: F.linear(x[:, -1:], w, v),
    "softmax": lambda x, w, v: x.softmax(-1),
    "softmax across": lambda x, w, v: x.softmax(1),
    "log_softmax": lambda x, w, v: x.log_softmax(-1),
    "gelu": lambda x, w, v: F.gelu(x),
    "silu": lambda x, w, v: F.silu(x),
    "sigmoid": lambda x, w, v: x.sigmoid(),
    "tanh": lambda x, w, v: x.tanh(),
    "layer_norm": lambda x, w, v: F.layer_norm(x, v.shape, v, w[0]),
    "rms_norm": lambda x, w, v: F.rms_norm(x, v.shape, v),
    "attention": lambda x, w, v: sdpa(*[heads(x)] * 3),
    "causal attention": lambda x, w, v: sdpa(*[heads(x)] * 3, is_causal=True),
}


@pytest.mark.parametrize("name", BY_SAMPLE)
def test_a_sample_and_its_gradient_ignore_the_batch(name, dtype):
    for seed in seeds(8):
        with seeded(seed):
            batch, tokens = random.choice([2, 3, 9, 40]), random.choice([1, 2, 7, 33])
            width = random.choice([4, 18, 64, 150])
            x, w, v = random_operands([(batch, tokens, width), (width, width), (width,)], dtype)

            def function(x, w=w, v=v):
                return BY_SAMPLE[name](x, awkward(w), awkward(v))

            whole, dy = with_gradients(function, [x])
            one = slice(first := random.randrange(batch), first + 1)
            alone, _ = with_gradients(function, [awkward(x[one])], awkward(dy[one]))
            assert_all_same(alone, [each[one] for each in whole])


WIDTH, TOKENS = 16, 5
CAUSAL = torch.ones(TOKENS, TOKENS).bool().triu(1)


def padding_of(x):
    """A mask that each sample carries along in its values."""
    return torch.arange(TOKENS) >= 3 + (x[:, :1, 0] > 0) + (x[:, :1, 1] > 0)


def encoder_layer(**options):
    return nn.TransformerEncoderLayer(WIDTH, 2, 40, dropout=0, batch_first=True, **options)


def packed(lstm, x):
    sequences = rnn.pack_padded_sequence(x, [TOKENS] * len(x), batch_first=True)
    return rnn.pad_packed_sequence(lstm(sequences)[0], batch_first=True)[0]


def first_result(module, x):
    return module(x)[0]


def batch_second(module, x):
    return module(x.transpose(0, 1))[0].transpose(0, 1)


ATTEND = partial(nn.MultiheadAttention, WIDTH, 2, batch_first=True)
# What makes a module, and what calls it on samples [batch, tokens, width].
MODULES = {
    "LSTM": (partial(nn.LSTM, WIDTH, 12, 2, batch_first=True, bidirectional=True), first_result),
    "LSTM by time": (partial(nn.LSTM, WIDTH, 12), batch_second),
    "LSTM, packed": (partial(nn.LSTM, WIDTH, 12), packed),
    "GRU": (partial(nn.GRU, WIDTH, 12, 2, batch_first=True, bidirectional=True), first_result),
    "GRU by time": (partial(nn.GRU, WIDTH, 12), batch_second),
    "attention": (ATTEND, lambda m, x: m(x, x, x, need_weights=False)[0]),
    "attention with weights": (ATTEND, lambda m, x: m(x, x, x, attn_mask=CAUSAL)[0]),
    "encoder layer": (encoder_layer, lambda m, x: m(x)),
    "encoder layer, causal": (
        partial(encoder_layer, activation="gelu", norm_first=True),
        lambda m, x: m(x, CAUSAL, is_causal=True),
    ),
    "encoder layer, padded": (encoder_layer, lambda m, x: m(x, None, padding_of(x))),
    "encoder layer, both masks": (encoder_layer, lambda m, x: m(x, CAUSAL, padding_of(x))),
    "encoder, nested": (
        lambda: nn.TransformerEncoder(encoder_layer(), 2),
        lambda m, x: m(x, None, padding_of(x))[:, :3],
    ),
}


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("name", MODULES)
def test_a_module_ignores_layout_alignment_batch_and_grad_mode(name, dtype):
    make, call = MODULES[name]

    def run(module, x, dy):
        x = x.detach().requires_grad_()
        y = call(module, x)
        return y, *torch.autograd.grad(y, [x, *module.parameters()], dy)

    for seed in seeds(4):
        with seeded(seed):
            module, x = make().to(dtype).eval(), torch.randn(3, TOKENS, WIDTH).to(dtype)
            for parameter in module.parameters():
                nn.init.uniform_(parameter, -0.5, 0.5)  # some biases start as zeros
            dy = summable(call(module, x))
            expected = run(module, x, dy)
            moved = copy.deepcopy(module)
            for parameter in moved.parameters():
                parameter.data = awkward(parameter.data)
            assert_all_same(run(moved, awkward(x), awkward(dy)), expected)
            assert_all_same(run(module, x[1:2], dy[1:2])[:2], [y[1:2] for y in expected[:2]])
            for mode in GRAD_MODES:
                with mode():
                    assert_same_bits(call(moved, awkward(x)), expected[0])
                    assert_same_bits(call(module, x[2:]), expected[0][2:])


def test_a_sequence_of_an_lstm_ignores_the_lengths_of_the_others(dtype):
    lstm, (long, short) = nn.LSTM(WIDTH, 40).to(dtype), torch.randn(2, TOKENS, WIDTH).to(dtype)
    together, _ = rnn.unpack_sequence(lstm(rnn.pack_sequence([long, short[:2]]))[0])
    assert_same_bits(together, lstm(long)[0])


def test_lstm_has_the_same_bits_with_and_without_onednn(dtype):
    lstm, x = MODULES["LSTM"][0]().to(dtype), torch.randn(3, TOKENS, WIDTH).to(dtype)
    expected, dy = with_gradients(partial(first_result, lstm), [x])
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        assert_all_same(with_gradients(partial(first_result, lstm), [x], dy)[0], expected)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_a_sequence_has_the_same_bits_step_by_step(kind, dtype):
    module, x = kind(WIDTH, 12, 2).to(dtype), torch.randn(9, 3, WIDTH).to(dtype)
    state, steps = None, []
    for step in x.split(1):
        y, state = module(step, state)
        steps.append(y)
    assert_same_bits(torch.cat(steps), module(x)[0])
