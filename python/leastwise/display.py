"""Helpers for showing results as text and pictures, which the summary and the command share."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# For Matplotlib. Names come from users' data, and a `$` in one is not mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_POINTS = 5000
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """With control characters written out, which a terminal would obey and XML forbids."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Columns aligned to the right, except those numbered in `left`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if j in left else ">" for j in range(len(widths))]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return ["  ".join(map(format, row, formats)).rstrip() for row in rows]


def digits_to_show(low: float, high: float) -> int:
    """Six, or as many as tell the ends of an interval apart."""
    if not 0 < high - low < abs(high) < math.inf:
        return 6
    return min(15, max(6, 3 + math.ceil(math.log10(abs(high) / (high - low)))))


def span(low: float, high: float) -> str:
    return " to ".join(f"{end:.{digits_to_show(low, high)}g}" for end in (low, high))


def distinct_rows(*columns: NDArray[np.float64]) -> NDArray[np.intp]:
    """One row for each occupied cell of a grid, so that thinning never hides an outlier."""
    finite = np.logical_and.reduce([np.isfinite(column) for column in columns])
    if np.count_nonzero(finite) <= _MOST_POINTS:
        return np.flatnonzero(finite)
    cells = 300 if len(columns) == 2 else 25
    limits = [(np.fmin.reduce(column), np.fmax.reduce(column)) for column in columns]
    chosen = np.full(cells ** len(columns), -1)
    for start in range(0, len(finite), 2**16):
        rows = start + np.flatnonzero(finite[start : start + 2**16])
        cell = np.zeros(len(rows), np.intp)
        for column, (low, high) in zip(columns, limits, strict=True):
            position = (column[rows] - low) * ((cells - 1) / (high - low or 1))
            cell = cell * cells + position.astype(np.intp)
        chosen[cell] = rows
    return chosen[chosen >= 0]
