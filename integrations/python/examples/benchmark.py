"""Times training and decoding with softhalf beside stock PyTorch, in one run.

Contenders take turns in a shuffled order, so that a change in the machine's speed reaches all
alike. Each figure is the median over the rounds, and each ratio the median of the rounds' ratios.
"""

import argparse
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

import softhalf
import softhalf.torch

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}
# A contender that may crawl is timed only once if that takes more seconds than this.
CRAWLING = 8.0


@dataclass
class Contender:
    name: str
    run: Callable[[], object]
    uses_backend: bool = False
    may_crawl: bool = False
    seconds: list[float] = field(default_factory=list)

    def time(self) -> float:
        with softhalf.torch.enabled() if self.uses_backend else nullcontext():
            start = time.perf_counter()
            self.run()
            return time.perf_counter() - start

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def race(title: str, contenders: list[Contender], rounds: int) -> None:
    """Prints each one's speed as a multiple of that of the best one without the backend."""
    quick = []
    for contender in contenders:
        if (first := contender.time()) > CRAWLING and contender.may_crawl:
            contender.seconds.append(first)
        else:
            quick.append(contender)
    chance = random.Random(0)
    for _ in range(rounds):
        for contender in chance.sample(quick, len(quick)):
            contender.seconds.append(contender.time())
    best = min((each for each in contenders if not each.uses_backend), key=lambda each: each.median)
    print(f"\n{title}\n{'':28}{'ms':>9}  speed against {best.name}")
    for each in contenders:
        yardsticks = best.seconds if each in quick else [best.median]
        ratios = sorted(b / own for b, own in zip(yardsticks, each.seconds, strict=False))
        spread = f"{ratios[len(ratios) // 4]:.3f} to {ratios[-1 - len(ratios) // 4]:.3f}"
        note = f"(middle half {spread})" if len(ratios) > 1 else "(its first call)"
        print(f"  {each.name:26}{each.median * 1e3:9.1f}  {statistics.median(ratios):.3f}x {note}")


def training_step(args: argparse.Namespace, dtype: str, ours: bool) -> Callable[[], None]:
    model = AutoModelForSeq2SeqLM.from_pretrained(args.t5, dtype=DTYPES[dtype]).train()
    weights = model.parameters()
    optimizer = (softhalf.torch.AdamW if ours else torch.optim.AdamW)(weights, lr=1e-5, fused=True)
    chance = torch.Generator().manual_seed(0)
    inputs, labels = (torch.randint(2, 32000, (args.batch, n), generator=chance) for n in (64, 16))

    def step() -> None:
        model(input_ids=inputs, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


@cache
def causal_model(name: str, dtype: str) -> Any:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=DTYPES[dtype])
    # Out of the checkpoint's mapping, so that all types have the same kind of pages.
    for weight in model.parameters():
        weight.data = weight.data.clone()
    return model


def decoding(args: argparse.Namespace, dtype: str) -> Callable[[], None]:
    """Greedy decoding after a prompt whose own pass is not timed."""
    model = causal_model(args.causal, dtype)
    prompt = torch.arange(100, 100 + 32 * args.sequences).view(-1, 32)
    with torch.inference_mode():
        kv_cache = model(prompt, use_cache=True).past_key_values

    @torch.inference_mode()
    def decode() -> None:
        token = prompt[:, -1:]
        for _ in range(args.tokens):
            token = model(token, past_key_values=kv_cache).logits.argmax(-1)
        kv_cache.crop(-args.tokens)

    return decode


def race_training(args: argparse.Namespace) -> None:
    contenders = [
        Contender("PyTorch fp32", training_step(args, "fp32", ours=False)),
        Contender("PyTorch bf16", training_step(args, "bf16", ours=False), may_crawl=True),
        Contender("softhalf bf16", training_step(args, "bf16", ours=True), uses_backend=True),
    ]
    title = f"One AdamW step of {args.t5}, on {args.batch} x (64 + 16) tokens"
    race(title, contenders, args.rounds)


def race_decoding(args: argparse.Namespace) -> None:
    runs = {dtype: decoding(args, dtype) for dtype in DTYPES}
    contenders = [Contender(f"PyTorch {dtype}", run) for dtype, run in runs.items()]
    contenders += [Contender(f"softhalf {dtype}", runs[dtype], True) for dtype in ("bf16", "fp16")]
    title = f"Decoding {args.sequences} x {args.tokens} tokens with {args.causal}"
    race(title, contenders, 3 * args.rounds)


def race_overhead(args: argparse.Namespace) -> None:
    for title, run, rounds in (
        ("Training", training_step(args, "fp32", ours=False), 2 * args.rounds),
        ("Decoding", decoding(args, "fp32"), 6 * args.rounds),
    ):
        contenders = [Contender("backend off", run), Contender("backend on", run, True)]
        race(f"{title} in fp32, which only passes through", contenders, rounds)


def sgemm_gflops() -> float:
    """Shows whether PyTorch's fp32 BLAS is as fast as it should be on this CPU."""
    x = torch.randn(1024, 1024)
    product = Contender("sgemm", lambda: x @ x)
    return 2 * 1024**3 / min(product.time() for _ in range(8)) / 1e9


def main() -> None:
    races = {"training": race_training, "decoding": race_decoding, "overhead": race_overhead}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=races)
    add("--avx2", action="store_true", help="hold both sides to AVX2, as on a CPU without bf16")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--rounds", type=int, default=9)
    add("--batch", type=int, default=4, help="of training")
    add("--sequences", type=int, default=1, help="that are decoded together")
    add("--tokens", type=int, default=4, help="that each round decodes")
    add("--t5", default="google/flan-t5-small")
    add("--causal", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    args = parser.parse_args()
    if min(args.threads, args.rounds, args.batch, args.sequences, args.tokens) < 1:
        parser.error("all numbers must be positive")
    if args.avx2:
        if not AVX2_ONLY.items() <= os.environ.items():  # they are read as the libraries load
            os.execve(sys.executable, sys.orig_argv, os.environ | AVX2_ONLY)
        softhalf.cap_level("avx2")
    torch.set_num_threads(args.threads)
    print(
        f"{args.threads} threads. softhalf at {softhalf.level()}. PyTorch {torch.__version__} at "
        f"{torch.backends.cpu.get_cpu_capability()}, with sgemm at {sgemm_gflops():.0f} GFLOP/s "
        f"({'MKL' if torch.backends.mkl.is_available() else 'not MKL'})."
    )
    for name in args.only or races:
        races[name](args)


if __name__ == "__main__":
    main()
