"""Prints the instruction counts and estimates of docs/performance.md. See `./run count`."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
PLUGIN = ["-plugin", str(BUILD / "icount.so")]
FORMATS = ("bf16", "fp16", "plain")
WATCHED = ("gemm", "gemv", "prefill", "decode", "softmax", "adamw", "add", "rms-norm", "silu")
LANES = 4
NCNN_CONVOLUTION = 0.40  # its direct 3 x 3 on arm64, in instructions for a multiply-add


@dataclass(frozen=True)
class Target:
    preset: str
    level: str
    emulator: str  # a qemu command for Linux, or a board
    gemm_limit: float | None = None
    objdump: str = ""

    def command(self, arguments: list[str]) -> list[str]:
        program = str(BUILD / self.preset / "softhalf-count")
        if self.emulator.startswith("qemu"):
            return [*self.emulator.split(), *PLUGIN, program, *arguments, self.level]
        board = f"qemu-system-arm -M {self.emulator} -display none -monitor none -serial none"
        semihosting = "-nic none -semihosting-config enable=on,target=native"
        image = ["-kernel", f"{program}.elf", "-append", " ".join(arguments)]
        return [*board.split(), *semihosting.split(), *PLUGIN, *image]


ARM64 = Target("aarch64", "neon", "qemu-aarch64 -cpu cortex-a53", 1.4, "aarch64-linux-gnu-objdump")
VFPV4 = Target("armv7", "vfpv4", "qemu-arm -cpu cortex-a7", 1.6, "arm-linux-gnueabihf-objdump")
TARGETS = (
    ARM64,
    VFPV4,
    Target("armv7", "neon", "qemu-arm -cpu cortex-a8", 1.6, "arm-linux-gnueabihf-objdump"),
    Target("armv6", "scalar", "qemu-arm -cpu arm1176"),
    Target("cortex-m7", "scalar", "mps2-an500"),
    Target("cortex-m4f", "scalar", "mps2-an386"),
    Target("cortex-m0", "scalar", "mps2-an385"),
)


def output_of(command: list[str], given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def number_after(label: str, text: str) -> int:
    return int(re.findall(rf"{label}\s+(\d+)", text)[0])


def instructions_each(target: Target, kernel: str, dtype: str) -> float:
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


def report_convolution(target: Target) -> bool:
    counts = [instructions_each(target, "convolution", dtype) for dtype in FORMATS[:2]]
    print(f"| {target.preset} {target.level} | {counts[0]:.3f} | {counts[1]:.3f} |")
    met = target is not ARM64 or max(counts) < NCNN_CONVOLUTION
    if not met:
        print(f"That is over ncnn's {NCNN_CONVOLUTION}.", file=sys.stderr)
    return met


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

    print("\nConvolution, 3 x 3 from 64 channels to 64, in instructions for a multiply-add:\n")
    print("| Port | bf16 | fp16 |\n|---|---|---|")
    met += [report_convolution(target) for target in TARGETS if target.gemm_limit]

    print("\nInstructions an element, as bf16 / fp16 / a plain fp32 loop:\n")
    print("| Port | One row x 256 x 256 | Softmax, 256 wide | AdamW |\n|---|---|---|---|")
    for target in TARGETS:
        cells = [
            " / ".join(f"{instructions_each(target, kernel, dtype):.3g}" for dtype in FORMATS)
            for kernel in ("gemv", "softmax", "adamw")
        ]
        print(f"| {target.preset} {target.level} | {' | '.join(cells)} |")

    print("\nOn armv7 vfpv4, instructions an element for bf16, and how many times more at worst:\n")
    print(f"| | {' | '.join(WATCHED)} |\n{'|---' * (len(WATCHED) + 1)}|")
    ordinary = [instructions_each(VFPV4, kernel, "bf16") for kernel in WATCHED]
    worst = [instructions_each(VFPV4, kernel, "subnormal") for kernel in WATCHED]
    print(f"| ordinary | {' | '.join(f'{count:.3g}' for count in ordinary)} |")
    print(f"| worst | {' | '.join(f'{w / o:.1f}' for w, o in zip(worst, ordinary, strict=True))} |")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
