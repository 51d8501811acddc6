"""Times both programs beside their peers on one AVX2 thread. The two sides take turns."""

import argparse
import json
import os
import re
import subprocess
import timeit
from pathlib import Path
from statistics import median

from programs import BUILD, PICTURES, RESNET, SMOLLM2, download, import_timm

Rounds = list[tuple[float, float]]


def ours(program: str, *arguments: object) -> tuple[list[float], int]:
    """The speeds or times that it prints, and its peak memory in bytes."""
    command = ["time", "-f", "%M", BUILD / program, *arguments, "--level", "avx2"]
    log = subprocess.run(list(map(str, command)), capture_output=True, check=True).stderr.decode()
    return list(map(float, re.findall(r"\d+\.\d+", log))), 1024 * int(log.split()[-1])


def show(name: str, rounds: Rounds) -> None:
    own, peer = (median(side) for side in zip(*rounds, strict=True))
    ratio = median(a / b for a, b in rounds)
    print(f"{name:44}{own:7.1f} a second, against {peer:7.1f}: {ratio:.2f}x", flush=True)


def race_generate(options: argparse.Namespace, length: int) -> None:
    folder = download(SMOLLM2, "model.safetensors")
    peer = [options.llama_bench, "-m", options.gguf, "-t", "1", "-r", "1", "-o", "json"]
    prompts: Rounds = []
    decoding: Rounds = []
    peak = 0
    for _ in range(options.rounds):
        speeds, memory = ours(
            "softhalf-generate", folder, "--prompt", " the" * length, "--tokens", 65
        )
        peak = max(peak, memory)
        runs = [["-p", str(length), "-n", "0"], ["-p", "0", "-n", "64", "-d", str(length)]]
        for rounds, own, run in zip((prompts, decoding), speeds, runs, strict=True):
            output = subprocess.check_output([*peer, *run, "-fa", "1"], stderr=subprocess.DEVNULL)
            rounds.append((own, json.loads(output)[0]["avg_ts"]))
    show(f"a prompt of {length} tokens", prompts)
    show("64 tokens after it", decoding)
    size = (folder / "model.safetensors").stat().st_size
    print(f"peak memory: {peak / size:.3f} of the file's size")


def race_classify(options: argparse.Namespace) -> None:
    os.environ.update(ATEN_CPU_CAPABILITY="avx2", ONEDNN_MAX_CPU_ISA="AVX2")
    import torch

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = import_timm().create_model(f"hf-hub:{RESNET}", pretrained=True).eval()
    files = download(RESNET, "model.safetensors"), PICTURES / "chelsea.png"
    for layout in torch.contiguous_format, torch.channels_last:
        x = torch.randn(1, 3, 224, 224).contiguous(memory_format=layout)
        model.to(memory_format=layout)
        rounds: Rounds = []
        for _ in range(options.rounds):
            (milliseconds,), _ = ours("softhalf-classify", *files, "--runs", 11)
            seconds = median(timeit.repeat(lambda x=x: model(x), number=1, repeat=11))
            rounds.append((1e3 / milliseconds, 1 / seconds))
        show(f"ResNet-18, {layout}", rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-bench", type=Path, help="of a llama.cpp built for AVX2")
    parser.add_argument("--gguf", type=Path, help="SmolLM2-135M-Instruct in f16")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if bool(options.llama_bench) != bool(options.gguf):
        parser.error("--llama-bench and --gguf go together")
    for length in (128, 512) if options.gguf else ():
        race_generate(options, length)
    race_classify(options)


if __name__ == "__main__":
    main()
