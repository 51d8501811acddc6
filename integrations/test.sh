#!/usr/bin/env bash
# Tests the Python package as it is installed, and the BLAS library against OpenBLAS and MKL's headers.
# It installs what it needs. `slow` runs the long tests instead, and `bench` the benchmark.
# `tools` only installs PyTorch and the other packages.
# usage: integrations/test.sh [--oldest | --newest | --openblas] [slow | tools | bench [OPTION]...]
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

# PyPI's PyTorch brings gigabytes of CUDA, so only the oldest and the newest version come from there.
# MKL is slow on AMD's CPUs, where the build with OpenBLAS is the stronger peer.
flavour=pytorch packages=(pytorch-cpu=2.14) wheels=()
case ${1:-} in
  --oldest) packages=(python=3.13) wheels=(torch==2.11.0) ;;
  --newest) packages=(python=3.13) wheels=(torch==2.16.0) ;;
  --openblas) packages=('pytorch=2.13=cpu_generic*' 'libblas=*=*openblas') ;;
esac
[[ ! ${1:-} =~ ^--(oldest|newest|openblas)$ ]] || { flavour=pytorch${1#-} && shift; }
mode=${1:-}
python=$PWD/build/deps/$flavour/bin/python
build=build/$flavour
settings=(-C "build-dir=$build" -C cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
  -C "cmake.define.SOFTHALF_WERROR=${CI:-false}"
  -C cmake.define.CMAKE_DISABLE_PRECOMPILE_HEADERS=ON) # which would defeat ccache
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PIP_ROOT_USER_ACTION=ignore HF_HUB_DISABLE_PROGRESS_BARS=1 TRANSFORMERS_VERBOSITY=error
export HF_HUB_DISABLE_TELEMETRY=1

step() {
  say "$* (after $SECONDS s)"
  "$@"
}

install_tools() {
  need_packages g++ cmake ninja-build ccache git pocketsphinx-testdata
  from_conda "$flavour" bin/pip pip "${packages[@]}" ||
    { say "this needs micromamba, mamba or conda, and conda-forge" && exit 1; }
  "$python" -m pip install --quiet "${wheels[@]}" accelerate==1.15.0 datasets==5.2.0 \
    expecttest==0.3.0 ml-dtypes==0.6.0 mypy==1.16.1 nanobind==3.1.0 peft==0.22.0 pillow==13.0.0 \
    pytest==9.2.0 scikit-build-core==1.1.2 transformers==5.23.0 trl==1.21.0
  "$python" -m pip install --quiet --no-deps scikit-image==0.26.0 # for its photographs
  local highway
  newest_highway
  export SOFTHALF_HIGHWAY_DIR=$highway
  # One instruction level is enough to test: the core's own tests compare them.
  local levels=avx2
  [[ $mode != bench ]] || levels='avx2;avx512'
  if grep -qw avx2 /proc/cpuinfo; then export SOFTHALF_LEVELS=${SOFTHALF_LEVELS:-$levels}; fi
  # With relative paths, the build from a clone finds the core in the cache.
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=$PWD/build/deps/ccache CCACHE_BASEDIR=/
}

install_from_checkout() {
  "$python" -m pip install --quiet --force-reinstall --no-build-isolation "${settings[@]}" .
}

# usage: install_afresh [OPTION]... SOURCE. Into an environment that has NumPy alone.
install_afresh() {
  "$python" -m venv --clear --without-pip "$scratch/venv"
  "$python" -m pip --python "$scratch/venv/bin/python" install --quiet numpy "$@"
  "$scratch/venv/bin/python" -I -c 'if True:
    import numpy, softhalf
    ones = numpy.ones((4096, 2), numpy.float16)
    assert (softhalf.gemm(ones.T, ones) == 4096).all()'
}

install_from_wheel() {
  "$python" -m pip wheel --quiet --no-build-isolation --wheel-dir "$scratch" "${settings[@]}" .
  install_afresh "$scratch"/softhalf-*.whl
}

# The last commit, built in isolation as a user would.
install_from_git() { install_afresh "${settings[@]}" "git+file://$PWD"; }

check_types() {
  # The sources, beside the stub that the build wrote for the extension module.
  cp -r integrations/python/softhalf "$scratch"
  cp "$build"/integrations/python/_native.pyi "$scratch/softhalf"
  "$python" -m mypy "$scratch/softhalf" integrations/python/examples bench/peers
}

check_bindings() {
  need_packages clang-tidy-19
  find integrations/python/native -name '*.cc' -print0 |
    xargs -0 -n 1 -P "${JOBS:-$(nproc)}" clang-tidy-19 --quiet -p "$build" \
      --header-filter='/integrations/python/native/' 2> >(grep -v 'warnings generated' >&2)
  local includes
  mapfile -t includes < <("$python" -c 'if True:
    from torch.utils.cpp_extension import include_paths
    for folder in include_paths(): print("-isystem" + folder)')
  clang-tidy-19 --quiet --header-filter=/torch/bridge/ integrations/python/softhalf/torch/bridge/*.cc \
    -- -std=c++20 -Wall -Wextra "${includes[@]}" 2> >(grep -v 'warnings generated' >&2)
}

# The installed library: beside OpenBLAS, in programs that know only its headers or MKL's, and from CMake.
test_blas() {
  local prefix=$scratch/prefix
  cmake -S . -B "$build" -DSOFTHALF_INSTALL=ON -DCMAKE_INSTALL_LIBDIR=lib >/dev/null
  cmake --build "$build" --target softhalf_cblas softhalf_cblas_shared >/dev/null
  cmake --install "$build" --prefix "$prefix" >/dev/null
  integrations/cblas/tests/peers.sh "$prefix"
  cmake -S integrations/cblas/tests -B "$scratch/consumer" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
  cmake --build "$scratch/consumer" >/dev/null
  "$scratch/consumer/consumer"
  tests/abi/exports.sh readelf "$prefix/lib/libsofthalf_cblas.so"
}

case $mode in
  '' | slow | tools | bench) ;;
  *) sed -n 's/^# usage/usage/p;T;q' "$0" >&2 && exit 2 ;;
esac
step install_tools
[[ $mode != tools ]] || exit 0
step install_from_checkout
case $mode in
  slow)
    step "$python" -m pytest --capture=no -m slow
    step integrations/python/tests/aarch64.sh "$python"
    ;;
  bench) "$python" integrations/python/examples/benchmark.py "${@:2}" ;;
  *)
    step "$python" -m pytest --quiet -m 'not slow'
    [[ $flavour == pytorch ]] || exit 0 # The rest does not depend on the build of PyTorch.
    step check_types
    step check_bindings
    step install_from_wheel
    step install_from_git
    step test_blas
    say "passed in $SECONDS s"
    ;;
esac
