"""Rewrites the tables and the chart of docs/performance.md from the benchmark's JSON output.

usage: python3 bench/publish.py RUN.json...

Each run becomes a column, and the first is also charted. Only comparisons with peers and with the
machine's limits are published, and of those the first of each row. The many rows on tensors go to
a summary of their own, from the first run. A table for which that run has no row stays as it is.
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
KIND = re.compile(r"convolution/(dense/)?\w+|pooling|resize|norm|pointwise|reduce|scatter-add")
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
    kinds: dict[str, list[Line]]  # the rows on tensors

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
    kinds: dict[str, list[Line]] = {}
    for row in list(lines):
        if kind := KIND.match(row):
            kinds.setdefault(kind[0], []).append(lines.pop(row))
    return Run(context["level"], setup, lines, kinds)


def cell(line: Line) -> str:
    return " / ".join(f"{ratio.median:.2f}" for ratio in line.ratios.values())


def markdown(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def table(runs: list[Run]) -> str:
    heads = ["Row", "Rate"]
    for run in runs:
        heads += [f"`{run.level}`", "Beside"]
    rows = [heads, ["---"] * len(heads)]
    for key, line in runs[0].lines.items():
        rates = " / ".join(f"{ratio.rate:.3g}" for ratio in line.ratios.values())
        cells = [f"`{line.row}`", rates]
        for run in runs:
            found = run.lines.get(key)
            cells += [cell(found), found.rival()] if found else ["", ""]
        rows.append(cells)
    return f"{markdown(rows)}\n{runs[0].describe()}.\n"


def summary(run: Run) -> str:
    heads = ["Kind", "Rows", "Beside", "Geometric mean", "The slowest", "Its ratio"]
    rows = [heads, ["---"] * len(heads)]
    for kind, lines in run.kinds.items():
        means = (geometric_mean(line.ratios[name].median for line in lines) for name in COLOURS)
        slowest = min(lines, key=lambda line: min(ratio.median for ratio in line.ratios.values()))
        rows.append(
            [
                f"`{kind}`",
                str(len(lines)),
                slowest.rival(),
                " / ".join(f"{mean:.2f}" for mean in means),
                f"`{slowest.row.removeprefix(kind + '/')}`",
                cell(slowest),
            ]
        )
    return f"{markdown(rows)}\n{run.describe()}.\n"


def chart(run: Run) -> str:
    """Medians and quartiles on a logarithmic axis."""
    lines = list(run.lines.values())
    left, octave, top, pitch = 430, 140, 50, 18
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
        text(10, 18, f"Speed of softhalf over its yardstick, at level {run.level}"),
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
        for y, (name, ratio) in zip((middle - 3, middle + 3), line.ratios.items(), strict=True):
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
    page = DOCS / "performance.md"
    text = page.read_text("utf-8")
    if runs[0].kinds:
        text = SUMMARY.sub(lambda old: old[1] + summary(runs[0]) + old[2], text)
    if runs[0].lines:
        text = TABLE.sub(lambda old: old[1] + table(runs) + old[2], text)
        (DOCS / "performance.svg").write_text(chart(runs[0]), "utf-8")
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
