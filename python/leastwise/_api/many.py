"""Many fits in one call: for each series, each group or each window."""

import math
from collections.abc import Hashable
from functools import partial

import numpy as np

from leastwise import _core
from leastwise._backends.sources import Call, finished, gathered_call, rows_of
from leastwise._data.columns import Data
from leastwise._data.covariance import read_covariance
from leastwise._data.dataset import copy_rows, schema_of
from leastwise._data.group_keys import read_keys
from leastwise._data.lazy import in_memory
from leastwise._data.series import read_series
from leastwise._data.settings import DEFAULTS, NanPolicy, as_settings, whole_number
from leastwise._data.times import TimeUnit
from leastwise._models.adjustments import CovType, Dependent, Ridge, Robust, as_adjustments
from leastwise._models.terms import ModelLike, as_model, native_for
from leastwise._results.fits import Fits, RollingFits


def fit_many(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    axis: int | None = None,
    dim: Hashable | None = None,
    weights: Data = None,
    sigma: Data = None,
    sigma_x: Data = None,
    cov_y: Data = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit | None = None,
    threads: int | None = None,
    through: Data = None,
    bounds: Data = None,
    ridge: Ridge = None,
    robust: Robust = None,
    cov_type: CovType = None,
    lags: int | None = None,
    cluster: Data = None,
    absorb: Data = None,
    dependent: Dependent = "raise",
) -> Fits:
    """Fit each series that runs along an axis of y. The other options are those of `fit`.

    The series run along `dim` or `axis`, or else along the dimension or index that a labelled x
    shares with y, or else along the last axis. x, weights and sigma have one value for each row,
    which all the series share, or y's shape. Several inputs lie along one more axis at the end of
    x, or are the columns of a frame, unless those have the names of y's columns. All the
    series share cov_y.
    """
    model = as_model(model)
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    call, (model,) = gathered_call(
        Call(x, y, weights, sigma, sigma_x, cluster, absorb), [model], settings, is_shared=True
    )
    dataset, shape, rows = read_series(
        call.x, call.y, call.weights, call.sigma, call.sigma_x, settings, axis, dim
    )
    dataset = finished(dataset, call)
    schema = partial(schema_of, dataset)
    cov_y = read_covariance(in_memory(cov_y, "cov_y"), rows, (dataset[2] or DEFAULTS).response_unit)
    adjustments = as_adjustments(
        model,
        schema,
        through,
        bounds,
        ridge,
        robust,
        cov_type=cov_type,
        lags=lags,
        dependent=dependent,
        cov_y=cov_y,
    )
    native = _core.fit_many(*dataset, native_for(model, dataset[2]), adjustments, math.prod(shape))
    return Fits(native, model, shape)


def fit_groups(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    by: Data,
    weights: Data = None,
    sigma: Data = None,
    sigma_x: Data = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit | None = None,
    threads: int | None = None,
    through: Data = None,
    bounds: Data = None,
    ridge: Ridge = None,
    robust: Robust = None,
    cov_type: CovType = None,
    lags: int | None = None,
    cluster: Data = None,
    absorb: Data = None,
    dependent: Dependent = "raise",
) -> Fits:
    """Fit the rows of each key in `by`, in sorted order. The other options are those of `fit`."""
    model = as_model(model)
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    call, (model,) = gathered_call(
        Call(x, y, weights, sigma, sigma_x, cluster, absorb, by), [model], settings
    )
    rows = rows_of(call)
    keys, groups = read_keys(call.by, rows.grid)
    if nan_policy == "raise" and keys.rows_without:
        raise ValueError(
            f'by is missing at row {np.argmax(groups < 0)}; nan_policy="omit" leaves such rows out'
        )
    dataset = finished(rows.dataset(settings), call)
    adjustments = as_adjustments(
        model,
        partial(schema_of, dataset),
        through,
        bounds,
        ridge,
        robust,
        cov_type=cov_type,
        lags=lags,
        dependent=dependent,
    )
    native = _core.fit_groups(
        *dataset, native_for(model, dataset[2]), adjustments, groups, len(keys.values)
    )
    return Fits(native, model, keys.values.shape, keys)


def fit_rolling(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    window: int,
    weights: Data = None,
    sigma: Data = None,
    sigma_x: Data = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit | None = None,
    threads: int | None = None,
    through: Data = None,
    bounds: Data = None,
    ridge: Ridge = None,
    robust: Robust = None,
    cov_type: CovType = None,
    lags: int | None = None,
    cluster: Data = None,
    absorb: Data = None,
    dependent: Dependent = "raise",
) -> RollingFits:
    """Fit, for each row, the `window` rows that end with it. The other options are those of `fit`.

    The first `window - 1` results are NaN, since their windows are incomplete.
    """
    if whole_number(window, "window") < 1:
        raise ValueError(f"window must be at least 1, got {window}")
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    call, (model,) = gathered_call(
        Call(x, y, weights, sigma, sigma_x, cluster, absorb), [as_model(model)], settings
    )
    rows = rows_of(call)
    if len(rows.shape) > 1:
        raise ValueError(
            f"windows need rows in one order, so y must be one-dimensional, got shape {rows.shape}"
        )
    dataset = copy_rows(finished(rows.dataset(settings), call))
    adjustments = as_adjustments(
        model,
        partial(schema_of, dataset),
        through,
        bounds,
        ridge,
        robust,
        cov_type=cov_type,
        lags=lags,
        dependent=dependent,
    )
    return RollingFits(dataset, model, adjustments, window)
