"""Reports where a T5 model leaves the range of fp16, then shows what PyTorch's fp16 makes of it."""

import argparse
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import softhalf.torch


def sample_batch(model_name: str) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(model_name)
    batch = tokenizer(
        ["Translate to German: The house is wonderful.", "Is the sun a star?"],
        text_target=["Das Haus ist wunderbar.", "yes"],
        padding=True,
        return_tensors="pt",
    )
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    return batch


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="google/flan-t5-small")
    name = parser.parse_args().model
    batch = sample_batch(name)

    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.bfloat16)
    with softhalf.torch.enabled():
        print(softhalf.torch.overflow_report(model, **batch))
        print(f"\nloss in bf16, with softhalf:      {model(**batch).loss:.4f}")

    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    print(f"loss in fp32:                     {model(**batch).loss:.4f}")
    with torch.autocast("cpu", torch.float16):
        print(f"loss under fp16 autocast:         {model(**batch).loss:.4f}")
    print(f"loss after model.half():          {model.half()(**batch).loss:.4f}")
    # transformers keeps some of T5's layers in fp32 here.
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float16)
    print(f"loss when loaded with dtype=fp16: {model(**batch).loss:.4f}")


if __name__ == "__main__":
    main()
