"""Fails unless the cases of softhalf-check reach all the code that makes bits."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from builds import PORTS, ROOT, build_check, configure, run

KERNELS = "lib/loops/", "lib/ops/", "lib/simd/"
# Entry points and rules, which the descriptions of the calls test; the loss scaler's counters; and
# the scalar functions, which are tested on every input.
NO_KERNELS = "api.cc", "op.h", "heads.h", "packed.h", "plain_call.h", "loss_scale.cc", "scalar.cc"
# Functions that only answer workspace queries, or stand in for an empty entry of a table.
MAKES_NO_BITS = re.compile(r"Workspace|ScratchFloats|MultiplyWith.*NoKernel")
# A workspace query has no buffers.
ABSENT_BUFFER = "== nullptr ? nullptr"
# Lines whose branches are taken by the compiler, and so have no count.
COMPILE_TIME = re.compile(
    r"constexpr [^(]*[=(]|\bk[A-Z]\w* (==|>|%) \w+ (==|\?|&&)|COMPACT|\.\.\.\)"
)
CODE_REGION = 0

Region = tuple[str, int, int]


def add_counts(port: str, counts: dict[Region, int]) -> None:
    """Adds how often each region ran, over all instantiations and levels."""
    build = ROOT / "build/coverage" / port
    raw, merged = build / "check.profraw", build / "check.profdata"
    configure(ROOT, build, port, f"-fprofile-instr-generate={raw} -fcoverage-mapping")
    check = build_check(build)
    run(check, "--no-timing")
    run("llvm-profdata-19", "merge", raw, "-o", merged)
    report = json.loads(run("llvm-cov-19", "export", check, f"-instr-profile={merged}"))
    for function in report["data"][0]["functions"]:
        if MAKES_NO_BITS.search(function["name"]):
            continue
        for line, column, _, _, count, file, _, kind in function["regions"]:
            path = str(Path(function["filenames"][file])).removeprefix(f"{ROOT}/")
            is_kernel = path.startswith(KERNELS) and not path.endswith(NO_KERNELS)
            if kind == CODE_REGION and file == 0 and is_kernel:
                counts[path, line, column] += count


def main() -> int:
    counts: dict[Region, int] = defaultdict(int)
    for port in PORTS:
        add_counts(port, counts)
    ran = sum(count > 0 for count in counts.values())
    missed = 0
    for path, line, column in sorted(region for region, count in counts.items() if count == 0):
        text = (ROOT / path).read_text().splitlines()[line - 1]
        if not COMPILE_TIME.search(text) and ABSENT_BUFFER not in text:
            print(f"{path}:{line}:{column}: never runs: {text[column - 1 :]}")
            missed += 1
    print(f"softhalf-check runs {ran} of {ran + missed} regions")
    return 1 if missed or not ran else 0


if __name__ == "__main__":
    sys.exit(main())
