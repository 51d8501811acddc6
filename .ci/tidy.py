"""Runs clang-tidy once on every C and C++ source, with the flags of a build that compiles it.

The presets must be configured, in the order of preference given on the command line. The
integrations that need a host are left out, unless `--only` names one.

Most of clang-tidy's time goes into the headers, so sources with the same flags are joined into one
file. Those of a batch that fails, perhaps by a clash of names, are then judged one by one.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# With each port and level, these reach its headers and the branches of lib/simd that it takes.
FOR_EACH_LEVEL = "lib/ops/gemm/blocked.cc", "lib/ops/gemm/gemv.cc"
# Users' programs, and a plugin for qemu.
OUTSIDE_PRESETS = "tests/install/", "tests/windows/", "tests/gpu/consumer/", "bench/count/icount.c"
# They index in 32 bits on purpose: old GPUs are slow in 64.
GPU_KERNELS = "tests/gpu/emulated_kernels.cc"
BATCH_SIZE = 12
# What a line that is not indented defines, unless it is the call of a macro.
DEFINED_NAME = re.compile(r"^(?!namespace|template)\w[^(={\n]* (\w+)(?:\(| =| \{| :)", re.M)
GCC_ONLY = re.compile(
    r"-mfp16-format=.*|-mtune-ctrl=.*|-fno-schedule-insns|-Wno-maybe-uninitialized|-Winvalid-pch"
    r"|--param=asan.*|-fno-tree-sra|-mcpu=generic-.*|-Werror|-include|.*pch\..*"
)


def gcc_include_flags(compiler: list[str]) -> list[str]:
    """Clang does not find the headers of a bare-metal GCC by itself."""
    command = [*compiler, "-xc++", "-E", "-v", os.devnull]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    folders = [str(Path(path).resolve()) for path in re.findall(r"^ (/\S+)$", log, re.M)]
    # Where LLVM's own C++ headers are installed, they would come first.
    return ["-nostdinc++", *(f"-isystem{folder}" for folder in folders if "/gcc/" not in folder)]


def tidy_flags(command: str) -> list[str]:
    compiler, *flags = shlex.split(command)
    flags = [flag for flag in flags[: flags.index("-o")] if not GCC_ONLY.fullmatch(flag)]
    if triple := re.fullmatch(r"(.+)-g(\+\+|cc)", Path(compiler).name):
        flags.append(f"--target={triple[1]}")
        if triple[1].endswith("none-eabi"):
            flags += gcc_include_flags([compiler, *(f for f in flags if f.startswith("-m"))])
    return flags


def sources_of(file: Path) -> list[str]:
    """The file itself, or those that a unity build has put into it."""
    is_batch = file.parent.name == "Unity"
    files = re.findall(r'#include "(.+)"', file.read_text()) if is_batch else [file]
    return [os.path.relpath(source, ROOT) for source in files]


def choose_jobs(presets: list[str]) -> list[tuple[str, str]]:
    """Pairs of a source and a compile command."""
    jobs: dict[tuple[str, str], str] = {}
    for preset in presets:
        entries = json.loads((ROOT / "build" / preset / "compile_commands.json").read_text())
        # The last level is the newest, and takes the most branches.
        for entry in reversed(entries):
            for source in sources_of(Path(entry["file"])):
                variant = entry["command"] if source in FOR_EACH_LEVEL else ""
                jobs.setdefault((source, variant), entry["command"])
    return [(source, command) for (source, _), command in jobs.items()]


@dataclass
class Batch:
    """Sources that can be joined: they have the same flags, and define no name twice."""

    flags: list[str]
    sources: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def make_batches(jobs: list[tuple[str, str]]) -> list[Batch]:
    batches: list[Batch] = []
    for source, command in sorted(jobs):
        flags = tidy_flags(command)
        names = set(DEFINED_NAME.findall((ROOT / source).read_text()))
        for batch in batches:
            if batch.flags == flags and len(batch.sources) < BATCH_SIZE and not batch.names & names:
                break
        else:
            batches.append(batch := Batch(flags))
        batch.sources.append(source)
        batch.names |= names
    return sorted(batches, key=lambda batch: -len(batch.sources))


def run_tidy(file: str, flags: list[str]) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", file, "--", *flags]
    if file == GPU_KERNELS:
        command.insert(1, "--checks=-bugprone-implicit-widening-of-multiplication-result")
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def are_tidy_together(sources: list[str], flags: list[str]) -> bool:
    """The texts are joined, not included, since some checks look at the main file alone."""
    folders = sorted({f"-iquote{os.path.dirname(source)}" for source in sources})
    with tempfile.NamedTemporaryFile("w", suffix=Path(sources[0]).suffix) as batch:
        # A directive about a macro makes readability-duplicate-include start afresh.
        batch.write("\n#undef NEXT_SOURCE\n".join((ROOT / s).read_text() for s in sources))
        batch.flush()
        done = run_tidy(batch.name, flags + folders)
    if done.returncode != 0:
        errors = re.findall(r".*error: .*", done.stdout)
        print("one by one:", *sources, *errors[:3], sep="\n  ", flush=True)
    return done.returncode == 0


def count_tidy(batch: Batch) -> int:
    sources, flags = batch.sources, batch.flags
    if len(sources) > 1 and are_tidy_together(sources, flags):
        return len(sources)
    failures = [done for source in sources if (done := run_tidy(source, flags)).returncode != 0]
    for done in failures:
        print(done.stdout, done.stderr, flush=True)
    return len(sources) - len(failures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="FOLDER")
    parser.add_argument("presets", nargs="+", help="folders in build/")
    options = parser.parse_args()
    rest = ["*.c", "*.cc", ":!integrations/python", ":!integrations/ggml"]
    listing = ["git", "ls-files", *([f"{options.only}/*.cc"] if options.only else rest)]
    sources = set(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    jobs = [job for job in choose_jobs(options.presets) if job[0] in sources]
    for source in sorted(sources):
        if source.startswith(OUTSIDE_PRESETS):
            standard = "c99" if source.endswith(".c") else "c++17"
            jobs.append((source, f"cc -std={standard} -Iinclude -o unused"))
    if unchecked := sources - {source for source, _ in jobs}:
        print("no build compiles", *sorted(unchecked))
        return 1
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = sum(pool.map(count_tidy, make_batches(jobs)))
    print(f"clang-tidy: {clean} of {len(jobs)} clean")
    return 0 if clean == len(jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
