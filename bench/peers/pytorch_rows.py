"""PyTorch's side of the benchmark. The C++ side owns the tensors, and times and checks the work."""

import ctypes
import functools
import importlib
import importlib.metadata
import importlib.util
import math
from collections.abc import Callable
from types import ModuleType

import torch
from torch import Tensor
from torch.nn import grad
from torch.nn.functional import scaled_dot_product_attention

# The work to time, and what then copies its results to where they are checked.
Row = tuple[Callable[[], object], Callable[[], object]]

# A tensor's address, softhalf_dtype, sizes and strides.
Description = tuple[int, int, list[int], list[int]]

DTYPES = {1: torch.bfloat16, 2: torch.float16, 3: torch.float32, 7: torch.int64}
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


def rotary(x: Tensor, table: Tensor) -> Tensor:
    first, second = x.view(len(x), -1, table.size(1)).chunk(2, -1)
    cos, sin = table[:, None].chunk(2, -1)
    return torch.cat((first * cos - second * sin, second * cos + first * sin), -1).view_as(x)


@functools.cache
def causal(queries: int, keys: int) -> dict[str, object]:
    """The quickest way to ask for a causal mask that is aligned to the last key."""
    if queries == keys:
        return {"is_causal": True}
    return {"attn_mask": torch.full((queries, keys), -math.inf).triu(keys - queries + 1)}


def adamw_of_each(gradients: Tensor, weights: Tensor) -> Row:
    parameters = list(weights)
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    return torch.optim.AdamW(parameters, fused=True).step, lambda: None


def evaluate(expression: str, *tensors: Tensor) -> Row:
    """An expression of the tensors a, b, c and so on, whose value goes to the last of them.

    After "backward: ", the work is its backward pass for the gradient b, and the value that of a.
    "adamw" is a step on each of b's subtensors, for the gradients in a.
    """
    if expression == "adamw":
        return adamw_of_each(*tensors)
    names = dict(zip("abcdef", tensors, strict=False))
    code = expression.removeprefix("backward: ")
    scope = {"torch": torch, "F": torch.nn.functional, "G": grad, **names}
    scope |= {"rotary": rotary, "causal": causal}
    run = eval(f"lambda: {code}", scope)
    if code != expression:
        inputs = [
            names[name].requires_grad_() for name in ("a", "c", "d")[: max(len(tensors) - 3, 1)]
        ]
        output = run()

        def run() -> Tensor:
            return torch.autograd.grad(output, inputs, names["b"], retain_graph=True)[0]

    return run, lambda: tensors[-1].copy_(run())


def report(text: str, address: int) -> None:
    ctypes.memmove(address, text.encode(), min(len(text), 63))


def start(version_address: int) -> None:
    torch.set_num_threads(1)
    report(f"{torch.__version__} {torch.backends.cpu.get_cpu_capability()}", version_address)


def find_ncnn(version_address: int) -> ModuleType | None:
    if importlib.util.find_spec("ncnn") is None:
        return None
    rows = importlib.import_module("ncnn_rows")
    report(importlib.metadata.version("ncnn"), version_address)
    return rows


def wrap(address: int, dtype: int, sizes: list[int], strides: list[int]) -> Tensor:
    memory = (ctypes.c_char * (math.prod(sizes) * DTYPES[dtype].itemsize)).from_address(address)
    return torch.frombuffer(memory, dtype=DTYPES[dtype]).as_strided(sizes, strides)


def bind(slots: int, tensors: list[Description], row: Callable[..., Row], *first: object) -> None:
    """Writes a row's two functions to the array of C function pointers at `slots`."""
    for index, function in enumerate(row(*first, *(wrap(*tensor) for tensor in tensors))):
        callback = Callback(function)
        callbacks.append(callback)
        (ctypes.c_void_p * 2).from_address(slots)[index] = ctypes.cast(callback, ctypes.c_void_p)
