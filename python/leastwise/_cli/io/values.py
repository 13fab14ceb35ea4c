"""From a column's cells, of any type, to numbers or times."""

import math
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leastwise._cli.io.dates import Clocks, Dates, compact_dates
from leastwise._cli.io.numbers import Numbers, matches
from leastwise._cli.io.patterns import GAP, BadCell, as_number, is_clock, is_date, is_value


class Column:
    """Turns one column's cells into numbers or times, as most of its first cells are."""

    def __init__(self, name: str, options: Namespace, likely_mark: str, is_input: bool) -> None:
        self.name = name
        self._dates = Dates(options.date_order, options.first_year)
        self._mark, self._first_year = options.decimal, options.first_year
        self._numbers = Numbers(options.decimal, likely_mark)
        self._reader: Numbers | Dates | Clocks | None = None
        self._is_compact = None if is_input and options.date_order != "none" else False
        given = [marker for marker in options.missing if marker != "none"]
        self._marker_texts = pa.array([m for m in given if math.isnan(as_number(m))], pa.string())
        self._markers = [as_number(m) for m in given if not math.isnan(as_number(m))]

    @property
    def holds_clocks(self) -> bool:
        return isinstance(self._reader, Clocks)

    def read(self, cells: pa.Array) -> tuple[NDArray[Any], Any]:
        """The values, masked where a cell is missing, and which of those --missing marks."""
        is_marked: Any = False
        if len(self._marker_texts) and (
            pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
        ):
            is_marked = np.asarray(pc.is_in(pc.utf8_trim_whitespace(cells), self._marker_texts))
            cells = pc.if_else(is_marked, "", cells)
        values = self._values(cells)
        if values.dtype.kind not in "fiu":
            return values, is_marked
        if self._markers:
            markers = np.array(self._markers, values.dtype if values.dtype.kind == "f" else float)
            is_marked = is_marked | (
                np.isin(np.asarray(values), markers) & ~np.ma.getmaskarray(values)
            )
            values = np.ma.masked_where(is_marked, values)
        return values if self._is_compact is False else self._as_dates(values), is_marked

    def _as_dates(self, values: NDArray[Any]) -> NDArray[Any]:
        """Numbers are dates if all the first ones can be."""
        is_gap = np.ma.getmaskarray(values) | np.isnan(np.asarray(values))
        present = np.asarray(values)[~is_gap]
        if self._is_compact is None and len(present):
            try:
                compact_dates(
                    present[:20],
                    range(1000, 10_000) if self._dates.order == "ymd" else range(1800, 2101),
                )
            except BadCell:
                self._is_compact = False
                return values
            self._is_compact = True
        return _spread_read(compact_dates, present, is_gap) if self._is_compact else values

    def _values(self, cells: pa.Array) -> NDArray[Any]:
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if pa.types.is_decimal(cells.type):  # its own cast is not correctly rounded
            cells = cells.cast(pa.string()).cast(pa.float64())
        if not (pa.types.is_primitive(cells.type) and not pa.types.is_time(cells.type)):
            if pa.types.is_nested(cells.type):
                raise ValueError(f"column {self.name!r} holds {cells.type}, not numbers")
            return self._from_text(
                text.fill_null("") if (text := cells.cast(pa.string())).null_count else text
            )
        if not cells.null_count:
            return np.asarray(cells)
        return _spread(np.asarray(cells.drop_null()), np.asarray(cells.is_null()))

    def read_typed(self, text: pa.Array, kind: str) -> NDArray[Any]:
        """Values from the command line, as a dtype of this kind. Dates go as in the file."""
        if kind == "m" and is_clock(text[0].as_py()):
            return Clocks().read(text)
        if kind == "M" and not text[0].as_py().isdecimal():
            return Dates(self._dates.order, self._first_year).read(text)
        numbers = Numbers(self._mark, ".").read(text)
        return compact_dates(numbers) if kind == "M" else numbers

    def _from_text(self, text: pa.Array) -> NDArray[Any]:
        if self._reader is not None:
            with suppress(pa.ArrowInvalid):
                return self._reader.read_quickly(text)
        text = pc.utf8_trim_whitespace(text)
        is_gap = np.asarray(pc.binary_length(text)) == 0
        if self._reader is not None:
            with suppress(pa.ArrowInvalid):
                return _spread(self._reader.read_quickly(text.filter(~is_gap)), is_gap)
        is_gap = matches(text, GAP)
        present = text.filter(~is_gap) if is_gap.any() else text
        if not len(present):
            return np.full(len(text), np.nan)
        if self._reader is None:
            values = [cell for cell in present[:50].to_pylist() if is_value(cell)]
            kinds: list[tuple[Dates | Clocks, Callable[[str], object]]] = [
                (self._dates, is_date),
                (Clocks(), is_clock),
            ]
            self._reader = next(
                (r for r, fits in kinds if 2 * sum(bool(fits(v)) for v in values) > len(values)),
                self._numbers,
            )
        return _spread_read(self._reader.read, present, is_gap)


def _spread_read(
    read: Callable[[Any], NDArray[Any]], present: Any, is_gap: NDArray[np.bool_]
) -> NDArray[Any]:
    try:
        return _spread(read(present), is_gap)
    except BadCell as error:
        error.position = int(np.flatnonzero(~is_gap)[error.position])
        raise


def _spread(values: NDArray[Any], is_gap: NDArray[np.bool_]) -> NDArray[Any]:
    if not is_gap.any():
        return values
    full = np.zeros(len(is_gap), values.dtype)
    full[~is_gap] = values
    return np.ma.array(full, mask=is_gap)
