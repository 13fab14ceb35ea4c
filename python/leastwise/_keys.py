"""Turns the keys of groups into numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise._inputs import Data, is_missing, unconverted
from leastwise._labelled import library_of

# For so few, a dictionary is quicker than the three queries that Polars needs.
_FEW_ROWS = 2500


def numbered(by: Data) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct keys in order, and each row's place among them, or −1 where it has none."""
    library = library_of(by)
    if library == "pandas" and by.ndim == 1 and by.dtype.kind == "O":
        codes, found = by.factorize()
        return _in_order(unconverted(found), codes)
    is_long = library == "polars" and len(by) > _FEW_ROWS
    if is_long and hasattr(by, "dtype") and not by.dtype.is_numeric():
        found = by.drop_nulls().unique()
        codes = by.replace_strict(found, range(len(found)), default=-1)
        return _in_order(found.to_numpy(), codes.fill_null(-1).to_numpy())
    array = unconverted(by)
    if array.ndim != 1:
        raise ValueError(f"by must have one key for each row, got shape {array.shape}")
    if type(array) is np.ndarray and array.dtype.kind in "iu" and array.size:
        low, high = int(array.min()), int(array.max())
        if high - low <= 4 * len(array):
            offsets = (array - array.dtype.type(low)).view(f"u{array.itemsize}") if low else array
            is_used = np.zeros(high - low + 1, bool)
            is_used[offsets] = True
            keys = np.flatnonzero(is_used).astype(array.dtype) + array.dtype.type(low)
            return keys, offsets if is_used.all() else (np.cumsum(is_used) - 1)[offsets]
    values, is_kept = np.asarray(array), ~np.ma.getmaskarray(array)
    codes = np.full(len(values), -1)
    if values.dtype.kind in "OUST":
        kept = values[is_kept].tolist()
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
    except TypeError as error:
        raise TypeError(f"the keys in by cannot be put in order: {error}") from None
    places = np.full(len(keys) + 1, -1)
    places[order] = range(len(order))
    return keys[order], places[codes]
