"""The backend attaches with or without a compiler, and minds PyTorch's version."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import softhalf.torch as st
from softhalf.torch import _backend

DIGEST = """if True:
    import hashlib, torch, softhalf.torch as st
    from operators import DIFFERENTIABLE, random_operands, with_gradients
    digest = hashlib.sha256()
    for dtype, reproducible in (torch.bfloat16, False), (torch.float32, True):
        with st.enabled(reproducible=reproducible):
            torch.manual_seed(0)
            cases = [case[:2] for case in DIFFERENTIABLE.values()]
            cases.append((lambda x: torch.dropout(x + torch.rand_like(x) + 0.1, 0.5, True), [99]))
            for function, shapes in cases:
                for x in with_gradients(function, random_operands(shapes, dtype))[0]:
                    digest.update(repr((x.stride(), x.tolist())).encode())
    print(digest.hexdigest(), sorted(st.report().routed.items()))"""


def run(script, **variables):
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{script}"
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return done.stdout, done.stderr


@pytest.mark.skipif(os.environ.get("SOFTHALF_BRIDGE") == "0", reason="the bridge is switched off")
def test_the_bits_are_the_same_without_a_compiler(tmp_path, backend):
    assert _backend._attachment.bridge is not None
    bridged, silence = run(DIGEST)
    unbridged, notice = run(DIGEST, CXX="no-such-compiler", XDG_CACHE_HOME=str(tmp_path))
    assert bridged == unbridged != "" and silence == ""
    assert "small calls will be slower" in notice and "no-such-compiler" in notice


def test_a_failed_compilation_names_its_log_and_leaves_no_library(tmp_path):
    script = "import softhalf.torch as st; st.enable(); print(st.is_enabled())"
    output, notice = run(script, CXX="false", XDG_CACHE_HOME=str(tmp_path), SOFTHALF_BRIDGE="1")
    (log,) = (tmp_path / "softhalf").iterdir()
    assert output == "True\n" and str(log) in notice and log.suffix == ".log"


@pytest.fixture
def as_if_never_enabled(monkeypatch):
    monkeypatch.setattr(_backend, "_attachment", None)
    monkeypatch.setenv("SOFTHALF_BRIDGE", "0")
    yield
    st.disable()


def test_an_unknown_version_warns_and_works(as_if_never_enabled, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "3.0.0a0+git1234")
    with pytest.warns(RuntimeWarning, match="tested with PyTorch up to"):
        st.enable()
    x = torch.ones(2, 2, dtype=torch.bfloat16)
    assert (x @ x == 2).all() and st.report().routed == {"mm": 1}


def test_an_old_version_is_refused(as_if_never_enabled, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.9.1")
    with pytest.raises(ImportError, match=r"needs PyTorch 2\.11 or later, not 2\.9\.1"):
        st.enable()
    assert not st.is_enabled()


def test_another_librarys_kernel_keeps_the_calls_that_softhalf_leaves():
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("mm", lambda a, b: torch.full([1], 7.0), "CPU")
        with st.enabled():
            assert torch.ones(2, 2).mm(torch.ones(2, 2)).tolist() == [7]
