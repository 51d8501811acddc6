#!/usr/bin/env bash
# Installs a build, and links one of its GPU ports into a C program from outside.
# usage: install.sh BUILD_DIR PORT [CMAKE_OPTION]...
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/prefix" >/dev/null
cmake -S "$(dirname "$0")/consumer" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" -DPORT="$2" "${@:3}"
cmake --build "$work/build"
diff <("$work/build/consumer") - <<<'count: is null; args: is null'
