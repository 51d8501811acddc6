"""Turns the table into a route for each overload and dispatch key.

A route is also the slower of the two hosts: `torch.library` can call it. Where the bridge is
loaded, it gets only the calls that need a Python function.
"""

import warnings
from typing import Any

import torch
from torch import DispatchKeySet

from softhalf import Error, _native
from softhalf._native import _ANY_TYPE, _COMPLEX, _HALF, _REAL, _SINGLE, _Outcome
from softhalf.torch._functions.handlers import is_plain
from softhalf.torch._functions.widening import widened
from softhalf.torch._routing import overloads, table
from softhalf.torch._routing.autograd import run_recorded
from softhalf.torch._routing.exact import EXACT, NO_WORK, SELECTING
from softhalf.torch._routing.table import Row

_WIDEST = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_SPARSE = "SparseCPU", "SparseCsrCPU"


class Route:
    def __init__(self, name: str, key: str, row: Row | None, reproducible: bool) -> None:
        """Without a row, it only counts. Make it while the backend is off."""
        self.name, self.key, self.row = name, key, row or Row(name)
        # Otherwise PyTorch's kernel only calls other operators, which do their own counting.
        self.does_work = key != "AutogradCPU" and (
            overloads.has_kernel(name, key)
            or (self.row.kernel is not None and not overloads.is_composite(name))
        )
        self._operator = overloads.overload(name)
        schema = self._operator._schema
        self._defaults = [(each.name, each.default_value) for each in schema.arguments]
        self._results = len(schema.returns)
        self._tensors = [
            i
            for i, each in enumerate(schema.arguments[:2])
            if isinstance(each.type, torch.TensorType)
        ]
        self.by_function = 0
        self.stock: Any = None
        self._takes = 0 if row is None else _types_taken(row, key, reproducible)
        self.native = _native._Route(
            self.row.kernel,
            self._takes,
            has_function=self.row.function is not None,
            is_above_autograd=key == "AutogradCPU",
            first_output=overloads.first_output(name) if self.row.kernel else -1,
        )

    def note_stock_kernel(self) -> None:
        """Before the route is registered."""
        if self.key != "AutocastCPU":  # where there is none
            self.stock = torch.library.get_kernel(self._operator, self.key)

    def __call__(self, keys: DispatchKeySet, *args: Any, **kwargs: Any) -> Any:
        """As `Boxed` in bridge/dispatch.h."""
        types = _native._types_of((*args, *kwargs.values()))
        outcome = _Outcome.REFUSED
        if types & self._takes:
            if self.row.kernel is not None and (self.key != "AutogradCPU" or is_plain(*args)):
                outcome, results = self._run_kernel(args, kwargs)
                if outcome is _Outcome.DONE:
                    self.native.count_routed()
                    return results
            if outcome is _Outcome.REFUSED and self.row.function is not None:
                try:
                    results = self.row.function(self._operator, *args, **kwargs)
                except Error as refusal:
                    self.native.count_refused(str(refusal))
                else:
                    if results is not NotImplemented:
                        self.by_function += 1
                        return results
        results = self.stock.call_boxed(keys, *self._with_tensors(args), **kwargs)
        self.native.count_left(
            types if types != _ANY_TYPE else _native._types_of([results]), outcome
        )
        return results

    def with_defaults(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """All arguments, in order."""
        return *args, *(kwargs.get(*each) for each in self._defaults[len(args) :])

    def _run_kernel(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[_Outcome, Any]:
        if torch._C._is_tracing():  # which waits for the operator that `convolution` calls
            return _Outcome.PASSED, None
        arguments = self.with_defaults(args, kwargs)
        if self.row.reference is not None and self.key == "AutogradCPU":
            outcome, results = run_recorded(self.native, self.row.reference, arguments)
        else:
            outcome, results = self.native.forward(arguments)
        count, first = self._results, self.native.first_output
        results = arguments[first:] if first >= 0 else (*results, *[None] * count)
        return outcome, results[0] if count == 1 else results[:count]

    def _with_tensors(self, args: tuple[Any, ...]) -> list[Any]:
        """The dispatcher hands over the 2 of `x + 2` as a number, but takes back only a tensor."""
        result = list(args)
        for i in self._tensors:
            if i < len(args) and isinstance(args[i], int | float | complex):
                widest = torch.tensor(args[i], dtype=_WIDEST[type(args[i])], device="cpu")
                result[i] = widest.to(torch.result_type(*args[:2]))
        return result


def _types_taken(row: Row, key: str, reproducible: bool) -> int:
    if key == "AutocastCPU" or (reproducible and row.takes_integers):
        return _ANY_TYPE
    only_widens = row.kernel is None and row.function is widened
    return _HALF | _SINGLE if reproducible and not only_widens else _HALF


def _keys(row: Row, name: str) -> tuple[str, ...]:
    if overloads.is_composite(name) and row.keys == ("CPU",) and row.kernel is None:
        return table.ABOVE_AUTOGRAD  # With a CPU kernel alone, it would lose its gradient.
    if torch._C._dispatch_has_computed_kernel_for_dispatch_key(f"aten::{name}", "CPU"):
        return row.keys
    sparse = [key for key in _SPARSE if overloads.has_kernel(name, key)]
    return (*row.keys[:-1], *sparse) if sparse else ()


def make_routes(reproducible: bool, *, watches_exact: bool) -> list[Route]:
    """While the backend is off."""
    routes: dict[tuple[str, str], Route] = {}
    for row in table.rows(reproducible):
        for name in (overloads.all_overloads if row.is_packet else overloads.forms)(row.operator):
            if row.is_packet and (name, "CPU") in routes:
                continue
            for key in _keys(row, name):
                route = Route(name, key, row, reproducible)
                if row.kernel is None or route.native.arity == len(overloads.inputs(name)):
                    routes[name, key] = route
                else:
                    message = f"aten::{name} has unknown arguments, and stays with PyTorch"
                    warnings.warn(message, RuntimeWarning, stacklevel=1)
    idle, exact, selecting = map(overloads.expanded, (NO_WORK, EXACT, SELECTING))
    for key in "CPU", *_SPARSE:
        for name in overloads.with_kernels(key):
            is_wanted = name not in exact or (watches_exact and key == "CPU")
            if is_wanted and name not in idle and (name, key) not in routes:
                routes[name, key] = Route(name, key, None, reproducible)
    for route in routes.values():
        if route.name in exact:
            route.native.exact_types = _REAL | _COMPLEX if route.name in selecting else _REAL
    return list(routes.values())
