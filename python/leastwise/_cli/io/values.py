"""From a column's cells, of any type, to numbers or times."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leastwise._cli.io.dates import Dates
from leastwise._cli.io.numbers import Numbers, matches
from leastwise._cli.io.patterns import GAP, BadCell, is_date, is_value


class Column:
    """Turns one column's cells into numbers or times, as most of its first cells are."""

    def __init__(self, name: str, options: Namespace, likely_mark: str) -> None:
        self.name = name
        self._dates = Dates(options.date_order)
        self._mark = options.decimal
        self._numbers = Numbers(options.decimal, likely_mark)
        self._reader: Numbers | Dates | None = None

    def read(self, cells: pa.Array) -> NDArray[Any]:
        """Masked where a cell is missing."""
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

    def read_typed(self, text: pa.Array, as_times: bool) -> NDArray[Any]:
        """Values from the command line, where dates go in the same order as in the file."""
        return (Dates(self._dates.order) if as_times else Numbers(self._mark, ".")).read(text)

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
            self._reader = (
                self._dates if 2 * sum(map(is_date, values)) > len(values) else self._numbers
            )
        try:
            return _spread(self._reader.read(present), is_gap)
        except BadCell as error:
            error.position = int(np.flatnonzero(~is_gap)[error.position])
            raise


def _spread(values: NDArray[Any], is_gap: NDArray[np.bool_]) -> NDArray[Any]:
    if not is_gap.any():
        return values
    full = np.zeros(len(is_gap), values.dtype)
    full[~is_gap] = values
    return np.ma.array(full, mask=is_gap)
