"""Notices totals and means below the data. They are all numbers, so nothing else would."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise._cli.io.layout import Layout
from leastwise._cli.io.shapes import Record, kinds_of

_LAST = 12
_is_title = re.compile(
    r"(?i)(grand |sub)?(totals?|sum|mean|average|avg|m[eé]dian[ae]?|std?\.? ?(dev)?|m(in|"
    r"ax)(imum)?)\W*"
).fullmatch


def _form(label: str) -> str:
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", re.sub("[0-9]+", "0", label)))


def _half_step(value: float) -> float:
    """Of the last digit that was written, which is not taken for more than a fiftieth of it."""
    decimals = len(f"{value:.12g}".partition(".")[2].partition("e")[0])
    return float(min(0.501 * 10.0**-decimals, abs(value) / 50) + 1e-11 * abs(value))


class SummaryRows:
    """Keeps the last few rows of some columns, and the moments of all of them."""

    def __init__(self, columns: Sequence[NDArray[Any]] = (), rows: Any = ()) -> None:
        numbers = [
            np.ma.filled(c.astype(float, copy=False), np.nan)
            for c in columns
            if c.dtype.kind in "fiu"
        ]
        self._rows = [*rows[-_LAST:]]
        self._last = [column[-_LAST:].copy() for column in numbers]
        self._sums = np.array([_moments(column) for column in numbers])

    def merge(self, later: "SummaryRows") -> None:
        if self._sums.shape == later._sums.shape:
            later._sums += self._sums
            later._rows = (self._rows + later._rows)[-_LAST:]
            later._last = [
                np.r_[a, b][-_LAST:] for a, b in zip(self._last, later._last, strict=True)
            ]
        self._rows, self._last, self._sums = later._rows, later._last, later._sums

    def refuse(self, last_rows: Sequence[Record], layout: Layout) -> None:
        """Tries each of the last rows as the first below the data, for as long as their labels are
        new.
        """
        found = None
        for count in range(1, min(len(self._rows), len(last_rows) - 1) + 1):
            earlier = [
                *last_rows[:-count][-100:],
                *layout.sample[: min(len(last_rows) - count, 100)],
            ]
            known = {cell for record in earlier for cell in _labels(record)}
            labels = [cell for cell in _labels(last_rows[-count]) if cell not in known]
            is_unlike = any(_form(label) not in map(_form, known) for label in labels)
            if not labels and (known or count > 1):
                break
            is_titled = any(map(_is_title, labels)) and not any(
                map(_is_title, _labels(layout.sample[0]))
            )
            if is_titled or any(
                self._summarises(count, k, bool(labels), is_unlike) for k in range(1, count + 1)
            ):
                title = next(filter(_is_title, labels), "".join(labels[:1]))
                found = self._rows[-count], f"is labelled {title!r}, and " * bool(title)
        if found:
            raise ValueError(
                f"row {found[0]} {found[1]}seems to sum up the rows above it; give --rows "
                f":{found[0] - 1} "
                f"to stop before it, or --rows :{self._rows[-1]} if it is data"
            )

    def _summarises(self, count: int, k: int, is_labelled: bool, is_unlike: bool) -> bool:
        """Whether the k-th row from the end holds statistics of all but the last `count`."""
        sums, others = [], []
        for column, moments in zip(self._last, self._sums, strict=True):
            size, total, squares = moments - _moments(column[-count:])
            if size < (3 if is_labelled else 5):
                return False
            spread = max(squares - total * total / size, 0)
            value, step = column[-k], _half_step(column[-k])
            sums.append(abs(value - total) <= step and total != 0)
            statistics = np.array(
                [total / size, (spread / (size - 1)) ** 0.5, (spread / size) ** 0.5]
            )
            others.append(spread > 0 and abs(value - statistics).min() <= step)
        if not is_unlike:
            return len(sums) > 1 and all(sums)
        return any(sums) or (len(others) > 1 and all(others))


def _labels(record: Record) -> list[str]:
    return [cell for cell, kind in zip(record, kinds_of(record), strict=True) if kind == "t"]


def _moments(values: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        if not np.isfinite(total := values.sum()):
            total = (values := values[np.isfinite(values)]).sum()
        return np.array([len(values), total, values @ values])
