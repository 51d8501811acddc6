"""Fine-tunes a T5 model in bf16, on a machine without bf16."""

import argparse
import math
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pairs import BadFile, Pair, generate_dates, read_pairs
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import softhalf.torch

MOST_TOKENS = 512
MOST_HELD_OUT = 128


@dataclass(frozen=True)
class Recipe:
    dtype: torch.dtype
    optimizer: Callable[..., torch.optim.Optimizer]
    uses_backend: bool


RECIPES = {
    "softhalf": Recipe(torch.bfloat16, softhalf.torch.AdamW, uses_backend=True),
    "fp32": Recipe(torch.float32, partial(torch.optim.AdamW, fused=True), uses_backend=False),
    # Shows what the optimizer is for: PyTorch's rounds small updates away.
    "torch-adamw": Recipe(
        torch.bfloat16, partial(torch.optim.AdamW, fused=True), uses_backend=True
    ),
}


@dataclass(frozen=True)
class Outcome:
    loss_before: float
    loss_after: float
    state_bytes: int
    """Of the weights, their gradients and the optimizer's state."""


def encode(tokenizer: Any, pairs: list[Pair]) -> Any:
    inputs, targets = map(list, zip(*pairs, strict=True))
    options = {"padding": True, "truncation": True, "max_length": MOST_TOKENS}
    batch = tokenizer(inputs, text_target=targets, return_tensors="pt", **options)
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    return batch


@torch.no_grad()
def held_out_loss(model: Any, batches: list[Any]) -> float:
    """For each token, and taken in fp32: the model's own loss is rounded to its type."""
    model.eval()
    total = 0.0
    for batch in batches:
        logits, labels = model(**batch).logits.float().flatten(0, 1), batch["labels"].flatten()
        total += float(torch.nn.functional.cross_entropy(logits, labels, reduction="sum"))
    model.train()
    return total / sum(int((batch["labels"] >= 0).sum()) for batch in batches)


def bytes_of(tensors: Iterable[torch.Tensor | None]) -> int:
    return sum(tensor.nbytes for tensor in tensors if tensor is not None)


def train(model: Any, tokenizer: Any, recipe: Recipe, pairs: list[Pair], args: Any) -> Outcome:
    held = min(MOST_HELD_OUT, math.ceil(len(pairs) / 10))
    held_out = [encode(tokenizer, pairs[i : min(i + 16, held)]) for i in range(0, held, 16)]
    optimizer = recipe.optimizer(model.parameters(), lr=args.lr)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.1, args.steps)
    chance = random.Random(args.seed)
    torch.manual_seed(args.seed)

    before = after = held_out_loss(model, held_out)
    print(f"step    0  held-out loss {before:.4f}")
    start = time.perf_counter()
    for step in range(1, args.steps + 1):
        optimizer.zero_grad()
        loss = model(**encode(tokenizer, chance.choices(pairs[held:], k=args.batch))).loss
        if not loss.isfinite():
            sys.exit(f"the loss is {loss.item()} at step {step}; try a lower --lr")
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 50 == 0 or step == args.steps:
            after, seconds = held_out_loss(model, held_out), time.perf_counter() - start
            print(f"step {step:4}  held-out loss {after:.4f}  {seconds:.0f} s", flush=True)

    answer = model.eval().generate(**tokenizer(pairs[0][0], return_tensors="pt"), max_new_tokens=32)
    print(f"{pairs[0][0]!r} -> {tokenizer.decode(answer[0], skip_special_tokens=True)!r}")
    weights = list(model.parameters())
    state = [buffer for buffers in optimizer.state.values() for buffer in buffers.values()]
    return Outcome(before, after, bytes_of([*weights, *(w.grad for w in weights), *state]))


def save(model: Any, tokenizer: Any, folder: Path) -> None:
    """The folder appears whole, or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "model")
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
        draft.rename(folder)


def parse_arguments(argv: list[str] | None) -> tuple[argparse.Namespace, list[Pair]]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="a CSV or TSV file with the columns input and target")
    add("--model", default="google/flan-t5-small", help="a name on the hub, or a folder")
    add("--steps", type=int, default=200)
    add("--batch", type=int, default=8)
    add("--lr", type=float, default=1e-4)
    add("--seed", type=int, default=0)
    add("--save", type=Path, metavar="FOLDER", help="a new folder for the fine-tuned model")
    add("--compare", action="store_true", help="also train in fp32, and with PyTorch's AdamW")
    args = parser.parse_args(argv)
    if not (args.steps > 0 and args.batch > 0 and 0 < args.lr < math.inf):
        parser.error("--steps, --batch and --lr must be positive")
    if args.save and (args.save.exists() or not args.save.parent.is_dir()):
        parser.error(f"--save: {args.save} must be a new name in an existing folder")
    try:
        pairs = read_pairs(args.file) if args.file else generate_dates(4000, args.seed)
    except BadFile as error:
        parser.error(str(error))
    if len(pairs) < 2:
        parser.error(f"{args.file}: needs at least two rows, since some are held out")
    random.Random(args.seed).shuffle(pairs)
    return args, pairs


def main(argv: list[str] | None = None) -> dict[str, Outcome]:
    args, pairs = parse_arguments(argv)
    outcomes = {}
    for name in RECIPES if args.compare else ["softhalf"]:
        recipe = RECIPES[name]
        print(f"{name}: {args.model} in {recipe.dtype}, on {len(pairs)} pairs")
        try:
            tokenizer = AutoTokenizer.from_pretrained(args.model)
            model = AutoModelForSeq2SeqLM.from_pretrained(args.model, dtype=recipe.dtype)
        except (OSError, ValueError) as error:
            sys.exit(f"cannot load {args.model}: {error}")
        with softhalf.torch.enabled() if recipe.uses_backend else nullcontext():
            outcomes[name] = train(model, tokenizer, recipe, pairs, args)
        if args.save and name == "softhalf":
            save(model, tokenizer, args.save)

    for name, outcome in outcomes.items():
        line = f"{name:12} loss {outcome.loss_before:.4f} -> {outcome.loss_after:.4f}"
        line += f", {outcome.state_bytes / 2**20:.0f} MiB of weights, gradients and state"
        if name != "fp32" and (fp32 := outcomes.get("fp32")):
            gain = (outcome.loss_before - outcome.loss_after) / (fp32.loss_before - fp32.loss_after)
            line += f"; of fp32: {gain:.1%} of the improvement"
            line += f", {outcome.state_bytes / fp32.state_bytes:.1%} of the memory"
        print(line)
    return outcomes


if __name__ == "__main__":
    # A sample that the terminal cannot show must not cost the trained model.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    main()
