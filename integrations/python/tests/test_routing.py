"""Operators with the backend on. PyTorch's own kernels, in float64, are the oracle."""

import copy
import itertools
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from operators import (
    DIFFERENTIABLE,
    FORMS,
    FUSED,
    KV,
    SUMS,
    assert_routed,
    attend_masked,
    forms,
    random_operands,
    small_model,
    with_gradients,
)
from support import assert_rounded, assert_same_bits, scattered, unaligned

import softhalf
import softhalf.torch as st
from softhalf.torch._routing import table

# By tests below, by "lookup", by test_cases.py and by test_random.py.
TESTED_ON_THEIR_OWN = {"_addmm_activation", "_convolution", "_index_put_impl_"}
TESTED_ON_THEIR_OWN |= {"cross_entropy_loss", "dropout", "normal_", "uniform_"}
NOT_IN_PYTORCH = "avg_pool3d", "bilinear, antialiased", "bicubic, antialiased"


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_results_and_gradients_are_accurate_and_laid_out_as_by_pytorch(name, dtype):
    function, shapes, routed = DIFFERENTIABLE[name]
    operands = random_operands(shapes, dtype)
    with st.enabled():
        results, dy = with_gradients(function, operands)
    assert_routed(routed)
    exact, _ = with_gradients(function, [x.double() for x in operands], dy)
    slack = 2**-11 if "attention" in name or routed is FUSED else 2**-16
    if name.startswith(("lstm", "gru")):  # whose state is rounded after each step
        slack = 2 * torch.finfo(dtype).eps
    assert_rounded(results[0], exact[0], slack)
    for gradient, exact_gradient in zip(results[1:], exact[1:], strict=True):
        # These start from rounded results, and PyTorch may scale or add them afterwards.
        assert_rounded(gradient, exact_gradient, slack=4 * torch.finfo(dtype).eps)

    for _ in range(6):
        moved = [scattered(x) for x in operands]
        # Whether PyTorch's 16-bit convolutions keep the channels last depends on the CPU.
        is_widened = name in NOT_IN_PYTORCH or name.startswith("conv")
        stock = function(*(x.float() if is_widened else x for x in moved))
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


def test_these_tests_reach_every_operator_that_has_a_kernel():
    kernels = {row.operator for row in table.rows(reproducible=False) if row.kernel}
    reached = {name for *_, routed in (*DIFFERENTIABLE.values(), *FORMS) for name in routed}
    assert kernels - reached == TESTED_ON_THEIR_OWN


def test_disabling_leaves_no_kernel_behind():
    def kernels():
        names = (name for name in torch._C._dispatch_get_all_op_names() if "aten::" in name)
        return {name: torch._C._dispatch_dump(name) for name in names}

    stock = kernels()
    with st.enabled(reproducible=True):
        assert kernels() != stock
    assert kernels() == stock


@pytest.mark.filterwarnings("ignore:`torch.jit.trace")
@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="PyTorch 2.16 has no TorchScript")
def test_a_traced_convolution_has_the_bits_of_the_eager_one(dtype, backend):
    layer = torch.nn.Conv2d(3, 2, 3).to(dtype)
    example, x = random_operands([(1, 3, 5, 5)] * 2, dtype)
    traced = torch.jit.trace(layer, example, check_trace=False)
    st.report(reset=True)
    y = traced(x)
    assert_routed({"_convolution": 1})
    assert_same_bits(y, layer(x))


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


@pytest.mark.parametrize("name", ["gelu", "gelu_tanh", "silu", "sigmoid", "tanh"])
def test_a_large_activation_has_the_bits_of_the_kernel_for_every_value(name, dtype, backend):
    function = partial(F.gelu, approximate="tanh") if name == "gelu_tanh" else getattr(F, name)
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    x = x[x.isfinite()].repeat(2)[1:]
    (y, dx), dy = with_gradients(function, [x])
    assert_same_bits(y, softhalf.activation(name, x))
    if name not in ("sigmoid", "tanh"):  # whose gradients PyTorch takes from the result
        assert_same_bits(dx, softhalf.activation_backward(name, x, dy))


@pytest.mark.parametrize("statistics", [None, torch.float32])
def test_batch_norm_updates_its_running_statistics(statistics, dtype, backend):
    norm, x = torch.nn.BatchNorm2d(3).to(statistics or dtype), torch.randn(4, 3, 5, 5).to(dtype) + 2
    exact = copy.deepcopy(norm).double()
    norm.running_mean = unaligned(norm.running_mean)
    assert_rounded(norm(x), exact(x.double()))
    assert_rounded(norm.running_mean, exact.running_mean)
    assert_rounded(norm.running_var, exact.running_var)


def test_a_frequent_token_gets_its_whole_gradient(backend):
    weight = torch.zeros(2, 3, dtype=torch.bfloat16, requires_grad=True)
    F.embedding(torch.zeros(1024, dtype=torch.long), weight).sum().backward()
    assert weight.grad.tolist() == [[1024] * 3, [0] * 3]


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
    assert_routed(dict.fromkeys(once, 1) | {"mm": 4, "sum.dim_IntList": 2})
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


def test_the_backend_is_reproducible_while_anything_asks_for_that():
    def is_reproducible():
        st.report(reset=True)
        torch.ones(2, 2) @ torch.ones(2, 2)
        return "mm" in st.report().routed

    st.enable()
    with st.enabled(reproducible=True):
        with st.enabled():
            assert is_reproducible()
        st.disable()
        assert is_reproducible()
        st.enable()
    assert is_routing() and not is_reproducible()


def test_the_report_says_what_was_not_taken_and_why():
    x = torch.ones(2, 2, dtype=torch.float16)
    with st.enabled():
        x @ x, x @ x, x.float() @ x.float(), x * x, x.trace()
        torch.ops.aten._softmax(x, 0, False, out=x.new_empty(0)), x.T.contiguous().view(-1)
        x.sum(dtype=torch.float64)
    report = st.report()
    assert report.routed == {"mm": 2, "_softmax.out": 1}
    assert report.fell_back == {("sum.dim_IntList", "dtype: is another type"): 1}
    assert report.other_types["mm"] == 1
    assert report.widened == {"trace": 1}
    assert report.left_alone == {"mul.Tensor": 1}
    assert not report.unguaranteed
    lines = str(report).splitlines()
    assert lines[:2] == ["3 calls routed to softhalf", "         2  mm"]
    assert lines[-2:] == ["1 calls left to PyTorch in 16 bits", "         1  mul.Tensor"]


def test_the_report_names_what_ran_without_the_guarantee():
    x, counts = torch.rand(3, 3), torch.arange(1, 4)
    with st.enabled(reproducible=True):
        x @ x + x * x, counts.log(), 10.0**counts, x.half().exp() + 1, counts.sum()
        assert not st.report(reset=True).unguaranteed
        x.double() @ x.double(), x.lgamma(), x.half().lgamma(), counts.digamma()
        (z := torch.view_as_complex(x[:2, :2].contiguous())) * z, x.to_sparse() @ x
    unguaranteed = st.report().unguaranteed
    assert unguaranteed >= Counter({"mm": 2, "lgamma": 2, "digamma": 1, "mul.Tensor": 1})
    assert f"{unguaranteed.total()} calls WITHOUT the guarantee" in str(st.report())
