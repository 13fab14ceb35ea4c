"""Turns what users hold into columns that the core reads in place."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leastwise import _core
from leastwise._models import whole_number

Method = Literal["auto", "qr", "sums"]
NanPolicy = Literal["raise", "omit"]
Column = NDArray[Any] | tuple[NDArray[Any], NDArray[np.bool_]]
Settings = tuple[Column | None, Column | None, bool, int, int] | None

_ARRAY = np.ndarray
_FLOAT64 = np.dtype(np.float64)


def as_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """Real numbers of any shape. A masked array stays one."""
    array = np.asanyarray(values)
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
) -> Settings:
    """The options as the core's calls take them."""
    if weights is sigma is threads is None and nan_policy == "raise" and method == "auto":
        return None
    if nan_policy not in ("raise", "omit"):
        raise ValueError(f"nan_policy must be 'raise' or 'omit', got {nan_policy!r}")
    if method not in _core.METHODS:
        raise ValueError(f"method must be 'auto', 'qr' or 'sums', got {method!r}")
    return (
        None if weights is None else as_column(weights, "weights"),
        None if sigma is None else as_column(sigma, "sigma"),
        nan_policy == "omit",
        _core.METHODS[method],
        thread_count(threads),
    )
