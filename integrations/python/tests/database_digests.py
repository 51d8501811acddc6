"""Prints a digest of each call of the database for which report() gives the guarantee, as JSON.

A call is named by its operator, its type, its place among the samples and a digest of its operands.
"""

import hashlib
import json

import torch
from database import ENTRIES, attempt, cast, samples, spread, stretched, tensors
from torch.utils._pytree import tree_leaves

import softhalf.torch


def digest(values):
    """The guarantee leaves out a NaN's payload and a zero's sign."""
    total = hashlib.sha256()
    for x in values:
        x = x.detach().to_dense().resolve_conj()
        wide = torch.view_as_real(x.to(torch.complex128)) + 0.0
        total.update(wide.where(~wide.isnan(), torch.nan).numpy().tobytes())
    return total.hexdigest()[:12]


def calls(entry):
    """Short ones, and long ones that fill vectors and have work for several threads."""
    short = spread(samples(entry, 60), 6)
    return (
        short
        + [long for sample in short[:2] for long in stretched(entry, sample, 9001, 70_000)][:3]
    )


def main():
    softhalf.torch.enable(reproducible=True)
    digests = {}
    for name, entry in ENTRIES.items():
        if "empty" in name or name.startswith("resize"):  # Their values are not defined.
            continue
        chosen = calls(entry)
        softhalf.torch.report(reset=True)
        for place, sample in enumerate(chosen):
            found = {}
            for dtype in torch.float32, torch.bfloat16, torch.float16:
                call = cast(sample, dtype)
                numbers = [
                    torch.tensor(x, dtype=torch.float64)
                    for x in tree_leaves(call)
                    if isinstance(x, float)
                ]
                key = f"{name} {dtype} {place} {digest(tensors(call) + numbers)}"
                torch.default_generator.manual_seed(0)
                outcome = attempt(entry, call)
                if outcome is not None:
                    found[key] = digest(outcome)
            if not softhalf.torch.report(reset=True).unguaranteed:
                digests |= found
    print(json.dumps(digests))


if __name__ == "__main__":
    main()
