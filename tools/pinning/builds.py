"""The builds of softhalf-check that, between them, compile every branch of the kernels."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The port and levels of each. Between them: 128-bit vectors without FMA, 256-bit ones without and
# with it, one lane, the compact build, a small stack, a port's own kernels, and the scalar twins
# of ARMv7.
PORTS = {
    "x86": ("x86", "sse2;avx2"),
    "avx": ("x86", "avx"),
    "twins": ("x86", "sse2"),
    "generic": ("generic", ""),
    "cortex-m": ("cortex-m", ""),
    "compat/0.1.0/port": ("compat/0.1.0/port", ""),
    "tests/odd-port": ("tests/odd-port", "own"),
}


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def configure(source: Path, build: Path, port: str, flags: str) -> None:
    """With Clang, and without forced inlining, which would take most of the time."""
    options = {
        "CMAKE_C_COMPILER": "clang-19",
        "CMAKE_CXX_COMPILER": "clang++-19",
        "CMAKE_C_FLAGS": flags,
        "CMAKE_CXX_FLAGS": f"{flags} -DSOFTHALF_INSTRUMENTED=1",
        "SOFTHALF_HIGHWAY_DIR": ROOT / "build/deps/highway/include",
        "SOFTHALF_PORT": PORTS[port][0],
        "SOFTHALF_LEVELS": PORTS[port][1],
        "SOFTHALF_FORCE_TWINS": port == "twins",
    }
    run("cmake", "-GNinja", "-S", source, "-B", build, *(f"-D{k}={v}" for k, v in options.items()))


def build_check(build: Path) -> Path:
    run("cmake", "--build", build, "--target", "softhalf-check")
    return build / "softhalf-check"
