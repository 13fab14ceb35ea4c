"""Turns what users hold into columns that the core reads in place."""

import operator
from collections.abc import Callable
from numbers import Integral
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from leastwise import _times
from leastwise._labelled import library_of, plain_array

# Anything that NumPy makes an array of, a column or frame of another library, or times.
Data = Any
Column = NDArray[Any] | tuple[NDArray[Any], NDArray[np.bool_]]
Columns = Column | list[Column]


def whole_number(value: object, name: str) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, SupportsIndex)):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    number = operator.index(value)
    if number.bit_length() > 31:
        raise ValueError(f"{name} is far out of range: {number}")
    return number


def thread_count(threads: int | None) -> int:
    """The core's setting, in which zero means every available processor."""
    if threads is None:
        return 0
    if whole_number(threads, "threads") < 1:
        raise ValueError(f"threads must be at least 1, got {threads}")
    return threads


def unconverted(values: Data) -> NDArray[Any]:
    """An array of any dtype. A masked array stays one."""
    if isinstance(values, np.ndarray):
        return values if hasattr(values, "_mask") else np.asarray(values)
    return np.asarray(values) if type(values) is list else plain_array(values)


def as_array(values: Data, name: str) -> NDArray[Any]:
    """Real numbers, times or durations, of any shape."""
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return values
    array = unconverted(values)
    if array.dtype.kind == "O":
        array = _from_objects(array, name)
    if array.dtype.kind in "Mm":
        return _times.with_fixed_tick(array, name)
    if array.dtype.kind not in "fiub":
        example = f", such as {array.flat[0]!s}" if array.size else ""
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}{example}")
    return array


def is_missing(value: object) -> bool:
    if type(value) is float or isinstance(value, np.generic):
        return bool(value != value)
    return value is None or (library_of(value) == "pandas" and str(value) in ("<NA>", "NaT"))


def _from_objects(array: NDArray[Any], name: str) -> NDArray[Any]:
    items = array.ravel().tolist()
    if set(map(type, items)) <= {float, type(None)}:
        return np.array(items, np.float64).reshape(array.shape)
    missing = np.array([*map(is_missing, items)], bool)
    present = [item for item, gap in zip(items, missing, strict=True) if not gap]
    are_times = bool(present) and isinstance(present[0], _times.TIME_TYPES)
    kinds = set(map(type, present))
    for kind in kinds:
        is_time = issubclass(kind, _times.TIME_TYPES)
        is_real = hasattr(kind, "__float__") and not issubclass(kind, str | bytes | complex)
        if is_time != are_times or not (is_time or is_real):
            row = [*map(type, items)].index(kind)
            wanted = "times throughout" if are_times else "real numbers"
            raise TypeError(f"{name} must hold {wanted}, but row {row} is {items[row]!r}")
    if are_times:
        values = _times.from_objects(present, name)
    elif all(issubclass(k, Integral) for k in kinds) and all(abs(v) < 2**63 for v in present):
        values = np.array(present, np.int64)
    else:
        values = np.array(present, np.float64)
    full = np.zeros(len(items), values.dtype)
    full[~missing] = values
    return (np.ma.array(full, mask=missing) if missing.any() else full).reshape(array.shape)


def as_column(values: Data, name: str) -> Column:
    array = as_array(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, got shape {array.shape}")
    mask = getattr(array, "mask", None)
    return (np.asarray(array), mask) if isinstance(mask, np.ndarray) else np.asarray(array)


def as_columns(array: NDArray[Any], name: str) -> Columns:
    """The columns of a two-dimensional array."""
    if type(array) is np.ndarray and array.dtype.kind in "fiub":
        return array
    return [as_column(column, name) for column in array.T]


def each_column(columns: Columns) -> list[Column]:
    if isinstance(columns, list):
        return columns
    return list(columns.T) if isinstance(columns, np.ndarray) and columns.ndim == 2 else [columns]


def count_columns(columns: Columns) -> int:
    if isinstance(columns, list):
        return len(columns)
    return columns.shape[1] if isinstance(columns, np.ndarray) and columns.ndim == 2 else 1


def values_of(column: Column) -> NDArray[Any]:
    """The column without its mask."""
    return column[0] if isinstance(column, tuple) else column


def changed(column: Column, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Column:
    """The column with the same change made to its values and to any mask."""
    return (change(column[0]), change(column[1])) if isinstance(column, tuple) else change(column)
