#!/usr/bin/env bash
# Shows that the slow path is needed, and that it is enough, on sse2 and armv7.
# usage: slow_path.sh tests_need_it|training
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup.sh
test=$1
work=$PWD/build/slow-path/$test

fail() { echo "FAILED: $*" >&2; exit 1; }

# A copy of the tree in which no Watch ever trips.
copy_without_slow_path() {
  mkdir "$work/source"
  tar -c --exclude=./build --exclude=./.git . | tar -x -C "$work/source"
  local file=lib/simd/sticky_flags.h
  sed -i 's/return is_on_ && Lower() != 0;/return false;/' "$work/source/$file"
  ! cmp -s $file "$work/source/$file" || fail "the slow path was not switched off"
}

# usage: build NAME SOURCE LEVELS TARGET...
build() {
  local options=("-DSOFTHALF_LEVELS=$3" -DSOFTHALF_TESTS=ON -DSOFTHALF_UNIT_TESTS=ON
    "-DSOFTHALF_HIGHWAY_DIR=$PWD/build/deps/highway/include")
  [[ $1 != armv7* ]] || options+=(--toolchain "$2/toolchains/armv7-linux.cmake"
    -DCMAKE_EXE_LINKER_FLAGS=-static)
  cmake -GNinja -S "$2" -B "$work/$1" "${options[@]}" >/dev/null
  cmake --build "$work/$1" --target "${@:4}" >"$work/log" || { cat "$work/log" && exit 1; }
}

# usage: expect_failure PATTERN COMMAND...
expect_failure() {
  ! "${@:2}" >"$work/output" 2>&1 || fail "it passes without the slow path: ${*:2}"
  echo "${*:2}: $(grep -c "$1" "$work/output") times '$1'"
  grep -q "$1" "$work/output" || fail "it failed for another reason"
}

tests_need_it() {
  copy_without_slow_path
  build x86 "$work/source" sse2 softhalf-check softhalf-tests
  build armv7 "$work/source" vfpv4 softhalf-check softhalf-tests
  local start
  for start in "$work/x86" "qemu-arm -cpu cortex-a7 $work/armv7"; do
    # shellcheck disable=SC2086
    expect_failure 'FAILED .*:whole-range' $start/softhalf-check --no-timing
    ! grep FAILED "$work/output" | grep -v :whole-range || fail "ordinary data needs the slow path"
    # shellcheck disable=SC2086
    expect_failure 'it differs from the reference' $start/softhalf-tests --gtest_filter='EachOperation.*'
  done
}

digest() { "$@" --brief --steps 600 | tail -n 1; }

# The default recipe stays in fp32's normal range. The other leaves it in step 26.
training() {
  build x86 "$PWD" 'sse2;avx2' softhalf-train
  build armv7 "$PWD" vfpv4 softhalf-train
  local recipe fused actual
  for recipe in '--no-flush --batch 1 --lr 0.1' '--no-flush --threads 2'; do
    read -ra recipe <<<"$recipe"
    fused=$(digest "$work/x86/softhalf-train" --level avx2 "${recipe[@]}")
    for actual in "$(digest "$work/x86/softhalf-train" --level sse2 "${recipe[@]}")" \
      "$(digest qemu-arm -cpu cortex-a7 "$work/armv7/softhalf-train" "${recipe[@]}")"; do
      echo "${recipe[*]}: $actual"
      [[ $actual == "$fused" && $fused == digest* ]] || fail "avx2 gave $fused"
    done
  done
}

rm -rf "$work" && mkdir -p "$work"
need_packages g++-arm-linux-gnueabihf qemu-user
"$test"
