"""Single operations: ggml's own tests, and ours."""

import re

import pytest
from hosts import API3, PREBUILT, Command, Host

# Each must pass at least one case, or declining everything would pass too.
ACCEPTED = """ADD ARGSORT CLAMP CONCAT CONT CPY DIV DUP FLASH_ATTN_EXT GEGLU GEGLU_ERF GELU GELU_ERF
    GET_ROWS IM2COL MUL MUL_MAT MUL_MAT_ID NORM PAD REGLU RELU REPEAT RMS_NORM ROPE SCALE SET_ROWS
    SIGMOID SILU SOFT_MAX SQR SQRT SUB SUM_ROWS SWIGLU TANH"""

# Patterns in the parameters of cases. Here a size has four digits, or attention has many keys.
LARGE = [r"[=,\[]\d{4}", "kv=512"]
# conda-forge's ggml is a little newer than this source, and aborts as it builds a gated delta net.
# The backend declines all the recurrent operations that have this parameter.
UNFIT = ["head_count="]


def run_backend_ops(host: Host, skipped: list[str]) -> None:
    selection = ["-p", f"^(?!.*({'|'.join(skipped)}))"] if skipped else []
    command: Command = [host.folder / "test-backend-ops", "-b", "softhalf", *selection]
    # On a busy machine, the reference's threads would spend their time waiting for each other.
    output = host.run(command, OMP_THREAD_LIMIT="1").stdout
    passed = re.findall(r"^ +(\w+)\(.*\): \S*OK", output, re.M)
    print(f"{host.name}: {len(passed)} cases pass")
    assert set(ACCEPTED.split()) <= set(passed)


def test_backend_ops_on_small_cases() -> None:
    run_backend_ops(PREBUILT, LARGE + UNFIT)


@pytest.mark.slow
@pytest.mark.parametrize(("host", "skipped"), [(PREBUILT, UNFIT), (API3, [])], ids=["api2", "api3"])
def test_backend_ops(host: Host, skipped: list[str]) -> None:
    run_backend_ops(host, skipped)


def test_graphs(host: Host) -> None:
    assert "[  PASSED  ]" in host.run([host.folder / "backend-test"]).stdout


@pytest.mark.slow
@pytest.mark.parametrize(("host", "other"), [(PREBUILT, API3), (API3, PREBUILT)])
def test_the_other_api_is_refused(host: Host, other: Host) -> None:
    command = [str(host.folder / "logits"), "unread.gguf", "unwritten"]
    log = host.run(command, status=1, GGML_BACKEND_PATH=str(other.backend)).stderr
    assert "softhalf: not loaded: the host has ggml" in log
    assert "there is no device softhalf" in log
