#!/usr/bin/env bash
# usage: tests/fuzz/run.sh [SECONDS [api | checkpoint | safetensors]...]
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
(($# > 1)) || targets=(api checkpoint safetensors)
cmake --build . --target "${targets[@]/#/softhalf-fuzz-}"
for target in "${targets[@]}"; do
  mkdir -p "fuzz/$target"
  "./softhalf-fuzz-$target" -max_total_time="$seconds" -timeout=300 -max_len=400 -print_funcs=0 \
    -entropic=0 -artifact_prefix="fuzz/$target-" "fuzz/$target"
done
