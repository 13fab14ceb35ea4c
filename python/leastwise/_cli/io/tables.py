"""What every kind of file gives: the names of its columns, and batches of their cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leastwise._cli.io.layout import Layout
from leastwise._cli.io.shapes import Record, is_filler


class Batch(NamedTuple):
    columns: list[pa.Array]
    rows: Sequence[int] | NDArray[np.int64]  # as an editor or a spreadsheet numbers them
    comments: int = 0


class Ending(NamedTuple):
    last_rows: Sequence[Record] = ()  # of the data
    notes: int = 0  # how many rows of text follow them
    kept: int = 0  # how many of the rows that were looked at come before those


def find_ending(records: Sequence[Record], layout: Layout) -> Ending:
    """From the last rows of a file. Only those with no data after them are notes."""
    rows = [
        i
        for i, r in enumerate(records)
        if layout.shape.resembles(r) and tuple(r) not in layout.above
    ]
    end = rows[-1] + 1 if rows else len(records)
    return Ending([records[i] for i in rows], sum(not is_filler(r) for r in records[end:]), end)


class Table(Protocol):
    layout: Layout
    delimiter: str
    ending: Ending

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        """Jobs for any thread, each with the share of the file that has then been read."""


def batch_of(
    records: Iterable[tuple[int, Record]], columns: Sequence[int], layout: Layout
) -> Batch:
    """Some columns of numbered rows, less blank rows, rules, comments and repeated headers."""
    rows, kept, comments, width = [], [], 0, len(layout.names)
    for row, record in records:
        if is_filler(record):
            continue
        if layout.shape.is_comment(record) or tuple(map(str.strip, record)) in layout.above:
            comments += 1
            continue
        if len(record) != width:
            if "".join(record[width:]).strip() or (len(record) < width and layout.shape.is_aligned):
                raise ValueError(
                    f"row {row} has {len(record)} cells where the table has {width}: {record}; "
                    "--header and --rows say where the table is"
                )
            record += [""] * (width - len(record))
        rows.append(row)
        kept.append(record)
    return Batch([pa.array([r[j] for r in kept], pa.string()) for j in columns], rows, comments)
