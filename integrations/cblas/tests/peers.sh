#!/usr/bin/env bash
# Holds an installed BLAS library to the headers of OpenBLAS and MKL: it has each 16-bit routine that
# they declare, and programs that know only those headers get the right results.
# usage: peers.sh PREFIX
set -euo pipefail
prefix=$(realpath "$1")
cd "$(dirname "$0")/../../.."
source tools/setup.sh
from_conda blas-peers include/mkl_cblas.h openblas=0.3.34 mkl-include=2025.3 ||
  { say "this needs micromamba, mamba or conda, and conda-forge" && exit 1; }
peers=$PWD/build/deps/blas-peers tests=integrations/cblas/tests
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# MKL's names that end in _64 are left out: they take other integers than the rest of a build.
for header in cblas.h f77blas.h mkl_cblas.h mkl_blas.h; do
  cc -E -P -DMKL_BF16=bfloat16 -DMKL_F16=hfloat16 -I"$peers/include" -include openblas_config.h \
    "$peers/include/$header" | tr '\n;' ' \n' | grep -E '[bh]float16|(16f32|hgemm)_pack_get_size' -i |
    sed -nE 's/^ *(void|float|size_t) +(\w+) *\(.*/\2/p' | grep -v '_64$'
done | sort -u >"$scratch/declared"
lacking=$(nm -D --defined-only -j "$prefix/lib/libsofthalf_cblas.so" | sort | comm -13 - "$scratch/declared")
[[ -z $lacking ]] || { echo "libsofthalf_cblas lacks: $lacking" && exit 1; }
echo "libsofthalf_cblas has the $(wc -l <"$scratch/declared") routines that OpenBLAS and MKL declare"

compile=(cc -Werror -I"$peers/include" -L"$prefix/lib" "-Wl,-rpath,$prefix/lib:$peers/lib" -o "$scratch/test")
for linkage in -lsofthalf_cblas '-l:libsofthalf_cblas.a -lsofthalf'; do
  read -ra libraries <<<"$linkage -lm -pthread"
  "${compile[@]}" -DWITH_OPENBLAS $tests/cblas_test.c "${libraries[@]}" "$peers/lib/libopenblas.so"
  "$scratch/test"
  "${compile[@]}" -DWITH_MKL $tests/mkl_test.c "${libraries[@]}"
  "$scratch/test"
done
