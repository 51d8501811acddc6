"""Calls of the routed operators, each with the counts that the report must show for it."""

from functools import partial

import torch
import torch.nn.functional as F
from support import awkward, scattered, unaligned

import softhalf.torch as st

ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
sdpa = F.scaled_dot_product_attention
TOKENS = torch.tensor([[1, 3, 1], [0, 1, 2]])


def attend_masked(q, k, v):
    visible = torch.tensor([[0, 0, 0, 0, 0], [0, 1, 1, 0, 1], [1, 1, 1, 1, 1]]).bool()
    return sdpa(q, k, v, attn_mask=visible, scale=0.3)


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


def both_passes(name, suffix="_backward"):
    return {name: 1, name + suffix: 1}


ROUTED = {
    "mm": {"mm": 3},
    "bmm": {"bmm": 3},
    "mv": {"addmv_": 2},
    "dot": {"dot": 1},
    "vdot": {"vdot": 1},
    "matmul": {"bmm": 3},
    "addmm": {"addmm": 1, "mm": 2},
    "baddbmm": {"baddbmm": 1, "bmm": 2},
    "addbmm": {"addbmm": 1, "bmm": 2},
    "addmv": {"addmv": 1, "addmv_": 1},
}
SOFTMAX, LOG_SOFTMAX = (both_passes(x, "_backward_data") for x in ("_softmax", "_log_softmax"))
GELU, SILU, FUSED = map(both_passes, ("gelu", "silu", ATTENTION))
LAYER_NORM, RMS_NORM = {"layer_norm": 1}, {"rms_norm": 1}
# A function, the shapes of its operands, and what its two passes route.
DIFFERENTIABLE = {
    **{
        name: (getattr(torch, name), shapes, ROUTED[name])
        for name, shapes in (PRODUCTS | SUMS).items()
    },
    **{
        f"{name}, scaled and broadcast": (
            partial(getattr(torch, name), alpha=-0.5, beta=2),
            [(1,), *shapes[1:]],
            ROUTED[name],
        )
        for name, shapes in SUMS.items()
    },
    "mm without terms": (torch.mm, [(3, 0), (0, 4)], ROUTED["mm"]),
    "mm of an expanded row": (lambda a, b: a.expand(4, 9) @ b, [(1, 9), (9, 3)], ROUTED["mm"]),
    "linear": (F.linear, [(6, 9), (7, 9), (7,)], ROUTED["addmm"]),
    "linear of a vector": (F.linear, [(9,), (7, 9), (7,)], ROUTED["addmm"]),
    "linear of sequences": (F.linear, [(2, 3, 9), (7, 9), (7,)], ROUTED["addmm"]),
    "linear of images": (F.linear, [(2, 2, 3, 9), (7, 9), (1, 7)], ROUTED["addmm"]),
    "linear without a bias": (F.linear, [(2, 3, 9), (7, 9)], ROUTED["mm"]),
    "softmax": (partial(F.softmax, dim=-1), CUBE, SOFTMAX),
    "softmax across": (partial(F.softmax, dim=0), CUBE, SOFTMAX),
    "log_softmax": (partial(F.log_softmax, dim=1), CUBE, LOG_SOFTMAX),
    "gelu": (F.gelu, CUBE, GELU),
    "gelu_tanh": (partial(F.gelu, approximate="tanh"), CUBE, GELU),
    "silu": (F.silu, CUBE, SILU),
    "silu of an expanded row": (lambda x: F.silu(x.expand(3, 2, 4)), [(3, 1, 4)], SILU),
    "sigmoid": (torch.sigmoid, CUBE, {"sigmoid": 1}),
    "tanh": (torch.tanh, [()], {"tanh": 1}),
    "layer_norm": (lambda x, *p: F.layer_norm(x, (17,), *p), [*CUBE, (17,), (17,)], LAYER_NORM),
    "layer_norm of planes": (
        lambda x, w: F.layer_norm(x, w.shape, w),
        [*CUBE, (3, 17)],
        LAYER_NORM,
    ),
    "rms_norm": (lambda x, w: F.rms_norm(x, (17,), w), [*CUBE, (17,)], RMS_NORM),
    "rms_norm of planes": (lambda x, w: F.rms_norm(x, w.shape, w), [*CUBE, (3, 17)], RMS_NORM),
    "attention": (sdpa, [Q, Q, Q], FUSED),
    "causal attention": (partial(sdpa, is_causal=True), [Q, Q, Q], FUSED),
    "causal, more keys": (partial(sdpa, is_causal=True, enable_gqa=True), [Q, KV, KV], FUSED),
    "causal, more queries": (partial(sdpa, is_causal=True), [(2, 4, 6, 8), Q, Q], FUSED),
    "masked attention": (attend_masked, [(2, 2, 3, 8), KV, KV], FUSED),
    "embedding": (
        partial(F.embedding, TOKENS, padding_idx=2),
        [(5, 6)],
        {"embedding_dense_backward": 1},
    ),
}


def forms(name, operands, **options):
    """The results of a function's forms: plain, into three kinds of `out`, and in place."""
    function = getattr(torch.ops.aten, name)
    yield (plain := function(*operands, **options))
    unwritten = torch.full_like(plain, torch.nan)
    for out in plain.new_empty(0), scattered(unwritten), unaligned(unwritten):
        assert function(*operands, **options, out=out) is out
        yield out
    if in_place := getattr(torch.ops.aten, f"{name}_", None):
        target = awkward(operands[0].clone())
        version = target._version
        assert in_place(target, *operands[1:], **options) is target and target._version > version
        yield target


def with_out(name):
    return {name: 1, f"{name}.out": 3}


def all_forms(name):
    return with_out(name) | {f"{name}_": 1}


# An operator, the shapes of its operands, its options, and what `forms` routes.
FORMS = [
    *((name, PRODUCTS[name], {}, with_out(name)) for name in ("mm", "bmm")),
    *((name, PRODUCTS[name], {}, {name: 4}) for name in ("dot", "vdot")),
    ("mv", PRODUCTS["mv"], {}, {"addmv_": 1, "addmv.out": 3}),
    ("matmul", PRODUCTS["matmul"], {}, with_out("bmm")),
    ("linear", [(2, 3, 9), (7, 9), (7,)], {}, {"addmm": 1, "linear.out": 3, "linear": 3}),
    *((name, shapes, {}, all_forms(name)) for name, shapes in SUMS.items()),
    *(
        (name, shapes, {"alpha": 0.3, "beta": -1.7}, all_forms(name))
        for name, shapes in SUMS.items()
    ),
    *((name, CUBE, {}, all_forms(name)) for name in ("gelu", "silu", "sigmoid", "tanh")),
    *(
        (name, CUBE, {"dim": 1, "half_to_float": False}, with_out(name))
        for name in ("_softmax", "_log_softmax")
    ),
]


def with_gradients(function, operands, dy=None):
    operands = [x.detach().requires_grad_() for x in operands]
    y = function(*operands)
    dy = torch.randn_like(y) if dy is None else dy.to(y.dtype)
    return [y.detach(), *torch.autograd.grad(y, operands, dy)], dy


def random_operands(shapes, dtype):
    return [torch.randn(shape).to(dtype) for shape in shapes]


def assert_routed(counts):
    """Just these calls ran on softhalf since the last check, and none fell back."""
    report = st.report(reset=True)
    assert (report.routed, report.fell_back) == (counts, {})


def small_model():
    return torch.nn.Sequential(
        torch.nn.Linear(16, 32),
        torch.nn.GELU(),
        torch.nn.LayerNorm(32),
        torch.nn.RMSNorm(32),
        torch.nn.Linear(32, 8, bias=False),
        torch.nn.SiLU(),
    )
