"""What every kind of file gives: the names of its columns, and batches of their cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leastwise._cli.io.header_detection import Layout, Record, is_comment


class Batch(NamedTuple):
    columns: list[pa.Array]
    rows: Sequence[int] | NDArray[np.int64]  # as an editor or a spreadsheet numbers them
    comments: int = 0


class Table(Protocol):
    layout: Layout
    delimiter: str

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        """Jobs for any thread, each with the share of the file that has then been read."""


def batch_of(
    records: Iterable[tuple[int, Record]], columns: Sequence[int], width: int, may_be_short: bool
) -> Batch:
    """Some columns of numbered rows, less the blank rows and the comments."""
    rows, kept, comments = [], [], 0
    for row, record in records:
        if not "".join(record).strip():
            continue
        if is_comment(record, width):
            comments += 1
            continue
        if len(record) != width:
            if "".join(record[width:]).strip() or (len(record) < width and not may_be_short):
                raise ValueError(
                    f"row {row} has {len(record)} cells where the table has {width}: {record}"
                )
            record += [""] * (width - len(record))
        rows.append(row)
        kept.append(record)
    return Batch([pa.array([r[j] for r in kept], pa.string()) for j in columns], rows, comments)
