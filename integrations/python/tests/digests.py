"""Prints, as JSON, digests of models that are built, run and trained under `reproducible=True`.

They should be the same on every machine.
"""

import argparse
import hashlib
import json
import sys
from contextlib import contextmanager
from pathlib import Path

import torch

import softhalf.torch as st

sys.path.append(str(Path(__file__).parents[1] / "examples"))

from races.passes import Training, calibrate, infer
from races.timing import DTYPES
from races.zoo import REAL, SMALL, converted, typed


def digest(tensors):
    result = hashlib.sha256()
    for x in tensors:
        assert x.isfinite().all()
        result.update(x.detach().flatten().contiguous().view(torch.uint8).numpy())
    return result.hexdigest()[:16]


@contextmanager
def default_type(dtype):
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def seeded_model(kind, dtype):
    """A model and its batch. Random weights are drawn in `dtype`, and checkpoints rounded to it."""
    torch.manual_seed(0)
    with default_type(dtype):
        model = converted(kind.build(), dtype)
    batch = typed(kind.batch(), dtype)
    calibrate(model, batch)
    return model, batch


def stages(kind, dtype, steps, reproducible=True):
    """The start is reproducible either way, so that what differs later was computed differently."""
    st.report(reset=True)
    with st.enabled(reproducible=True):
        model, batch = seeded_model(kind, dtype)
    result = {"start": digest([*model.state_dict().values(), *batch.values()])}
    untrained = digest(model.parameters())
    with st.enabled(reproducible=reproducible):
        result["outputs"] = digest([infer(model.eval(), batch)])
        training = Training(model, batch, 1e-3, ours=True)
        while steps > 0:
            steps -= training.attempt()
    assert digest(model.parameters()) != untrained
    result["trained"] = digest(model.state_dict().values())
    return result | {"unguaranteed": sorted(st.report().unguaranteed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", action="append", choices=SMALL)
    add("--type", action="append", choices=DTYPES)
    add("--steps", type=int, default=3)
    add("--threads", type=int, default=1)
    add("--real", action="store_true", help="at their real sizes")
    add("--control", action="store_true", help="also in fp32 without the guarantee")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    results = {}
    for name in args.model or SMALL:
        kind = (REAL if args.real else SMALL)[name]
        for type_name in args.type or DTYPES:
            if type_name != "fp16" or kind.fits_fp16:
                results[f"{name} {type_name}"] = stages(kind, DTYPES[type_name], args.steps)
        if args.control:
            results[f"{name} control"] = stages(kind, torch.float32, args.steps, reproducible=False)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
