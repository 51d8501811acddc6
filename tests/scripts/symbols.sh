#!/usr/bin/env bash
# The static library imports little, exports only its own names, and runs nothing at start-up.
# usage: symbols.sh NM OBJDUMP LIBRARY
set -euo pipefail
nm=$1 objdump=$2 library=$3
failed=0
report() { # title; the offenders come on standard input
  local found
  found=$(sort -u)
  [[ -z $found ]] || { printf '%s:\n%s\n' "$1" "$found"; failed=1; }
}
# Lines of "archive[member]: name kind ...".
symbols=$("$nm" -A -P -g "$library")
grep -q ' softhalf_gemm T' <<<"$symbols"
defined=$(awk '$3 != "U" { print $2 }' <<<"$symbols" | sort -u)
imports() { awk "\$3 == \"U\" && $1 { print \$2 }" <<<"$symbols" | sort -u | comm -23 - <(echo "$defined"); }

from_compiler='_GLOBAL_OFFSET_TABLE_|__stack_chk_(fail|fail_local|guard)|__aeabi_.*|__aarch64_.*|__u?(div|mod)di3|__clz[sd]i2|__gnu_thumb1_case_.*|__(memcpy|memset)_chk'
core="mem(cpy|set|move|cmp)|str(len|cmp)|sqrtf?|fe[gs]etenv|getauxval|__errno_location|$from_compiler"
report "the core imports" < <(imports '$1 !~ /pool/' | grep -Evx "$core")
report "the pool imports" < <(imports '$1 ~ /pool/' |
  grep -Evx "$core|pthread_.*|sched_yield|sig(fill|del)set|[mc]alloc|free")
report "exports without the prefix" < <(grep -Ev 'softhalf|^__x86\.get_pc_thunk' <<<"$defined")

# The linker keeps one copy of an inline function, so none may be compiled for two levels. A level's
# objects are those that define something in its namespace.
report "inline code of a level, outside its namespace" < <(
  for level in "${@:4}"; do
    "$nm" -P -g "$library" | awk -v tag="softhalf${#level}$level" -v highway="softhalf_hwy_$level" '
      function flush() { if (is_level) printf "%s", shared; is_level = 0; shared = "" }
      /:$/ { flush(); next }
      $2 == "T" && index($1, tag) { is_level = 1 }
      $2 == "W" && !index($1, tag) && !index($1, highway) { shared = shared $1 "\n" }
      END { flush() }'
  done)
report "static constructors" < <("$objdump" -h "$library" | grep -E '\.(init_array|ctors)')
exit $failed
