"""Training and decoding with real checkpoints, beside stock PyTorch in 16 bits too."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

import torch

import softhalf.torch
from races.timing import DTYPES, FORMATS, Contender, race, stopwatch
from races.zoo import pretrained
from softhalf.torch import enabled


def training_step(args: Namespace, dtype: str, ours: bool) -> Callable[[], float]:
    model = pretrained("AutoModelForSeq2SeqLM", args.t5, DTYPES[dtype]).train()
    weights = model.parameters()
    optimizer = (softhalf.torch.AdamW if ours else torch.optim.AdamW)(weights, lr=1e-5, fused=True)
    chance = torch.Generator().manual_seed(0)
    inputs, labels = (torch.randint(2, 32000, (args.batch, n), generator=chance) for n in (64, 16))

    def step() -> None:
        model(input_ids=inputs, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return partial(stopwatch, step)


def decoding(args: Namespace, dtype: str) -> Callable[[], float]:
    """Greedy decoding after a prompt whose own pass is not timed."""
    model = pretrained("AutoModelForCausalLM", args.causal, DTYPES[dtype])
    prompt = torch.arange(100, 100 + 32 * args.sequences).view(-1, 32)
    with torch.inference_mode():
        kv_cache = model(prompt, use_cache=True).past_key_values

    @torch.inference_mode()
    def decode() -> None:
        token = prompt[:, -1:]
        for _ in range(args.tokens):
            token = model(token, past_key_values=kv_cache).logits.argmax(-1)
        kv_cache.crop(-args.tokens)

    return partial(stopwatch, decode)


def race_training(args: Namespace) -> None:
    contenders = [
        Contender("PyTorch fp32", training_step(args, "fp32", ours=False)),
        Contender("PyTorch bf16", training_step(args, "bf16", ours=False), may_crawl=True),
        Contender("softhalf bf16", training_step(args, "bf16", ours=True), enabled),
    ]
    title = f"One AdamW step of {args.t5}, on {args.batch} x (64 + 16) tokens"
    race(title, contenders, args.rounds)


def race_decoding(args: Namespace) -> None:
    runs = {dtype: decoding(args, dtype) for dtype in DTYPES}
    contenders = [Contender(f"PyTorch {dtype}", run) for dtype, run in runs.items()]
    contenders += [Contender(f"softhalf {dtype}", runs[dtype], enabled) for dtype in FORMATS]
    title = f"Decoding {args.sequences} x {args.tokens} tokens with {args.causal}"
    race(title, contenders, 3 * args.rounds)


def race_overhead(args: Namespace) -> None:
    for title, run, rounds in (
        ("Training", training_step(args, "fp32", ours=False), 2 * args.rounds),
        ("Decoding", decoding(args, "fp32"), 6 * args.rounds),
    ):
        contenders = [Contender("backend off", run), Contender("backend on", run, enabled)]
        race(f"{title} in fp32, which only passes through", contenders, rounds)
