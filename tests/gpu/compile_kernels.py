"""Compiles the kernels for a GPU that need not be here, and inspects the code.

usage: compile_kernels.py GENERATED sm_NN NVCC FLAG...     CUDA, with nvcc and ptxas
       compile_kernels.py GENERATED sm_NN CLANG            CUDA, to PTX only
       compile_kernels.py GENERATED gfxNNN CLANG LIBCLC    OpenCL C 1.1, for AMD

GENERATED is the folder of a build's generated headers.
Only the kernels of exact products may fuse a multiply and an add, every divide and square root must
be exact, and no kernel may spill. If the variable NVDISASM names that program, FFMA must also be
85% of the large GEMM's main loop.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from machine_code import MainLoop, main_loop

ROOT = Path(__file__).resolve().parents[2]
# Each is a file, a name, and how many variants there are, if any. Those for CPUs are left out.
KERNELS = [
    (str(path.relative_to(ROOT)), name, int(variants or 0))
    for path in sorted((ROOT / "lib").rglob("*.h"))
    for name, variants in re.findall(
        r"^GPU_KERNELS?[ (](gpu_\w+)(?:, (\d+))?", path.read_text(), re.M
    )
    if "device_cpu_" not in path.name
]
FUSING = re.compile(
    r"gpu_(gemm_(large .|tiles [13]|thin .|rows|direct)|convolution_(tiles|direct)"
    r"|attention(_backward|_dbias)?)"
)
# Its stack holds the bits of 2 / pi, for the sines of huge angles.
HAS_A_TABLE = "gpu_pointwise"

# ptxas may fuse a multiply and an add unless they name their rounding.
PTX_FUSES = re.compile(r"\b(fma|mad)\.[\w.]*f32|\b(mul|add|sub)(\.ftz)?\.f32")
PTX_INEXACT = re.compile(r"\.(approx|full|ftz)\.|\.f64")
LLVM_FUSES = re.compile(r"@llvm\.(fmuladd|fma|amdgcn\.fma)|\bf(mul|add|sub) (fast|[a-z ]*contract)")
LLVM_INEXACT = re.compile(r"\bfdiv\b|sqrt[^(\s]*f\(|\bdouble\b")


@dataclass
class Kernel:
    name: str
    fuses: bool
    is_exact: bool
    registers: int | None = None
    spilled_bytes: int | None = None
    loop: MainLoop | None = None

    def faults(self) -> Iterator[str]:
        if self.fuses != bool(FUSING.fullmatch(self.name)):
            yield "FUSES" if self.fuses else "DOES NOT FUSE"
        if not self.is_exact:
            yield "HAS AN INEXACT OR A DOUBLE OPERATION"
        if self.spilled_bytes:
            yield "SPILLS"
        if self.loop:
            yield from self.loop.faults()


def run(*command: str | Path) -> str:
    done = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(done.stdout)
    return done.stdout


def number(pattern: str, text: str) -> int:
    return int(re.findall(pattern, text, re.S)[0])


def cuda_kernels(arch: str, compiler: str, flags: list[str], work: Path) -> Iterator[Kernel]:
    ptx = work / "kernels.ptx"
    common = ["-std=c++14", "-O3", "-Ilib", "ports/cuda/kernels.cu", "-o", str(ptx), *flags]
    report = listing = None
    if "nvcc" in Path(compiler).name:
        run(compiler, f"-arch={arch}", "-ptx", *common)
        report = run(compiler, f"-arch={arch}", "-cubin", "-Xptxas=-v", ptx, "-o", work / "cubin")
        if "NVDISASM" in os.environ:
            listing = run(os.environ["NVDISASM"], "--print-code", work / "cubin")
    else:
        target = f"-xcuda --cuda-device-only --cuda-gpu-arch={arch} -nocudainc -nocudalib -S"
        bare = "--cuda-path=/nonexistent -ffp-contract=off -include tests/gpu/bare_cuda.h"
        run(compiler, *target.split(), *bare.split(), *common)
    if re.search(r"^\s*call", ptx.read_text(), re.M):
        sys.exit("a function is not inlined, and so would escape the inspection")
    for symbol, code in re.findall(r"\.entry (\w+)(.*?)^}$", ptx.read_text(), re.M | re.S):
        length, rest = re.findall(r"(\d+)(gpu_.*)", symbol)[0]
        constants = re.findall(r"L[jb](\d+)E", rest)
        name = " ".join([rest[: int(length)], *constants])
        fuses, is_exact = bool(PTX_FUSES.search(code)), not PTX_INEXACT.search(code)
        kernel = Kernel(name, fuses, is_exact)
        if report is not None:
            own = report.split(f"Function properties for {symbol}\n")[1]
            kernel.registers = number(r"Used (\d+) registers", own)
            kind = "spill stores" if name == HAS_A_TABLE else "stack frame"
            kernel.spilled_bytes = number(rf"(\d+) bytes {kind}", own)
        if listing is not None and "gemm_large" in name:
            kernel.loop = main_loop(listing, symbol)
        yield kernel


def llvm_functions(module: Path) -> dict[str, str]:
    return dict(re.findall(r"^define [^@]*@(\w+)(.*?)^}$", module.read_text(), re.M | re.S))


def amd_kernels(arch: str, clang: str, libclc: str, work: Path) -> Iterator[Kernel]:
    target = [clang, "--target=amdgcn-mesa-mesa3d", f"-mcpu={arch}", "-nogpulib", "-O3", "-S"]
    language = ["-xcl", "-cl-std=CL1.1", "-Wall", "-Werror", "-Ilib", "-emit-llvm"]
    language += ["-include", "ports/opencl/dialect.cl", "-include", "ports/opencl/exact.h"]
    programs = {
        (file, variant): bool(variants)
        for file, _, variants in KERNELS
        for variant in range(variants or 1)
    }
    for (file, variant), has_variants in programs.items():
        source = [*target, *language, f"-DGPU_VARIANT={variant}", file]
        constants = [str(variant)] if has_variants else []
        # Before inlining, the device's own divide and square root show where they are used.
        run(*source, "-Xclang", "-disable-llvm-passes", "-o", work / "plain.ll")
        plain = llvm_functions(work / "plain.ll")
        inexact = {name for name, code in plain.items() if LLVM_INEXACT.search(code)}
        run(*source, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", libclc, "-o", work / "full.ll")
        run(*target, work / "full.ll", "-o", work / "full.s")
        assembly = (work / "full.s").read_text()
        # Not those of the files that it includes.
        for name in (name for source_file, name, _ in KERNELS if source_file == file):
            own = assembly.split(f"\n{name}:")[1]
            yield Kernel(
                " ".join([name, *constants]),
                bool(LLVM_FUSES.search(llvm_functions(work / "full.ll")[name])),
                inexact == {"exact_divide", "exact_sqrt"},
                number(r"; NumVgprs: (\d+)", own),
                number(r"; ScratchSize: (\d+)", own),
            )


def main(generated: str, arch: str, compiler: str, *rest: str) -> int:
    with tempfile.TemporaryDirectory() as work:
        if arch.startswith("gfx"):
            kernels = list(amd_kernels(arch, compiler, rest[0], Path(work)))
        else:
            kernels = list(cuda_kernels(arch, compiler, [f"-I{generated}", *rest], Path(work)))
    for kernel in kernels:
        use = (
            f"{kernel.registers:3} registers, {kernel.spilled_bytes} bytes spilled"
            if kernel.registers
            else ""
        )
        print(f"{arch} {kernel.name:28} {use}", kernel.loop or "", *kernel.faults())
    if len(kernels) != sum(variants or 1 for _, _, variants in KERNELS):
        sys.exit("these are not the kernels of lib/gpu/kernel_list.h")
    return 1 if any(any(kernel.faults()) for kernel in kernels) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
