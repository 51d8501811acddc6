"""Counts the logits that differ between one full pass and decoding from the KV cache."""

import argparse
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

import softhalf.torch

TEXTS = [
    "The lighthouse keeper counted the ships every evening, and wrote each name in a book that "
    "nobody else was ever allowed to read.",
    "Seven times eight is fifty-six, and nine times nine is eighty-one.",
    "Rain fell on the old tin roof all through the long night in the hills above the town.",
]
DECODED = 8


@torch.inference_mode()
def logits(model: Any, batch: Any, *, cached: bool) -> Tensor:
    """Those of the last DECODED tokens, from one pass or from one pass for each."""
    tokens, mask = batch["input_ids"], batch["attention_mask"]
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    length = tokens.shape[1]
    cache, start, pieces = None, 0, []
    for end in range(length - DECODED, length + 1) if cached else [length]:
        output = model(
            input_ids=tokens[:, start:end],
            position_ids=positions[:, start:end],
            attention_mask=mask[:, :end],
            past_key_values=cache,
            use_cache=cached,
        )
        cache, start = output.past_key_values, end
        pieces.append(output.logits)
    return torch.cat(pieces, dim=1)[:, -DECODED:]


def share_differing(a: Tensor, b: Tensor) -> float:
    """A NaN differs from everything."""
    return float(((a.view(torch.int16) != b.view(torch.int16)) | a.isnan()).double().mean())


def mismatches(model: Any, tokenizer: Any) -> dict[str, float]:
    """Each way of decoding, against a full pass on each text alone."""
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    alone = [tokenizer(text, return_tensors="pt") for text in TEXTS]
    padded = tokenizer(TEXTS, return_tensors="pt", padding=True, padding_side="left")
    full = torch.cat([logits(model, text, cached=False) for text in alone])
    return {
        "cached": share_differing(full[:1], logits(model, alone[0], cached=True)),
        "padded": share_differing(full, logits(model, padded, cached=False)),
        "padded, cached": share_differing(full, logits(model, padded, cached=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--attention", choices=["sdpa", "eager"], default="sdpa")
    args = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    for dtype in torch.bfloat16, torch.float16:
        model = AutoModelForCausalLM.from_pretrained(
            args.model, dtype=dtype, attn_implementation=args.attention
        )
        for name, backend in ("PyTorch", nullcontext()), ("softhalf", softhalf.torch.enabled()):
            with backend:
                shares = mismatches(model, tokenizer)
            cells = "   ".join(f"{way}: {share:7.3%}" for way, share in shares.items())
            print(f"{dtype!s:15} {name:9} {cells}")


if __name__ == "__main__":
    main()
