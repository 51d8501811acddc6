#!/usr/bin/env bash
# Trains small models on PyTorch for aarch64 under qemu, and compares their bits with the host's.
# PYTHON has softhalf, PyTorch and nanobind. The options go to digests.py. It installs about 6 GB.
# usage: integrations/python/tests/aarch64.sh PYTHON [OPTION]...
set -euo pipefail
(($# > 0)) || { sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2; }
python=$("$1" -c 'import sys; print(sys.executable)')
options=("${@:2}")
((${#options[@]} > 0)) || options=(--model=unet --model=lstm)
cd "$(dirname "$0")/../../.."
source tools/setup.sh

# The guest has the host's version of Python, since CMake asks the host's about the ABI.
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
guest=$PWD/build/deps/python$version-aarch64
site=$guest/lib/python$version/site-packages
build=build/python-aarch64
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_guest() {
  need_packages g++-aarch64-linux-gnu qemu-user cmake ninja-build
  from_conda "${guest##*/}" bin/python --platform linux-aarch64 "python=$version" libstdcxx ||
    { say "this needs micromamba or conda, and conda-forge" && exit 1; }
  [[ ! -e $guest/has-pytorch ]] || return 0
  # The wheel does not load without its CUDA libraries.
  say "installing PyTorch for aarch64 into $guest"
  PIP_ROOT_USER_ACTION=ignore "$python" -m pip install --quiet --no-warn-conflicts --upgrade \
    --target "$site" --only-binary :all: --platform=manylinux{2014,_2_{17..28}}_aarch64 \
    numpy==2.5.4 torch==2.14.1
  touch "$guest/has-pytorch"
}

build_package() {
  local highway
  newest_highway
  cmake -S . -B $build -G Ninja --toolchain toolchains/aarch64-linux.cmake -DSOFTHALF_PYTHON=ON \
    -DSOFTHALF_EXAMPLES=OFF -DSOFTHALF_INSTALL=OFF -DSOFTHALF_LEVELS=neon \
    ${highway:+"-DSOFTHALF_HIGHWAY_DIR=$highway"} "-DCMAKE_FIND_ROOT_PATH=$guest" \
    "-DPython_EXECUTABLE=$python" "-DPython_INCLUDE_DIR=$guest/include/python$version" \
    "-Dnanobind_DIR=$("$python" -m nanobind --cmake_dir)" >/dev/null
  cmake --build $build --target softhalf_python -j "${JOBS:-$(nproc)}" >&2
  cp -r integrations/python/softhalf "$scratch"
  # The file is named after the host, and Python also takes one that names no machine.
  cp $build/integrations/python/_native.*.so "$scratch/softhalf/_native.so"
}

# One core of a Raspberry Pi 4. PyTorch crashes on the host's /proc and /sys, which qemu shows.
describe_machine() {
  local cpus=$scratch/root/sys/devices/system/cpu
  mkdir -p "$cpus/cpu0/regs/identification" "$scratch/root/proc"
  ln -s /usr/aarch64-linux-gnu/lib "$scratch/root/lib"
  echo 0 | tee "$cpus/possible" >"$cpus/present"
  echo 0x00000000410fd083 >"$cpus/cpu0/regs/identification/midr_el1"
  printf '%s\n' 'processor : 0' 'Features : fp asimd evtstrm crc32 cpuid' 'CPU implementer : 0x41' \
    'CPU architecture: 8' 'CPU variant : 0x0' 'CPU part : 0xd08' 'CPU revision : 3' '' \
    >"$scratch/root/proc/cpuinfo"
}

install_guest
build_package
describe_machine
program=(integrations/python/tests/digests.py "${options[@]}")
"$python" "${program[@]}" >"$scratch/host.json"
# The guest has no compiler.
SOFTHALF_BRIDGE=0 PYTHONPATH=$scratch qemu-aarch64 -cpu cortex-a72 -L "$scratch/root" \
  "$guest/bin/python" "${program[@]}" | tee "$scratch/aarch64.json"
diff -u "$scratch/host.json" "$scratch/aarch64.json"
say "aarch64 has the bits of $(uname -m), after $SECONDS s"
