#!/usr/bin/env bash
# Uses softhalf in each way that a new user might, from an empty folder outside the checkout. Each
# program must print the same bits. `./run test install` first builds build/native and build/aarch64.
# usage: run.sh [ROUTE]...
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/install/checks.sh
source "$root/tests/install/checks.sh"

# The installed tree has moved, so this also shows that nothing in it knows where it was put.
route_find_package() { use_package "$prefix"; }

route_pkg_config() {
  use_pkg_config cc "$prefix"
  expect_digests ./app
}

route_cpack() {
  unpack native x86_64
  use_package "$PWD/unpacked"
}

route_cpack_aarch64() {
  local qemu=(qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu)
  unpack aarch64 aarch64
  build_project find-package -DCMAKE_PREFIX_PATH="$PWD/unpacked" \
    --toolchain "$root/toolchains/aarch64-linux.cmake"
  expect_digests "${qemu[@]}" build/app
  use_pkg_config aarch64-linux-gnu-gcc unpacked
  expect_digests "${qemu[@]}" ./app
}

# Debian has no static libhwy, so the program's Highway is Debian's headers. Unoptimised, its inline
# functions become symbols that the linker could take for softhalf's.
route_static() {
  cc -c -I"$prefix/include" "$projects/app/digests.c"
  c++ -static -O0 -DNDEBUG -DHWY_COMPILE_ONLY_STATIC -mssse3 -I"$prefix/include" \
    "$projects/app/neighbours.cc" digests.o -L"$prefix/lib" -lsofthalf_cblas -lsofthalf -lopenblas \
    -o app
  expect_none "dynamic dependencies" "$(dynamic_entries NEEDED app)"
  expect_digests ./app
}

route_readme() { "$root/tests/install/readme.sh" "$root/README.md" "$prefix"; }

# A static library of one level, which has FMA.
route_add_subdirectory() {
  local library=build/softhalf/lib/libsofthalf.a
  build_parent add-subdirectory -DSOFTHALF_LEVELS=avx2 -DSOFTHALF_HIGHWAY_DIR="$highway"
  expect_digests build/app
  expect_golden_digests $library
  expect_none "code for link-time optimisation" "$(readelf -SW $library | sed -n '/\.gnu\.lto_/p')"

  cc -O2 -flto -I"$root/include" "${app_sources[@]}" $library -lm -o portable
  "$root/tests/scripts/expect.sh" 1 '^cpu: lacks' qemu-x86_64 -cpu qemu64 ./portable
}

# Shared libraries of the oldest level, with the Highway that CMake finds. They are then installed.
route_fetch_content() {
  build_parent fetch-content -DSOFTHALF_LEVELS=sse2
  expect_digests build/app

  cmake -B build -S "$projects/fetch-content" -DSOFTHALF_INSTALL=ON
  cmake --build build
  install_and_move build shared
  local lib=$PWD/shared/lib name
  for name in softhalf softhalf_cblas; do
    diff <(dynamic_entries SONAME "$lib/lib$name.so") - <<<"lib$name.so.0"
    expect_none "dependencies beyond libc" "$(dynamic_entries NEEDED "$lib/lib$name.so" |
      sed -E '/^(lib(c|m|pthread|softhalf)\.|ld-linux)/d')"
    "$root/tests/abi/exports.sh" readelf "$lib/lib$name.so"
  done

  rm -r build
  use_package "$PWD/shared"
  use_pkg_config cc shared -Wl,-rpath,"$lib"
  expect_digests qemu-x86_64 -cpu qemu64 ./app
  expect_golden_digests "$lib/libsofthalf.so" -Wl,-rpath,"$lib"
  cc -Ishared/include "$root/integrations/cblas/tests/cblas_test.c" -L"$lib" -lsofthalf_cblas -lm \
    -pthread -Wl,-rpath,"$lib" -o blas
  qemu-x86_64 -cpu qemu64 ./blas
}

# An installed Highway that is too old gives way to a newer one, or else to the fetched one, whose
# place a local copy takes here. One that the user has named is refused.
route_old_highway() {
  local configure=(cmake -S softhalf -B build -DCMAKE_INCLUDE_PATH="$PWD/old"
    -DFETCHCONTENT_SOURCE_DIR_SOFTHALF_HIGHWAY="$highway")
  local expect=$root/tests/scripts/expect.sh
  copy_as_repository softhalf
  mkdir -p old/hwy
  touch old/hwy/base.h
  printf '#define HWY_%s\n' 'MAJOR 1' 'MINOR 0' 'PATCH 2' >old/hwy/highway.h
  "$expect" 0 '1.0.2 in .* is too old&&Highway 1.0.3 from /usr/include' "${configure[@]}"
  rm -r build
  "$expect" 0 'so fetching&&Highway 1.4.0 from' "${configure[@]}" -DCMAKE_IGNORE_PATH=/usr/include
  "$expect" 1 'needs Highway 1.0.3' "${configure[@]}" -DSOFTHALF_HIGHWAY_DIR="$PWD/old"
}

# usage: compile_for TOOLCHAIN FLAGS LEVELS. A baseline file and one of each level, without warning.
compile_for() {
  local level objects=(lib/CMakeFiles/softhalf_baseline.dir/core/cpu.cc.o)
  rm -rf build
  "$root/tests/scripts/expect.sh" 0 "levels ${3// /;}\$" cmake -G Ninja -S "$root" -B build \
    --toolchain "$root/toolchains/$1.cmake" -DSOFTHALF_CPU_FLAGS="$2" -DSOFTHALF_HIGHWAY_DIR="$highway"
  for level in $3; do objects+=("lib/CMakeFiles/softhalf_$level.dir/simd/memory.cc.o"); done
  ninja -C build "${objects[@]}" >output
  expect_none "warnings" "$(sed -n /warning/p output)"
}

# The flags that boards' own compilers and projects have. The last are those of Raspberry Pi OS.
route_board_flags() {
  compile_for aarch64-linux -mcpu=cortex-a76+crypto 'neon a53 fmlal'
  compile_for armv7-linux '-mcpu=cortex-a72 -mfpu=neon-fp-armv8' vfpv4
  compile_for armv7-linux '-marm -mcpu=arm1176jzf-s -mfpu=vfp' 'scalar vfpv4'
}

routes=("$@")
(($# > 0)) || routes=(find_package pkg_config cpack cpack_aarch64 static readme add_subdirectory
  fetch_content old_highway board_flags)
grep -qw avx2 /proc/cpuinfo || fail "these tests need an x86-64 CPU with AVX2"

highway=$(sed -n 's/^SOFTHALF_HIGHWAY_DIR:[A-Z]*=//p' "$root/build/native/CMakeCache.txt")
start_routes
install_and_move "$root/build/native" "$prefix"
# The test suite vouches for the bits of this build.
cc -I"$prefix/include" "${app_sources[@]}" -L"$prefix/lib" -lsofthalf -lm -o "$work/plain"
"$work/plain" >"$work/digests"

run_routes install "${routes[@]}"
