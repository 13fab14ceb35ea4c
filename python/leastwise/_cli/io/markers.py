"""Notices numbers that may stand for gaps, as −99.99 does in many records."""

import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KEPT = 5  # distinct values at each end: two markers, and three of the rest
_is_usual = re.compile(
    r"-?(99+(\.9+)?|8888+(\.8+)?|7777+|3276[78]|65535|.*e\+[2-9][0-9]+)|-9\.9+"
).fullmatch


class Extremes:
    """The few least and greatest values of a column, how often each came, and where first."""

    def __init__(self, values: NDArray[Any] | None = None, rows: Any = ()) -> None:
        self._counts: Counter[float] = Counter()
        self._rows: dict[float, int] = {}
        if values is None or values.dtype.kind not in "fiu" or not len(values):
            return
        some = np.unique(values[:: len(values) // 512 + 1])
        low, high = some[:_KEPT][-1], some[-_KEPT:][0]
        places = np.flatnonzero((values <= low) | (values >= high))
        distinct, firsts, counts = np.unique(values[places], return_index=True, return_counts=True)
        for k in {*range(len(distinct))[:_KEPT], *range(len(distinct))[-_KEPT:]}:
            value = float(str(distinct[k]))  # as a float32 would be written
            self._counts[value], self._rows[value] = int(counts[k]), int(rows[places[firsts[k]]])

    def merge(self, later: "Extremes") -> None:
        counts, rows = self._counts + later._counts, later._rows | self._rows
        kept = [*sorted(counts)[:_KEPT], *sorted(counts)[-_KEPT:]]
        self._counts, self._rows = Counter({v: counts[v] for v in kept}), {v: rows[v] for v in kept}

    def refuse_markers(self, name: str, is_input: bool) -> None:
        values = sorted(self._counts)
        for low, high in [(1, 0), (0, 1), (1, 1), (2, 0), (0, 2)]:
            rest = values[low : len(values) - high]
            apart = [*values[:low], *values[len(values) - high :]]
            if rest and all(self._is_marker(value, rest, is_input) for value in apart):
                text, count = f"{apart[0]:.15g}", self._counts[apart[0]]
                raise ValueError(
                    f"row {self._rows[apart[0]]}, column {name!r}: {text} is far from the other "
                    "values"
                    f"{f' and comes {count} times' * (count > 1)}, so it may mark a gap; give "
                    f"--missing {text} to leave such rows out, or --missing none if it is data"
                )

    def _is_marker(self, value: float, rest: list[float], is_input: bool) -> bool:
        nearest, *further = rest if value < rest[0] else rest[::-1]
        gap, spread = abs(value - nearest), rest[-1] - rest[0]
        is_out_of_sign = value < 0 <= nearest
        # Standards often rise tenfold from one to the next, and are often repeated.
        is_isolated = len(further) > 1 and gap > 15 * abs(further[0] - nearest)
        if _is_usual(f"{value:.15g}"):
            is_far = gap > 1.5 * spread or (is_isolated and gap > spread / 2)
            return (
                gap > abs(value) / 10 and (is_far or is_out_of_sign) and bool(further or gap > 10)
            )
        if value == 0 or self._counts[value] < 2 or len(further) < 2:
            return False
        if is_out_of_sign:
            return gap > spread * (1 + is_input) or (
                is_isolated and gap > spread / 10 and not is_input
            )
        return is_isolated and gap > spread * (10 if is_input else 3)
