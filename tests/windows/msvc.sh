#!/usr/bin/env bash
# A program with MSVC's ABI sees the same structs in the installed headers, and gets the same bits from
# the DLL, as one by MinGW. LLVM's tools stand in for Microsoft's cl, lib and link, and MinGW's
# declarations of the C library for the Windows SDK's.
# usage: msvc.sh BUILD MINGW_GCC WINE...
set -euo pipefail
build=$1 gcc=$2 wine=("${@:3}")
tests=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix prefix >/dev/null
cp prefix/bin/softhalf.dll .
msvcrt=$("$gcc" -print-file-name=libmsvcrt.a)
libc=$(dirname "$msvcrt")/../include

# The script finds the exports by the attribute that the headers give them for GCC.
python3 "$tests/abi/headers.py" check clang-19 --target=x86_64-pc-windows-msvc -fgnuc-version=4.2.1 \
  -isystem "$libc"

llvm-dlltool-19 -m i386:x86-64 -d prefix/lib/softhalf.def -D softhalf.dll -l softhalf.lib
clang-cl-19 --target=x86_64-pc-windows-msvc /W4 /WX /O2 /GS- /Zl /c /Iprefix/include \
  /D__USE_MINGW_ANSI_STDIO=0 /imsvc "$tests/windows/include" /imsvc "$libc" \
  -- "$tests"/install/app/{digests,main}.c "$tests/windows/start.c"
"$gcc" -Iprefix/include "$tests"/install/app/{digests,main}.c -Lprefix/lib -lsofthalf -o mingw.exe

"${wine[@]}" mingw.exe | tee mingw.txt
grep -q '^adamw ' mingw.txt
# The second import library is the one that find_package gives.
for imports in softhalf.lib prefix/lib/libsofthalf.dll.a; do
  lld-link-19 /subsystem:console /out:msvc.exe digests.obj main.obj start.obj $imports "$msvcrt"
  "${wine[@]}" msvc.exe | diff mingw.txt -
done
