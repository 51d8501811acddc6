#!/usr/bin/env bash
# Holds each code block of a page to its word, against an installed softhalf. A C or C++ block is a
# whole program, and a text block after it is its exact output. Shell commands are steps of .ci/run.
# usage: readme.sh PAGE PREFIX
set -euo pipefail
page=$1 prefix=$2
ci=$(dirname "$0")/../../.ci/run
blocks=$(mktemp -d)
trap 'rm -rf "$blocks"' EXIT

# Each block becomes <line number>.<language>.
awk -v folder="$blocks" '
  /^ *```/ { sub(/^ *```/, ""); file = file ? "" : sprintf("%s/%04d.%s", folder, NR, $0); next }
  file { print >file }' "$page"

run_program() { # source, compiler and its options
  "${@:2}" -Wall -Wextra -Wpedantic -Werror -I"$prefix/include" "$1" -L"$prefix/lib" -lsofthalf -lm \
    -o "$blocks/.program"
  "$blocks/.program" >"$blocks/.output"
}

for block in "$blocks"/*; do
  echo "$page, line ${block##*/}"
  case $block in
    *.c) run_program "$block" cc -std=c99 ;;
    *.cpp) run_program "$block" c++ -std=c++17 ;;
    *.text) diff "$block" "$blocks/.output" ;;
    *.sh)
      while read -r command; do
        grep -qE -- "^ *step $command( --.*)?$" "$ci" || { echo "CI does not run: $command" && exit 1; }
      done < <(sed 's/ *#.*//; /^$/d' "$block")
      ;;
    *) echo "nothing runs a block of this language" && exit 1 ;;
  esac
done
[[ -e $blocks/.output ]] || { echo "$page has no program" && exit 1; }
