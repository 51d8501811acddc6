"""Times a model from a safetensors file with an odd header, beside the same from an even one."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

import softhalf.torch

TOKENS = torch.arange(128)[None]


def lengthen_header(path: Path) -> None:
    """By a space, as the format allows. Its own writer pads the header to a multiple of 8."""
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    path.write_bytes((end - 7).to_bytes(8, "little") + content[8:end] + b" " + content[end:])


@torch.inference_mode()
def decode(model: Any, sequences: int) -> None:
    cache = None
    for token in TOKENS[0, :6]:
        cache = model(token.expand(sequences, 1), past_key_values=cache).past_key_values


def train(model: Any) -> None:
    model(TOKENS, labels=TOKENS).loss.backward()
    softhalf.torch.AdamW(model.parameters(), lr=0).step()
    model.zero_grad()


WORK: dict[str, Callable[[Any], object]] = {
    "a prompt of 128 tokens": torch.inference_mode()(lambda model: model(TOKENS)),
    "a training step on it": train,
    "decoding 4 sequences": partial(decode, sequences=4),
    "decoding one": partial(decode, sequences=1),
}


def seconds(work: Callable[[Any], object], model: Any) -> float:
    start = time.process_time()
    work(model)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    load = partial(transformers.AutoModelForCausalLM.from_pretrained, dtype=torch.bfloat16)
    model = load(parser.parse_args().model)
    torch.set_num_threads(1)
    softhalf.torch.enable()
    with tempfile.TemporaryDirectory() as even, tempfile.TemporaryDirectory() as odd:
        model.save_pretrained(even)
        model.save_pretrained(odd)
        for path in Path(odd).glob("*.safetensors"):
            lengthen_header(path)
        aligned, unaligned = load(even), load(odd)
        for name, work in WORK.items():
            ratios = [seconds(work, aligned) / seconds(work, unaligned) for _ in range(9)]
            print(f"{statistics.median(ratios):.2f} of the speed on aligned weights: {name}")


if __name__ == "__main__":
    main()
