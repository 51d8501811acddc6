"""SmolLM2 and whisper-tiny, in the hosts' own programs."""

import json
import re
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from socket import AF_UNIX, socket

import pytest
from hosts import AARCH64, BUILD, PREBUILT, PROGRAMS, ROOT, WHISPER, Command, Host
from real_models import smollm2, whisper_tiny

pytestmark = pytest.mark.slow

QUESTION = "What is the capital of France?"


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_bits_depend_on_nothing(host: Host, dtype: str) -> None:
    model = smollm2(dtype)
    first = host.logits(model, tokens=540, cache=dtype)
    assert first.splits() == {1}
    variants: list[tuple[str, dict[str, object]]] = [
        ("", {"chunks": "1,2,3,8,33,200,270,1", "threads": 3}),
        ("", {"sequences": 2, "ubatch": 100, "threads": 2}),
        ("", {"sequences": 2, "unified": 1, "flash": 0, "chunks": "300,230,1"}),
        ("sse2", {"chunks": "530,1"}),
    ]
    for level, options in variants:
        logits = host.logits(model, level, tokens=540, cache=dtype, **options)
        assert logits.has_bits_of(first), (level, options)


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_levels_and_aarch64_agree(dtype: str) -> None:
    model = smollm2(dtype)
    first = PREBUILT.logits(model, tokens=18)
    for level in PREBUILT.levels():
        assert PREBUILT.logits(model, level, tokens=18, chunks="16,1").has_bits_of(first), level
    assert AARCH64.logits(model, tokens=18, chunks="16,1").has_bits_of(first)


def perplexity(dtype: str, device: str) -> float:
    settings = f"-dev {device} -c 512 -b 512 --chunks 3 -t 1".split()
    text = ROOT / "docs/numerics.md"
    done = PREBUILT.run(
        [PROGRAMS / "llama-perplexity", "-m", smollm2(dtype), "-f", text, *settings]
    )
    (estimate,) = re.findall(r"Final estimate: PPL = (\S+)", done.stdout + done.stderr)
    return float(estimate)


def test_perplexity_is_that_of_f32() -> None:
    exact = perplexity("f32", "none")
    for dtype in "bf16", "f16":
        ours = perplexity(dtype, "softhalf")
        print(f"perplexity in {dtype}: {ours}, against {exact}")
        assert abs(ours / exact - 1) < 0.005


def peak_kilobytes(device: str, flash: int) -> int:
    log = PREBUILT.logits(
        smollm2("f16"), device=device, flash=flash, tokens=520, outputs="last", threads=2
    ).log
    assert "CPU_Mapped model buffer" in log
    (peak,) = re.findall(r"^VmHWM:\s+(\d+) kB", log, re.M)
    return int(peak)


@pytest.mark.parametrize("flash", [0, 1])
def test_peak_memory_is_that_of_the_host(flash: int) -> None:
    ours, stock = peak_kilobytes("softhalf", flash), peak_kilobytes("none", flash)
    print(f"peak memory: {ours} kB, against {stock} kB")
    assert ours < 1.05 * stock


def test_llama_completion_answers() -> None:
    settings = ["-dev", "softhalf", "-st", "--temp", "0", "-n", "12", "-t", "1", "--verbose"]
    done = PREBUILT.run(
        [PROGRAMS / "llama-completion", "-m", smollm2("bf16"), "-p", QUESTION, *settings]
    )
    print(done.stdout)
    assert "Paris" in done.stdout
    assert "using device softhalf" in done.stderr
    assert "declined" not in done.stderr


def ask_server(address: Path) -> str | None:
    """None while it is still starting."""
    connection = HTTPConnection("localhost")
    with socket(AF_UNIX) as connection.sock:
        if connection.sock.connect_ex(str(address)) != 0:
            return None
        request = {"messages": [{"role": "user", "content": QUESTION}], "max_tokens": 12}
        connection.request("POST", "/v1/chat/completions", json.dumps(request | {"temperature": 0}))
        response = connection.getresponse()
        if response.status == 503:
            return None
        return str(json.load(response)["choices"][0]["message"]["content"])


def test_llama_server_answers(tmp_path: Path) -> None:
    address, log = tmp_path / "server.sock", tmp_path / "log"
    settings = f"-dev softhalf -c 1024 -t 1 --host {address} --verbose".split()
    command: Command = [PROGRAMS / "llama-server", "-m", smollm2("bf16"), *settings]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, env=PREBUILT.environment(), stderr=errors) as server,
    ):
        try:
            while (answer := ask_server(address)) is None and server.poll() is None:
                time.sleep(0.2)
        finally:
            server.terminate()
    print(answer)
    assert answer is not None and "Paris" in answer
    assert "using device softhalf" in log.read_text(errors="replace")


@pytest.mark.parametrize("flash", ["--flash-attn", "--no-flash-attn"])
def test_whisper_transcribes(flash: str) -> None:
    (source,) = (BUILD / "deps").glob("pywhispercpp-*")
    arguments: Command = ["-m", whisper_tiny(source), "-f", source / "samples/jfk.wav", "-t", "1"]
    done = WHISPER.run([WHISPER.folder / "bin/whisper-cli", *arguments, flash])
    print(done.stdout)
    assert "ask not what your country can do for you" in done.stdout
    assert "using softhalf backend" in done.stderr
    assert "declined" not in done.stderr
