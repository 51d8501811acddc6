"""The switches of the backend."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from softhalf.torch._routing.attachment import Attachment
from softhalf.torch._routing.checkpoint import follow_forward_pass
from softhalf.torch._routing.report import Report, tally

# The backend is in the highest mode that enable() or an open block asks for.
_OFF, _ON, _REPRODUCIBLE = range(3)

_lock = threading.RLock()
_attachment: Attachment | None = None
_mode = _switch = _OFF
_open_blocks: Counter[int] = Counter()


def _set_mode(mode: int) -> None:
    global _attachment, _mode
    if mode == _mode:
        return
    if _attachment is None:
        _attachment = Attachment()
        follow_forward_pass(lambda: _mode, _switched)
    _attachment.detach()
    _mode = _OFF
    if mode != _OFF:
        _attachment.attach(reproducible=mode == _REPRODUCIBLE)
    _mode = mode


def _update(*, switch: int | None = None, opens: int = _OFF, closes: int = _OFF) -> None:
    global _switch, _open_blocks
    with _lock:
        switch = _switch if switch is None else switch
        blocks = _open_blocks + Counter([opens]) - Counter([closes])
        _set_mode(max([switch, *blocks]))
        _switch, _open_blocks = switch, blocks


@contextmanager
def _switched(mode: int) -> Iterator[None]:
    """Sets aside enable() and all open blocks for a while."""
    with _lock:
        _set_mode(mode)
    try:
        yield
    finally:
        _update()


def enable(*, reproducible: bool = False) -> None:
    """Routes bf16 and fp16 operations on the CPU to softhalf, in all threads.

    With `reproducible`, also all others whose bits could depend on the machine, the threads or the
    batch, in fp32 too. The first call compiles a small library, if it can.
    """
    _update(switch=_REPRODUCIBLE if reproducible else _ON)


def disable() -> None:
    """Undoes enable(). PyTorch's kernels return once no `enabled()` block is open either."""
    _update(switch=_OFF)


def is_enabled() -> bool:
    return _mode != _OFF


@contextmanager
def enabled(*, reproducible: bool = False) -> Iterator[None]:
    """Routes, in all threads, while the block or the decorated function runs.

    Blocks may nest. The backend is reproducible as long as enable() or any open block asks for it.
    """
    mode = _REPRODUCIBLE if reproducible else _ON
    _update(opens=mode)
    try:
        yield
    finally:
        _update(closes=mode)


def report(*, reset: bool = False) -> Report:
    """What softhalf has taken and what it has not, since the start or the last reset."""
    with _lock:
        return tally(_attachment.routes if _attachment else {}, reset=reset)
