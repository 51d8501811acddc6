"""Calls and fp32 models so small that the way to the kernel is most of their time."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from races.calls import GRAD_MODES, Classes, against_fp32, call, matching
from races.timing import Contender, Table, batched, take_turns
from softhalf.torch import enabled


@cache
def statistics(dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    with torch.inference_mode(False):
        return torch.zeros(4, dtype=dtype), torch.ones(4, dtype=dtype)


def batch_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.batch_norm(x, *statistics(x.dtype), weight, bias, training=torch.is_grad_enabled())


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x, weight.shape, weight, bias)


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return F.rms_norm(x, weight.shape, weight)


PICTURE = (1, 4, 8, 8)
CALLS = {
    "linear with a bias, 1x64x64": partial(call, F.linear, (1, 64), (64, 64), (64,)),
    "mm, 8x8x8": partial(call, torch.mm, (8, 8), (8, 8)),
    "bmm, 4 of 8x8x8": partial(call, torch.bmm, (4, 8, 8), (4, 8, 8)),
    "softmax of 10": partial(call, partial(torch.softmax, dim=-1), (1, 10)),
    "layer_norm, 4x64": partial(call, layer_norm, (4, 64), (64,), (64,)),
    "rms_norm, 4x64": partial(call, rms_norm, (4, 64), (64,)),
    "gelu of 64": partial(call, F.gelu, (64,)),
    "silu of 64": partial(call, F.silu, (64,)),
    "attention, 2 heads of 8x16": partial(
        call, F.scaled_dot_product_attention, *[(1, 2, 8, 16)] * 3
    ),
    "conv2d, 3x3 on 4x8x8": partial(call, F.conv2d, PICTURE, (4, 4, 3, 3), (4,)),
    "batch_norm, 4x8x8": partial(call, batch_norm, PICTURE, (4,), (4,)),
    "max_pool2d, 4x8x8": partial(call, partial(F.max_pool2d, kernel_size=2), PICTURE),
    "avg_pool2d, 4x8x8": partial(call, partial(F.avg_pool2d, kernel_size=2), PICTURE),
    "sum of 64": partial(call, torch.sum, (64,)),
    "mean of rows, 4x64": partial(call, partial(torch.mean, dim=-1), (4, 64)),
    "cross_entropy, 4x10": partial(call, F.cross_entropy, (4, 10), Classes(10, (4,))),
    "add of 64": partial(call, torch.add, (64,), (64,)),
}


def mlp() -> nn.Module:
    hidden = nn.Linear(32, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(64, 10), nn.LogSoftmax(-1))


def cnn() -> nn.Module:
    first = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(4, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*first, *second, nn.Linear(8, 10))


FP32_MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "fp32 GRU of width 32, 20 steps": (lambda: nn.GRU(32, 32), (20, 4, 32)),
    "fp32 MLP of width 64": (mlp, (8, 32)),
    "fp32 CNN on 12x12": (cnn, (2, 1, 12, 12)),
}


def run_model(model: nn.Module, x: Tensor, mode: str) -> None:
    with GRAD_MODES[mode]():
        y = model(x)
        if mode == "with backward":
            (y[0] if isinstance(y, tuple) else y).square().mean().backward()
            model.zero_grad()


def race_fp32_models(args: Namespace) -> None:
    title = "Small fp32 models with the backend on, as multiples of their speed with it off"
    table = Table(title, list(GRAD_MODES))
    for name, (build, shape) in matching(FP32_MODELS, args):
        cells = []
        for mode in GRAD_MODES:
            measure = batched(partial(run_model, build(), torch.randn(shape), mode))
            off, on = Contender("off", measure), Contender("on", measure, enabled)
            take_turns([off, on], 2 * args.rounds)
            cells.append(f"{on.speed(off):.2f}")
        table.add(name, cells)


def race_small(args: Namespace) -> None:
    title = "Small calls in bf16 and fp16, as multiples of stock fp32's speed"
    table = Table(title, [mode.rjust(9) for mode in GRAD_MODES])
    for name, setup in matching(CALLS, args):
        speeds = (against_fp32(setup(mode=mode), args.rounds)[1] for mode in GRAD_MODES)
        table.add(name, [" ".join(pair) for pair in speeds])
    race_fp32_models(args)
