"""The speed of AdamW's step in awkward layouts, as a multiple of PyTorch's fused step in fp32.

Every optimizer has the same shapes and strides, and one thread. They take turns, and each figure is
the median ratio of their CPU times. Set ATEN_CPU_CAPABILITY=avx2 to hold both sides to AVX2.
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

import softhalf
import softhalf.torch

ROUNDS = 21
FILTERS = [(64, 3, 7, 7), *[(width, width, 3, 3) for width in (64, 128, 256, 512)] * 4]
CASES: dict[str, Callable[[], list[Tensor]]] = {
    "filters": lambda: [torch.randn(shape) for shape in FILTERS],
    "channels last": lambda: [
        torch.randn(shape).contiguous(memory_format=torch.channels_last) for shape in FILTERS
    ],
    "transposed": lambda: [torch.randn(3072, 768).T, torch.randn(768, 3072).T],
    "500 tiny tensors": lambda: [torch.randn(16) for _ in range(500)],
}
Factory = Callable[[list[Tensor]], torch.optim.Optimizer]
ENTRIES: dict[str, tuple[torch.dtype, Factory]] = {
    "fused fp32": (torch.float32, partial(torch.optim.AdamW, fused=True)),
    "default fp32": (torch.float32, torch.optim.AdamW),
    "softhalf bf16": (torch.bfloat16, softhalf.torch.AdamW),
    "softhalf fp16": (torch.float16, softhalf.torch.AdamW),
    "softhalf fp32": (torch.float32, softhalf.torch.AdamW),
}


def started(values: list[Tensor], dtype: torch.dtype, make: Factory) -> torch.optim.Optimizer:
    weights = [each.to(dtype, copy=True).requires_grad_() for each in values]
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    optimizer = make(weights)
    optimizer.step()
    return optimizer


def seconds_of(optimizer: torch.optim.Optimizer) -> float:
    start = time.process_time()
    optimizer.step()
    return time.process_time() - start


def main() -> None:
    torch.set_num_threads(1)
    if os.environ.get("ATEN_CPU_CAPABILITY") == "avx2":
        softhalf.cap_level("avx2")
    print(" " * 16, *(f"{name:>14}" for name in ENTRIES))
    for name, make_values in CASES.items():
        values = make_values()
        optimizers = [started(values, *entry) for entry in ENTRIES.values()]
        rounds = [[seconds_of(each) for each in optimizers] for _ in range(ROUNDS)]
        speeds = (statistics.median(r[0] / r[i] for r in rounds) for i in range(len(ENTRIES)))
        print(f"{name:16}", *(f"{speed:14.2f}" for speed in speeds))


if __name__ == "__main__":
    main()
