#!/usr/bin/env bash
# Installs a build, moves the installed tree, and uses it from outside as a C program would.
# usage: install.sh BUILD_DIR C_COMPILER
set -euo pipefail
build=$1 cc=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$build" --prefix "$work/first"
mv "$work/first" "$work/prefix"
cp -r "$(dirname "$0")/../consumer" "$work"
cd "$work"

cmake -S consumer -B build -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_C_COMPILER="$cc"
cmake --build build
libdir=$(dirname "$(find prefix -name libsofthalf.a)")
"$cc" consumer/main.c -Iprefix/include -L"$libdir" -lsofthalf -lm -o plain
read -ra flags <<<"$(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs softhalf)"
"$cc" consumer/main.c "${flags[@]}" -o configured

for program in build/consumer ./plain ./configured; do
  diff <("$program") - <<<'logit 2, probability 0.5, weight 0.75'
done
