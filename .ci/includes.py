"""Checks that includes point one way: each folder may include only those listed for it."""

import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = {"softhalf"}
LAYERS = {"core", "gpu", "hwy", "loops", "ops", "port.h", "simd", "spec"} | PUBLIC

# The first pattern that fits a path applies. All other code uses the public API alone.
ALLOWED = {
    "lib/ops/*/op.h": {"core", "ops"},
    "lib/ops/*/api.cc": {"core", "ops", "spec"},
    "lib/ops/*/gpu.*": {"gpu", "ops", "spec"},
    "lib/ops/*/device*": {"gpu", "ops", "spec"},
    "lib/ops/*": {"core", "loops", "ops", "simd", "spec"},
    "lib/core/*": {"core", "port.h", "simd"},
    "lib/gpu/*": {"core", "gpu", "simd", "spec"},
    "lib/loops/*": {"loops", "port.h", "simd"},
    "lib/simd/*": {"hwy", "port.h", "simd", "spec"},
    "lib/spec/*": {"spec"},
    "ports/cuda/*": {"gpu", "simd", "spec"},
    "ports/opencl/*": {"gpu", "simd", "spec"},
    "ports/*": {"port.h", "simd"},
    "compat/*": {"port.h", "simd"},
    "tests/odd-port/*": {"simd"},
    "tests/gpu/*": {"gpu", "spec"},
    "tests/install/*": {"hwy"},
    "tests/*": {"spec"},
}
# The tests' own ops/ has these, and the library's has not.
REFERENCE = re.compile(r'"ops/\w+/reference\.h"')
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](?:\.\./)*(?:lib/)?([^/">]+)', re.MULTILINE)


def faults(path: str) -> list[str]:
    allowed = next((names for where, names in ALLOWED.items() if fnmatch(path, where)), set())
    included = set(INCLUDE.findall(REFERENCE.sub("", (ROOT / path).read_text()))) & LAYERS
    return [f"{path} may not include {name}" for name in sorted(included - allowed - PUBLIC)]


def main() -> int:
    listing = ["git", "ls-files", "*.c", "*.cc", "*.h", "*.hpp", "*.cl", "*.cu"]
    paths = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    found = [fault for path in paths for fault in faults(path)]
    print("\n".join(found) or f"includes: all {len(paths)} files point one way")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
