"""Compiles the kernels for a GPU that need not be here, and inspects the code.

usage: compile_kernels.py GENERATED sm_NN NVCC FLAG...     CUDA, with nvcc and ptxas
       compile_kernels.py GENERATED sm_NN CLANG            CUDA, to PTX only
       compile_kernels.py GENERATED gfxNNN CLANG LIBCLC    OpenCL C 1.1, for AMD

GENERATED is the folder of a build's generated headers.
Only the GEMM kernels for 16-bit operands may fuse a multiply and an add, every divide and square
root must be exact, and no GEMM kernel may spill.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNEL_LIST = (ROOT / "lib/gpu/kernel_list.h").read_text()
# Pairs of a file and a name, and the numbers of each tile shape that is not for CPUs.
KERNELS = [
    (str(path.relative_to(ROOT)), name)
    for path in sorted((ROOT / "lib").rglob("*.h"))
    for name in re.findall(r"^GPU_KERNEL gpu_(\w+)", path.read_text(), re.M)
]
TILES = [row.split(", ") for row in re.findall(r"\{([\d, ]+), false, \w+\}", KERNEL_LIST)]
TILE_MACROS = "ITEMS_DOWN", "ITEMS_ACROSS", "ITEM_ROWS", "ITEM_VECTORS", "WIDTH", "DEPTH", "FUSED"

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

    def faults(self) -> Iterator[str]:
        # The name of a tile ends with its TILE_FUSED.
        if self.fuses != self.name.endswith((" 1", "gpu_gemm_rows")):
            yield "FUSES" if self.fuses else "DOES NOT FUSE"
        if not self.is_exact:
            yield "HAS AN INEXACT OR A DOUBLE OPERATION"
        if self.spilled_bytes and "gemm" in self.name:
            yield "SPILLS"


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
    report = None
    if "nvcc" in Path(compiler).name:
        run(compiler, f"-arch={arch}", "-ptx", *common)
        report = run(compiler, f"-arch={arch}", "-cubin", "-Xptxas=-v", ptx, "-o", work / "cubin")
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
            kernel.spilled_bytes = number(r"(\d+) bytes stack frame", own)
        yield kernel


def llvm_functions(module: Path) -> dict[str, str]:
    return dict(re.findall(r"^define [^@]*@(\w+)(.*?)^}$", module.read_text(), re.M | re.S))


def amd_kernels(arch: str, clang: str, libclc: str, work: Path) -> Iterator[Kernel]:
    target = [clang, "--target=amdgcn-mesa-mesa3d", f"-mcpu={arch}", "-nogpulib", "-O3", "-S"]
    language = ["-xcl", "-cl-std=CL1.1", "-Wall", "-Werror", "-Ilib", "-emit-llvm"]
    language += ["-include", "ports/opencl/dialect.cl", "-include", "ports/opencl/exact.h"]
    programs: list[tuple[str, list[str]]] = [(file, []) for file in dict(KERNELS)]
    programs += [
        ("lib/ops/gemm/device_tiles.h", [*tile, fused]) for tile in TILES for fused in "01"
    ]
    for file, constants in programs:
        source = [*target, *language, file]
        source += [
            f"-DTILE_{macro}={value}" for macro, value in zip(TILE_MACROS, constants, strict=False)
        ]
        # Before inlining, the device's own divide and square root show where they are used.
        run(*source, "-Xclang", "-disable-llvm-passes", "-o", work / "plain.ll")
        plain = llvm_functions(work / "plain.ll")
        inexact = {name for name, code in plain.items() if LLVM_INEXACT.search(code)}
        run(*source, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", libclc, "-o", work / "full.ll")
        run(*target, work / "full.ll", "-o", work / "full.s")
        assembly = (work / "full.s").read_text()
        for name in re.findall(r"\.amdgpu_hsa_kernel (\w+)", assembly):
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
        print(f"{arch} {kernel.name:34} {use}", *kernel.faults())
    if len(kernels) != len(KERNELS) + 2 * len(TILES) or not TILES:
        sys.exit("these are not the kernels of lib/gpu/kernel_list.h")
    return 1 if any(any(kernel.faults()) for kernel in kernels) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
