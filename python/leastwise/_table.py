"""The rows and options of one call, as the core takes them."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._inputs import (
    Column,
    Columns,
    Data,
    as_column,
    as_columns,
    changed,
    each_column,
    thread_count,
    unconverted,
    values_of,
)
from leastwise._labelled import check_indexes, frame_columns, frame_matrix, frame_names, name_of
from leastwise._times import TimeUnit, unit_length

Method = Literal["auto", "qr", "sums"]
NanPolicy = Literal["raise", "omit"]

_ARRAY = np.ndarray
_FLOAT64 = np.dtype(np.float64)


class Settings(NamedTuple):
    weights: Column | None = None
    sigma: Column | None = None
    root_weights: Column | None = None
    omit_missing: bool = False
    method: int = _core.METHODS["auto"]
    threads: int = 0
    time_unit: float | None = None
    input_names: Sequence[str] = ()
    response_name: str = ""
    relay: _core.Relay | None = None


_DEFAULTS = Settings()
_OMITTING = Settings(omit_missing=True)

# x, y and the settings, where None stands for the defaults.
Table = tuple[Columns, Column, Settings | None]


def as_settings(
    nan_policy: NanPolicy, method: Method, time_unit: TimeUnit | None, threads: int | None
) -> Settings | None:
    if time_unit is None and threads is None and nan_policy == "raise" and method == "auto":
        return None
    if time_unit is None and threads is None and nan_policy == "omit" and method == "auto":
        return _OMITTING
    if nan_policy not in ("raise", "omit"):
        raise ValueError(f"nan_policy must be 'raise' or 'omit', got {nan_policy!r}")
    if method not in _core.METHODS:
        raise ValueError(f"method must be 'auto', 'qr' or 'sums', got {method!r}")
    omit, unit = nan_policy == "omit", unit_length(time_unit)
    return Settings(None, None, None, omit, _core.METHODS[method], thread_count(threads), unit)


def as_table(x: Data, y: Data, weights: Data, sigma: Data, settings: Settings | None) -> Table:
    if (
        type(x) is type(y) is _ARRAY
        and x.dtype is y.dtype is _FLOAT64
        and y.ndim == 1
        and (x.ndim == 1 or (x.ndim == 2 and x.shape[1] > 1))
        and weights is sigma is None
    ):
        return x, y, settings
    inputs, names = as_inputs(x, [("y", y), ("weights", weights), ("sigma", sigma)])
    values = as_column(y, "y")
    if weights is sigma is None and not names and not name_of(y):
        return inputs, values, settings
    rows = len(values_of(values))
    weighting = per_row(weights, "weights", rows), per_row(sigma, "sigma", rows), None
    options = (settings or _DEFAULTS)[3:7]
    response = name_of(y) or (settings or _DEFAULTS).response_name
    return inputs, values, Settings._make((*weighting, *options, names, response, None))


def per_row(values: Data, name: str, rows: int) -> Column | None:
    """A column, for which one value may stand."""
    if values is None:
        return None
    array = unconverted(values)
    return as_column(np.broadcast_to(array, rows) if array.ndim == 0 else array, name)


def as_inputs(x: Data, beside: list[tuple[str, Data]]) -> tuple[Columns, Sequence[str]]:
    """x's columns and any names. Its labels must agree with those of the data beside it."""
    names = None if type(x) in (_ARRAY, list) else frame_names(x)
    if names and (matrix := frame_matrix(x)) is not None:
        check_indexes([(names[0], x), *beside])
        return matrix, names
    frame = None if names is None else frame_columns(x)
    check_indexes([*(frame or [("x", x)]), *beside])
    if frame is not None:
        return [as_column(column, name) for name, column in frame], [name for name, _ in frame]
    array = unconverted(x)
    if array.ndim == 1:
        return as_column(array, "x"), [name_of(x)] if name_of(x) else ()
    if array.ndim != 2:
        raise ValueError(f"x must have shape (rows,) or (rows, inputs), got {array.shape}")
    return as_columns(array, "x"), ["x0"] if array.shape[1] == 1 else ()


def _with_arrays(table: Table, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Table:
    x, y, settings = table
    if settings is not None:
        weights, sigma = (None if c is None else changed(c, change) for c in settings[:2])
        settings = settings._replace(weights=weights, sigma=sigma)
    return [changed(column, change) for column in each_column(x)], changed(y, change), settings


def take_rows(table: Table, rows: NDArray[Any] | slice) -> Table:
    return _with_arrays(table, lambda array: array[rows])


def copy_rows(table: Table) -> Table:
    return _with_arrays(table, np.copy)


def in_order(x: Data, names: Sequence[str]) -> Data:
    """A frame's columns that have these names. Anything else counts by position."""
    own = frame_names(x) if names else None
    if own is None or own == list(names):
        return x
    columns = dict(frame_columns(x) or ())
    if all(name in columns for name in names):
        return {name: columns[name] for name in names}
    if len(own) == len(names) == 1:
        return x
    raise ValueError(f"x needs the columns {list(names)}, but has {list(columns)}")


def as_points(x: Data, names: Sequence[str], inputs: int) -> tuple[Columns, tuple[int, ...]]:
    """Points of any shape as columns, and that shape. Several inputs lie on the last axis."""
    if type(x) is _ARRAY and x.ndim == inputs == 1 and x.dtype is _FLOAT64:
        return x, x.shape
    x = in_order(x, names)
    if (matrix := frame_matrix(x)) is not None:
        return matrix, matrix.shape[:1]
    if frame := frame_columns(x):
        check_indexes(frame)
        arrays = [unconverted(column) for _, column in frame]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        spread = [a if a.shape == shape else np.broadcast_to(a, shape) for a in arrays]
        return [as_column(array.reshape(-1), "x") for array in spread], shape
    array = unconverted(x)
    if inputs == 1 and not (names and array.shape[1:] == (1,)):
        return as_column(array.reshape(-1), "x"), array.shape
    if array.shape[-1:] != (inputs,):
        raise ValueError(f"x must have {inputs} inputs on its last axis, got shape {array.shape}")
    return as_columns(array.reshape(-1, inputs), "x"), array.shape[:-1]
