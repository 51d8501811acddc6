"""Calls at the edge of what an operator takes have the results, or the errors, of PyTorch."""

import warnings

import pytest
import torch
import torch.nn.functional as F
from operators import ATTENTION, SUMS, random_operands, sdpa
from support import assert_same_bits

import softhalf.torch as st

fused_attention = getattr(torch.ops.aten, ATTENTION)
# Each takes a 4 x 4 matrix of small integers, so that any sum is exact.
ACCEPTED = [
    lambda x: x.long() @ x.long(),
    lambda x: torch.mm(x, x, out=x.new_zeros(3)),
    lambda x: torch.addmm(x * torch.nan, x, x, beta=0),
    lambda x: torch.addmm(x, x[:, :0], x[:0], beta=2),
    lambda x: torch.addmv(x[0, 0], x, x[0]),
    lambda x: torch.addmv(x[0], x[:, :0], x[0, :0]),
    lambda x: x[0, :0].dot(x[0, :0]),
    lambda x: torch._neg_view(x) @ x,
    lambda x: x.to_sparse() @ x,
    lambda x: x.to("meta").mm(x.to("meta")).new_zeros(1, device="cpu"),
    lambda x: F.linear(x, x, x[:, 0]),
    lambda x: F.linear(x, x[0]),
    lambda x: F.linear(x[:0], x),
    lambda x: F.linear(x, x[:0]),
    lambda x: F.linear(x[:, :0], x[:, :0], x[0]),
    lambda x: F.linear(x, torch._neg_view(x)),
    lambda x: F.linear(x, x.to_sparse()),
    lambda x: x[0, 0].softmax(0),
    lambda x: x[:, :0].softmax(1),
    lambda x: F.silu(x[:0]),
    lambda x: F.silu(x[0, 0].expand([2] * 9) * 0),
    lambda x: torch.sigmoid(x * 0, out=x.float()),
    lambda x: F.layer_norm(x[:0], (4,)),
    lambda x: sdpa(*[x[None, None]] * 3, scale=0.0),
    lambda x: F.linear(x.T[None], x, x[0].float()),
    lambda x: F.linear(x.T[None], x.to_sparse(), x[0]),
    lambda x: F.linear(x.T[None, :0], x, x[0]),
]
# With words of the error that PyTorch is meant to raise.
REFUSED = [
    ("same dtype", lambda x: x @ x.float()),
    ("same dtype", lambda x: x.float() @ x),
    ("not implemented for 'Bool'", lambda x: x.bool() @ x.bool()),
    ("cannot be multiplied", lambda x: x @ x[:3]),
    ("mat2 must be a matrix", lambda x: x.mm(x[0])),
    ("self must be a matrix", lambda x: x[None].mm(x)),
    ("overflowed", lambda x: x[:1, :1].expand(2**40, 1) @ x[:1, :1].expand(1, 2**40)),
    ("Expected out tensor", lambda x: torch.mm(x, x, out=x.float())),
    ("more than one element", lambda x: torch.mm(x, x, out=x.new_zeros(1, 4).expand(4, 4))),
    ("batch2", lambda x: torch.bmm(x[None], x.expand(2, 4, 4))),
    ("expanded size", lambda x: torch.addmm(x[:3], x, x)),
    ("expanded size", lambda x: torch.addmm(x[:3], x, x, beta=0)),
    ("number of sizes", lambda x: torch.addmm(x[None], x, x)),
    ("same dtype", lambda x: torch.addmm(x.float(), x, x)),
    ("without overflow", lambda x: torch.addmm(x, x, x, alpha=1j)),
    ("without overflow", lambda x: torch.addmm(x, x, x, alpha=1e300)),
    ("Bad in-place call", lambda x: x[0].clone().addmm_(x, x)),
    ("size mismatch", lambda x: torch.addmv(x[0, :3], x, x[0])),
    ("inconsistent tensor size", lambda x: x[0].dot(x[0, :3])),
    ("cannot be multiplied", lambda x: F.linear(x, x[:, :3])),
    ("same dtype", lambda x: F.linear(x, x.float())),
    ("expanded size", lambda x: F.linear(x, x, x[0, :3])),
    ("same dtype", lambda x: F.linear(x, x, x[0].float())),
    ("at least 1D", lambda x: F.linear(x[0, 0], x)),
    ("Dimension out of range", lambda x: x.softmax(2)),
    ("none or tanh", lambda x: F.gelu(x, approximate="cubic")),
    ("not implemented for 'Long'", lambda x: F.silu(x.long())),
    ("more than one element", lambda x: x[:1].expand(4, 4).tanh_()),
    ("Given normalized_shape", lambda x: F.layer_norm(x, (3,))),
    ("at least 1-dimensional", lambda x: F.layer_norm(x, ())),
    ("same shape as", lambda x: F.layer_norm(x, (4,), x)),
    ("mixed dtype", lambda x: F.layer_norm(x, (4,), x[0].double())),
    ("Given normalized_shape", lambda x: F.rms_norm(x, (3,))),
    ("Dimension out of range", lambda x: fused_attention(x, x, x)),
    ("dropout > 0", lambda x: fused_attention(*[x[None, None]] * 3, dropout_p=0.5)),
    ("Attention mask", lambda x: fused_attention(*[x[None, None]] * 3, attn_mask=x.double())),
    ("broadcast shape", lambda x: F.linear(x.T[None], x, x.expand(2, 4, 4))),
    ("cannot be multiplied", lambda x: F.linear(x.T[None], x[:, :3], x[0])),
    ("must match the size", lambda x: F.linear(x.T[None], x, x[0, :3])),
    ("number of sizes", lambda x: torch.addmm(x[None], x, x, beta=0)),
]


@pytest.fixture
def x(dtype):
    return torch.randint(-3, 4, (4, 4)).to(dtype)


@pytest.mark.parametrize("call", ACCEPTED)
@pytest.mark.parametrize("inference", [False, True])
def test_an_unusual_call_has_the_result_of_pytorch(call, inference, x):
    def outcome():
        with warnings.catch_warnings(record=True) as caught, torch.inference_mode(inference):
            warnings.simplefilter("always")
            result = call(x)
        return result.dtype, result.shape, result.tolist(), len(caught)

    stock = outcome()
    with st.enabled():
        assert outcome() == stock


@pytest.mark.parametrize(("message", "call"), REFUSED)
@pytest.mark.parametrize("inference", [False, True])
def test_a_wrong_call_has_the_error_of_pytorch(message, call, inference, x):
    def outcome():
        refusal = pytest.raises((RuntimeError, IndexError), match=message)
        with refusal as caught, torch.inference_mode(inference):
            call(x)
        return caught.type, str(caught.value)

    stock = outcome()
    with st.enabled():
        assert outcome() == stock


@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize(("terms", "alpha"), [(0, 1), (0, -1), (9, 0)])
def test_a_sum_without_terms_is_positive_zero(name, terms, alpha, dtype, backend):
    shapes = [[terms if size == 9 else size for size in shape] for shape in SUMS[name]]
    addend, a, b = random_operands(shapes, dtype)
    function, zeros = getattr(torch, name), torch.zeros_like(addend)
    assert_same_bits(function(addend, a, b, beta=0, alpha=alpha), zeros)
    assert_same_bits(function(addend, a, b, beta=0, alpha=alpha, out=-zeros), zeros)
    assert_same_bits(getattr(addend, f"{name}_")(a, b, beta=0, alpha=alpha), zeros)
