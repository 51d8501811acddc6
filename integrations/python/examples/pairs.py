"""Pairs of an input and a target text: generated, or read from a user's file."""

import calendar
import contextlib
import csv
import io
import random
import re
from datetime import date, timedelta
from pathlib import Path
from typing import Any

Pair = tuple[str, str]
COLUMNS = "input", "target"
# A whole cell of a TSV file in quotes, with those inside it doubled.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*)"(?![^\t\n])')


class BadFile(Exception):
    pass


def generate_dates(count: int, seed: int) -> list[Pair]:
    """Distinct dates in everyday forms, each with its ISO form. flan-t5-small cannot do this."""
    chance = random.Random(seed)
    forms = "{d} {month} {y}", "{month} {d}, {y}", "{weekday}, {d} {month} {y}", "{m}/{d}/{y}"
    pairs = []
    for offset in chance.sample(range(50_000), count):
        day = date(1900, 1, 1) + timedelta(offset)
        month, weekday = calendar.month_name[day.month], calendar.day_name[day.weekday()]
        text = chance.choice(forms).format(
            d=day.day, m=day.month, y=day.year, month=month, weekday=weekday
        )
        pairs.append((f"Normalize: {text}", day.isoformat()))
    return pairs


def read_pairs(path: Path) -> list[Pair]:
    """From a UTF-8 table whose header names the columns, between commas, semicolons or tabs."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadFile(f"{path}: is not UTF-8 text; save it as that") from error
    lines = io.StringIO(text).readlines()
    try:
        for number, line in enumerate(lines):  # Lines above the header are passed over.
            for delimiter in ",;\t":
                names = [cell.strip().lower() for cell in next(_reader([line], delimiter, False))]
                if all(names.count(column) == 1 for column in COLUMNS):
                    if delimiter == "\t":
                        return _read_tsv(lines[number:], number)
                    return _read_table(_reader(lines[number:], delimiter), number)
    except csv.Error as error:
        raise BadFile(f"{path}: {error}") from error
    raise BadFile(f"{path}: no line is a header with the columns 'input' and 'target'")


def _reader(lines: list[str], delimiter: str, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)


def _read_tsv(lines: list[str], lines_above: int) -> list[Pair]:
    """TSV has a pair on each line, and its quotes are text.

    Spreadsheets and pandas quote its cells as in CSV, though. So the quotes are theirs if every
    one stands where they would have put it.
    """
    if any(f'"{column}"' in lines[0].lower() for column in COLUMNS):  # as R quotes every text
        return _read_table(_reader(lines, "\t"), lines_above)
    text = "".join(lines)
    quoted, unquoted = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    reasons = set('"\t\n' if "," in unquoted else '"\t\n,')  # Excel quotes every comma
    are_needed = all(reasons & set(cell) for cell in quoted)
    joins_rows = any("\n" in cell and "\t" in cell for cell in quoted)
    as_text = csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    if '"' in unquoted or not are_needed or joins_rows:
        return _read_table(as_text, lines_above)
    if any("\n" in cell for cell in quoted):
        with contextlib.suppress(csv.Error):  # Only an incomplete line shows that a cell goes on.
            return _read_table(as_text, lines_above)
    return _read_table(_reader(lines, "\t"), lines_above)


def _read_table(reader: Any, lines_above: int) -> list[Pair]:
    """The first row is the header. Empty rows, and exact repeats of the header, are passed over."""
    rows = ([cell.strip() for cell in row] for row in reader)
    pairs = []
    try:
        header = next(rows)
        names = [cell.lower() for cell in header]
        for cells in rows:
            if cells == header or not any(cells):
                continue
            if any(cells[len(header) :]):
                delimiter = reader.dialect.delimiter
                raise csv.Error(f"has too many cells; quote a text that holds {delimiter!r}")
            row = dict(zip(names, cells, strict=False))
            if empty := [column for column in COLUMNS if not row.get(column)]:
                raise csv.Error(f"has no {empty[0]}")
            pairs.append((row["input"], row["target"]))
    except csv.Error as error:
        raise csv.Error(f"line {lines_above + reader.line_num}: {error}") from error
    return pairs
