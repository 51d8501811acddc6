#!/usr/bin/env bash
# The DLL needs only Windows' own, and no wide vector of its can fault on a stack aligned to 16 bytes.
# usage: dll.sh OBJDUMP DLL
set -euo pipefail
objdump=$1 dll=$2

diff <(printf '%s\n' KERNEL32.dll msvcrt.dll) <("$objdump" -p "$dll" | sed -n 's/.*DLL Name: //p' | sort)
"$objdump" -d --no-show-raw-insn "$dll" | awk '
  /vmov(ap[sd]|dqa(32|64)?) .*\(/ && /%[yz]mm/ { ++aligned }
  /vmov(up[sd]|dqu[0-9]*) .*\(/ && /%[yz]mm/ { ++unaligned }
  END { print aligned + 0 " aligned and " unaligned + 0 " unaligned moves of wide vectors"; exit aligned > 0 }'
