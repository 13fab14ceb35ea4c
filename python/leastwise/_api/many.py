"""Many fits in one call: for each series, each group or each window."""

import math
from collections.abc import Callable, Hashable
from functools import partial

from leastwise import _core
from leastwise._backends.sources import Call, coded_in_parts, finished, gathered_call, rows_of
from leastwise._data.columns import Data, count_columns
from leastwise._data.covariance import read_covariance
from leastwise._data.dataset import Dataset, copy_rows, schema_of
from leastwise._data.group_keys import check_complete, column_names_in, read_keys
from leastwise._data.labelled import library_of
from leastwise._data.lazy import in_memory, is_lazy
from leastwise._data.series import Series, read_series
from leastwise._data.settings import DEFAULTS, NanPolicy, Settings, as_settings
from leastwise._data.times import TimeUnit
from leastwise._data.windows import Extent, as_window, on_rows
from leastwise._models.adjustments import (
    Adjustments,
    CovType,
    Dependent,
    Ridge,
    Robust,
    as_adjustments,
)
from leastwise._models.terms import (
    Model,
    ModelLike,
    as_model,
    has_smooth,
    is_exact_smooth,
    native_for,
)
from leastwise._results.fit_labels import FitLabels
from leastwise._results.fits import Fits
from leastwise._results.rolling_fits import RollingFits

# `as_adjustments` with a call's options, for the model and the rows as they have been matched.
Adjust = Callable[..., Adjustments | None]


def _adjusting(
    through: Data,
    bounds: Data,
    ridge: Ridge,
    robust: Robust,
    cov_type: CovType,
    lags: int | None,
    dependent: Dependent,
) -> Adjust:
    def adjust(model: Model, dataset: Dataset, cov_y: Data = None) -> Adjustments | None:
        return as_adjustments(
            model,
            partial(schema_of, dataset),
            through,
            bounds,
            ridge,
            robust,
            cov_y=cov_y,
            cov_type=cov_type,
            lags=lags,
            dependent=dependent,
        )

    return adjust


def _fit_dataset(
    model: Model,
    adjustments: Adjustments | None,
    dataset: Dataset,
    shape: tuple[int, ...],
    labels: FitLabels,
) -> Fits:
    native = _core.fit_many(*dataset, native_for(model, dataset[2]), adjustments, math.prod(shape))
    return Fits(native, model, shape, labels)


def _fit_series(
    model: Model, settings: Settings, adjustments: Adjustments | None, call: Call, series: Series
) -> Fits:
    dataset = finished(series.dataset(settings), call)
    return _fit_dataset(model, adjustments, dataset, series.shape, FitLabels())


def _is_chunked(y: Data) -> bool:
    """Whether it is an array of series in Dask, of a known shape."""
    has_series = is_lazy(y) and hasattr(type(y), "chunks") and getattr(y, "ndim", 0) > 1
    return has_series and math.prod(y.shape) > 0


def _may_sum_groups(call: Call, model: Model, needs_rows: bool) -> bool:
    """Whether the rows are in Dask, and their sums are enough."""
    is_plain = all(library_of(v) not in ("xarray", "pint") for v in call)
    has_rows_alone = call.sigma_x is call.cluster is call.absorb is None
    is_flat = getattr(call.y, "ndim", 1) == 1
    return (
        any(map(is_lazy, call))
        and is_plain
        and has_rows_alone
        and is_flat
        and not (needs_rows or has_smooth(model))
    )


def _fit_summed_groups(call: Call, model: Model, settings: Settings | None, adjust: Adjust) -> Fits:
    from leastwise._backends.dask_groups import PartitionedGroups  # needs Dask

    if call.is_on_table([model]):
        call, (model,), settings = coded_in_parts(call, [model], settings)
    given = {name: getattr(call, name) for name in ("x", "y", "weights", "sigma", "by")}
    groups = PartitionedGroups(given, settings)
    adjustments = adjust(model, groups.empty)
    keys, saved = groups.summaries(model)
    native = _core.fit_summaries(
        native_for(model, groups.empty[2]),
        [[summary] for summary in saved],
        adjustments,
        count_columns(groups.empty[0]),
    )
    return Fits(native, model, (keys.size,), FitLabels(keys=keys))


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
    series share cov_y. The results of a chunked y are lazy.
    """
    model = as_model(model)
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    adjust = _adjusting(through, bounds, ridge, robust, cov_type, lags, dependent)
    stays_lazy = _is_chunked(y) and not is_exact_smooth(model)
    call, (model,) = gathered_call(
        Call(x, y, weights, sigma, sigma_x, cluster, absorb), [model], settings, True, stays_lazy
    )
    series = read_series(call.x, call.y, call.weights, call.sigma, call.sigma_x, axis, dim)
    labels = FitLabels.like(y, series.other_axes)
    cov_y = read_covariance(
        in_memory(cov_y, "cov_y"), series.axes[series.along], series.response.unit
    )
    if not stays_lazy:
        dataset = finished(series.dataset(settings), call)
        return _fit_dataset(model, adjust(model, dataset, cov_y), dataset, series.shape, labels)
    from leastwise._results.lazy_fits import LazyFits, first_without_values  # needs Dask

    blank = first_without_values(series)
    adjustments = adjust(model, finished(blank.dataset(settings), call), cov_y)
    settings = (settings or DEFAULTS)._replace(threads=threads or 1)
    without_rows = Call(None, None, cluster=None if call.cluster is None else True)
    fit = partial(_fit_series, model, settings, adjustments, without_rows)
    lenient = settings._replace(omit_missing=True)
    return LazyFits(series, fit, _fit_series(model, lenient, None, without_rows, blank), labels)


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
    """Fit the rows of each key in `by`, in the keys' order. The other options are those of `fit`.

    Several keys are a frame, a dict of columns, or a list of the names of x's columns.
    """
    model = as_model(model)
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    adjust = _adjusting(through, bounds, ridge, robust, cov_type, lags, dependent)
    call = Call(x, y, weights, sigma, sigma_x, cluster, absorb, column_names_in(x, by))
    needs_rows = robust is not None or cov_type is not None or isinstance(ridge, str)
    if _may_sum_groups(call, model, needs_rows or dependent != "raise"):
        return _fit_summed_groups(call, model, settings, adjust)
    call, (model,) = gathered_call(call, [model], settings)
    rows = rows_of(call)
    keys, groups = read_keys(call.by, rows.grid, threads or 0)
    check_complete(keys, groups, nan_policy == "omit")
    dataset = finished(rows.dataset(settings), call)
    native = _core.fit_groups(
        *dataset, native_for(model, dataset[2]), adjust(model, dataset), groups, keys.size
    )
    return Fits(native, model, (keys.size,), FitLabels(keys=keys))


def fit_rolling(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    window: Extent,
    on: Data = None,
    by: Data = None,
    center: bool = False,
    min_rows: int | None = None,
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
    """Fit a window of rows for each row. The other options are those of `fit`.

    `window` is a count of rows that end with the row, or with `center` have it in their middle; or
    a length of time in `on`, which defaults to x; or None, for all the rows so far. With `by`,
    windows stay within groups. A count that an end cuts short gives NaN, unless it has `min_rows`.
    """
    shape = as_window(window, center, min_rows)
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    adjust = _adjusting(through, bounds, ridge, robust, cov_type, lags, dependent)
    call = Call(x, y, weights, sigma, sigma_x, cluster, absorb, column_names_in(x, by), on)
    call, (model,) = gathered_call(call, [as_model(model)], settings)
    rows = rows_of(call)
    if len(rows.shape) > 1:
        raise ValueError(
            f"windows need rows in one order, so y must be one-dimensional, got shape {rows.shape}"
        )
    dataset = copy_rows(finished(rows.dataset(settings), call))
    windows = on_rows(shape, window, call.on, call.by, dataset, rows.grid)
    labels = FitLabels.like(y, (rows.row_labels,))
    return RollingFits(dataset, model, adjust(model, dataset), windows, window, labels)
