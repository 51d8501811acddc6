#!/usr/bin/env bash
# Tests softhalf-train as its users run it.
# usage: trainer.sh TEST COMMAND...
set -euo pipefail
test=$1
trainer=("${@:2}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

train() { "${trainer[@]}" "$@"; }
fail() { echo "FAILED: $*" >&2; exit 1; }

# Every port, level and thread count must print the digests in trainer_digests.txt.
expect_digests() {
  local dtype steps expected actual=
  while read -r dtype steps expected; do
    ((steps <= most_steps)) || continue
    actual=$(train --dtype "$dtype" --steps "$steps" "$@" </dev/null | tail -n 1)
    echo "$dtype, $steps steps $*: $actual"
    [[ $actual == "digest $expected" ]] || fail "expected digest $expected"
  done <"$(dirname "$0")/trainer_digests.txt"
  [[ -n $actual ]] || fail "no digest was checked"
}

short_digests() { most_steps=5 expect_digests --threads 2; }

digests() {
  local most_steps=1000 threads=0 level
  for level in $LEVELS; do expect_digests --level "$level" --threads $((threads++ % 3 + 1)); done
  while ((threads < 3)); do expect_digests --threads $((++threads)); done
}

improvement() { train "$@" | awk '/^initial loss/ { first = $3 } /^final loss/ { print first - $3 }'; }

# usage: expect_share TEST BASELINE OPTION..., where TEST compares the share of fp32's improvement.
expect_share() {
  local share
  share=$(awk "BEGIN { print $(improvement "${@:3}") / $2 }")
  echo "${*:3}: $share of fp32's improvement"
  awk "BEGIN { exit !($share $1) }" || fail "expected $1"
}

learns() {
  local options=(--steps 600) baseline dtype
  baseline=$(improvement --dtype fp32 "${options[@]}")
  awk "BEGIN { exit !($baseline > 4) }" || fail "fp32 improved by only $baseline"
  for dtype in bf16 fp16; do expect_share '>= 0.98' "$baseline" --dtype $dtype "${options[@]}"; done
}

learns_slowly() {
  local options=(--steps 600 --lr 2e-6) baseline dtype
  baseline=$(improvement --dtype fp32 "${options[@]}")
  for dtype in bf16 fp16; do
    expect_share '>= 0.98' "$baseline" --dtype $dtype "${options[@]}"
    expect_share '< 0.5' "$baseline" --dtype $dtype --update nearest "${options[@]}"
  done
}

refuses() { # message, then options
  local output
  output=$(train "${@:2}" 2>&1) && fail "accepted ${*:2}"
  [[ $output == *"$1"* ]] || fail "'$output' does not say '$1'"
}

inputs() {
  : >"$work/empty"
  printf 'short' >"$work/short"
  refuses "cannot read '$work/missing': No such file" "$work/missing"
  refuses "cannot read '$work': Is a directory" "$work"
  refuses 'too short: it has 0 bytes' "$work/empty"
  refuses 'too short: it has 5 bytes' "$work/short"
  refuses '--dtype takes one of' --dtype int8
  refuses '--steps takes a whole number' --steps -1
  refuses '--threads takes a whole number' --threads=0
  refuses '--lr takes a number' --lr nan
  refuses '--level takes one of' --level mmx
  refuses '--seed needs a value' --seed
  refuses 'unknown option --step' --step 3

  local text file
  text=$(for _ in {1..20}; do printf 'Grüße, 世界!\r\n'; done)
  printf '%s' "$text" >"$work/utf 8"
  printf '%s' "$text" | iconv -f UTF-8 -t UTF-16 >"$work/utf16"
  printf '%b' "$(printf '\\%03o' {0..255})" >"$work/binary"
  for file in "$work/utf 8" "$work/utf16" "$work/binary"; do
    train --steps 3 --update kahan "$file" >"$work/output"
    tail -n 1 "$work/output" | grep -Eqx 'digest [0-9a-f]{16}' || fail "no digest for $file"
    iconv -f UTF-8 -t UTF-8 "$work/output" >/dev/null || fail "the output for $file is not UTF-8"
    ! grep -q $'\e' "$work/output" || fail "the output for $file holds an escape"
  done
}

"$test"
