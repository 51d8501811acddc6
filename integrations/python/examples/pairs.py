"""Pairs of an input and a target text: generated, or read from a user's file."""

import calendar
import csv
import io
import random
from datetime import date, timedelta
from pathlib import Path

Pair = tuple[str, str]
COLUMNS = "input", "target"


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
    for delimiter in ",;\t":
        if (pairs := _read_table(path, text, delimiter)) is not None:
            return pairs
    raise BadFile(f"{path}: no line is a header with the columns 'input' and 'target'")


def _read_table(path: Path, text: str, delimiter: str) -> list[Pair] | None:
    """None if no line is a header. Lines above the header, and empty ones, are passed over."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    header: list[str] = []
    pairs = []
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            names = [cell.lower() for cell in cells]
            if all(names.count(column) == 1 for column in COLUMNS):
                header = names
            elif header and any(cells):
                if any(cells[len(header) :]):
                    raise csv.Error(f"has too many cells; quote a text that holds {delimiter!r}")
                row = dict(zip(header, cells, strict=False))
                if empty := [column for column in COLUMNS if not row.get(column)]:
                    raise csv.Error(f"has no {empty[0]}")
                pairs.append((row["input"], row["target"]))
    except csv.Error as error:
        if header:
            raise BadFile(f"{path}: line {reader.line_num}: {error}") from error
    return pairs if header else None
