"""Plants a fault in each main path of the kernels, and fails unless softhalf-check finds it.

usage: faults.py [PREFIX]    only the faults whose names start with PREFIX
"""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from builds import ROOT, build_check, configure


class Fault(NamedTuple):
    name: str
    right: str  # occurs once in lib/
    wrong: str
    port: str = "x86"


# A relative error of one fp32 ulp: as small as that of a changed order of summation.
ULP = "1.0000001f"

FAULTS = [
    Fault("convolution dense", "totals, terms.begin == 0,", "totals, terms.begin <= kRun,"),
    Fault("convolution scanlines", "line += pitch_;", "line += 0;"),
    Fault("convolution joined tile", "beyond += kVectorFloats;", "beyond += 0;"),
    Fault("convolution transposed strip", "== spare_) Transpose(strip);", "== spare_) continue;"),
    Fault("convolution sliding", "[input], shift.inputs + channel", "[input], channel"),
    Fault("convolution planar", "(cols.begin, w) - left", "(cols.begin, 0) - left"),
    Fault("gemm tiny", "Zeros() + sum, At", "Splat(1.0002f) * sum, At"),
    Fault("gemm tiny 4x4", "(args, buffers, 4, 4)", "(args, buffers, 3, 4)"),
    Fault(
        "gemm compact", "+= hn::GetLane(sums[j])", f"+= hn::GetLane(sums[j]) * {ULP}", "cortex-m"
    ),
    Fault("gemm blocked run", "kRun), job.first && k == 0", "kRun), job.first"),
    Fault("gemm blocked slab", "depth, k == 0, &wanted", "depth, true, &wanted"),
    Fault("gemm blocked tall A", "filled += count;", "filled += count + (count > 24 ? 1 : 0);"),
    Fault("gemm streamed run", "job.first = k + run == 0", "job.first = k == 0"),
    Fault("gemm streamed slab", "job.first = k + run == 0", "job.first = run == 0"),
    Fault(
        "gemm streamed tail", "for (; depth > 0; --depth) step", "for (; depth > 1; --depth) step"
    ),
    Fault("gemm few rows, [K,N]", "part.resumes = k % kRun != 0", "part.resumes = false"),
    Fault("gemm few rows, [K,N] edge", "part.b.Element(0, i), part", "part.b.Element(0, 0), part"),
    Fault("gemm few rows, packed", "end = RoundDown(k, kRun) + kRun;", "end = k + kRun + 32;"),
    Fault("gemm few rows, packed turn", "? turn : RoundDown(turn, kRun);", "? turn : turn;"),
    Fault(
        "gemm few rows, [N,K] order",
        "total = total + sums[run][i]",
        "total = total + sums[kRuns - 1 - run][i]",
    ),
    Fault("gemm few rows, paired", "OddEven(crossed, straight)", "OddEven(straight, crossed)"),
    Fault("gemm gemv", "(total) + sums[v], total", f"(total) + Splat({ULP}) * sums[v], total"),
    Fault("gemm direct", "(job.bias + col + j)", "(job.bias + j)"),
    Fault("gemm across batch", "(run.begin == 0 ? Zeros() :", "(true ? Zeros() :"),
    Fault(
        "gemm across slices",
        "(lanes, Count(slice), slice.begin == run.begin);",
        "(lanes, 1, true);",
    ),
    Fault("gemm narrow", "Load(kDtype, b, run * kRun * n)", "Load(kDtype, b, 0)"),
    Fault("gemm one row", "totals[v] = totals[v] + sums_[v];", "totals[v] = sums_[v];"),
    Fault("gemm adjacent runs", "sums[j * kStrip + run]", "sums[j * kStrip + kStrip - 1 - run]"),
    Fault("gemm slow tile", "kFuses ? AddFused(sums[s], x, y) :", "false ? 0 :"),
    Fault("gemm slow rows", "sums[i] = AddProductSlowly<kExact>(", "sums[i] = AddProduct<kExact>("),
    Fault("attention slow", "sum = AddProductSlowly<kExact>(", "sum = AddProduct<kExact>("),
    Fault("gemm merged batch", "batch.bias_stride == product.m * product.bias.row_stride", "true"),
    Fault("gemm epilogue", "flush_tiny ? FlushBelow(x, SPEC_TINY_RESULT) : x, to_row", "x, to_row"),
    Fault("gemm activation", "activated, col, lanes), to, col", "values, col, lanes), to, col"),
    Fault("attention decode keys", "add(group, col + i, tail[i])", "add(group, col, tail[i])"),
    Fault("attention decode order", "sum += z[i];", "sum += z[keys - 1 - i];"),
    Fault("attention decode NaN", "if (kSkipsZeros && spec_bits(weight) == 0) return;", ""),
    Fault("attention decode again", "if (!cache_.Keeps(chunk, keys_)) Score(chunk);", ""),
    Fault("attention prefill again", "if (!cache_.Keeps(chunk, keys_)) Score(chunk, false);", ""),
    Fault("attention prefill weights", "= RoundMantissa(exponential, room)", "= exponential"),
    Fault(
        "attention prefill NaN",
        "!WidenRows(head_.v, chunk, v) ||",
        "(WidenRows(head_.v, chunk, v), false) ||",
    ),
    Fault("attention prefill mask", "head.Hide(tile.queries.begin + lane,", "head.Hide(lane,"),
    Fault(
        "attention backward p",
        "RoundAnyMantissa(probability, p_room, slow)",
        "probability",
    ),
    Fault(
        "attention backward order",
        "key_head * problem_.group + member",
        "(key_head + 1) * problem_.group - 1 - member",
    ),
    Fault(
        "attention backward two sweeps", "problem_.k.rows}, {true,", "problem_.k.rows - 1}, {true,"
    ),
    Fault("attention backward bias", "dbias.heads == 1 ? Range", "true ? Range"),
    Fault("norm short rows", "if (col + 2 * kFold >= pitch) return low;", "if (true) return low;"),
    Fault("norm fold order", "pair + (at(2) + at(3))", "(pair + at(2)) + at(3)"),
    Fault("norm tail order", "pairs[k / 2] = pairs[k / 2]", "pairs[k % 2] = pairs[k % 2]"),
    Fault(
        "norm rescaled", "norm = Centre(row, spec_norm_rescale(MaxAbsDeviation(row), epsilon));", ""
    ),
    Fault("norm paired", "write(Normalizer(norm, kCentring))", "write(Normalizer(norm, kNoSteps))"),
    Fault("norm mean error", " - SplatStrip(norm_.mean_error)", ""),
    Fault(
        "norm backward order",
        "(row.Weighted(i, width) - SplatStrip(means.g)) - n * SplatStrip(means.gn)",
        "row.Weighted(i, width) - (SplatStrip(means.g) + n * SplatStrip(means.gn))",
    ),
    Fault("norm backward weight", "Load(SOFTHALF_FP32, errors.data, i)}", "Zeros()}"),
]

WORK = ROOT / "build/faults"
SOURCE = WORK / "source"


def failed_cases(port: str) -> list[str]:
    command = [str(build_check(WORK / port)), "--no-timing"]
    # A fault that loops for ever shows nothing, and must be replaced.
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    lines = [line.split() for line in done.stdout.splitlines()]
    return sorted({words[1].rstrip(",") for words in lines if words[0] == "FAILED"})


def file_with(text: str) -> Path:
    files = [path for path in (SOURCE / "lib").rglob("*") if path.suffix in (".h", ".cc")]
    found = [path for path in files for _ in range(path.read_text().count(text))]
    if len(found) != 1:
        raise SystemExit(f"lib/ has {len(found)} places with: {text}")
    return found[0]


def is_found(fault: Fault) -> bool:
    path = file_with(fault.right)
    original = path.read_text()
    path.write_text(original.replace(fault.right, fault.wrong))
    cases = failed_cases(fault.port)
    path.write_text(original)
    print(f"{fault.name}: {', '.join(cases) or 'NOT FOUND'}", flush=True)
    return bool(cases)


def main() -> int:
    faults = [fault for fault in FAULTS if fault.name.startswith("".join(sys.argv[1:]))]
    shutil.rmtree(WORK, ignore_errors=True)
    shutil.copytree(ROOT, SOURCE, ignore=shutil.ignore_patterns("build", ".git"))
    for fault in faults:
        file_with(fault.right)
    for port in {fault.port for fault in faults}:
        configure(SOURCE, WORK / port, port, "")
        if failed_cases(port):
            raise SystemExit(f"softhalf-check fails on {port} without a fault")
    found = sum(map(is_found, faults))
    print(f"softhalf-check found {found} of {len(faults)} faults")
    return 0 if found == len(faults) > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
