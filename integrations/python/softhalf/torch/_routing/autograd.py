"""Autograd for the kernels that bring their own backward pass. The bridge has a twin of `_Node`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._compile import _disable_dynamo  # torch.compiler.disable would import Dynamo at once

from softhalf._native import _Outcome, _Route, _Saves
from softhalf.torch._functions.handlers import Function, is_plain


def run_recorded(
    kernel: _Route, reference: Function, arguments: Sequence[Any], outputs: int = 1
) -> tuple[_Outcome, Sequence[Any]]:
    """Runs the forward kernel, and records its results in the graph if any argument needs that."""
    positions = [i for i, x in enumerate(arguments) if isinstance(x, Tensor)]
    needs = sum(arguments[i].requires_grad << i for i in positions) * torch.is_grad_enabled()
    outcome, results = kernel.forward(tuple(arguments), needs)
    if outcome is not _Outcome.DONE or not needs:
        return outcome, results
    inputs = [arguments[i] for i in positions]
    if kernel.saves is _Saves.COPIES:
        # From the last, so that the copies hand back their gradients in the order of the arguments.
        inputs = [x.clone() for x in reversed(inputs)][::-1]
    others = [None if isinstance(x, Tensor) else x for x in arguments]
    record: Function = _Node.apply
    return outcome, record((kernel, reference, others, positions), (results, outputs), *inputs)


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: Any, done: tuple[list[Tensor], int], *inputs: Tensor) -> Any:
        results, outputs = done
        ctx.plan, ctx.kept = plan, len(results) - outputs
        ctx.outputs = [(y.shape, y.dtype) for y in results[:outputs]]
        ctx.set_materialize_grads(False)
        saves_inputs = plan[0].saves is not _Saves.NO_OPERANDS
        ctx.save_for_backward(*results[outputs:], *(inputs if saves_inputs else ()))
        return tuple(results[:outputs])

    @staticmethod
    @_disable_dynamo
    def backward(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        kernel, reference, others, positions = ctx.plan
        if all(dy is None for dy in given):
            return (None,) * (2 + len(positions))
        dys = [
            torch.zeros(shape, dtype=dtype, device="cpu") if dy is None else dy
            for dy, (shape, dtype) in zip(given, ctx.outputs, strict=True)
        ]
        saved, arguments = ctx.saved_tensors, list(others)
        for i, x in zip(positions, saved[ctx.kept :], strict=False):
            arguments[i] = x
        wanted = zip(positions, ctx.needs_input_grad[2:], strict=True)
        needs = sum(is_needed << i for i, is_needed in wanted)
        found = gradients(kernel, reference, dys, saved[: ctx.kept], needs, arguments)
        return None, None, *(found[i] for i in positions)


def gradients(
    kernel: _Route,
    reference: Function,
    dys: Sequence[Tensor],
    kept: Sequence[Tensor],
    needs: int,
    arguments: Sequence[Any],
) -> list[Tensor | None]:
    """Of each argument whose bit is set in `needs`. They have a graph if grad mode is on."""
    dys = [_in_memory(dy) for dy in dys]
    exact: list[Any] = []
    if is_plain(*dys):
        outcome, results = kernel.backward((*dys, *kept, *arguments), needs)
        if outcome is _Outcome.DONE:
            exact = results + [None] * (len(arguments) - len(results))
    if exact and not torch.is_grad_enabled():
        return exact
    found = _differentiate(reference, dys, kept, needs, arguments)
    with torch.no_grad():  # They keep their graph, and get the kernel's bits.
        for each, bits in zip(found, exact, strict=False):
            if each is not None:
                each.copy_(bits)
    return found


def _in_memory(dy: Tensor) -> Tensor:
    if dy._is_zerotensor():
        return torch.zeros(dy.shape, dtype=dy.dtype, device=dy.device)
    return dy.to_dense() if dy.is_sparse else dy.resolve_neg()


def _differentiate(
    reference: Function,
    dys: Sequence[Tensor],
    kept: Sequence[Tensor],
    needs: int,
    arguments: Sequence[Any],
) -> list[Tensor | None]:
    records = torch.is_grad_enabled()
    arguments = list(arguments)
    if arguments[0] is None:  # It was not saved, since the operator is linear.
        dy = dys[0]
        arguments[0] = torch.zeros(dy.shape, dtype=dy.dtype, device=dy.device, requires_grad=True)
    wanted = [i for i in range(len(arguments)) if needs >> i & 1]
    with torch.enable_grad(), torch.autocast("cpu", enabled=False):
        # Always copies, so that autograd stops at these, and does not walk the caller's graph.
        wide = [
            x.to(torch.float32, copy=True) if isinstance(x, Tensor) and x.is_floating_point() else x
            for x in arguments
        ]
        ys = reference(kept, *wide)
        ys = ys if isinstance(ys, tuple) else (ys,)
        seeds = [dy.float() for dy in dys[: len(ys)]]
        wide_gradients = torch.autograd.grad(
            ys, [wide[i] for i in wanted], seeds, create_graph=records
        )
    found: list[Tensor | None] = [None] * len(arguments)
    for i, gradient in zip(wanted, wide_gradients, strict=True):
        found[i] = gradient.to(arguments[i].dtype, copy=True)
    return found
