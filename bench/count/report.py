"""Prints the instruction counts and estimates of docs/performance.md. See `./run count`."""

import re
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
PLUGIN = ["-plugin", str(BUILD / "icount.so")]
FORMATS = ("bf16", "fp16", "plain")
WATCHED = ("gemm", "gemv", "prefill", "decode", "softmax", "adamw", "add", "rms-norm", "silu")
LANES = 4
# In instructions for a multiply-add. docs/performance.md says how the peers were counted.
NCNN_CONVOLUTION = 0.40
CMSIS_GEMM = 5.00
# The layers of a DS-CNN, with the multiply-adds that it spends in each kind, in thousands.
DS_CNN = {"ds-cnn-first": 320, "ds-cnn-depthwise": 288, "ds-cnn-pointwise": 2048}


@dataclass(frozen=True)
class Target:
    preset: str
    level: str
    emulator: str  # a qemu command for Linux, or a board
    gemm_limit: float | None = None
    objdump: str = ""
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)  # for bf16 and fp16

    def command(self, arguments: list[str]) -> list[str]:
        program = str(BUILD / self.preset / "softhalf-count")
        if self.emulator.startswith("qemu"):
            return [*self.emulator.split(), *PLUGIN, program, *arguments, self.level]
        board = f"qemu-system-arm -M {self.emulator} -display none -monitor none -serial none"
        semihosting = "-nic none -semihosting-config enable=on,target=native"
        image = ["-kernel", f"{program}.elf", "-append", " ".join(arguments)]
        return [*board.split(), *semihosting.split(), *PLUGIN, *image]


ARM64 = Target(
    "aarch64",
    "neon",
    "qemu-aarch64 -cpu cortex-a72",
    1.4,
    "aarch64-linux-gnu-objdump",
    {"gemv-packed": (0.7, 0.7), "convolution": (NCNN_CONVOLUTION, NCNN_CONVOLUTION)},
)
VFPV4 = Target("armv7", "vfpv4", "qemu-arm -cpu cortex-a7", 1.6, "arm-linux-gnueabihf-objdump")
M4F_FAST = Target(
    "cortex-m4f-fast",
    "scalar",
    "mps2-an386",
    limits={
        "gemv": (4, 4),
        "gemv-packed": (4, 4),
        "gemm-64": (CMSIS_GEMM, CMSIS_GEMM),
        "ds-cnn": (3, 3),
        "softmax": (90, 90),
        "adamw": (110, 110),
    },
)
TARGETS = (
    ARM64,
    Target("aarch64", "fmlal", "qemu-aarch64 -cpu max,sve=off"),
    VFPV4,
    replace(VFPV4, level="neon", emulator="qemu-arm -cpu cortex-a8", limits={"gemv": (1.5, 4)}),
    Target("armv6", "scalar", "qemu-arm -cpu arm1176", limits={"gemv": (5, 10)}),
    replace(M4F_FAST, preset="cortex-m7", emulator="mps2-an500"),
    M4F_FAST,
    Target("cortex-m4f", "scalar", "mps2-an386"),
    Target("cortex-m0", "scalar", "mps2-an385", limits={"gemv": (110, 110)}),
)
RISCV = "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=128"
OTHER_VECTORS = (
    Target("riscv64-v", "scalar", RISCV),
    Target("riscv64-v", "rvv", RISCV),
    Target("cortex-m55", "helium", "mps3-an547"),
)
HAVE_PLAIN_LOOPS = ("gemv", "softmax", "adamw")


def output_of(command: list[str], given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def number_after(label: str, text: str) -> int:
    return int(re.findall(rf"{label}\s+(\d+)", text)[0])


def instructions_each(target: Target, kernel: str, dtype: str) -> float:
    if kernel == "ds-cnn":
        total = sum(instructions_each(target, name, dtype) * work for name, work in DS_CNN.items())
        return total / sum(DS_CNN.values())
    once, twice = (output_of(target.command([kernel, dtype, str(n)])) for n in (1, 2))
    executed = number_after("instructions", twice) - number_after("instructions", once)
    return executed / number_after("work", once)


def tile_loop(target: Target) -> list[str]:
    """The innermost loop with the most multiply-adds in the blocked GEMM."""
    objects = BUILD / target.preset / "lib/CMakeFiles" / f"softhalf_{target.level}.dir"
    listing = output_of(
        [target.objdump, "-d", "--no-show-raw-insn", str(objects / "ops/gemm/blocked.cc.o")]
    )
    loops: list[list[str]] = []
    for function in listing.split("\n\n"):
        code = [(int(a, 16), text) for a, text in re.findall(r"^ *(\w+):\t(.*)$", function, re.M)]
        for address, text in code:
            if branch := re.match(r"(?:b\.?\w\w(?:\.[nw])?|cbnz\s+\w+,)\s+([0-9a-f]+) <", text):
                body = [t for a, t in code if int(branch[1], 16) <= a < address]
                if body and not any("<" in line for line in body):
                    loops.append([*(re.split(r"//|[;@]", line)[0] for line in body), "nop"])
    return max(loops, key=multiply_adds)


def multiply_adds(loop: list[str]) -> int:
    return sum(line.startswith(("fmla", "vmla")) for line in loop)


def report_gemm(target: Target, limit: float) -> bool:
    ratios = [LANES * instructions_each(target, "gemm", dtype) for dtype in FORMATS[:2]]
    loop = tile_loop(target)
    spills = sum(bool(re.match(r"v?st|.*\[sp", line)) for line in loop)
    print(
        f"| {target.preset} {target.level} | {ratios[0]:.2f} | {ratios[1]:.2f} "
        f"| {multiply_adds(loop)} of {len(loop)} | {spills} |"
    )
    if max(ratios) >= limit:
        print(f"That is over its limit of {limit}.", file=sys.stderr)
    return max(ratios) < limit and spills == 0 and multiply_adds(loop) > 0


def report_counts(targets: list[Target], kernels: list[str]) -> bool:
    """Prints a table, and returns whether every count is within its limit."""
    print(f"| Port | {' | '.join(kernels)} |\n{'|---' * (len(kernels) + 1)}|")
    excesses = []
    for target in targets:
        cells = []
        for kernel in kernels:
            formats = FORMATS if kernel in HAVE_PLAIN_LOOPS else FORMATS[:2]
            counts = [instructions_each(target, kernel, dtype) for dtype in formats]
            cells.append(" / ".join(f"{float(f'{count:.3g}'):g}" for count in counts))
            for count, limit in zip(counts, target.limits.get(kernel, ()), strict=False):
                if count > limit:
                    excesses.append(f"{kernel} on {target.preset} is over its limit of {limit}.")
        print(f"| {target.preset} {target.level} | {' | '.join(cells)} |")
    for excess in excesses:
        print(excess, file=sys.stderr)
    return not excesses


def report_cycles(cpu: str) -> None:
    loop = tile_loop(ARM64)
    estimate = output_of(["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={cpu}"], "\n".join(loop))
    cycles = number_after("Total Cycles:", estimate) / number_after("Iterations:", estimate)
    print(f"llvm-mca, {cpu}: {cycles:.0f} cycles for {multiply_adds(loop)} vector multiply-adds")


def main() -> int:
    print("GEMM 256^3, in instructions for each vector multiply-add that it needs:\n")
    print("| Port | bf16 | fp16 | Multiply-adds in the inner loop | Spills |")
    print("|---|---|---|---|---|")
    met = [report_gemm(target, target.gemm_limit) for target in TARGETS if target.gemm_limit]
    print()
    for cpu in ("cortex-a53", "cortex-a72"):
        report_cycles(cpu)

    print("\nInstructions a weight or an element, as bf16 / fp16 / a plain fp32 loop:\n")
    met.append(report_counts(list(TARGETS), ["gemv", "gemv-packed", "softmax", "adamw"]))

    print("\nInstructions a multiply-add, as bf16 / fp16:\n")
    met.append(report_counts([target for target in TARGETS if target.gemm_limit], ["convolution"]))
    print()
    with_fpu = [target for target in TARGETS if target.preset[:9] in ("cortex-m4", "cortex-m7")]
    met.append(report_counts(with_fpu, ["gemm-64", *DS_CNN, "ds-cnn"]))

    print("\nRISC-V vectors and Helium:\n")
    met.append(report_counts(list(OTHER_VECTORS), ["gemm-64", "gemv-packed", "softmax", "adamw"]))

    print("\nOn armv7 vfpv4, instructions an element for bf16, and how many times more at worst:\n")
    print(f"| | {' | '.join(WATCHED)} |\n{'|---' * (len(WATCHED) + 1)}|")
    ordinary = [instructions_each(VFPV4, kernel, "bf16") for kernel in WATCHED]
    worst = [instructions_each(VFPV4, kernel, "subnormal") for kernel in WATCHED]
    print(f"| ordinary | {' | '.join(f'{count:.3g}' for count in ordinary)} |")
    print(f"| worst | {' | '.join(f'{w / o:.1f}' for w, o in zip(worst, ordinary, strict=True))} |")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
