#!/usr/bin/env bash
# Passes if a command has this exit status and prints a line that matches each regex. CTest checks only
# one of the two.
# usage: expect.sh STATUS REGEX[&&REGEX]... COMMAND...
set -uo pipefail
output=$("${@:3}" 2>&1 </dev/null)
status=$?
echo "$output"
((status == $1)) || { echo "exit status $status, not $1"; exit 1; }
while IFS= read -r regex; do
  grep -Eq -- "$regex" <<<"$output" || { echo "no line matches: $regex"; exit 1; }
done <<<"${2//&&/$'\n'}"
