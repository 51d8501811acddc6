"""PyTorch's side of the benchmark. The C++ side owns the tensors, and times and checks the work."""

import ctypes
import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

# The work to time, and what then copies its results to where they are checked.
Row = tuple[Callable[[], object], Callable[[], object]]

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
Callback = ctypes.CFUNCTYPE(None)
callbacks: list[object] = []


def softmax(x: Tensor, y: Tensor) -> Row:
    return lambda: torch._softmax(x, -1, False, out=y), lambda: None


def adamw(weights: Tensor, gradients: Tensor) -> Row:
    weights.grad = gradients
    return torch.optim.AdamW([weights], fused=True).step, lambda: None


def attention(q: Tensor, k: Tensor, v: Tensor, y: Tensor) -> Row:
    def run() -> Tensor:
        return scaled_dot_product_attention(q, k, v)

    return run, lambda: y.copy_(run())


def attention_backward(q: Tensor, k: Tensor, v: Tensor, y: Tensor, dy: Tensor, dq: Tensor) -> Row:
    inputs = [tensor.requires_grad_() for tensor in (q, k, v)]
    output = scaled_dot_product_attention(q, k, v)

    def run() -> tuple[Tensor, ...]:
        return torch.autograd.grad(output, inputs, dy, retain_graph=True)

    return run, lambda: (y.copy_(output.detach()), dq.copy_(run()[0]))


def start(version_address: int) -> None:
    torch.set_num_threads(1)
    text = f"{torch.__version__} {torch.backends.cpu.get_cpu_capability()}".encode()
    ctypes.memmove(version_address, text, min(len(text), 63))


def bind(
    row: Callable[..., Row], dtype: str, shape: list[int], addresses: list[int], slots: int
) -> None:
    """Writes a row's two functions to the array of C function pointers at `slots`."""
    memory = ctypes.c_char * (math.prod(shape) * DTYPES[dtype].itemsize)
    tensors = [
        torch.frombuffer(memory.from_address(address), dtype=DTYPES[dtype]).view(shape)
        for address in addresses
    ]
    for index, function in enumerate(row(*tensors)):
        callback = Callback(function)
        callbacks.append(callback)
        (ctypes.c_void_p * 2).from_address(slots)[index] = ctypes.cast(callback, ctypes.c_void_p)
