"""Shapes and layouts that kernels tuned for large square work tend to do slowly."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

import softhalf.torch
from races.calls import Classes, Setup, against_fp32, call, matching
from races.small import layer_norm, race_fp32_models, rms_norm
from races.timing import FORMATS, Table, batched

trained = partial(call, mode="with backward")
softmax = partial(torch.softmax, dim=-1)
softmax_1 = partial(torch.softmax, dim=1)
causal = partial(F.scaled_dot_product_attention, is_causal=True)


def attention(queries: int, keys: int) -> list[tuple[int, ...]]:
    return [(1, 4, length, 64) for length in (queries, keys, keys)]


def embedding(tokens: int, rows: int, width: int) -> Setup:
    return trained(F.embedding, Classes(rows, (tokens,)), (rows, width))


def adamw(count: int, weight: Callable[[], Tensor]) -> Setup:
    """A step on gradients that lie as their weights do. In fp32, it is PyTorch's fused one."""

    def setup(dtype: torch.dtype) -> Callable[[], float]:
        weights = [weight().to(dtype).requires_grad_() for _ in range(count)]
        for each in weights:
            each.grad = torch.randn_like(each)
        optimizer = torch.optim.AdamW if dtype == torch.float32 else softhalf.torch.AdamW
        return batched(optimizer(weights, lr=1e-5, fused=True).step)

    return setup


MAPS = (2, 2, 256, 256)
SHAPES = {
    "softmax, dim 1 of 2x2x256x256": call(softmax_1, MAPS),
    "softmax, dim 1 of 2x2x256x256, backward": trained(softmax_1, MAPS),
    "softmax, dim 1 of 2x21x64x64": call(softmax_1, (2, 21, 64, 64)),
    "softmax, dim 0 of 512x512": call(partial(torch.softmax, dim=0), (512, 512)),
    "cross_entropy, 2x2x256x256": call(F.cross_entropy, MAPS, Classes(2, (2, 256, 256))),
    "cross_entropy, 2x2x256x256, backward": trained(
        F.cross_entropy, MAPS, Classes(2, (2, 256, 256))
    ),
    "short rows: rms_norm of 16": call(rms_norm, (16384, 16), (16,)),
    "short rows: rms_norm of 16, backward": trained(rms_norm, (16384, 16), (16,)),
    "short rows: layer_norm of 64": call(layer_norm, (4096, 64), (64,), (64,)),
    "short rows: layer_norm of 64, backward": trained(layer_norm, (4096, 64), (64,), (64,)),
    "short rows: softmax of 8, backward": trained(softmax, (32768, 8)),
    "short rows: log_softmax of 3": call(partial(torch.log_softmax, dim=-1), (65536, 3)),
    "dot of 1M": call(torch.dot, (1 << 20,), (1 << 20,)),
    "dot of 16384": call(torch.dot, (16384,), (16384,)),
    "long K: mm, 1x4x262144": call(torch.mm, (1, 262144), (262144, 4)),
    "long K: linear, 1x4x262144": call(F.linear, (1, 262144), (4, 262144)),
    "long K: mm, 8x8x65536": call(torch.mm, (8, 65536), (65536, 8)),
    "einsum nd,nd->n, 4096x256": call(partial(torch.einsum, "nd,nd->n"), *[(4096, 256)] * 2),
    "einsum nd,nd->n, 32768x16": call(partial(torch.einsum, "nd,nd->n"), *[(32768, 16)] * 2),
    "bmm, 50000 of 2x2x2": call(torch.bmm, *[(50000, 2, 2)] * 2),
    "bmm, 20000 of 3x1x3": call(torch.bmm, (20000, 3, 3), (20000, 3, 1)),
    "bmm, 1000 of 16x16x16": call(torch.bmm, *[(1000, 16, 16)] * 2),
    "tiny K: mm, 1024x1024x1": call(torch.mm, (1024, 1), (1, 1024)),
    "tiny K: mm, 1024x1024x4": call(torch.mm, (1024, 4), (4, 1024)),
    "causal attention, 256x4096": call(causal, *attention(256, 4096)),
    "causal attention, 256x4096, backward": trained(causal, *attention(256, 4096)),
    "causal attention, 16x1024": call(causal, *attention(16, 1024)),
    "embedding, 200000 of 1000x16, backward": embedding(200_000, 1000, 16),
    "embedding, 2M of 1000x16, backward": embedding(2_000_000, 1000, 16),
    "embedding, 8192 of 30000x256, backward": embedding(8192, 30000, 256),
    "AdamW, 4 of 1024x1024": adamw(4, lambda: torch.randn(1024, 1024)),
    "AdamW, 4 of 1024x1024, transposed": adamw(4, lambda: torch.randn(1024, 1024).T),
    "AdamW, 8 of 256x256x3x3, channels last": adamw(
        8, lambda: torch.randn(256, 256, 3, 3).contiguous(memory_format=torch.channels_last)
    ),
    "AdamW, 500 of 16": adamw(500, lambda: torch.randn(16)),
    "AdamW, 200 of 32x32": adamw(200, lambda: torch.randn(32, 32)),
    "small: linear with a bias, 1x64x64": call(F.linear, (1, 64), (64, 64), (64,)),
    "small: softmax of 10": call(softmax, (10,)),
    "small: tanh of 10": call(torch.tanh, (10,)),
    "wide: layer_norm, 512x768, backward": trained(layer_norm, (512, 768), (768,), (768,)),
    "wide: rms_norm, 512x768, backward": trained(rms_norm, (512, 768), (768,)),
    "wide: gelu, 512x3072": call(F.gelu, (512, 3072)),
    "wide: gelu of large values, 512x3072": call(F.gelu, (512, 3072), spread=10),
    "wide: gelu, 512x3072, backward": trained(F.gelu, (512, 3072)),
    "wide: silu, 512x3072": call(F.silu, (512, 3072)),
}


def race_shapes(args: Namespace) -> None:
    title = "Awkward shapes, as multiples of stock fp32's speed. Products are MxNxK"
    table = Table(f"{title}, and backward includes forward", ["fp32 us", *FORMATS])
    for name, setup in matching(SHAPES, args):
        seconds, speeds = against_fp32(setup, args.rounds)
        table.add(name, [f"{seconds * 1e6:.1f}", *speeds])
    race_fp32_models(args)
