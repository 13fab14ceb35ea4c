"""What only the whole of a file can show to be ambiguous."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise._cli.io.markers import Extremes
from leastwise._cli.io.summary_rows import SummaryRows
from leastwise._cli.io.tables import Table

_DAY = np.timedelta64(24, "h")


class Doubts:
    """Of the inputs and y. Batches are noted on any thread, and merged in order."""

    def __init__(self, count: int) -> None:
        self._extremes = [Extremes() for _ in range(count)]
        self._summary_rows = SummaryRows()

    def note_all(self, columns: Sequence[NDArray[Any]], rows: Any) -> None:
        self._summary_rows = SummaryRows(columns[: len(self._extremes)], rows)

    def note_usable(self, columns: Sequence[NDArray[Any]], rows: Any) -> None:
        self._extremes = [Extremes(column, rows) for column in columns[: len(self._extremes)]]

    def merge(self, later: "Doubts") -> None:
        self._summary_rows.merge(later._summary_rows)
        for own, other in zip(self._extremes, later._extremes, strict=True):
            own.merge(other)

    def refuse(self, table: Table, names: Sequence[str], options: Namespace) -> None:
        if options.rows[1] is None:
            self._summary_rows.refuse(table.ending.last_rows, table.layout)
        for k, extremes in enumerate(self._extremes * ("none" not in options.missing)):
            extremes.refuse_markers(names[k], k + 1 < len(self._extremes))


class Midnights:
    """Follows times of day through the rows of one column."""

    def __init__(self, name: str, rule: str | None) -> None:
        self._name, self._rule = name, rule
        self._last, self._days = np.timedelta64(0, "ns"), 0

    def passed(self, times: NDArray[Any], rows: Any) -> NDArray[Any]:
        """The times, counted from the first day if the rule says so."""
        falls = np.diff(times, prepend=self._last) < -_DAY / 2
        self._last = times[-1]
        if self._rule is None and falls.any():
            raise ValueError(
                f"row {rows[falls.argmax()]}, column {self._name!r}: the clock goes back by over "
                "12 hours; "
                "give --midnight next-day or --midnight same-day"
            )
        days = self._days + np.cumsum(falls & (self._rule == "next-day"))
        self._days = days[-1]
        return np.asarray(times + days * _DAY)
