"""Compiles bridge/bridge.cc against the installed PyTorch, once, and loads it."""

import ctypes
import fcntl
import hashlib
import logging
import os
import platform
import shlex
import subprocess
from collections.abc import Iterable
from pathlib import Path

import torch

from softhalf.torch._routing.routes import Route

_SOURCES = Path(__file__).parent.with_name("bridge")
_log = logging.getLogger("softhalf")


class Bridge:
    KEYS = "AutogradCPU", "CPU", "SparseCPU", "SparseCsrCPU"

    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))

    def choose(self, routes: Iterable[Route]) -> None:
        for route in routes:
            name, _, overload = f"aten::{route.name}".partition(".")
            texts = (text.encode() for text in (name, overload, route.key))
            self._call("softhalf_choose", ctypes.c_void_p(route.native.address), *texts)

    def attach(self) -> None:
        self._call("softhalf_attach")

    def detach(self) -> None:
        self._call("softhalf_detach")

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, name)
        function.restype = ctypes.c_char_p
        if (failure := function(*arguments)) is not None:
            raise RuntimeError(f"PyTorch refused softhalf's kernels: {failure.decode()}")


def load() -> Bridge | None:
    """None if it is switched off or cannot be built. The log then says why."""
    if os.environ.get("SOFTHALF_BRIDGE") == "0":
        return None
    try:
        return Bridge(_built())
    except (OSError, RuntimeError) as failure:
        _log.warning(
            "softhalf: small calls will be slower, with the same bits, since the bridge to PyTorch "
            "could not be built: %s. SOFTHALF_BRIDGE=0 skips the attempt.",
            failure,
        )
        return None


def _built() -> Path:
    identity = torch.__version__, torch.version.git_version, torch.__file__, platform.machine()
    digest = hashlib.sha256(repr(identity).encode())
    for source in sorted(_SOURCES.iterdir()):
        digest.update(source.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "softhalf")
    library = cache / f"bridge-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with library.with_suffix(".log").open("a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)  # The ranks of a job start together.
            if not library.exists():
                log.truncate(0)
                partial = library.with_suffix(".partial")
                with subprocess.Popen(_command(partial), stdout=log, stderr=log) as compiler:
                    _log.warning("softhalf: compiling the bridge to PyTorch, once, into %s", cache)
                if compiler.returncode != 0:
                    raise RuntimeError(f"the compiler's messages are in {log.name}")
                partial.rename(library)
    return library


def _command(output: Path) -> list[str]:
    from torch.utils import cpp_extension  # which takes a while

    return [
        *shlex.split(os.environ.get("CXX") or "c++"),
        *("-std=c++20", "-O2", "-shared", "-fPIC", "-fvisibility=hidden"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(f"-isystem{folder}" for folder in cpp_extension.include_paths()),
        str(_SOURCES / "bridge.cc"),
        *(f"-L{folder}" for folder in cpp_extension.library_paths()),
        *("-ltorch_cpu", "-lc10", "-o", str(output)),
    ]
