"""Runs clang-tidy once on every C and C++ source, with the flags of a build that compiles it.

The presets must be configured, in the order of preference given on the command line.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# With each port and level, these reach its headers and the branches of lib/simd that it takes.
FOR_EACH_LEVEL = "lib/ops/gemm/blocked.cc", "lib/ops/gemm/gemv.cc"
# Users' programs, and a plugin for qemu.
OUTSIDE_PRESETS = "tests/install/", "tests/gpu/consumer/", "bench/count/icount.c"
GCC_ONLY = re.compile(
    r"-mfp16-format=.*|-mtune-ctrl=.*|-fno-schedule-insns|-Wno-maybe-uninitialized|-Winvalid-pch"
    r"|-mcpu=generic-.*|-Werror|-include|.*pch\..*"
)


def gcc_include_flags(compiler: list[str]) -> list[str]:
    """Clang does not find the headers of a bare-metal GCC by itself."""
    command = [*compiler, "-xc++", "-E", "-v", os.devnull]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    folders = [str(Path(path).resolve()) for path in re.findall(r"^ (/\S+)$", log, re.M)]
    return [f"-isystem{folder}" for folder in folders if "/gcc/" not in folder]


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


def is_tidy(job: tuple[str, str]) -> bool:
    command = ["clang-tidy-19", "--quiet", job[0], "--", *tidy_flags(job[1])]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    listing = ["git", "ls-files", "*.c", "*.cc", ":!integrations/python"]
    sources = set(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    jobs = [job for job in choose_jobs(sys.argv[1:]) if job[0] in sources]
    for source in sorted(sources):
        if source.startswith(OUTSIDE_PRESETS):
            standard = "c99" if source.endswith(".c") else "c++17"
            jobs.append((source, f"cc -std={standard} -Iinclude -o unused"))
    if unchecked := sources - {source for source, _ in jobs}:
        print("no build compiles", *sorted(unchecked))
        return 1
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(is_tidy, jobs))
    print(f"clang-tidy: {sum(results)} of {len(results)} clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
