#!/usr/bin/env bash
# Runs tests on Oclgrind's simulator, which reports faults only in its log. They must also pass, and
# reach every kernel, or those that KERNELS names.
# usage: oclgrind.sh [OPTION]... COMMAND...
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
status=0
# Not --log, whose file each new context empties.
oclgrind --data-races --uniform-writes --inst-counts --num-threads 1 --max-errors 20 \
  "$@" >"$work/output" 2>"$work/log" || status=$?
grep -Ev '^( +[0-9,]+ - |Instructions executed|$)' "$work/output"
# Its compiler counts the loops that it has not unrolled.
if grep -Ev '^[0-9]+ warnings? generated.$' "$work/log"; then exit 1; fi
kernels=$(grep -rhoP '^GPU_KERNEL(S\(| )gpu_\K\w+' "$(dirname "$0")/../../lib")
for kernel in ${KERNELS:-$kernels}; do
  grep -q "for kernel 'gpu_$kernel'" "$work/output" || { echo "gpu_$kernel never ran"; status=1; }
done
exit $status
