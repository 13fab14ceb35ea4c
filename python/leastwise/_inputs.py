"""Turns what users hold into columns that the core reads in place."""

import operator
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leastwise import _core

Method = Literal["auto", "qr", "sums"]
NanPolicy = Literal["raise", "omit"]
Column = NDArray[Any] | tuple[NDArray[Any], NDArray[np.bool_]]
Columns = Column | list[Column]

_ARRAY = np.ndarray
_FLOAT64 = np.dtype(np.float64)


class Settings(NamedTuple):
    """The options of a call, as the core takes them."""

    weights: Column | None = None
    sigma: Column | None = None
    root_weights: Column | None = None
    omit_missing: bool = False
    method: int = _core.METHODS["auto"]
    threads: int = 0
    input_names: tuple[str, ...] = ()


def whole_number(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    number = operator.index(value)
    if number.bit_length() > 31:
        raise ValueError(f"{name} is far out of range: {number}")
    return number


def as_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """Real numbers of any shape. A masked array stays one."""
    array = (
        values if hasattr(values, "_mask") and isinstance(values, _ARRAY) else np.asarray(values)
    )
    if array.dtype.kind == "O":
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold real numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}")
    return array


def as_column(values: ArrayLike, name: str) -> Column:
    if type(values) is _ARRAY and values.dtype is _FLOAT64 and values.ndim == 1:
        return values
    array = as_array(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, got shape {array.shape}")
    mask = getattr(array, "mask", None)
    return (array, mask) if isinstance(mask, np.ndarray) else array


def as_inputs(values: ArrayLike) -> Columns:
    """x, which has one column for each input if it is two-dimensional."""
    if type(values) is _ARRAY and values.dtype is _FLOAT64 and values.ndim == 1:
        return values
    array = as_array(values, "x")
    if array.ndim not in (1, 2):
        raise ValueError(f"x must have shape (rows,) or (rows, inputs), got {array.shape}")
    if type(array) is _ARRAY:
        return array
    return [as_column(column, "x") for column in np.atleast_2d(array.T)]


def thread_count(threads: int | None) -> int:
    """The core's setting, in which zero means every available processor."""
    if threads is None:
        return 0
    if whole_number(threads, "threads") < 1:
        raise ValueError(f"threads must be at least 1, got {threads}")
    return threads


def row_settings(
    weights: ArrayLike | None,
    sigma: ArrayLike | None,
    nan_policy: NanPolicy,
    method: Method,
    threads: int | None,
) -> Settings | None:
    if weights is sigma is threads is None and nan_policy == "raise" and method == "auto":
        return None
    if nan_policy not in ("raise", "omit"):
        raise ValueError(f"nan_policy must be 'raise' or 'omit', got {nan_policy!r}")
    if method not in _core.METHODS:
        raise ValueError(f"method must be 'auto', 'qr' or 'sums', got {method!r}")
    return Settings(
        weights=None if weights is None else as_column(weights, "weights"),
        sigma=None if sigma is None else as_column(sigma, "sigma"),
        omit_missing=nan_policy == "omit",
        method=_core.METHODS[method],
        threads=thread_count(threads),
    )
