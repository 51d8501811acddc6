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


SUM = {"sum.dim_IntList": 1}  # of a gradient, over the axes that were broadcast
ROUTED = {
    "mm": {"mm": 3},
    "bmm": {"bmm": 3},
    "mv": {"addmv_": 2},
    "dot": {"dot": 1},
    "vdot": {"vdot": 1},
    "matmul": {"bmm": 3} | SUM,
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
            ROUTED[name] | SUM,
        )
        for name, shapes in SUMS.items()
    },
    "mm without terms": (torch.mm, [(3, 0), (0, 4)], ROUTED["mm"]),
    "mm of an expanded row": (
        lambda a, b: a.expand(4, 9) @ b,
        [(1, 9), (9, 3)],
        ROUTED["mm"] | SUM,
    ),
    "linear": (F.linear, [(6, 9), (7, 9), (7,)], ROUTED["addmm"] | SUM),
    "linear of a vector": (F.linear, [(9,), (7, 9), (7,)], ROUTED["addmm"] | SUM),
    "linear of sequences": (F.linear, [(2, 3, 9), (7, 9), (7,)], ROUTED["addmm"] | SUM),
    "linear of images": (F.linear, [(2, 2, 3, 9), (7, 9), (1, 7)], ROUTED["addmm"] | SUM),
    "linear without a bias": (F.linear, [(2, 3, 9), (7, 9)], ROUTED["mm"]),
    "softmax": (partial(F.softmax, dim=-1), CUBE, SOFTMAX),
    "softmax across": (partial(F.softmax, dim=0), CUBE, SOFTMAX),
    "log_softmax": (partial(F.log_softmax, dim=1), CUBE, LOG_SOFTMAX),
    "gelu": (F.gelu, CUBE, GELU),
    "gelu_tanh": (partial(F.gelu, approximate="tanh"), CUBE, GELU),
    "silu": (F.silu, CUBE, SILU),
    "silu of an expanded row": (lambda x: F.silu(x.expand(3, 2, 4)), [(3, 1, 4)], SILU | SUM),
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


def image_rows(name, function, shapes, operator):
    return {
        f"{name}{len(shape) - 2}d": (
            partial(function, axes=len(shape) - 2),
            [shape],
            both_passes(operator.format(len(shape) - 2)),
        )
        for shape in shapes
    }


def pool(name, *args, **options):
    return lambda x, axes: getattr(F, f"{name}{axes}d")(x, *args, **options)


def resize(modes, **options):
    return lambda x, axes: F.interpolate(x, mode=modes[axes - 1], **options)


def recurrent(name, *, is_packed):
    def run(x, h, *weights):
        state = (h, h.flip(0)) if name == "lstm" else h
        options = weights, True, 1, 0.0, False, True
        if is_packed:
            y, *last = getattr(torch, name)(x.flatten(0, 1)[:7], SHRINKING, state, *options)
        else:
            y, *last = getattr(torch, name)(x, state, *options, False)
        return torch.cat([each.flatten() for each in (y, *last)])

    gates = 4 * (4 if name == "lstm" else 3)
    shapes = [(3, 3, 5), (2, 3, 4), *[(gates, 5), (gates, 4), (gates,), (gates,)] * 2]
    return run, shapes, {f"{name}.{'data' if is_packed else 'input'}": 1}


SHRINKING = torch.tensor([3, 3, 1])
LINE, IMAGE, VOLUME = (2, 4, 9), (2, 4, 7, 6), (2, 4, 4, 5, 3)
IMAGES = LINE, IMAGE, VOLUME
CONVOLUTION, GENERAL = both_passes("convolution"), {"scaled_dot_product_attention": 1}
CLASSES = torch.tensor([[2, -100, 0], [1, 1, 3]])
REPEATS = torch.tensor([1, 0, 1, 1])
NLL = {"nll_loss_forward": 1, "nll_loss_backward": 1}
MEANS, VARIANCES = torch.tensor([0.5, -1, 0, 2]), torch.tensor([1, 0.25, 2, 4])
# Their gradients are formulas of PyTorch's, in further operators.
FORWARD_ONLY = {
    "sum": (lambda x: x.sum((0, 2)), CUBE, "sum.dim_IntList"),
    "mean": (lambda x: x.mean(-1, keepdim=True), CUBE, "mean.dim"),
    "var": (lambda x: x.var((1, 2)), CUBE, "var.correction"),
    "std": (lambda x: x.std(-1, correction=0), CUBE, "std.correction"),
    "var_mean": (lambda x: torch.stack(torch.var_mean(x, 2)), CUBE, "var_mean.correction"),
    "std_mean": (lambda x: torch.stack(torch.std_mean(x)), CUBE, "std_mean.correction"),
    "norm": (lambda x: x.norm(dim=1), CUBE, "linalg_vector_norm"),
    "logsumexp": (lambda x: x.logsumexp(1), CUBE, "logsumexp"),
    "cumsum": (lambda x: x.cumsum(2), CUBE, "cumsum"),
    "rsqrt": (lambda x: x.abs().clamp(min=0.5).rsqrt(), CUBE, "rsqrt"),
    "square": (lambda x: x**2, CUBE, "pow.Tensor_Scalar"),
    "cube": (lambda x: x**3, CUBE, "pow.Tensor_Scalar"),
    "power": (lambda x, y: x.abs().clamp(0.5, 2) ** y, [*CUBE, (17,)], "pow.Tensor_Tensor"),
    "power of a number": (lambda x: 1.5**x, CUBE, "pow.Scalar"),
    "add": (partial(torch.add, alpha=0.3), [*CUBE, (3, 1)], "add.Tensor"),
    "sub": (partial(torch.sub, alpha=3), [(17,), *CUBE], "sub.Tensor"),
    "rsub": (partial(torch.rsub, other=1.5, alpha=3), CUBE, "sub.Tensor"),
}
DIFFERENTIABLE |= {
    **{name: (f, shapes, {operator}) for name, (f, shapes, operator) in FORWARD_ONLY.items()},
    "conv1d": (partial(F.conv1d, stride=2, padding=2), [LINE, (5, 4, 3), (5,)], CONVOLUTION),
    "conv2d": (partial(F.conv2d, dilation=(2, 1), groups=2), [IMAGE, (6, 2, 3, 2)], CONVOLUTION),
    "conv3d": (
        partial(F.conv3d, padding=1, groups=4),
        [VOLUME, (4, 1, 3, 3, 3), (4,)],
        CONVOLUTION,
    ),
    "conv_transpose2d": (
        partial(F.conv_transpose2d, stride=2, padding=1, output_padding=(1, 0)),
        [IMAGE[1:], (4, 3, 3, 2), (3,)],
        CONVOLUTION,
    ),
    **image_rows("max_pool", pool("max_pool", 3, 2, 1), IMAGES[1:], "max_pool{}d_with_indices"),
    **image_rows("avg_pool", pool("avg_pool", 3, 2, 1, ceil_mode=True), IMAGES[1:], "avg_pool{}d"),
    **image_rows("adaptive_max", pool("adaptive_max_pool", 3), IMAGES[1:], "adaptive_max_pool{}d"),
    **image_rows("adaptive_avg", pool("adaptive_avg_pool", 3), IMAGES[1:], "_adaptive_avg_pool{}d"),
    **image_rows(
        "nearest", resize(["nearest"] * 3, scale_factor=1.7), IMAGES, "upsample_nearest{}d"
    ),
    **image_rows(
        "exact", resize(["nearest-exact"] * 3, size=5), IMAGES, "_upsample_nearest_exact{}d"
    ),
    **{
        f"{mode} resize": (
            partial(F.interpolate, size=5, mode=mode),
            [shape],
            both_passes(f"upsample_{name}"),
        )
        for mode, name, shape in [
            ("linear", "linear1d", LINE),
            ("bilinear", "bilinear2d", IMAGE),
            ("trilinear", "trilinear3d", VOLUME),
            ("bicubic", "bicubic2d", IMAGE),
        ]
    },
    **{
        f"{mode}, antialiased": (
            partial(F.interpolate, size=3, mode=mode, antialias=True),
            [IMAGE],
            both_passes(f"_upsample_{mode}2d_aa"),
        )
        for mode in ("bilinear", "bicubic")
    },
    "batch_norm": (
        lambda x, *p: F.batch_norm(x, None, None, *p, training=True),
        [IMAGE, (4,), (4,)],
        {"batch_norm": 1},
    ),
    "batch_norm, frozen": (
        lambda x, *p: F.batch_norm(x, MEANS.to(x), VARIANCES.to(x), *p),
        [LINE, (4,), (4,)],
        {"batch_norm": 1},
    ),
    "group_norm": (lambda x, *p: F.group_norm(x, 2, *p), [IMAGE, (4,), (4,)], {"group_norm": 1}),
    "instance_norm": (F.instance_norm, [IMAGE], {"batch_norm": 1}),
    "attention of matrices": (sdpa, [(3, 8), (5, 8), (5, 6)], GENERAL),
    "attention of rank 5": (
        partial(sdpa, is_causal=True),
        [(2, *Q), (1, 1, 1, 5, 8), (2, 1, 5, 8)],
        GENERAL,
    ),
    "attention with a trained bias": (
        partial(sdpa, enable_gqa=True),
        [Q, KV, KV, (4, 3, 5)],
        GENERAL,
    ),
    "_safe_softmax": (
        partial(torch.ops.aten._safe_softmax, dim=1),
        CUBE,
        {"_safe_softmax": 1, "_softmax_backward_data": 1},
    ),
    "nll_loss": (lambda x: F.nll_loss(x, CLASSES.flatten(), VARIANCES.to(x)), [(6, 4)], NLL),
    "nll_loss of each": (partial(F.nll_loss, target=CLASSES[0], reduction="none"), [(3, 4)], NLL),
    "nll_loss of images": (
        partial(F.nll_loss, target=CLASSES[None], reduction="sum"),
        [(1, 4, 2, 3)],
        {"nll_loss2d_forward": 1, "nll_loss2d_backward": 1},
    ),
    **{
        f"mse_loss, {how}": (
            partial(F.mse_loss, reduction=how),
            CUBE * 2,
            {"mse_loss", "mse_loss_backward"},
        )
        for how in ("none", "mean", "sum")
    },
    "index_add": (
        lambda x, s: x.index_add(1, REPEATS, s, alpha=2),
        [(2, 3, 5), (2, 4, 5)],
        {"index_add"},
    ),
    "scatter_add": (
        lambda x, s: x.scatter_add(1, REPEATS[None], s),
        [(2, 3), (1, 4)],
        {"scatter_add"},
    ),
    "lookup": (lambda x: x[:, REPEATS, -REPEATS], CUBE, {"index_add_"}),
    **{
        f"{name}, {form}": recurrent(name, is_packed=form == "packed")
        for name in ("lstm", "gru")
        for form in ("padded", "packed")
    },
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
    ("linear", [(2, 3, 9), (7, 9), (7,)], {}, {"addmm": 1, "linear": 3}),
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
    dy = (torch.randn(y.shape) if dy is None else dy).to(y.dtype)
    return [y.detach(), *torch.autograd.grad(y, operands, dy)], dy


def random_operands(shapes, dtype):
    return [torch.randn(shape).to(dtype) for shape in shapes]


def assert_routed(counts):
    """Just these calls ran on softhalf since the last check, and none fell back.

    With a set of operators in place of counts, others may have run too.
    """
    report = st.report(reset=True)
    assert not report.fell_back
    assert counts <= report.routed.keys() if isinstance(counts, set) else report.routed == counts


def small_model():
    return torch.nn.Sequential(
        torch.nn.Linear(16, 32),
        torch.nn.GELU(),
        torch.nn.LayerNorm(32),
        torch.nn.RMSNorm(32),
        torch.nn.Linear(32, 8, bias=False),
        torch.nn.SiLU(),
    )
