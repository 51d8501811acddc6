"""Rewrites the tables and the chart of docs/performance.md from the benchmark's JSON output.

usage: python3 bench/publish.py RUN.json...

Each row comes from the first run that has it. Only comparisons with peers and with the machine's
limits are published, and of those the first of each row. The sweep and the many rows on tensors go
to a summary of their own. A table for which no run has a row stays as it is.
"""

import json
import math
import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean

DOCS = Path(__file__).resolve().parent.parent / "docs"
TABLE = re.compile(r"(<!-- table -->\n).*?(<!-- end -->)", re.DOTALL)
SUMMARY = re.compile(r"(<!-- summary -->\n).*?(<!-- end -->)", re.DOTALL)
# The start of the name of a row on tensors, which is its kind in the summary.
KIND = re.compile(
    r"convolution/(dense/)?\w+|pooling|resize|norm|pointwise|reduce|scatter-add|sweep"
)
NEARLY_LEVEL = 0.8
COLOURS = {"bf16": "#1f6fb2", "fp16": "#d9822b"}


@dataclass(frozen=True)
class Ratio:
    median: float
    low: float
    high: float
    rival: str
    rate: float


@dataclass
class Line:
    """One comparison of one row."""

    row: str
    unit: str
    ratios: dict[str, Ratio]  # by format

    def rival(self) -> str:
        return " / ".join(dict.fromkeys(ratio.rival for ratio in self.ratios.values()))


@dataclass
class Run:
    level: str
    setup: dict[str, str]
    lines: dict[str, Line]  # by row

    def describe(self) -> str:
        parts = (f"{key}: {text}" for key, text in self.setup.items() if "workspace" not in key)
        return "; ".join(parts)


def read_run(path: Path) -> Run:
    document = json.loads(path.read_text())
    lines: dict[str, Line] = {}
    for result in document["benchmarks"]:
        row = result["name"].split("/iterations:")[0]
        if result.get("error_occurred"):
            raise ValueError(f"{row} gave a wrong result")
        for key in sorted(name[len("ratio") :] for name in result if name.startswith("ratio/")):
            _, number, ours, rival = key.split("/", 3)
            if number != "0" or rival.startswith("our "):
                continue
            median, low, high = (result[part + key] for part in ("ratio", "low", "high"))
            ratio = Ratio(median, low, high, rival, result["rate/" + ours])
            lines.setdefault(row, Line(row, result["label"], {})).ratios[ours] = ratio
    context = document["context"]
    setup = {key[len("setup/") :]: text for key, text in context.items() if "setup/" in key}
    return Run(context["level"], setup, lines)


def cell(line: Line) -> str:
    return " / ".join(f"{ratio.median:.2f}" for ratio in line.ratios.values())


def markdown(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def table(lines: list[Line]) -> str:
    rows = [["Row", "Rate", "Ratio", "Beside"], ["---"] * 4]
    for line in lines:
        rates = " / ".join(f"{ratio.rate:.3g}" for ratio in line.ratios.values())
        rows.append([f"`{line.row}`", rates, cell(line), line.rival()])
    return markdown(rows)


def summary(kinds: dict[str, list[Line]]) -> str:
    heads = ["Kind", "Rows", "Beside", "Geometric mean", f"At {NEARLY_LEVEL}x or more"]
    rows = [[*heads, "The slowest", "Its ratio"], ["---"] * 7]
    for kind, lines in kinds.items():
        medians = [[line.ratios[name].median for line in lines] for name in COLOURS]
        slowest = min(lines, key=lambda line: min(ratio.median for ratio in line.ratios.values()))
        rows.append(
            [
                f"`{kind}`",
                str(len(lines)),
                slowest.rival(),
                " / ".join(f"{geometric_mean(each):.2f}" for each in medians),
                " / ".join(str(sum(ratio >= NEARLY_LEVEL for ratio in each)) for each in medians),
                f"`{slowest.row.removeprefix(kind + '/')}`",
                cell(slowest),
            ]
        )
    return markdown(rows)


def chart(lines: list[Line], level: str) -> str:
    """Medians and quartiles on a logarithmic axis."""
    left, octave, top, pitch = 500, 140, 50, 18
    ticks = (0.35, 0.5, 0.7, 1, 1.4, 2, 2.8)

    def x(ratio: float) -> int:
        return round(left + octave * math.log2(min(max(ratio, ticks[0]), ticks[-1]) / ticks[0]))

    def text(at: int, y: int, words: str, anchor: str = "start", fill: str = "#222") -> str:
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}" fill="{fill}">{escape(words)}</text>'

    def stroke(path: str, colour: str) -> str:
        return f'<path d="{path}" stroke="{colour}"/>'

    width, bottom = x(ticks[-1]) + 30, top + pitch * len(lines)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 10}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(10, 18, f"Speed of softhalf over its yardstick, at level {level} unless named"),
    ]
    for index, (name, colour) in enumerate(COLOURS.items()):
        parts.append(text(left + 50 * index, 18, f"● {name}", fill=colour))
    for tick in ticks:
        parts.append(stroke(f"M{x(tick)} {top - 6}V{bottom}", "#888" if tick == 1 else "#ddd"))
        parts.append(text(x(tick), top - 10, f"{tick:g}x", "middle"))
    for index, line in enumerate(lines):
        middle = top + pitch * index + pitch // 2
        parts.append(text(10, middle + 4, line.row))
        parts.append(text(left - 10, middle + 4, line.rival(), "end", "#666"))
        for y, (name, ratio) in zip((middle - 3, middle + 3), line.ratios.items(), strict=False):
            parts.append(stroke(f"M{x(ratio.low)} {y}H{x(ratio.high)}", COLOURS[name]))
            parts.append(f'<circle cx="{x(ratio.median)}" cy="{y}" r="3" fill="{COLOURS[name]}"/>')
    return "\n".join([*parts, "</svg>\n"])


def main(paths: list[str]) -> None:
    if not paths:
        sys.exit(__doc__)
    runs = []
    for path in paths:
        try:
            runs.append(read_run(Path(path)))
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"publish.py: {path} is not the output of a good benchmark run: {error!r}")
    by_row: dict[str, Line] = {}
    for run in runs:
        by_row |= {row: line for row, line in run.lines.items() if row not in by_row}
    lines: list[Line] = []
    kinds: dict[str, list[Line]] = {}
    for row, line in by_row.items():
        kind = KIND.match(row)
        (kinds.setdefault(kind[0], []) if kind else lines).append(line)

    page = DOCS / "performance.md"
    text = page.read_text("utf-8")
    if kinds:
        text = SUMMARY.sub(lambda old: old[1] + summary(kinds) + old[2], text)
    if lines:
        body = f"{table(lines)}\n{runs[0].describe()}.\n"
        text = TABLE.sub(lambda old: old[1] + body + old[2], text)
        (DOCS / "performance.svg").write_text(chart(lines, runs[0].level), "utf-8")
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
