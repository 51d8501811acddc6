"""The kernels, called directly. PyTorch in float64 is the oracle."""

import importlib.metadata
import subprocess
import sys
import threading
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import assert_rounded, assert_same_bits, scattered

import softhalf as sh

MASK = torch.tensor([True, False, True, True, False])
INDICES = torch.tensor([[4, 0, 4], [2, 4, 1]])


def like(x, constant):
    return constant if isinstance(x, torch.Tensor) else constant.numpy()


def rotated(x):
    angles = torch.arange(5.0).double()[:, None] * 10000 ** (-torch.arange(4.0).double() / 4)
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


# The shapes of the operands, the kernel, and its formula.
CASES = {
    "gemm": (
        [(2, 1, 5, 140), (3, 140, 7), (7,)],
        lambda a, b, c: sh.gemm(a, b, bias=c, alpha=0.5, activation="relu"),
        lambda a, b, c: (0.5 * a @ b + c).relu(),
    ),
    "softmax": (
        [(2, 3, 5)],
        lambda x: sh.softmax(x, scale=2, mask=like(x, MASK)),
        lambda x: (2 * x).masked_fill(~MASK, -torch.inf).softmax(-1),
    ),
    "log_softmax": ([(3, 70)], sh.log_softmax, lambda x: x.log_softmax(-1)),
    "softmax_backward": (
        [(3, 9), (3, 9)],
        sh.softmax_backward,
        lambda y, dy: y * (dy - (y * dy).sum(-1, keepdim=True)),
    ),
    "rms_norm": ([(2, 3, 9), (9,)], sh.rms_norm, lambda x, w: F.rms_norm(x, (9,), w, 1e-5)),
    "layer_norm": ([(4, 9), (9,), (9,)], sh.layer_norm, lambda x, *p: F.layer_norm(x, (9,), *p)),
    "gated": (
        [(3, 9), (3, 9)],
        lambda x, up: sh.activation("silu", x, up=up),
        lambda x, up: F.silu(x) * up,
    ),
    "add": ([(2, 3, 9), (3, 1)], sh.add, torch.add),
    "multiply": ([(2, 3, 9), (9,)], sh.multiply, torch.mul),
    "row_sums": ([(2, 3, 40)], sh.row_sums, lambda x: x.sum(-1, keepdim=True)),
    "column_sums": ([(2, 30, 4)], sh.column_sums, lambda x: x.sum(-2, keepdim=True)),
    "embedding": ([(5, 6)], lambda t: sh.embedding(t, like(t, INDICES)), lambda t: t[INDICES]),
    "embedding_backward": (
        [(2, 3, 6)],
        lambda dy: sh.embedding_backward(dy, like(dy, INDICES), 5),
        lambda dy: dy.new_zeros(5, 6).index_add(0, INDICES.flatten(), dy.flatten(0, 1)),
    ),
    "cross_entropy": (
        [(2, 3, 5)],
        lambda x: sh.cross_entropy(x, like(x, INDICES))[0],
        lambda x: F.cross_entropy(x.flatten(0, 1), INDICES.flatten()),
    ),
    "rotary": (
        [(2, 5, 8)],
        lambda x: sh.rotary(x, sh.rotary_table(like(x, torch.empty(5, 8)))),
        rotated,
    ),
    "attention": (
        [(2, 4, 3, 8), (2, 2, 5, 8), (2, 2, 5, 6)],
        lambda q, k, v: sh.attention(q, k, v, mask=like(q, MASK), dtype="float32"),
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, MASK[None], enable_gqa=True),
    ),
}


def backwards_in_numpy(x):
    """The same values, with negative strides."""
    kind = ml_dtypes.bfloat16 if x.dtype is torch.bfloat16 else np.float16
    return np.flip(np.flip(x.view(torch.int16).numpy()).copy()).view(kind)


@pytest.mark.parametrize("name", CASES)
def test_a_kernel_follows_its_formula_in_any_layout_and_library(name, dtype):
    shapes, kernel, formula = CASES[name]
    operands = [torch.randn(shape).to(dtype) for shape in shapes]
    result = kernel(*operands)
    slack = 2**-10 if name == "attention" else 2**-16  # which rounds its weights
    assert_rounded(result, formula(*(x.double() for x in operands)), slack)
    for _ in range(10):
        assert_same_bits(kernel(*map(scattered, operands)), result)
    arrays = [backwards_in_numpy(x) for x in operands]
    for each in arrays, [np.ascontiguousarray(array) for array in arrays]:
        array = kernel(*each)
        assert isinstance(array, np.ndarray) and f"torch.{array.dtype}" == str(result.dtype)
        assert np.array_equal(array.astype(np.float32), result.float().numpy())


def test_attention_backward_with_a_shared_bias(dtype):
    shapes = (2, 2, 3, 8), (2, 2, 5, 8), (2, 2, 5, 8), (1, 2, 3, 5), (2, 2, 3, 8)
    q, k, v, bias, dy = operands = [torch.randn(shape).to(dtype) for shape in shapes]
    statistics, dbias = torch.empty(2, 2, 3, 2), torch.empty_like(bias)
    y = sh.attention(q, k, v, bias=bias, statistics=statistics, dtype=torch.float32)
    results = *sh.attention_backward(q, k, v, y, statistics, dy, bias=bias, dbias=dbias), dbias
    exact = [x.double().requires_grad_() for x in operands[:4]]
    F.scaled_dot_product_attention(*exact).backward(dy.double())
    for result, x in zip(results, exact, strict=True):
        assert_rounded(result, x.grad, slack=2**-9)


def test_convert():
    x = np.array([1 + 2**-11 + 2**-30, 65520, -1e-10])
    assert sh.convert(x, np.float16).view(np.uint16).tolist() == [0x3C01, 0x7C00, 0x8000]
    assert sh.convert(x, np.float16, saturate=True)[1] == 65504
    halfway = torch.full([4096], 1 + 2**-8)
    whole = sh.convert(halfway, torch.bfloat16, rounding="stochastic", seed=5)
    shard = sh.convert(halfway[99:], torch.bfloat16, rounding="stochastic", seed=5, first_index=99)
    assert_same_bits(whole[99:], shard)
    assert 0.45 < (whole > 1).float().mean() < 0.55


def test_scans():
    x = torch.tensor([0, 1e-9, 1e-6, 3, -1e5, torch.nan])
    found = sh.fp16_range(x)
    assert (found.zero, found.vanishing, found.subnormal, found.normal) == (1, 1, 1, 1)
    assert (found.overflowing, found.non_finite, found.largest) == (1, 1, 1e5)
    assert sh.count_non_finite(x) == 1
    assert sh.sum_squares(torch.tensor([[3.0, 9], [4, 9]])[:, 0]) == 25


def test_out_receives_the_result_in_any_layout(dtype):
    a, b, c = (torch.randn(2, 6, 6).to(dtype) for _ in range(3))
    expected = sh.gemm(a, b, beta=2, out=c.clone())
    assert_rounded(expected, a.double() @ b.double() + 2 * c.double())
    for _ in range(20):
        out = scattered(c)
        assert sh.gemm(a, b, beta=2, out=out) is out
        assert_same_bits(out, expected)


def test_arrays_and_tensors_cross_without_a_copy():
    a, out = np.ones((512, 512), np.float16), np.empty((512, 512), np.float32)
    tracemalloc.start()
    sh.gemm(a, a.T, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 10 and (out == 512).all()
    x, y = torch.from_numpy(a), torch.from_numpy(out)
    with torch.profiler.profile(profile_memory=True) as profile:
        sh.gemm(x[:, :100], x.T[:100], out=y)
    assert all(event.cpu_memory_usage <= 0 for event in profile.events()) and (y == 100).all()


def test_the_gil_is_released():
    a, started, seen = np.ones((300, 300), np.float16), threading.Event(), []
    thread = threading.Thread(target=lambda: (started.wait(), seen.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the other thread runs only if this one lets go
    try:
        thread.start()
        out = np.empty_like(a)
        started.set()
        assert any(sh.gemm(a, a, out=out) is out and seen for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_numpy_threads_change_no_bit():
    a = np.random.default_rng(torch.initial_seed()).standard_normal((200, 200)).astype(np.float16)
    alone = sh.gemm(a, a)
    sh.set_num_threads(3)
    try:
        assert sh.get_num_threads() == 3 and np.array_equal(sh.gemm(a, a), alone)
    finally:
        sh.set_num_threads(1)


REFUSALS = {
    "b: must have a row": lambda x: sh.gemm(x, x[:3], out=x),
    "overlap": lambda x: sh.gemm(x, x, out=x),
    "out: has the shape": lambda x: sh.softmax(x, out=x[:2]),
    "share memory": lambda x: sh.softmax(x, out=x[:1].expand(4, 4)),
    "library": lambda x: sh.add(x, x.numpy(), out=x),
    "type uint8": lambda x: sh.add(x, x.byte(), out=x),
    "must be one of 'relu'": lambda x: sh.activation("swish", x, out=x),
    "indices": lambda x: sh.embedding(x.clone(), torch.tensor([0, 1, 2, 4]), out=x),
    "requires a gradient": lambda x: sh.softmax(x.clone().requires_grad_(), out=x),
    "strided": lambda x: sh.softmax(x.to_sparse(), out=x),
    "strided tensor that has memory|CPU": lambda x: sh.softmax(x.to("meta")),
    "read-only": lambda x: sh.softmax(x.numpy(), out=np.broadcast_to(x.numpy(), (4, 4))),
    "type >f2": lambda x: sh.softmax(x.numpy().astype(">f2")),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause_and_writes_nothing(message):
    x = torch.randn(4, 4).half()
    before = x.clone()
    with pytest.raises(sh.Error, match=message):
        REFUSALS[message](x)
    assert_same_bits(x, before)


def test_autograd_notices_that_a_saved_tensor_was_overwritten():
    x, factor = torch.ones(3, requires_grad=True), torch.ones(3)
    y = (x * factor).sum()
    sh.softmax(factor, out=factor)
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


def test_the_package_imports_neither_library():
    script = "import softhalf, sys; sys.exit('torch' in sys.modules or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
    with pytest.raises(TypeError, match="not list"):
        sh.softmax([1.0])


def test_the_version_is_that_of_the_library():
    assert importlib.metadata.version("softhalf") == sh.version()
