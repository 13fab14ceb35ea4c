"""Many fits in one call: for each series, each group or each window."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from leastwise import _core
from leastwise._fits import Fits, RollingFits
from leastwise._inputs import Column, Data, as_array, count_columns, whole_number
from leastwise._keys import numbered
from leastwise._labelled import check_indexes, frame_columns, name_of
from leastwise._models import ModelLike, as_model
from leastwise._table import NanPolicy, Settings, as_settings, as_table, copy_rows
from leastwise._times import TimeUnit


def _arranged(values: NDArray[Any], shape: tuple[int, ...], axis: int, name: str) -> NDArray[Any]:
    if values.shape == (shape[axis],):
        return values
    if values.ndim == 0:
        return np.broadcast_to(values, shape[axis])
    if values.ndim == 2 and values.shape == shape:  # the same as below, and much quicker
        return values.T if axis else values
    pairs = zip(values.shape, shape, strict=False)
    if values.ndim != len(shape) or any(a not in (1, b) for a, b in pairs):
        raise ValueError(
            f"{name} must have one value for each of the {shape[axis]} rows, "
            f"or y's shape {shape}; got {values.shape}"
        )
    spread = np.moveaxis(np.broadcast_to(values, shape), axis, 0)
    return spread.reshape(len(spread), math.prod(spread.shape[1:]))


def _by_series(array: NDArray[Any], shape: tuple[int, ...], axis: int, name: str) -> Column:
    """Rows along the first axis, and series along a second unless they all share the values."""
    if isinstance(mask := getattr(array, "mask", None), np.ndarray):
        return _arranged(np.asarray(array), shape, axis, name), _arranged(mask, shape, axis, name)
    return _arranged(np.asarray(array), shape, axis, name)


def _named_inputs(x: Data, shape: tuple[int, ...], axis: int) -> list[tuple[str, NDArray[Any]]]:
    if getattr(x, "shape", None) != shape and (frame := frame_columns(x)):
        return [(name, as_array(column, name)) for name, column in frame]
    array = as_array(x, "x")
    is_shared_matrix = array.ndim == 2 and len(array) == shape[axis] and array.shape != shape
    if (is_shared_matrix and (len(shape) != 2 or array.shape[1] > 1)) or array.shape[:-1] == shape:
        return [(f"x{i}", array[..., i]) for i in range(array.shape[-1])]
    return [(name_of(x), array)]


def fit_many(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    axis: int = -1,
    weights: Data = None,
    sigma: Data = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit | None = None,
    threads: int | None = None,
) -> Fits:
    """Fit each series that runs along an axis of y. The other options are those of `fit`.

    x, weights and sigma have one value for each row, which all the series share, or y's shape.
    Several inputs lie along one more axis at the end of x, or are the columns of a frame.
    """
    model, values = as_model(model), as_array(y, "y")
    shape = values.shape
    axis = normalize_axis_index(whole_number(axis, "axis"), len(shape))
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    if type(x) is type(y) is np.ndarray and x.ndim == 1 and weights is sigma is None:
        inputs, names = [("x", as_array(x, "x"))], []  # the same as below, and much quicker
    else:
        if axis == 0:
            check_indexes([("x", x), ("y", y), ("weights", weights), ("sigma", sigma)])
        inputs = _named_inputs(x, shape, axis)
        names = [name for name, _ in inputs if name]
        weights, sigma = (
            None if given is None else _by_series(as_array(given, name), shape, axis, name)
            for name, given in [("weights", weights), ("sigma", sigma)]
        )
        settings = (settings or Settings())._replace(
            weights=weights, sigma=sigma, input_names=names, response_name=name_of(y)
        )
    columns = [_by_series(array, shape, axis, name or "x") for name, array in inputs]
    others = shape[:axis] + shape[axis + 1 :]
    native = _core.fit_many(
        columns, _by_series(values, shape, axis, "y"), settings, model._native, math.prod(others)
    )
    return Fits(native, model, others, names, len(inputs))


def fit_groups(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    by: Data,
    weights: Data = None,
    sigma: Data = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit | None = None,
    threads: int | None = None,
) -> Fits:
    """Fit the rows of each key in `by`, in sorted order. The other options are those of `fit`."""
    model = as_model(model)
    table = as_table(x, y, weights, sigma, as_settings(nan_policy, "auto", time_unit, threads))
    check_indexes([("x", x), ("y", y), ("by", by)])
    keys, groups = numbered(by)
    if nan_policy == "raise" and (groups < 0).any():
        raise ValueError(
            f'by is missing at row {np.argmax(groups < 0)}; nan_policy="omit" leaves such rows out'
        )
    native = _core.fit_groups(*table, model._native, groups, len(keys))
    names = (table[2] or Settings()).input_names
    return Fits(native, model, keys.shape, names, count_columns(table[0]), keys)


def fit_rolling(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    window: int,
    weights: Data = None,
    sigma: Data = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit | None = None,
    threads: int | None = None,
) -> RollingFits:
    """Fit, for each row, the `window` rows that end with it. The other options are those of `fit`.

    The first `window - 1` results are NaN, since their windows are incomplete.
    """
    if whole_number(window, "window") < 1:
        raise ValueError(f"window must be at least 1, got {window}")
    table = as_table(x, y, weights, sigma, as_settings(nan_policy, "auto", time_unit, threads))
    return RollingFits(copy_rows(table), as_model(model), window)
