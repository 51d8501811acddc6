#!/usr/bin/env bash
# Tries a GPU port on a real card: the digests, the models, the benchmark and the tests. It needs no
# network and no compiler, and ends within ten minutes. `./run card` puts it beside its programs.
# usage: card.sh [DEVICE_NUMBER]
set -uo pipefail
cd "$(dirname "$0")" || exit
programs=(softhalf-tests-*)
port=${programs[0]#softhalf-tests-}
device=$port:${1:-0}
failed=()

# usage: step NAME SECONDS COMMAND... One that fails does not stop the others.
step() {
  echo "=== $1 (after $SECONDS s)"
  timeout "$2" "${@:3}" || failed+=("$1")
}

listing=$(./softhalf-check --devices)
echo "$listing"
grep -q "^$device " <<<"$listing" || { echo "card.sh: there is no $device" >&2 && exit 1; }
step digests 150 ./softhalf-check --device "$device"
step models 60 ./softhalf-gpu-train "$device"
step benchmark 150 "./softhalf-bench-$port" "${1:-0}"
step tests 220 env "SOFTHALF_DEVICE=$device" "./softhalf-tests-$port" --gtest_brief=1
((${#failed[@]} == 0)) || { echo "=== FAILED on $device: ${failed[*]}" && exit 1; }
echo "=== passed on $device in $SECONDS s"
