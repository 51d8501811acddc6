"""Puts the routes in front of PyTorch's kernels, and takes them away again."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.hooks import RemovableHandle

from softhalf.torch._routing import bridge, overloads
from softhalf.torch._routing.autograd import gradients
from softhalf.torch._routing.routes import Route, make_routes
from softhalf.torch._routing.windows import widen_windows
from softhalf.torch._training.stock_optimizers import watch_stock_optimizers

OLDEST, NEWEST = (2, 11), (2, 16)


def _check_version() -> None:
    version = tuple(map(int, torch.__version__.split(".")[:2]))
    if version < OLDEST:
        raise ImportError(f"softhalf needs PyTorch 2.{OLDEST[1]} or later, not {torch.__version__}")
    if version > NEWEST:
        warnings.warn(
            f"softhalf is tested with PyTorch up to 2.{NEWEST[1]}, and this is {torch.__version__}",
            RuntimeWarning,
            stacklevel=1,
        )


def _hide_from_dynamo(function: Any) -> None:
    """torch.compile traces the Python functions that run after a graph break, kernels included.

    Unlike torch.compiler.disable, this costs a call nothing.
    """
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def _backward(
    route: Route, dy: Tensor, kept: Sequence[Tensor], needs: int, *given: Any, **named: Any
) -> Any:
    assert route.row.reference is not None
    arguments = route.with_defaults(given, named)
    return gradients(route.native, route.row.reference, [dy], kept, needs, arguments)


class Attachment:
    def __init__(self) -> None:
        _check_version()
        _hide_from_dynamo(Route.__call__)
        _hide_from_dynamo(_backward)
        self.bridge = bridge.load()
        self.routes: dict[bool, list[Route]] = {}
        """By `reproducible`."""
        self._backward_operators = torch.library.Library("softhalf", "FRAGMENT")
        self._library: torch.library.Library | None = None
        self._above_autograd: list[Route] = []
        self._optimizer_hook: RemovableHandle | None = None

    def attach(self, reproducible: bool) -> None:
        """While it is detached. If it fails, it still is."""
        if reproducible not in self.routes:
            self.routes[reproducible] = make_routes(reproducible, watches_exact=bool(self.bridge))
            for route in self.routes[reproducible]:
                if self.bridge and route.row.reference is not None:
                    self._define_backward(route)
        routes = self.routes[reproducible]
        bridged = {route for route in routes if self.bridge and route.key in self.bridge.KEYS}
        in_python = [route for route in routes if route.row.function or route not in bridged]
        self._above_autograd = [route for route in routes if route.key == "AutogradCPU"]
        self._library = torch.library.Library("aten", "IMPL")
        try:
            for route in in_python:
                route.note_stock_kernel()
            if self.bridge:
                self.bridge.choose(bridged)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
                for route in in_python:
                    self._library.impl(route.name, route, route.key, with_keyset=True)
            if self.bridge:
                self.bridge.attach()
        except BaseException:
            self.detach()
            raise
        self._optimizer_hook = watch_stock_optimizers()
        widen_windows(True)
        self._forget_dispatch()

    def detach(self) -> None:
        if self.bridge:
            self.bridge.detach()
        if self._library is not None:
            self._library._destroy()
        if self._optimizer_hook is not None:
            self._optimizer_hook.remove()
        self._library = self._optimizer_hook = None
        widen_windows(False)
        self._forget_dispatch()

    def _forget_dispatch(self) -> None:
        """torch.compile remembers which keys had a kernel, and would lose a norm's gradient."""
        for route in self._above_autograd:
            overloads.overload(route.name)._dispatch_cache.clear()

    def _define_backward(self, route: Route) -> None:
        """The operator that the bridge calls for a backward pass that its kernel cannot take."""
        name = f"{route.name}_backward"
        if hasattr(torch.ops.softhalf, name):
            return
        schema = str(overloads.overload(route.name)._schema)
        parameters = schema[schema.index("(") + 1 : schema.rindex(") ->")]
        signature = f"(Tensor dy, Tensor[] kept, int needs, {parameters}) -> Tensor?[]"
        self._backward_operators.define(name + signature)
        self._backward_operators.impl(name, partial(_backward, route), "CPU")
