#!/usr/bin/env bash
# Passes if a command has this exit status and prints a line that matches. CTest checks only one.
# usage: expect.sh STATUS REGEX COMMAND...
set -uo pipefail
output=$("${@:3}" 2>&1 </dev/null)
status=$?
echo "$output"
((status == $1)) || { echo "exit status $status, not $1"; exit 1; }
grep -Eq -- "$2" <<<"$output" || { echo "no line matches: $2"; exit 1; }
