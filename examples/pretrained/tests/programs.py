"""Runs the two programs, and gets their models and pictures."""

import importlib.util
import os
import subprocess
from pathlib import Path

from huggingface_hub import snapshot_download

BUILD = Path(os.environ["SOFTHALF_BUILD"])
SMOLLM2, RESNET = "HuggingFaceTB/SmolLM2-135M-Instruct", "timm/resnet18.a1_in1k"
PICTURES = Path(importlib.util.find_spec("skimage").origin).with_name("data")


def download(model, *patterns):
    return Path(snapshot_download(model, allow_patterns=["*.json", *patterns]))


def run(program, *arguments, preset=None):
    """With a preset, under qemu."""
    command = [BUILD / program]
    if preset:
        qemu = {"aarch64": "qemu-aarch64", "armv7": "qemu-arm"}[preset]
        command = [qemu, BUILD.with_name(preset) / program]
    words = [each if isinstance(each, bytes) else str(each) for each in (*command, *arguments)]
    return subprocess.run(words, capture_output=True, check=False)


def answer(program, *arguments, preset=None):
    """What it printed before the digest, and the digest."""
    done = run(program, *arguments, preset=preset)
    assert done.returncode == 0, done.stderr
    text, digest = done.stdout.decode(errors="replace").rsplit("\ndigest ", 1)
    return text, digest.removesuffix("\n")


def refusal(program, *arguments):
    done = run(program, *arguments)
    assert (done.returncode, done.stdout) == (1, b"")
    return done.stderr.decode(errors="replace")


def import_timm():
    import torch

    # PyPI's torchvision cannot load its operators without CUDA, yet wants these two declared.
    for name in "nms", "qnms":
        torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")
    import timm

    return timm
