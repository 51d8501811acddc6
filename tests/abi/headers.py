"""Compares all that the public C headers declare with abi.txt, or writes that file.

usage: headers.py check COMPILER [OPTION]...
       headers.py write

The compiler gives each size, offset and value in its assembly output, so nothing has to run on the
target. A declaration of a kind that this script does not know is an error.
"""

import difflib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIST = Path(__file__).with_name("abi.txt")
FOLDERS = ROOT / "include", ROOT / "integrations/cblas/include"
HEADERS = {path.name: path for folder in FOLDERS for path in folder.glob("softhalf/*.h")}
OWN_LIBRARY = "cblas.h", "cuda.h", "gpu.h", "opencl.h"
# One for each column of the list: the size of a pointer and the alignment of a uint64_t, and a
# compiler for such a target.
MODELS = {
    (8, 8): "aarch64-linux-gnu-gcc",
    (4, 8): "arm-linux-gnueabihf-gcc",
    (4, 4): "i686-linux-gnu-gcc",
}
TITLE = """\
# The C API and ABI. A release may add to this list, and never changes or removes anything, except
# that a struct with a struct_size grows when it gains a field at its end.
#
# `python3 tests/abi/headers.py write` makes it. The columns give a struct's size, and a field's
# offset+size, on 64-bit targets | 32-bit ARM | 32-bit x86.
"""
EXPORTED = '__attribute__((visibility("default"))) '
NOT_CONSTANTS = re.compile(r"SOFTHALF_(API|BEGIN_C|END_C|VERSION_\w+|\w+_H_)")

# In a line of the list, {expression} stands for its value, and what follows " | " for each column.
QUERY = re.compile(r"\{([^{}]+)\}")


def compile_c(compiler: list[str], mode: list[str], body: str = "") -> str:
    includes = "".join(f'#include "softhalf/{name}"\n' for name in sorted(HEADERS))
    command = [*compiler, *(f"-I{folder}" for folder in FOLDERS), *mode, "-xc", "-", "-o", "-"]
    return subprocess.check_output(command, input=includes + body, text=True)


def preprocess(compiler: list[str]) -> dict[str, str]:
    """The text of each header, with its #define lines."""
    texts = dict.fromkeys(sorted(HEADERS), "")
    _, *parts = re.split(r'^# \d+ "(.*)".*$', compile_c(compiler, ["-E", "-dD"]), flags=re.M)
    for path, text in zip(map(Path, parts[::2]), parts[1::2], strict=True):
        if path in HEADERS.values():
            texts[path.name] += text
    return texts


def split_declarations(code: str) -> Iterator[str]:
    """Each ends at a semicolon outside braces, or with a function's body."""
    start = depth = 0
    for mark in re.finditer(r"[{};]", code):
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        text = " ".join(code[start : mark.start()].split()).replace("( ", "(")
        if depth == 0 and (mark[0] == ";" or text.startswith("static inline")):
            start = mark.end()
            yield text


def describe_struct(name: str, body: str) -> Iterator[str]:
    yield f"struct {name} | {{sizeof({name})}}"
    for member in body.split(";")[:-1]:
        parts = re.fullmatch(r" ?([\w *]+?) ((?:\w+(?:\[\d+\])?(?:, |$))+)", member)
        if not parts:
            sys.exit(f"cannot read this member of {name}: {member}")
        for declarator in parts[2].split(", "):
            field = declarator.partition("[")[0]
            place = f"{{offsetof({name}, {field})}}+{{sizeof((({name}*)0)->{field})}}"
            yield f"  {parts[1]} {declarator} | {place}"


def describe(declaration: str) -> Iterator[str]:
    if struct := re.fullmatch(r"typedef struct (\w+) \{(.*) \} \1", declaration):
        yield from describe_struct(struct[1], struct[2])
    elif enum := re.fullmatch(r"enum \{(.*)\}", declaration):
        for name in re.findall(r"(?:^|,) (\w+)", enum[1]):
            yield f"enum {name} = {{{name}}}"
    elif declaration.startswith(EXPORTED) and declaration.endswith(")"):
        yield "export " + declaration.removeprefix(EXPORTED)
    elif inline := re.match(r"static (inline [^{]*) \{", declaration):
        yield inline[1]
    elif re.fullmatch(r"typedef [^{]*|struct \w+", declaration):
        yield declaration
    else:
        sys.exit(f"cannot read this declaration: {declaration}")


def describe_header(name: str, text: str) -> Iterator[str]:
    library = f"libsofthalf_{Path(name).stem}" if name in OWN_LIBRARY else "libsofthalf"
    yield from ("", f"[{library} {name}]")
    for macro in re.findall(r"^#define (\w+) ", text, re.M):
        if not NOT_CONSTANTS.fullmatch(macro):
            yield f"define {macro} = {{{macro}}}"
    for declaration in split_declarations(re.sub(r"^#.*", "", text, flags=re.M)):
        yield from describe(declaration)


def evaluate(compiler: list[str], expressions: list[str]) -> dict[str, int]:
    marks = "".join(f'__asm__(".ascii \\"value %0\\"" : : "i"({one}));\n' for one in expressions)
    probe = f"struct probe {{ char first; uint64_t wide; }};\nvoid mark(void) {{\n{marks}}}\n"
    assembly = compile_c(compiler, ["-S", "-fno-lto"], probe)
    values = map(int, re.findall(r'"value [$#]?(-?\d+)"', assembly))
    return dict(zip(expressions, values, strict=True))


def measure(compiler: list[str]) -> tuple[int, list[str]]:
    """The column of the compiler's target, and the lines of the list with that column alone."""
    lines = [line for item in preprocess(compiler).items() for line in describe_header(*item)]
    traits = ["sizeof(void*)", "offsetof(struct probe, wide)"]
    values = evaluate(compiler, traits + QUERY.findall("\n".join(lines)))
    model = values[traits[0]], values[traits[1]]
    if model not in MODELS:
        sys.exit(f"{LIST.name} has no column for a pointer size and an alignment of {model}")
    filled = [QUERY.sub(lambda query: str(values[query[1]]), line) for line in lines]
    return list(MODELS).index(model), filled


def check(compiler: list[str]) -> int:
    column, declared = measure(compiler)
    listed = []
    for line in LIST.read_text().removeprefix(TITLE).splitlines():
        text, *columns = line.split(" | ")
        listed.append(f"{text.rstrip()} | {columns[column].strip()}" if columns else text)
    changes = list(difflib.unified_diff(listed, declared, LIST.name, "the headers", lineterm=""))
    print("\n".join(changes) or f"the headers match the {len(listed)} lines of {LIST.name}")
    return 1 if changes else 0


def write() -> int:
    lines = []
    for row in zip(*(measure([compiler])[1] for compiler in MODELS.values()), strict=True):
        text = row[0].partition(" | ")[0]
        columns = [f" | {line.partition(' | ')[2]:>7}" for line in row if " | " in line]
        lines.append(text.ljust(44) + "".join(columns) if columns else text)
    LIST.write_text(TITLE + "\n".join(lines) + "\n")
    return 0


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["check", _, *_]:
            sys.exit(check(sys.argv[2:]))
        case ["write"]:
            sys.exit(write())
    sys.exit(__doc__)
