#!/usr/bin/env bash
# Uses the source archive in each way that a new user might, from an empty folder. All but pip, which
# fetches its build tools, run with no network. Each program must print the same bits.
# usage: release.sh [ROUTE]...
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/install/checks.sh
source "$root/tests/install/checks.sh"

offline() { unshare --map-root-user --net "$@"; }

extract() { tar -xzf "$archive" --one-top-level=softhalf --strip-components=1; }

# usage: build_offline SOURCE [CMAKE_OPTION]... It must take the archive's Highway, not the system's.
build_offline() {
  offline "$root/tests/scripts/expect.sh" 0 'Highway 1.4.0 from .*/third_party/highway$' \
    cmake -G Ninja -S "$1" -B build -DSOFTHALF_LEVELS=$level "${@:2}"
  offline cmake --build build --parallel "$jobs"
}

# The golden digests vouch for this build, and so for the bits that the other routes must give.
route_archive() {
  extract
  build_offline softhalf
  build/softhalf-check --no-timing
  install_and_move build "$prefix"
  cc -I"$prefix/include" "${app_sources[@]}" -L"$prefix/lib" -lsofthalf -lm -o plain
  ./plain >"$work/digests"
}

route_find_package() { use_package "$prefix"; }

route_add_subdirectory() {
  extract
  build_offline "$projects/add-subdirectory" -DSOFTHALF_SOURCE="$PWD/softhalf"
  expect_digests build/app
}

route_fetch_content() {
  build_offline "$projects/fetch-archive" -DSOFTHALF_ARCHIVE="$archive"
  expect_digests build/app
}

# usage: conan_create [OPTION]...
conan_create() {
  export CONAN_HOME=$PWD/home PATH=$root/build/deps/conan/bin:$PATH
  extract
  conan profile detect
  offline conan create softhalf --no-remote -o "&:levels=$level" -c tools.build:jobs="$jobs" "$@"
  expect_digests softhalf/build/conan/*/app
}

route_conan() {
  conan_create
  expect_none "shared libraries" "$(dynamic_entries NEEDED softhalf/build/conan/*/blas | sed -n /softhalf/p)"
}

route_conan_shared() {
  conan_create -o '&:shared=True'
  grep softhalf_cblas <<<"$(dynamic_entries NEEDED softhalf/build/conan/*/blas)"
}

route_pip() {
  python3 -m venv venv
  SOFTHALF_LEVELS=$level CMAKE_BUILD_PARALLEL_LEVEL=$jobs venv/bin/pip install --verbose numpy "$archive" 2>&1 | tee output
  grep 'Highway 1.4.0 from .*/third_party/highway$' output
  venv/bin/python -I -c 'if True:
    import numpy, softhalf
    ones = numpy.ones((4096, 2), numpy.float16)
    assert (softhalf.gemm(ones.T, ones) == 4096).all()'
}

routes=("$@")
(($# > 0)) || routes=(find_package add_subdirectory fetch_content conan conan_shared pip)
grep -qw avx2 /proc/cpuinfo || fail "these tests need an x86-64 CPU with AVX2"
# One level is enough: the presets compare them.
level=avx2 jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

start_routes
archive=$("$root/tools/archive.sh" "$work")
cmp "$archive" "$("$root/tools/archive.sh" "$work/again")" || fail "two archives of one commit differ"
run_routes release archive "${routes[@]}"
