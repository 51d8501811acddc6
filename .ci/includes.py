"""Checks that includes point one way: each folder may include only those listed for it."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = {"softhalf"}
LAYERS = {"api", "check", "gpu", "hwy", "ops", "port.h", "simd", "spec"} | PUBLIC

# The first prefix that fits a path applies. All other code uses the public API alone.
ALLOWED = {
    "lib/api/": {"api", "check", "ops", "port.h", "simd", "spec"},
    "lib/check/": {"check", "simd"},
    "lib/gpu/": {"gpu", "check", "simd", "spec"},
    "lib/ops/": {"ops", "port.h", "simd", "spec"},
    "lib/simd/": {"simd", "hwy", "spec"},
    "lib/spec/": {"spec"},
    "ports/cuda/": {"gpu", "simd", "spec"},
    "ports/opencl/": {"gpu", "simd", "spec"},
    "ports/": {"port.h", "simd"},
    "compat/": {"port.h", "simd"},
    "tests/odd-port/": {"simd"},
    "tests/gpu/": {"gpu", "spec"},
    "tests/install/": {"hwy"},
    "tests/": {"spec"},
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](?:\.\./)*(?:lib/)?([^/">]+)', re.MULTILINE)


def faults(path: str) -> list[str]:
    allowed = next((names for prefix, names in ALLOWED.items() if path.startswith(prefix)), set())
    included = set(INCLUDE.findall((ROOT / path).read_text())) & LAYERS
    return [f"{path} may not include {name}" for name in sorted(included - allowed - PUBLIC)]


def main() -> int:
    listing = ["git", "ls-files", "*.c", "*.cc", "*.h", "*.hpp", "*.cl", "*.cu"]
    paths = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    found = [fault for path in paths for fault in faults(path)]
    print("\n".join(found) or f"includes: all {len(paths)} files point one way")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
