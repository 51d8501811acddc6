#!/usr/bin/env bash
# Runs a command on Oclgrind's simulator, which reports faults only in its log.
# usage: oclgrind.sh COMMAND...
set -euo pipefail
log=$(mktemp)
trap 'rm -f "$log"' EXIT
status=0
oclgrind --data-races --uniform-writes --uninitialized --check-api --num-threads 1 --max-errors 20 \
  --log "$log" "$@" || status=$?
cat "$log"
[[ ! -s $log ]] || exit 1
exit $status
