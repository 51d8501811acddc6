"""The norm of a model's gradients, and clipping, with the same bits on any machine and sharding."""

import decimal
import math
from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch import Tensor
from torch._compile import _disable_dynamo  # torch.compiler.disable would import Dynamo at once

import softhalf
from softhalf import Error, _native
from softhalf.torch._training.sharded_squares import sum_squares_of_shards
from softhalf.torch._training.shards import is_dtensor, local, placed_like

_DTYPES = torch.bfloat16, torch.float16, torch.float32
_LEAST_FACTOR = 2.0**-100  # well within fp32's normal numbers


def gradients_of(weights: Iterable[Tensor]) -> list[Tensor]:
    """Each once, however often its weight is listed. A DTensor is placed as its weight is."""
    gradients = []
    for number, weight in enumerate({id(each): each for each in weights}.values()):
        if (gradient := weight.grad) is None:
            continue
        if gradient.dtype not in _DTYPES:
            raise Error(f"parameter {number}: its gradient must be bfloat16, float16 or float32")
        if gradient.layout is not torch.strided:
            raise Error(f"parameter {number}: has a sparse gradient")
        if type(gradient) is not Tensor:
            with torch.no_grad():
                placed = placed_like(f"parameter {number}: gradient", gradient, weight)
            if placed is not gradient:
                weight.grad = gradient = placed
        gradients.append(gradient)
    return gradients


@torch.no_grad()
def sum_squares(gradients: list[Tensor]) -> float:
    """Finite if and only if all values are. With DTensors, every rank must call it."""
    on_cpu: dict[int, Tensor] = {}
    sharded, sums = {}, {}
    for number, gradient in enumerate(gradients):
        if type(gradient) is not Tensor and is_dtensor(gradient):
            sharded[number] = gradient
        elif gradient.is_cpu:
            on_cpu[number] = gradient
        else:
            sums[number] = softhalf.sum_squares(gradient)
    sums.update(zip(on_cpu, _native._sum_squares_of_each(list(on_cpu.values())), strict=True))
    sums.update(sum_squares_of_shards(sharded))
    total = 0.0  # not sum(), whose rounding depends on the version of Python
    for number in range(len(gradients)):
        total += sums[number]
    return total


def _largest(gradients: list[Tensor]) -> float:
    """The largest magnitude, of finite values."""
    parts = (part for part in map(local, gradients) if part.numel() > 0)
    largest = max((abs(float(end)) for part in parts for end in part.aminmax()), default=0.0)
    for mesh in dict.fromkeys(each.device_mesh for each in gradients if is_dtensor(each)):
        shared = torch.tensor(largest, dtype=torch.float32, device=mesh.device_type)
        for group in mesh.get_all_groups():
            dist.all_reduce(shared, dist.ReduceOp.MAX, group)
        largest = float(shared)
    return largest


def _norm(gradients: list[Tensor], order: float) -> float:
    squares = sum_squares(gradients)
    if order == 2 or squares == 0 or not math.isfinite(squares):
        return math.sqrt(squares)
    largest = _largest(gradients)
    if order == math.inf:
        return largest
    total = 0.0
    for gradient in gradients:
        roots = gradient.float().abs()
        part = local(roots).div_(largest)  # at most 1, so no power overflows
        if part.is_cpu:
            _native._apply_to_each([part], "pow", order / 2)
        else:
            part.pow_(order / 2)
        total += sum_squares([roots])
    digits = decimal.Context(prec=20, traps=[])  # whose power, unlike libm's, is the same anywhere
    return largest * float(digits.power(decimal.Decimal(total), decimal.Decimal(1 / order)))


def _multiply(parts: list[Tensor], factor: float) -> None:
    if 0 < factor < _LEAST_FACTOR:
        _multiply(parts, _LEAST_FACTOR)
        return _multiply(parts, factor / _LEAST_FACTOR)
    _native._apply_to_each([part for part in parts if part.is_cpu], "multiply", factor)
    for part in parts:
        if not part.is_cpu:
            part.mul_(factor)


@_disable_dynamo
@torch.no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """`torch.nn.utils.clip_grad_norm_`, with a norm that cannot overflow.

    Returns the norm before clipping, as a float64 scalar on the CPU. If a gradient is not finite,
    neither is the norm, and all are left as they were. `foreach` is ignored.
    """
    max_norm, norm_type = float(max_norm), float(norm_type)
    if not max_norm >= 0:
        raise Error("max_norm: must not be negative or NaN")
    if not norm_type > 0:
        raise Error("norm_type: must be above 0")
    gradients = gradients_of([parameters] if isinstance(parameters, Tensor) else parameters)
    norm = _norm(gradients, norm_type)
    if not math.isfinite(norm):
        if error_if_nonfinite:
            raise RuntimeError(f"the gradients' norm is non-finite ({norm}), so cannot be clipped")
    elif (factor := max_norm / (norm + 1e-6)) < 1:
        _multiply([each if type(each) is Tensor else local(each) for each in gradients], factor)
        torch.autograd.graph.increment_version(gradients)
    return torch.tensor(norm, dtype=torch.float64, device="cpu")
