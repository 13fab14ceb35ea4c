"""Finds the table among the first rows of a file, below any titles and comments."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leastwise._cli.io.columns import plain
from leastwise._cli.io.patterns import is_gap, is_value

Record = list[str]

SAMPLE_ROWS = 500
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|avg)\W*", re.IGNORECASE)


class Layout(NamedTuple):
    names: list[str]  # empty strings if there is no header
    start: int  # how many rows lie above the data
    skipped: int  # how many of those are neither blank nor the header
    sample: list[Record]  # some rows of data

    def filled(self) -> list[int]:
        columns = range(len(self.names))
        return [j for j in columns if any(cell for row in self.sample for cell in row[j : j + 1])]


def is_comment(record: Record, width: int) -> bool:
    """Not #N/A or #12, in a row as wide as the table."""
    first = record[0].strip()
    if first.startswith("```"):
        return True
    return first.startswith("#") and (len(record) != width or first[1:2] in ("", " ", "#"))


def _values(record: Record) -> int:
    return 0 if record and is_comment(record, len(record)) else sum(map(is_value, record))


def _as_names(record: Record) -> list[str]:
    names = [" ".join(cell.split()) for cell in record]
    return [names[0].removeprefix("# "), *names[1:]] if names else []


def _named_row(records: Sequence[Record], wanted: Sequence[str]) -> int | None:
    words = {plain(name) for name in wanted if not name.isdecimal()}
    having = (i for i, record in enumerate(records) if words <= {*map(plain, _as_names(record))})
    return next(having, None) if words else None


def merit(records: Sequence[Record], wanted: Sequence[str]) -> tuple[bool, int, bool, int]:
    """How much rows that were split in this way look like the table that is wanted."""
    counts = [_values(record) for record in records]
    data = [(record, count) for record, count in zip(records, counts, strict=True) if count > 1]
    header = _named_row(records, wanted)
    is_named = header is not None and len(records[header]) > 1
    above = [record for record in records[: records.index(data[0][0])] if record] if data else []
    is_even = bool(above) and len(above[-1]) == len(data[0][0])
    stray = sum(len(record) - count for record, count in data)
    return is_named and bool(data), len(data), is_even, -stray if data else sum(map(len, records))


def _header_above(records: Sequence[Record], first: int) -> int | None:
    """The nearest row of words. A row with a value in it may be data, so is never passed over."""
    for i in reversed(range(first)):
        cells = [cell for cell in records[i] if not is_gap(cell)]
        is_title = len(cells) < 2 or (
            cells[0].startswith("#") and len(records[i]) != len(records[first])
        )
        if not is_title and not any(map(is_value, cells)):
            return i
    return None


def find_layout(records: Sequence[Record], wanted: Sequence[str]) -> Layout:
    records = records[:SAMPLE_ROWS]
    if not any(map(any, records)):
        raise ValueError("the file is empty")
    counts = [_values(record) for record in records]
    first = next((i for i, count in enumerate(counts) if count >= min(max(counts), 2)), 0)
    header = _named_row(records, wanted)
    if header is None:
        header = _header_above(records, first if max(counts) else len(records))
    if header is None:
        start = next(i for i, count in enumerate(counts) if count or not max(counts))
        names = [""] * len(records[first])
    else:
        start, names = header + 1, _as_names(records[header])
    skipped = sum(map(any, records[:start])) - (header is not None)
    sample = [r for r in records[start:] if any(r) and not is_comment(r, len(names))]
    if not sample:
        raise ValueError("the file has no rows of data below its header")
    return Layout(names, start, skipped, sample)


def refuse_total(last: Iterable[str], first: Record, row: int) -> None:
    """A sum below the data is all numbers, so nothing else would notice it."""
    labels = [cell.strip() for cell in last if _TOTAL.fullmatch(cell.strip())]
    if labels and not any(map(_TOTAL.fullmatch, first)):
        raise ValueError(f"row {row} is labelled {labels[0]!r}, so it is not data; remove it")
