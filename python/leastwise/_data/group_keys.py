"""Turns the keys of groups into numbers, and finds a group by its key."""

from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise._data import frames
from leastwise._data.columns import Data
from leastwise._data.containers import read, read_real
from leastwise._data.dataset import flattened, single_column
from leastwise._data.grid import Grid
from leastwise._data.labelled import Labelled
from leastwise._data.quantities import in_unit
from leastwise._data.scalars import is_missing, unwrap_scalars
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
    if text := frames.factorize_text(by):
        array = frames.labels_of_series(by, Labelled(text[1], "by"))
        keys, codes = _in_order(_present(read(text[0], "by")), text[1])
    else:
        array = read(by, "by")
        array = single_column(array) if array.shape[1:] == (1,) else array
        is_frame = bool(array.axes) and array.axes[-1].role == "columns"
        if not array.ndim or (array.ndim > 1 and (is_frame or len(grid.shape) == 1)):
            raise ValueError(f"by must have one key for each row, got shape {array.shape}")
        keys, codes = _factorize(array.rearranged(np.ravel))
    codes = flattened(array.replace(values=codes.reshape(array.shape), mask=None), grid).values
    rows_without = int(np.count_nonzero(codes < 0)) if codes.dtype.kind == "i" else 0
    return Keys(keys, array.unit, rows_without), codes


def _present(array: Labelled) -> NDArray[Any]:
    values: NDArray[Any] = array.values
    return values if array.mask is None else np.where(array.mask, None, values)  # type: ignore[call-overload]


def _factorize(array: Labelled) -> tuple[NDArray[Any], NDArray[Any]]:
    values = array.values
    if array.mask is None and values.dtype.kind in "iu" and values.size:
        low, high = int(values.min()), int(values.max())
        if high - low <= 4 * len(values):  # close integers need no sort
            first = values.dtype.type(low)
            offsets = (values - first).view(f"u{values.itemsize}") if low else values
            is_used = np.zeros(high - low + 1, bool)
            is_used[offsets] = True
            keys = np.flatnonzero(is_used).astype(values.dtype) + first
            return keys, offsets if is_used.all() else (np.cumsum(is_used) - 1)[offsets]
    is_kept = np.ones(len(values), bool) if array.mask is None else ~array.mask
    codes = np.full(len(values), -1)
    if values.dtype.kind in "OUST":
        kept = values[is_kept].tolist()
        kept = unwrap_scalars(kept) if values.dtype.kind == "O" else kept
        seen = {key: code for code, key in enumerate(dict.fromkeys(kept))}
        codes[is_kept] = np.fromiter(map(seen.__getitem__, kept), np.intp, len(kept))
        return _in_order(np.fromiter(seen, object, len(seen)).astype(values.dtype), codes)
    is_kept &= values == values
    keys, codes[is_kept] = np.unique(values[is_kept], return_inverse=True)
    return keys, codes


def _in_order(keys: NDArray[Any], codes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    present = np.flatnonzero([not is_missing(key) for key in keys])
    try:
        order = present[np.argsort(keys[present])]
    except TypeError:
        examples = {type(key): key for key in keys[present]}
        raise TypeError(
            f"the keys in by cannot be put in order, since they mix {[*examples.values()]}; give "
            "them all one type"
        ) from None
    places = np.full(len(keys) + 1, -1)
    places[order] = range(len(order))
    return keys[order], places[codes]
