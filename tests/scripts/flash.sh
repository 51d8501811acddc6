#!/usr/bin/env bash
# The flash that an image takes, with all that it pulls in from libc and libgcc.
# usage: flash.sh NM IMAGE LIMIT
set -euo pipefail
nm=$1 image=$2 limit=$3
bytes=$("${nm%nm}size" "$image" | awk 'NR == 2 { print $1 + $2 }')
echo "flash: $bytes bytes, limit $limit"
symbols=$("$nm" "$image")
grep -q softhalf_optimizer_step <<<"$symbols"
# A program pays only for the operations that it calls, and none needs a heap.
if grep -E 'CrossEntropy|SumSquares|SoftmaxBackward|LogOf|PackWeights|softhalf_convert|malloc' <<<"$symbols"; then
  exit 1
fi
((bytes <= limit))
