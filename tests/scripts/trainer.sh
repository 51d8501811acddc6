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

digest() { train "$@" </dev/null | tail -n 1; }

# Every port, level and thread count must print the digests in trainer_digests.txt, whose lines are
# a digest and its options. Only the first `lines` are run.
expect_digests() {
  local expected options actual=
  while read -r expected options; do
    # shellcheck disable=SC2086
    actual=$(digest --brief $options "$@")
    echo "$options $*: $actual"
    [[ $actual == "digest $expected" ]] || fail "expected digest $expected"
  done < <(head -n "$lines" "$(dirname "$0")/trainer_digests.txt")
  [[ -n $actual ]] || fail "no digest was checked"
}

short_digests() { lines=2 expect_digests --threads 2; }

digests() {
  local lines=4 threads=0 level
  for level in $LEVELS; do expect_digests --level "$level" --threads $((threads++ % 3 + 1)); done
  while ((threads < 3)); do expect_digests --threads $((++threads)); done
}

improvement() { train --brief "$@" | awk '/^initial loss/ { first = $3 } /^final loss/ { print first - $3 }'; }

# usage: expect_share TEST BASELINE OPTION..., where TEST compares the share of fp32's improvement.
expect_share() {
  local share
  share=$(awk "BEGIN { print $(improvement "${@:3}") / $2 }")
  echo "${*:3}: $share of fp32's improvement"
  awk "BEGIN { exit !($share $1) }" || fail "expected $1"
}

learns() {
  local options=(--steps 400) baseline dtype
  baseline=$(improvement --dtype fp32 "${options[@]}")
  awk "BEGIN { exit !($baseline > 4) }" || fail "fp32 improved by only $baseline"
  for dtype in bf16 fp16; do expect_share '>= 0.98' "$baseline" --dtype $dtype "${options[@]}"; done
}

learns_slowly() {
  local options=(--steps 150 --lr 2e-6) baseline dtype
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
    train --steps 3 --batch 1 --update kahan "$file" >"$work/output"
    tail -n 1 "$work/output" | grep -Eqx 'digest [0-9a-f]{16}' || fail "no digest for $file"
    iconv -f UTF-8 -t UTF-8 "$work/output" >/dev/null || fail "the output for $file is not UTF-8"
    ! grep -q $'\e' "$work/output" || fail "the output for $file holds an escape"
  done
}

decodes() {
  local dtype
  for dtype in bf16 fp16; do
    train --dtype $dtype --steps 20 --threads 2 | tee "$work/output"
    grep -q 'decoding: 0 at batch 1, 0 at batch 3, 0 at batch 16$' "$work/output" || fail "$dtype"
  done
}

resumes() {
  local recipe whole resumed
  for recipe in '--dtype bf16' '--dtype fp16 --lr 0.1' '--dtype fp16 --update master --seed 5' \
    '--dtype bf16 --update kahan --no-flush'; do
    rm -f "$work/saved"
    read -ra recipe <<<"$recipe --batch 2"
    whole=$(digest --brief "${recipe[@]}" --steps 20)
    train --brief "${recipe[@]}" --steps 10 --checkpoint "$work/saved" >/dev/null
    resumed=$(train --brief --steps 20 --threads 2 --checkpoint "$work/saved")
    echo "${recipe[*]}: $whole, resumed: ${resumed##*$'\n'}"
    [[ $resumed == *'resuming after step 10'*"$whole" ]] || fail "resuming changed the result"
  done
}

# Each line of a release's resumed.txt is a checkpoint, its text, and the digest after step 12.
released_checkpoints() {
  local folder name text expected actual=
  for folder in "$(dirname "$0")"/../../compat/*/trainer; do
    while read -r name text expected; do
      install -m 644 "$folder/$name" "$work/saved"
      actual=$(digest --brief --steps 12 --checkpoint "$work/saved" "$folder/$text")
      [[ $actual == "digest $expected" ]] || fail "$name gave $actual, not $expected"
    done <"$folder/resumed.txt"
  done
  [[ -n $actual ]] || fail "no checkpoint was resumed"
}

bad_checkpoints() {
  local quick=(--brief --batch 1 --steps 1) size
  train "${quick[@]}" --checkpoint "$work/good" >/dev/null
  refuses_file() { # message; the file is $work/bad, and must be left as it is
    cp "$work/bad" "$work/before"
    refuses "$1" "${quick[@]}" --checkpoint "$work/bad"
    cmp "$work/bad" "$work/before"
  }
  patched() { cp "$work/good" "$work/bad" && printf '%b' "$2" | dd of="$work/bad" bs=1 seek="$1" conv=notrunc status=none; }

  for size in 5 30 41 5000 $(($(wc -c <"$work/good") - 1)); do
    head -c "$size" "$work/good" >"$work/bad"
    refuses_file 'is truncated'
  done
  : >"$work/bad" && refuses_file 'is not a checkpoint'
  cp "$0" "$work/bad" && refuses_file 'is not a checkpoint'
  patched 16 '\x02' && refuses_file 'has format version 2'
  patched 9000 'oops' && refuses_file 'is damaged'
  cat "$work/good" "$0" >"$work/bad" && refuses_file 'is damaged'
  refuses 'another --dtype' --dtype fp16 --checkpoint "$work/good"
  refuses "cannot write '$work/no/folder'" "${quick[@]}" --checkpoint "$work/no/folder"

  # A write that fails half way leaves the old checkpoint, and nothing beside it.
  cp "$work/good" "$work/before"
  (trap '' XFSZ && ulimit -f 100 && refuses 'cannot write' --steps 2 --checkpoint "$work/good")
  cmp "$work/good" "$work/before"
  ! compgen -G "$work/good.*" || fail "a partial file was left"
}

# Runs whose result must not replace a good checkpoint.
keeps_good_checkpoints() {
  local dtype good=(--brief --checkpoint "$work/good")
  head -c 700 "$0" >"$work/text"
  refuses_run() { # message, then options
    cp "$work/good" "$work/before"
    refuses "$1" "${good[@]}" "${@:2}"
    cmp "$work/good" "$work/before"
  }
  for dtype in fp16 bf16 fp32; do
    rm -f "$work/good"
    train "${good[@]}" --dtype $dtype --batch 2 --steps 30 "$work/text" >/dev/null
    refuses_run 'try a lower --lr' --steps 60 --lr 1 "$work/text"
  done
  refuses_run 'name its text file' --steps 31
  chmod a-w "$work/good"
  refuses_run 'is read-only' --steps 31 "$work/text"
  train "${good[@]}" --steps 30 "$work/text" >/dev/null || fail "a finished run had to write"

  chmod 640 "$work/good"
  mkdir "$work/links"
  ln -s ../good "$work/links/old"
  ln -s ../new "$work/links/new"
  train --brief --steps 31 --checkpoint "$work/links/old" "$0" >"$work/output" 2>&1
  grep -q 'note: the checkpoint was trained on another text' "$work/output" || fail "no note"
  train --brief --steps 1 --checkpoint "$work/links/new" >/dev/null
  [[ -L $work/links/old && -L $work/links/new && -f $work/new ]] || fail "a link was replaced"
  [[ $(stat -c %a "$work/good") == 640 ]] || fail "the permissions changed"
  [[ $(train "${good[@]}" --steps 31 "$0") == *'after step 31'* ]] || fail "the link's file is old"
}

# usage: limited ULIMIT_OPTION VALUE COMMAND...
limited() { (ulimit -c 0 "$1" "$2" && "${@:3}"); }

scarce_resources() {
  local quick=(--brief --batch 1 --checkpoint "$work/saved")
  train "${quick[@]}" --steps 1 >/dev/null
  # SIGXFSZ kills it in the middle of a save.
  ! limited -f 100 train "${quick[@]}" --steps 2 >/dev/null 2>&1 || fail "it was not killed"
  compgen -G "$work/saved.partial-*" >/dev/null || fail "it was not killed during a save"
  touch "$work/saved.partial-notes"
  flock "$work/saved.partial-1" "${trainer[@]}" "${quick[@]}" --steps 2 >/dev/null
  [[ $(cd "$work" && echo saved*) == 'saved saved.partial-1 saved.partial-notes' ]] ||
    fail "only the dead writer's file should be gone: $(ls "$work")"

  ! train --brief --steps 1 >/dev/full 2>"$work/errors" || fail "a full device went unnoticed"
  grep -q 'cannot write to standard output' "$work/errors" || fail "no message for a full device"

  truncate -s 3G "$work/huge"
  local message="cannot read '$work/huge': it does not fit in the memory limit of 2048 MiB"
  limited -v $((2 << 20)) refuses "$message" "$work/huge"
  limited -v $((2 << 20)) refuses "$message" --checkpoint "$work/huge"
}

"$test"
