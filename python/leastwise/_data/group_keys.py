"""Turns the keys of groups into numbers, and finds a group by its key."""

from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise._data.columns import Data
from leastwise._data.containers import read, read_real
from leastwise._data.dataset import flattened, single_column
from leastwise._data.grid import Grid
from leastwise._data.keys import read_key_column, sorting
from leastwise._data.quantities import in_unit
from leastwise._data.scalars import unwrap_scalars
from leastwise._data.times import is_time_type


class Keys(NamedTuple):
    values: NDArray[Any]  # distinct, and in order
    unit: str
    rows_without: int

    def position(self, key: Data) -> int | None:
        """A time may come in any form, and a quantity in any unit."""
        keys = self.values
        (key,) = unwrap_scalars([key])
        if isinstance(key, str) and keys.dtype.kind == "M":
            with suppress(ValueError):
                key = np.datetime64(key)
        if is_time_type(type(key)):
            if keys.dtype.kind not in "Mm" and not all(is_time_type(type(k)) for k in keys):
                return None
            ours, theirs = read_real(keys, "by"), read_real(key, "key")
            if (ours.dtype.kind, ours.unit) != (theirs.dtype.kind, theirs.unit):
                return None
            found = ours.values == theirs.values
        elif keys.dtype.kind == "O":
            found = np.array([own == key for own in keys], bool)
        elif keys.dtype.kind in "Mm" or np.ndim(key):
            return None
        else:
            if keys.dtype.kind in "iu" and isinstance(key, Real) and key % 1 == 0:
                key = int(key)  # type: ignore[call-overload]  # floats would merge large integers
            elif (given := read(key, "key")).quantity is not None:
                key = in_unit(given, self.unit, "by").values
            found = keys == key
        return int(np.argmax(found)) if np.any(found) else None


def read_keys(by: Data, grid: Grid) -> tuple[Keys, NDArray[Any]]:
    """The distinct keys, and each row's position among them, or −1 where it has none."""
    if getattr(by, "shape", ())[1:] == (1,):
        by = single_column(read(by, "by"))
    column = read_key_column(by, "by")
    array = column.array
    is_frame = bool(array.axes) and array.axes[-1].role == "columns"
    if not array.ndim or (array.ndim > 1 and (is_frame or len(grid.shape) == 1)):
        raise ValueError(f"by must have one key for each row, got shape {array.shape}")
    present = column.present()
    order = present[sorting(column.values[present], "by")]
    numbers = column.renumbered(column.places_of(order))
    rows_without = (
        0
        if numbers.mask is None
        else int(np.count_nonzero(grid.broadcast(grid.place(numbers)).mask))
    )
    return Keys(column.values[order], array.unit, rows_without), flattened(numbers, grid).values
