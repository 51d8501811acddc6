"""Puts the handlers in front of PyTorch's CPU kernels, and takes them away again."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import torch

from softhalf import _native
from softhalf.torch import _attention, _layers, _norms, _products, _recurrent  # noqa: F401
from softhalf.torch._checkpoint import follow_forward_pass
from softhalf.torch._handlers import HANDLERS, Handler  # The modules above fill HANDLERS.

_lock = threading.RLock()
_routes: dict[tuple[str, str], _native._Route] = {}
_tallies: list[tuple[str, _native._Tally]] = []
_library: torch.library.Library | None = None
_is_switched_on = False
_open_scopes = 0


def _hide_from_dynamo(handler: Handler) -> None:
    """torch.compile traces the Python functions that run after a graph break, kernels included.

    Unlike torch.compiler.disable, this costs a call nothing.
    """
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(handler.__code__, frames._FrameExecStrategy(skip, skip))


def _make_route(operator: str, key: str) -> _native._Route:
    _hide_from_dynamo(HANDLERS[operator, key])
    stock = torch.library.get_kernel(f"aten::{operator}", key)
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    return _native._Route(HANDLERS[operator, key], partial(stock.call_boxed, keys))


def _install() -> torch.library.Library:
    if not _routes:
        kernels = _native._load_kernels()
        _routes.update({target: _make_route(*target) for target in HANDLERS})
        _tallies.extend(kernels.items())
        _tallies.extend((operator, route.tally) for (operator, _), route in _routes.items())
        follow_forward_pass(is_enabled, _switched)
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (operator, key), route in _routes.items():
            library.impl(operator, route, key)
    _native._register_kernels()
    return library


def _update(*, switched_on: bool | None = None, scopes: int = 0) -> None:
    global _library, _is_switched_on, _open_scopes
    with _lock:
        switched_on = _is_switched_on if switched_on is None else switched_on
        is_wanted = switched_on or _open_scopes + scopes > 0
        if is_wanted and _library is None:
            _library = _install()
        elif not is_wanted and _library is not None:
            _native._unregister_kernels()
            _library._destroy()
            _library = None
        # torch.compile remembers which keys had a kernel, and would lose a norm's gradient.
        for operator in ("linear", *(name for name, key in HANDLERS if key != "CPU")):
            name, _, overload = operator.partition(".")
            getattr(getattr(torch.ops.aten, name), overload or "default")._dispatch_cache.clear()
        _is_switched_on = switched_on
        _open_scopes += scopes


@contextmanager
def _switched(is_on: bool) -> Iterator[None]:
    """Sets aside enable() and all open blocks, if they do not give that state already."""
    if is_on == is_enabled():
        yield
        return
    switched_on, scopes = _is_switched_on, _open_scopes
    _update(switched_on=is_on, scopes=-scopes)
    try:
        yield
    finally:
        _update(switched_on=switched_on, scopes=scopes)


def enable() -> None:
    """Routes bf16 and fp16 operations on the CPU to softhalf, in all threads."""
    _update(switched_on=True)


def disable() -> None:
    """Undoes enable(). PyTorch's kernels return once no `enabled()` block is open either."""
    _update(switched_on=False)


def is_enabled() -> bool:
    return _library is not None


@contextmanager
def enabled() -> Iterator[None]:
    """Routes, in all threads, while the block or the decorated function runs. Blocks may nest."""
    _update(scopes=1)
    try:
        yield
    finally:
        _update(scopes=-1)


@dataclass(frozen=True)
class Report:
    """Counts of calls. Operators that softhalf does not replace are in none."""

    routed: Counter[str]
    """By operator: ran on softhalf."""
    fell_back: Counter[tuple[str, str]]
    """By operator and reason: had 16 bits, but went to PyTorch."""
    other_types: Counter[str]
    """By operator: went to PyTorch because the first argument is neither bf16 nor fp16."""

    def __str__(self) -> str:
        sections = {
            "routed to softhalf": self.routed,
            "fell back to PyTorch": {
                f"{name}: {why}": n for (name, why), n in self.fell_back.items()
            },
            "left to PyTorch for their type": self.other_types,
        }
        lines = []
        for title, counts in sections.items():
            lines.append(f"{sum(counts.values())} calls {title}")
            lines += [f"{count:10}  {name}" for name, count in Counter(counts).most_common()]
        return "\n".join(lines)


def report(*, reset: bool = False) -> Report:
    """What has been routed and what has fallen back, since the start or the last reset."""
    result = Report(Counter(), Counter(), Counter())
    with _lock:
        for operator, tally in _tallies:
            result.routed[operator] += tally.routed
            result.other_types[operator] += tally.other_types
            result.fell_back.update({(operator, why): n for why, n in tally.refused.items()})
            if reset:
                tally.reset()
    return Report(+result.routed, result.fell_back, +result.other_types)
