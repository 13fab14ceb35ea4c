"""The `fit` call."""

from leastwise import _core
from leastwise._backends.sources import Call, as_source
from leastwise._data.columns import Data
from leastwise._data.dataset import are_plain
from leastwise._data.settings import Method, NanPolicy, as_settings
from leastwise._data.times import TimeUnit
from leastwise._models.adjustments import (
    MAX_ITERATIONS,
    CovType,
    Dependent,
    Ridge,
    Robust,
    as_adjustments,
)
from leastwise._models.terms import Model, ModelLike, as_model
from leastwise._report.warnings import warn_of_few_digits
from leastwise._results.fit import Fit


def fit(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    weights: Data = None,
    sigma: Data = None,
    sigma_x: Data = None,
    cov_y: Data = None,
    nan_policy: NanPolicy = "raise",
    time_unit: TimeUnit | None = None,
    method: Method = "auto",
    threads: int | None = None,
    through: Data = None,
    bounds: Data = None,
    ridge: Ridge = None,
    robust: Robust = None,
    max_iterations: int = MAX_ITERATIONS,
    cov_type: CovType = None,
    lags: int | None = None,
    cluster: Data = None,
    absorb: Data = None,
    dependent: Dependent = "raise",
) -> Fit:
    """Fit a model to y by least squares.

    Args:
        x: One value for each row, or an array or frame with one column for each input.
        y: One value for each row. On a grid, x is a dict of arrays or has one more axis.
        model: A model, or an integer for the polynomial of that degree.
        weights: Relative weights of the squared residuals. A zero deletes its row.
        sigma: Known standard deviations of y, in place of weights.
        sigma_x: Known standard deviations of a single input, beside sigma. The fit then minimises
            the distances to the curve in both directions.
        cov_y: The known covariance matrix of y, in place of sigma.
        nan_policy: "raise" refuses rows with missing values, and "omit" leaves them out.
        time_unit: What times and durations count in, from "ns" to "Y". By default seconds.
        method: "sums", "qr", or "auto" for the sums wherever they keep every digit.
        threads: The most threads to use. The result does not depend on it.
        through: Points (x, y) that the curve must pass through exactly.
        bounds: (lower, upper) for `coef`: one number, or one for each term. None is no bound.
        ridge: Adds ridge·Σ(coefficient·its term's standard deviation)² to the sum of squares,
            which leaves the constant free. "loo" chooses it by leave-one-out.
        robust: "bisquare" or "huber", to down-weight outliers.
        max_iterations: The most that a robust fit, or one with sigma_x, may take.
        cov_type: "HC0" to "HC3" for errors of unequal size, or "HAC" for those that are also
            correlated over up to `lags` rows.
        cluster: A key for each row. Errors may then be correlated within each key's rows.
        absorb: One or more columns of keys, whose effects are fitted but not listed.
        dependent: "drop" leaves out the terms that earlier ones explain, with a `coef` of NaN.

    If x is a frame, a string for y, weights, sigma, cluster or absorb names one of its columns.

    Raises:
        RankError: The data cannot tell the model's terms apart.
        ConvergenceError: A robust fit, or one with sigma_x, did not settle.
        ValueError: The data or an option is unusable.
    """
    settings = as_settings(nan_policy, method, time_unit, threads)
    model = as_model(model)
    if (
        through
        is bounds
        is ridge
        is weights
        is sigma
        is sigma_x
        is cov_y
        is cluster
        is absorb
        is None
        and (robust, cov_type, lags, dependent) == (None, None, None, "raise")
        and not model._needs_table
        and are_plain(x, y)
    ):
        # The same as below with fewer calls, which would double the time of a small fit.
        return checked(_core.fit(x, y, settings, model._native, None), model)
    call = Call(x, y, weights, sigma, sigma_x, cluster, absorb)
    source, (model,), cov_y = as_source(call, [model], settings, cov_y)
    adjustments = as_adjustments(
        model,
        source.schema,
        through,
        bounds,
        ridge,
        robust,
        max_iterations,
        cov_y,
        cov_type,
        lags,
        dependent,
    )
    return checked(source.fit(model, adjustments), model)


def checked(native: _core.Fit, model: Model) -> Fit:
    """The core's result, with a warning if it has few digits."""
    if native.digits() < _core.DOUBTFUL_DIGITS:
        warn_of_few_digits(native)
    return Fit(native, model)
