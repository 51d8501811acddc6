#!/usr/bin/env bash
# Runs a command if the device is there, and otherwise exits with CTest's status for a skipped test.
# usage: on_device.sh SOFTHALF_CHECK DEVICE COMMAND...
set -euo pipefail
listing=$("$1" --devices)
grep -q "^$2 " <<<"$listing" || { printf '%s\nskipped: there is no %s\n' "$listing" "$2"; exit 77; }
exec "${@:3}"
