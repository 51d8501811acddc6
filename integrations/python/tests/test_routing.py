"""Operators with the backend on. PyTorch's own kernels, in float64, are the oracle."""

import itertools
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from support import assert_rounded, assert_same_bits, scattered

import softhalf
import softhalf.torch as st
from softhalf.torch._handlers import HANDLERS

ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
sdpa = F.scaled_dot_product_attention
TOKENS = torch.tensor([[1, 3, 1], [0, 1, 2]])


def attend(*operands, **options):
    # PyTorch chooses the fused kernel only for contiguous rows.
    return sdpa(
        *(
            x if x.stride(-1) == 1 else x.clone(memory_format=torch.contiguous_format)
            for x in operands
        ),
        **options,
    )


def attend_masked(q, k, v):
    visible = torch.tensor([[0, 0, 0, 0, 0], [0, 1, 1, 0, 1], [1, 1, 1, 1, 1]]).bool()
    return attend(q, k, v, attn_mask=visible, scale=0.3)


PRODUCTS = {
    "mm": [(5, 130), (130, 7)],
    "bmm": [(2, 5, 9), (2, 9, 7)],
    "mv": [(5, 9), (9,)],
    "dot": [(9,), (9,)],
    "vdot": [(9,), (9,)],
    "matmul": [(2, 3, 5, 9), (3, 9, 7)],
}
SUMS = {
    "addmm": [(5, 7), (5, 9), (9, 7)],
    "baddbmm": [(2, 5, 7), (2, 5, 9), (2, 9, 7)],
    "addbmm": [(5, 7), (2, 5, 9), (2, 9, 7)],
    "addmv": [(5,), (5, 9), (9,)],
}
CUBE = [(2, 3, 17)]
Q, KV = (2, 4, 3, 8), (2, 2, 5, 8)
# A function, and the shapes of its operands.
DIFFERENTIABLE = {
    **{name: (getattr(torch, name), shapes) for name, shapes in (PRODUCTS | SUMS).items()},
    **{
        f"{name}, scaled and broadcast": (
            partial(getattr(torch, name), alpha=-0.5, beta=2),
            [(1,), *shapes[1:]],
        )
        for name, shapes in SUMS.items()
    },
    "mm without terms": (torch.mm, [(3, 0), (0, 4)]),
    "mm of an expanded row": (lambda a, b: a.expand(4, 9) @ b, [(1, 9), (9, 3)]),
    "linear": (F.linear, [(6, 9), (7, 9), (7,)]),
    "softmax": (partial(F.softmax, dim=-1), CUBE),
    "softmax across": (partial(F.softmax, dim=0), CUBE),
    "log_softmax": (partial(F.log_softmax, dim=1), CUBE),
    "gelu": (F.gelu, CUBE),
    "gelu_tanh": (partial(F.gelu, approximate="tanh"), CUBE),
    "silu": (F.silu, CUBE),
    "silu of an expanded row": (lambda x: F.silu(x.expand(3, 2, 4)), [(3, 1, 4)]),
    "sigmoid": (torch.sigmoid, CUBE),
    "tanh": (torch.tanh, [()]),
    "layer_norm": (lambda x, *p: F.layer_norm(x, (17,), *p), [*CUBE, (17,), (17,)]),
    "layer_norm of planes": (lambda x, w: F.layer_norm(x, (3, 17), w), [*CUBE, (3, 17)]),
    "rms_norm": (lambda x, w: F.rms_norm(x, (17,), w), [*CUBE, (17,)]),
    "attention": (attend, [Q, Q, Q]),
    "causal attention": (partial(attend, is_causal=True), [Q, Q, Q]),
    "causal, more keys": (partial(attend, is_causal=True, enable_gqa=True), [Q, KV, KV]),
    "causal, more queries": (partial(attend, is_causal=True), [(2, 4, 6, 8), Q, Q]),
    "masked attention": (attend_masked, [(2, 2, 3, 8), KV, KV]),
    "embedding": (partial(F.embedding, TOKENS, padding_idx=2), [(5, 6)]),
}


def with_gradients(function, operands, dy=None):
    operands = [x.detach().requires_grad_() for x in operands]
    y = function(*operands)
    dy = torch.randn_like(y) if dy is None else dy.to(y.dtype)
    return [y.detach(), *torch.autograd.grad(y, operands, dy)], dy


def random_operands(shapes, dtype):
    return [torch.randn(shape).to(dtype) for shape in shapes]


def assert_all_routed():
    report = st.report(reset=True)
    assert report.routed and not report.fell_back
    return report


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_results_and_gradients_are_accurate_and_do_not_depend_on_layout(name, dtype):
    function, shapes = DIFFERENTIABLE[name]
    operands = random_operands(shapes, dtype)
    with st.enabled():
        results, dy = with_gradients(function, operands)
    report = assert_all_routed()
    if "attention" in name or "causal" in name:
        assert report.routed == {ATTENTION: 1, f"{ATTENTION}_backward": 1}
    exact, _ = with_gradients(function, [x.double() for x in operands], dy)
    assert_rounded(results[0], exact[0], slack=2**-11 if report.routed[ATTENTION] else 2**-16)
    for gradient, exact_gradient in zip(results[1:], exact[1:], strict=True):
        # These start from rounded results, and PyTorch may scale or add them afterwards.
        assert_rounded(gradient, exact_gradient, slack=4 * torch.finfo(dtype).eps)

    for _ in range(6):
        moved = [scattered(x) for x in operands]
        stock = function(*moved)
        with st.enabled():
            again, _ = with_gradients(function, moved, scattered(dy))
        for each, result in zip(again, results, strict=True):
            assert_same_bits(each, result)
        assert again[0].stride() == stock.stride() or stock.numel() <= 1 or name == "matmul"


def forms(name, operands, **options):
    """The results of a function's other forms: into an empty or a strided `out`, and in place."""
    function = getattr(torch.ops.aten, name)
    yield (plain := function(*operands, **options))
    for out in plain.new_empty(0), scattered(torch.full_like(plain, torch.nan)):
        assert function(*operands, **options, out=out) is out
        yield out
    if in_place := getattr(torch.ops.aten, f"{name}_", None):
        target = scattered(operands[0])
        version = target._version
        assert in_place(target, *operands[1:], **options) is target and target._version > version
        yield target


FORMS = [
    *((name, shapes, {}) for name, shapes in (PRODUCTS | SUMS).items()),
    *((name, shapes, {"alpha": 0.3, "beta": -1.7}) for name, shapes in SUMS.items()),
    *((name, CUBE, {}) for name in ("gelu", "silu", "sigmoid", "tanh")),
    *((name, CUBE, {"dim": 1, "half_to_float": False}) for name in ("_softmax", "_log_softmax")),
]


@pytest.mark.parametrize(("name", "shapes", "options"), FORMS)
def test_all_forms_have_the_same_bits(name, shapes, options, dtype, backend):
    plain, *others = forms(name, random_operands(shapes, dtype), **options)
    for other in others:
        assert_same_bits(other, plain)
    assert assert_all_routed().routed.total() > len(others)


@pytest.mark.parametrize("function", [F.relu, F.gelu])
def test_a_fused_activation_has_the_bits_of_two_calls(function, dtype, backend):
    operands = random_operands(SUMS["addmm"], dtype)
    fused = torch._addmm_activation(*operands, use_gelu=function is F.gelu)
    assert st.report().routed == {"_addmm_activation": 1}
    assert_same_bits(fused, function(torch.addmm(*operands)))


def test_these_tests_reach_every_handler(backend):
    torch._addmm_activation(*random_operands(SUMS["addmm"], torch.bfloat16))
    for name, shapes, options in FORMS:
        list(forms(name, random_operands(shapes, torch.bfloat16), **options))
    for function, shapes in DIFFERENTIABLE.values():
        with_gradients(function, random_operands(shapes, torch.bfloat16))
    assert {operator for operator, _ in HANDLERS} <= st.report().routed.keys()


@pytest.mark.parametrize("name", DIFFERENTIABLE)
@pytest.mark.parametrize("other", [torch.float32, torch.float64])
def test_other_types_have_the_bits_of_pytorch(name, other):
    function, shapes = DIFFERENTIABLE[name]
    operands = random_operands(shapes, other)
    stock, dy = with_gradients(function, operands)
    with st.enabled():
        results, _ = with_gradients(function, operands, dy)
    for result, expected in zip(results, stock, strict=True):
        assert_same_bits(result, expected)
    report = st.report()
    assert report.other_types and not report.routed and not report.fell_back


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except Exception as error:
            return type(error), str(error)
    return result.dtype, result.shape, result.tolist(), len(caught)


fused_attention = getattr(torch.ops.aten, ATTENTION)
# Each takes a 4 x 4 matrix of small integers, so that any sum is exact.
UNUSUAL = [
    lambda x: x @ x.float(),
    lambda x: x.float() @ x,
    lambda x: x.bool() @ x.bool(),
    lambda x: x.long() @ x.long(),
    lambda x: x @ x[:3],
    lambda x: x.mm(x[0]),
    lambda x: x[None].mm(x),
    lambda x: x[:1, :1].expand(2**40, 1) @ x[:1, :1].expand(1, 2**40),
    lambda x: torch.mm(x, x, out=x.float()),
    lambda x: torch.mm(x, x, out=x.new_zeros(3)),
    lambda x: torch.mm(x, x, out=x.new_zeros(1, 4).expand(4, 4)),
    lambda x: torch.bmm(x[None], x.expand(2, 4, 4)),
    lambda x: torch.addmm(x[:3], x, x),
    lambda x: torch.addmm(x[:3], x, x, beta=0),
    lambda x: torch.addmm(x[None], x, x),
    lambda x: torch.addmm(x.float(), x, x),
    lambda x: torch.addmm(x, x, x, alpha=1j),
    lambda x: torch.addmm(x, x, x, alpha=1e300),
    lambda x: torch.addmm(x * torch.nan, x, x, beta=0),
    lambda x: torch.addmm(x, x[:, :0], x[:0], beta=2),
    lambda x: x[0].clone().addmm_(x, x),
    lambda x: torch.addmv(x[0, :3], x, x[0]),
    lambda x: torch.addmv(x[0, 0], x, x[0]),
    lambda x: torch.addmv(x[0], x[:, :0], x[0, :0]),
    lambda x: x[0].dot(x[0, :3]),
    lambda x: x[0, :0].dot(x[0, :0]),
    lambda x: torch._neg_view(x) @ x,
    lambda x: x.to_sparse() @ x,
    lambda x: x.to("meta").mm(x.to("meta")).new_zeros(1, device="cpu"),
    lambda x: F.linear(x, x[:, :3]),
    lambda x: F.linear(x, x.float()),
    lambda x: F.linear(x, x, x[0, :3]),
    lambda x: F.linear(x, x, x[0].float()),
    lambda x: F.linear(x, x, x[:, 0]),
    lambda x: F.linear(x, x[0]),
    lambda x: F.linear(x[0, 0], x),
    lambda x: F.linear(x[:0], x),
    lambda x: F.linear(x, x[:0]),
    lambda x: F.linear(x[:, :0], x[:, :0], x[0]),
    lambda x: F.linear(x, torch._neg_view(x)),
    lambda x: F.linear(x, x.to_sparse()),
    lambda x: x.softmax(2),
    lambda x: x[0, 0].softmax(0),
    lambda x: x[:, :0].softmax(1),
    lambda x: F.gelu(x, approximate="cubic"),
    lambda x: F.silu(x.long()),
    lambda x: F.silu(x[:0]),
    lambda x: F.silu(x[0, 0].expand([2] * 9) * 0),
    lambda x: torch.sigmoid(x * 0, out=x.float()),
    lambda x: x[:1].expand(4, 4).tanh_(),
    lambda x: F.layer_norm(x, (3,)),
    lambda x: F.layer_norm(x, ()),
    lambda x: F.layer_norm(x, (4,), x),
    lambda x: F.layer_norm(x, (4,), x[0].double()),
    lambda x: F.layer_norm(x[:0], (4,)),
    lambda x: F.rms_norm(x, (3,)),
    lambda x: fused_attention(x, x, x),
    lambda x: fused_attention(*[x[None, None]] * 3, dropout_p=0.5),
    lambda x: fused_attention(*[x[None, None]] * 3, attn_mask=x.double()),
    lambda x: sdpa(*[x[None, None]] * 3, scale=0.0),
]


@pytest.mark.parametrize("index", range(len(UNUSUAL)))
@pytest.mark.parametrize("inference", [False, True])
def test_unusual_calls_have_the_results_and_errors_of_pytorch(index, inference, dtype):
    call = partial(UNUSUAL[index], torch.randint(-3, 4, (4, 4)).to(dtype))
    call = torch.inference_mode(inference)(call)
    stock = outcome(call)
    with st.enabled():
        assert outcome(call) == stock


def test_a_product_has_the_bits_of_the_direct_call_on_any_threads(dtype, backend):
    a, b = random_operands([(150, 300), (300, 170)], dtype)
    expected = softhalf.gemm(a, b)
    for threads in 1, 2, 3:
        torch.set_num_threads(threads)
        assert_same_bits(a @ b, expected)
        assert_same_bits(b.T @ a[7], expected[7])
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: torch.bmm(a[None], b[None])[0] - a @ b, range(12)):
            assert not result.any()
    assert st.report().routed["bmm"] == 12


@pytest.mark.parametrize("threads", [1, 3])
def test_work_is_shared_among_the_threads_of_pytorch(threads):
    script = f"""if True:
        import os, torch, softhalf.torch
        torch.set_num_threads({threads})
        x = torch.frombuffer(bytearray(2**19), dtype=torch.bfloat16).view(512, 512)
        softhalf.torch.enable()
        before = len(os.listdir("/proc/self/task"))
        x @ x
        print(len(os.listdir("/proc/self/task")) - before)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert (int(done.stdout), done.stderr) == (threads - 1, b"")


def test_a_frequent_token_gets_its_whole_gradient(backend):
    table = torch.zeros(2, 3, dtype=torch.bfloat16, requires_grad=True)
    F.embedding(torch.zeros(1024, dtype=torch.long), table).sum().backward()
    assert table.grad.tolist() == [[1024] * 3, [0] * 3]


def test_either_half_of_attention_pairs_with_that_of_pytorch(dtype):
    operands = [x.requires_grad_() for x in random_operands([(2, 2, 3, 8), KV, KV], dtype)]
    exact, dy = with_gradients(attend_masked, [x.double() for x in operands])
    for first, second in (st.enable, st.disable), (st.disable, st.enable):
        first()
        y = attend_masked(*operands)
        second()
        for result, right in zip(torch.autograd.grad(y, operands, dy), exact[1:], strict=True):
            assert_rounded(result, right, slack=4 * torch.finfo(dtype).eps)


def small_model():
    return torch.nn.Sequential(
        torch.nn.Linear(16, 32),
        torch.nn.GELU(),
        torch.nn.LayerNorm(32),
        torch.nn.RMSNorm(32),
        torch.nn.Linear(32, 8, bias=False),
        torch.nn.SiLU(),
    )


def test_grad_modes_agree(dtype, backend):
    model, x = small_model().to(dtype), torch.randn(5, 16).to(dtype)
    expected, report = model(x), assert_all_routed()
    with torch.no_grad():
        assert_same_bits(model(x), expected)
    assert assert_all_routed() == report
    with torch.inference_mode():
        assert_same_bits(model(x), expected)
    report.routed["linear"] = report.routed.pop("mm") + report.routed.pop("addmm")
    assert assert_all_routed() == report


@pytest.mark.parametrize("shape", [(9,), (1, 9), (6, 9), (2, 3, 9), (2, 1, 3, 9)])
@pytest.mark.parametrize("bias_shape", [None, (7,), (1,), (1, 7)])
def test_linear_has_the_same_bits_in_inference_mode(shape, bias_shape, dtype, backend):
    x, weight = random_operands([shape, (7, 9)], dtype)
    bias = bias_shape and torch.randn(bias_shape).to(dtype)
    for operands in itertools.product((x, scattered(x)), (weight, scattered(weight)), [bias]):
        expected = outcome(partial(F.linear, *operands))
        with torch.inference_mode():
            assert outcome(partial(F.linear, *operands)) == expected


def test_autocast(dtype):
    model, x = small_model(), torch.randn(5, 16)
    exact = torch.autograd.grad(model(x).sum(), model.parameters())
    with st.enabled():
        with torch.autocast("cpu", dtype):
            y = model(x)
        gradients = torch.autograd.grad(y.sum(), model.parameters())
    assert y.dtype is dtype
    assert {"addmm", "mm", "gelu_backward", "layer_norm"} <= assert_all_routed().routed.keys()
    for gradient, right in zip(gradients, exact, strict=True):
        assert_rounded(gradient, right.double(), slack=8 * torch.finfo(dtype).eps)


def second_derivative(model, x):
    x = x.requires_grad_()
    (dx,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
    return torch.autograd.grad(dx.square().sum(), x)[0]


def checkpointed(model, x):
    y = torch.utils.checkpoint.checkpoint(model, x.requires_grad_(), use_reentrant=False)
    return torch.autograd.grad(y.sum(), x)[0]


def forward_mode(model, x):
    with torch.autograd.forward_ad.dual_level():
        y = model(torch.autograd.forward_ad.make_dual(x, torch.ones_like(x)))
        return torch.autograd.forward_ad.unpack_dual(y).tangent


TRANSFORMS = {
    "second derivative": second_derivative,
    "checkpoint": checkpointed,
    "forward mode": forward_mode,
    "vmap of grad": lambda model, x: torch.vmap(torch.func.grad(lambda x: model(x).sum()))(x),
    "jacobian": partial(torch.autograd.functional.jacobian, vectorize=True),
    "export": lambda model, x: torch.export.export(model, (x * 0,)).module()(x),
    "compile": lambda model, x: torch.compile(model, backend="aot_eager", fullgraph=True)(x),
    "compile for any size": lambda model, x: torch.compile(
        model, backend="aot_eager", fullgraph=True, dynamic=True
    )(x),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_of_a_model(name):
    model, x = small_model().half(), torch.randn(5, 16).half()
    with st.enabled():
        result = TRANSFORMS[name](model, x.clone())
    assert st.report().routed
    assert_rounded(result, TRANSFORMS[name](model.double(), x.double()), slack=0.03)


def is_routing():
    st.report(reset=True)
    x = torch.ones(1, 1, 1, dtype=torch.bfloat16)
    x[0] @ x[0], x @ x
    routed = st.report().routed
    assert routed["mm"] == routed["bmm"] == st.is_enabled()
    return st.is_enabled()


def test_switches_and_blocks_combine():
    for _ in range(2):
        st.enable()
    with st.enabled():
        pass
    assert is_routing()
    for _ in range(2):
        st.disable()
    assert not is_routing()
    for order in itertools.permutations(range(2)):
        blocks = [st.enabled(), st.enabled()]
        for block in blocks:
            block.__enter__()
        for index in order:
            assert is_routing()
            blocks[index].__exit__(None, None, None)
        assert not is_routing()
    with pytest.raises(KeyError), st.enabled():
        raise KeyError
    assert not is_routing()


def test_the_report_says_what_fell_back_and_why(backend):
    x = torch.ones(2, 2, dtype=torch.float16)
    x @ x, x @ x, x.float() @ x.float(), x[0, 0].softmax(0)
    assert str(st.report()).splitlines() == [
        "2 calls routed to softhalf",
        "         2  mm",
        "1 calls fell back to PyTorch",
        "         1  _softmax: dim: is not an axis",
        "1 calls left to PyTorch for their type",
        "         1  mm",
    ]
