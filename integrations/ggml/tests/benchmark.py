"""Measures SmolLM2-135M with the backend and with the host's own, for the manual's tables.

test.sh builds what it needs, and passes its options on.
"""

import argparse
import json
import os
import re
from collections import defaultdict
from statistics import median

from hosts import AARCH64, BUILD, PREBUILT, PROGRAMS, QEMU, Command, Host
from real_models import smollm2

FORMATS = ("bf16", "f16")
DEVICES = ("none", "softhalf")
PHASES = ("prompt", "decoding")

# Tokens a second, by format, device, threads and phase.
Speeds = dict[tuple[str, str, int, str], list[float]]


def run_llama_bench(level: str, dtype: str, options: argparse.Namespace, speeds: Speeds) -> None:
    """Both devices in one run. The ggml for this level takes the place of conda-forge's."""
    libraries = [BUILD / f"ggml/{level}/bin/libggml{part}.so" for part in ("-base", "-cpu", "")]
    devices = ",".join(DEVICES if dtype in FORMATS else DEVICES[:1])
    settings = f"-dev {devices} -t {options.threads} -p {options.prompt} -n {options.tokens} -r 1"
    command: Command = [
        *(PROGRAMS / "llama-bench", "-m", smollm2(dtype)),
        *f"{settings} -fa {options.flash} -o json".split(),
    ]
    preload = " ".join(str(library.resolve(strict=True)) for library in libraries)
    for row in json.loads(PREBUILT.run(command, LD_PRELOAD=preload, SOFTHALF_LEVEL=level).stdout):
        if "BLAS" in row["backends"]:
            raise RuntimeError("conda-forge's ggml is still in use, and would be timed as stock")
        phase = "prompt" if row["n_prompt"] > 0 else "decoding"
        speeds[dtype, row["devices"], row["n_threads"], phase].append(row["avg_ts"])


def ratio(ours: list[float], theirs: list[float]) -> str:
    """Round by round, since a shared machine's speed drifts."""
    return f"{median(a / b for a, b in zip(ours, theirs, strict=True)):.2f}"


def print_times(options: argparse.Namespace) -> None:
    print(
        "| Level | Format | Threads | Prompt: stock, softhalf | Ratio | To f32 | Decoding | Ratio |"
    )
    formats = options.formats.split(",")
    for level in options.levels.split(","):
        speeds: Speeds = defaultdict(list)
        for _ in range(options.rounds):
            for dtype in (*formats, "f32"):
                run_llama_bench(level, dtype, options, speeds)
        for dtype in formats:
            for threads in map(int, options.threads.split(",")):
                cells = [f"`{level}`", dtype, str(threads)]
                for phase in PHASES:
                    stock, ours = (speeds[dtype, device, threads, phase] for device in DEVICES)
                    cells += [f"{median(stock):.1f}, {median(ours):.1f}", ratio(ours, stock)]
                    if phase == "prompt":
                        cells.append(ratio(ours, speeds["f32", "none", threads, phase]))
                print("|", " | ".join(cells), "|", flush=True)


def count(dtype: str, device: str, flash: str, tokens: int, chunk: int) -> int:
    """Instructions for a whole run, loading included."""
    host = Host(AARCH64.name, (*QEMU, "-plugin", str(BUILD / "icount.so")))
    settings = f"device={device} flash={flash} tokens={tokens} chunks={chunk} outputs=last".split()
    log = host.run([host.folder / "logits", smollm2(dtype), os.devnull, *settings]).stderr
    (instructions,) = re.findall(r"^instructions (\d+)$", log, re.M)
    return int(instructions)


def print_counts(options: argparse.Namespace) -> None:
    print("| Format | Prompt: stock, softhalf | Ratio | Decoding | Ratio |")
    for dtype in options.formats.split(","):
        millions: dict[str, list[float]] = defaultdict(list)
        for device in DEVICES:
            # A run of one token pays for loading, and one of more tokens tells what each costs.
            first = count(dtype, device, options.flash, 1, 1)
            token = (
                count(dtype, device, options.flash, 1 + options.tokens, 1) - first
            ) / options.tokens
            prompt = (
                count(dtype, device, options.flash, options.prompt, options.prompt) - first + token
            )
            millions["prompt"].append(prompt / options.prompt / 1e6)
            millions["decoding"].append(token / 1e6)
        cells = [
            f"{stock:.1f}, {ours:.1f} | {ours / stock:.3f}" for stock, ours in millions.values()
        ]
        print("|", " | ".join([dtype, *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)
    time = modes.add_parser("time", help="tokens a second on this x86 CPU, from llama-bench")
    time.set_defaults(run=print_times, prompt=128, tokens=32)
    time.add_argument("--levels", default="sse4,avx2")
    time.add_argument("--threads", default="1,2")
    time.add_argument("--rounds", type=int, default=3)
    counts = modes.add_parser("count", help="millions of instructions a token on a Cortex-A53")
    counts.set_defaults(run=print_counts, prompt=32, tokens=2)
    for mode in (time, counts):
        mode.add_argument("--formats", default=",".join(FORMATS))
        mode.add_argument("--prompt", type=int, default=mode.get_default("prompt"))
        mode.add_argument("--tokens", type=int, default=mode.get_default("tokens"))
        mode.add_argument("--flash", choices=("0", "1"), default="1")
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
