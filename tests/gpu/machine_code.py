"""Finds the main loop of the large GEMM in a cubin, and counts its instructions."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

# The main loop takes 16 terms, and the loop around it a run of 128.
TURNS_IN_A_RUN = 8
LEAST_FFMA_SHARE = 0.85

LINE = re.compile(r"^(\.L_\w+):|^\s+/\*[0-9a-f]+\*/\s+(?:@!?\w+ )?(\w+)([^;]*);", re.M)


@dataclass
class MainLoop:
    opcodes: Counter[str]
    per_run: int  # the instructions of the loop around it

    @property
    def ffma_share(self) -> float:
        return self.opcodes["FFMA"] / (self.opcodes.total() + self.per_run / TURNS_IN_A_RUN)

    def faults(self) -> Iterator[str]:
        if self.ffma_share < LEAST_FFMA_SHARE:
            yield "TOO FEW FFMA"
        if not all(self.opcodes[opcode] for opcode in ("LDG", "LDS", "STS")):
            yield "THE LOOP LACKS ITS LOADS"

    def __str__(self) -> str:
        counts = ", ".join(f"{self.opcodes[op]} {op}" for op in ("FFMA", "LDS", "STS", "LDG"))
        whole = f"{self.opcodes.total()} + {self.per_run}/{TURNS_IN_A_RUN}"
        return f"FFMA {self.ffma_share:.1%}: {counts} in {whole}"


def main_loop(listing: str, symbol: str) -> MainLoop:
    """`listing` is nvdisasm's. A loop is the stretch that a backward branch spans."""
    code = listing.split(f"\n.text.{symbol}:")[1].split(".section")[0]
    opcodes: list[str] = []
    labels: dict[str, int] = {}
    loops: list[list[str]] = []
    for label, opcode, operands in LINE.findall(code):
        if label:
            labels[label] = len(opcodes)
            continue
        opcodes.append(opcode)
        target = re.search(r"\.L_\w+", operands)
        if opcode == "BRA" and target and target[0] in labels:
            loops.append(opcodes[labels[target[0]] :])
    inner, outer = sorted(loops, key=lambda loop: (-loop.count("FFMA"), len(loop)))[:2]
    return MainLoop(Counter(inner), len(outer) - len(inner))
