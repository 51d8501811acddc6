"""The table of whole models, in inference and in a step of training."""

import gc
import time
from argparse import Namespace
from collections.abc import Callable

import torch
from torch import nn

from races.passes import Training, calibrate, infer
from races.timing import FORMATS, Contender, Table, reproducibly, take_turns
from races.zoo import REAL, Batch, Model, converted, typed
from softhalf.torch import enabled


def inference(model: nn.Module, batch: Batch, _ours: bool) -> Callable[[], float]:
    model.eval()

    def measure() -> float:
        start = time.perf_counter()
        logits = infer(model, batch)
        seconds = time.perf_counter() - start
        if not logits.isfinite().all():
            raise FloatingPointError(f"the {logits.dtype} logits are not finite")
        return seconds

    return measure


def training(model: nn.Module, batch: Batch, ours: bool) -> Callable[[], float]:
    # The rate is too low to learn the batch, whose gradients would then become subnormal.
    steps = Training(model, batch, 1e-6, ours)

    def measure() -> float:
        while True:  # A skipped step does not count.
            start = time.perf_counter()
            if steps.attempt():
                return time.perf_counter() - start

    return measure


MODES = {"inference": inference, "training": training}


def row(kind: Model, mode: str, args: Namespace) -> list[str]:
    torch.manual_seed(0)
    model, batch = kind.build(), kind.batch()
    calibrate(model, batch)
    usual, exact = {}, {}
    for name, dtype in FORMATS.items():
        if dtype != torch.float16 or kind.fits_fp16:
            measure = MODES[mode](converted(model, dtype), typed(batch, dtype), True)
            usual[name] = Contender(name, measure, enabled)
            if args.reproducible:
                exact[name] = Contender(name, measure, reproducibly)
    fp32 = Contender("fp32", MODES[mode](model, batch, False))
    take_turns([fp32, *usual.values(), *exact.values()], args.rounds)

    speeds = {name: f"{each.speed(fp32):.2f}" for name, each in usual.items()}
    costs = {
        name: f"{each.speed(fp32):.2f} ({usual[name].speed(each) - 1:+4.0%})"
        for name, each in exact.items()
    }
    cells = [column.get(name, "") for column in (speeds, costs) for name in FORMATS]
    return [f"{fp32.median * 1e3:.0f}", *cells]


def race_models(args: Namespace) -> None:
    table = Table(
        "Models, as multiples of stock fp32's speed. In brackets: the time that reproducible adds",
        ["fp32 ms", *FORMATS, *(f"reproducible {name}" for name in FORMATS)],
    )
    for name in args.model or REAL:
        shape = "x".join(map(str, next(iter(REAL[name].batch().values())).shape))
        for mode in args.mode or MODES:
            table.add(f"{name} on {shape}, {mode}", row(REAL[name], mode, args))
            gc.collect()
