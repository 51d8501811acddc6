#!/usr/bin/env bash
# Trains both models on a device, which must end with the digests of the CPU's own example programs.
# usage: models.sh SOFTHALF_TRAIN SOFTHALF_CNN STEPS BATCH COMMAND...
# STEPS and BATCH are the transformer's. COMMAND starts softhalf-gpu-train.
set -euo pipefail
options=(--steps "$3" --batch "$4")

# usage: expect DIGEST MODEL OPTION...
expect() {
  local output
  output=$("${command[@]}" --model "${@:2}") || { echo "$output"; exit 1; }
  echo "$output"
  [[ -n $1 && $(grep -c "digest $1\$" <<<"$output") == 2 ]] || { echo "expected digest $1"; exit 1; }
}

command=("${@:5}")
expect "$("$1" --brief "${options[@]}" | sed -n 's/^digest //p')" transformer "${options[@]}"
expect "$("$2" | sed -n 's/^channels last.*digest //p')" cnn
