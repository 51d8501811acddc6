"""Times softhalf beside stock PyTorch, in one run: whole models, awkward shapes and small calls.

Contenders take turns in a shuffled order, so that a change in the machine's speed reaches all
alike. Each figure is the median over the rounds, and each ratio the median of the rounds' ratios.
"""

import argparse
import os
import re
import sys

import torch
from races.language import race_decoding, race_overhead, race_training
from races.models import MODES, race_models
from races.shapes import race_shapes
from races.small import race_small
from races.timing import stopwatch
from races.trainer import race_trainer
from races.zoo import CAUSAL, REAL, T5

import softhalf

RACES = {
    "training": race_training,
    "decoding": race_decoding,
    "overhead": race_overhead,
    "models": race_models,
    "trainer": race_trainer,
    "shapes": race_shapes,
    "small": race_small,
}
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def sgemm_gflops() -> float:
    """Shows whether PyTorch's fp32 BLAS is as fast as it should be on this CPU."""
    x = torch.randn(1024, 1024)
    return 2 * 1024**3 / min(stopwatch(lambda: x @ x) for _ in range(8)) / 1e9


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(error) from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=RACES)
    add("--avx2", action="store_true", help="hold both sides to AVX2, as on a CPU without bf16")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--rounds", type=int, default=9)
    add("--batch", type=int, default=4, help="of the races training, overhead and trainer")
    add("--sequences", type=int, default=1, help="that are decoded together")
    add("--tokens", type=int, default=4, help="that each round decodes")
    add("--t5", default=T5)
    add("--causal", default=CAUSAL)
    add("--model", action="append", choices=REAL, help="selects rows of models")
    add("--mode", action="append", choices=MODES, help="selects rows of models")
    add(
        "--reproducible",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="whether models also run with reproducible=True",
    )
    add("--match", type=pattern, default="", metavar="REGEX", help="selects shapes and small calls")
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
    for name in args.only or RACES:
        RACES[name](args)


if __name__ == "__main__":
    main()
