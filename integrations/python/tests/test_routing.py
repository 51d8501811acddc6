"""Operators with the backend on. PyTorch's own kernels, in float64, are the oracle."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from operators import (
    ATTENTION,
    DIFFERENTIABLE,
    FORMS,
    KV,
    SUMS,
    assert_routed,
    attend_masked,
    forms,
    random_operands,
    small_model,
    with_gradients,
)
from support import assert_rounded, assert_same_bits, scattered

import softhalf
import softhalf.torch as st

# By the test of a fused activation and that of grad modes here, and by test_invariance.py.
TESTED_ON_THEIR_OWN = {"_addmm_activation", "linear", "lstm.data", "lstm.input"}
TESTED_ON_THEIR_OWN |= {"_native_multi_head_attention", "_transformer_encoder_layer_fwd"}
TESTED_ON_THEIR_OWN |= {"_scaled_dot_product_attention_math"}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_results_and_gradients_are_accurate_and_laid_out_as_by_pytorch(name, dtype):
    function, shapes, routed = DIFFERENTIABLE[name]
    operands = random_operands(shapes, dtype)
    with st.enabled():
        results, dy = with_gradients(function, operands)
    assert_routed(routed)
    exact, _ = with_gradients(function, [x.double() for x in operands], dy)
    assert_rounded(results[0], exact[0], slack=2**-11 if ATTENTION in routed else 2**-16)
    for gradient, exact_gradient in zip(results[1:], exact[1:], strict=True):
        # These start from rounded results, and PyTorch may scale or add them afterwards.
        assert_rounded(gradient, exact_gradient, slack=4 * torch.finfo(dtype).eps)

    for _ in range(6):
        moved = [scattered(x) for x in operands]
        stock = function(*moved)
        with st.enabled():
            result = function(*moved)
        assert result.stride() == stock.stride() or stock.numel() <= 1 or name == "matmul"
        assert stock._is_view() or not result._is_view()


@pytest.mark.parametrize(("name", "shapes", "options", "routed"), FORMS)
def test_all_forms_have_the_same_bits(name, shapes, options, routed, dtype, backend):
    plain, *others = forms(name, random_operands(shapes, dtype), **options)
    for other in others:
        assert_same_bits(other, plain)
    assert_routed(routed)


def test_these_tests_reach_every_operator_that_the_backend_replaces():
    def kernels():
        names = (name for name in torch._C._dispatch_get_all_op_names() if "aten::" in name)
        return {name.removeprefix("aten::"): torch._C._dispatch_dump(name) for name in names}

    stock = kernels()
    with st.enabled():
        replaced = {name for name, dump in kernels().items() if dump != stock[name]}
    cases = *DIFFERENTIABLE.values(), *FORMS
    assert replaced == {name for *_, routed in cases for name in routed} | TESTED_ON_THEIR_OWN


@pytest.mark.parametrize("function", [F.relu, F.gelu])
def test_a_fused_activation_has_the_bits_of_two_calls(function, dtype, backend):
    operands = random_operands(SUMS["addmm"], dtype)
    fused = torch._addmm_activation(*operands, use_gelu=function is F.gelu)
    assert st.report().routed == {"_addmm_activation": 1}
    assert_same_bits(fused, function(torch.addmm(*operands)))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
@pytest.mark.parametrize("other", [torch.float32, torch.float64])
def test_other_types_have_the_bits_of_pytorch(name, other):
    function, shapes, _ = DIFFERENTIABLE[name]
    operands = random_operands(shapes, other)
    stock, dy = with_gradients(function, operands)
    with st.enabled():
        results, _ = with_gradients(function, operands, dy)
    for result, expected in zip(results, stock, strict=True):
        assert_same_bits(result, expected)
    report = st.report()
    assert report.other_types and not report.routed and not report.fell_back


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


def test_grad_modes_agree(dtype, backend):
    model, x = small_model().to(dtype), torch.randn(5, 16).to(dtype)
    layers = {"gelu": 1, "layer_norm": 1, "rms_norm": 1, "silu": 1}
    expected = model(x)
    assert_routed(layers | {"addmm": 1, "mm": 1})
    with torch.no_grad():
        assert_same_bits(model(x), expected)
    assert_routed(layers | {"addmm": 1, "mm": 1})
    with torch.inference_mode():
        assert_same_bits(model(x), expected)
    assert_routed(layers | {"linear": 2})


def test_autocast(dtype):
    model, x = small_model(), torch.randn(5, 16)
    exact = torch.autograd.grad(model(x).sum(), model.parameters())
    with st.enabled():
        with torch.autocast("cpu", dtype):
            y = model(x)
        gradients = torch.autograd.grad(y.sum(), model.parameters())
    assert y.dtype is dtype
    once = "addmm", "gelu", "gelu_backward", "layer_norm", "rms_norm", "silu", "silu_backward"
    assert_routed(dict.fromkeys(once, 1) | {"mm": 4})
    for gradient, right in zip(gradients, exact, strict=True):
        assert_rounded(gradient, right.double(), slack=8 * torch.finfo(dtype).eps)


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
