#!/usr/bin/env bash
# A library exports the functions that abi.txt lists for it, and nothing else.
# usage: exports.sh READELF LIBRARY [HEADER that the build leaves out]... For a DLL, give objdump.
set -euo pipefail
readelf=$1 library=$2
name=$(basename "$library")
stem=${name%%.*}

listed=$(awk -v library="[lib${stem#lib}" -v absent=" ${*:3} " '
  /^\[/ { sub(/\]/, ""); wanted = $1 == library && !index(absent, " " $2 " ") }
  wanted && $1 == "export" { sub(/\(.*/, ""); print $NF }' "$(dirname "$0")/abi.txt" | sort)
[[ -n $listed ]] || { echo "abi.txt lists nothing for $name" && exit 1; }

# In an archive, the visible symbols are those that a shared library made from it would export. The
# C++ standard library makes its templates visible, which only the GPU libraries use.
table=--dyn-syms
[[ $name != *.a ]] || table=--syms
if [[ $name == *.dll ]]; then
  exported=$("$readelf" -p "$library" | sed -n '/Name Pointer\] Table/,/^$/s/^\t\[.* //p' | sort)
else
  exported=$("$readelf" --wide $table "$library" | awk '
    $5 ~ /^(GLOBAL|WEAK|UNIQUE)$/ && $6 == "DEFAULT" && !/ UND / { print $NF }' |
    sed -E '/^_Z(T[ISV]|Z)?N?K?(St|Sa|9__gnu_cxx)/d' | sort -u)
fi

diff --unified=0 --label abi.txt --label "$name" <(echo "$listed") <(echo "$exported")
echo "$name exports the $(wc -l <<<"$listed") functions of abi.txt"
