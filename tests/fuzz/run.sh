#!/usr/bin/env bash
# usage: tests/fuzz/run.sh [SECONDS [api | checkpoint | safetensors | folder | image]...]
# Runs each fuzzer for that long, in a configured build/sanitize. The corpora and any failing input
# stay in build/sanitize/fuzz/. To replay an input, pass it to the fuzzer.
set -euo pipefail
seconds=${1:-1200}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 [SECONDS [FUZZER]...], where SECONDS is a whole number above 0" >&2
  exit 2
fi
cd "$(dirname "$0")/../../build/sanitize"
targets=("${@:2}")
(($# > 1)) || targets=(api checkpoint safetensors folder image)
cmake --build . --target "${targets[@]/#/softhalf-fuzz-}"
for target in "${targets[@]}"; do
  mkdir -p "fuzz/$target"
  seeds=../../examples/pretrained/fuzz/seeds/$target options=(-max_len=400)
  [[ ! -d $seeds ]] || options=(-max_len=8192 -reduce_inputs=0 "$seeds")
  "./softhalf-fuzz-$target" -max_total_time="$seconds" -timeout=300 -print_funcs=0 -entropic=0 \
    -artifact_prefix="fuzz/$target-" "fuzz/$target" "${options[@]}"
done
