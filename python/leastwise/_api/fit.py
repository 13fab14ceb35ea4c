"""The `fit` call."""

from leastwise import _core
from leastwise._backends.chunks import Chunked, Chunks
from leastwise._backends.in_memory import InMemory, Source
from leastwise._data.columns import Data
from leastwise._data.covariance import read_covariance
from leastwise._data.dataset import are_plain, read_dataset, read_rows
from leastwise._data.lazy import gathered, in_memory, is_lazy
from leastwise._data.settings import Method, NanPolicy, Settings, as_settings
from leastwise._data.times import TimeUnit
from leastwise._models.adjustments import MAX_ITERATIONS, Ridge, Robust, as_adjustments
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

    Raises:
        RankError: The data cannot tell the model's terms apart.
        ConvergenceError: A robust fit, or one with sigma_x, did not settle.
        ValueError: The data or an option is unusable.
    """
    settings = as_settings(nan_policy, method, time_unit, threads)
    model = as_model(model)
    if (
        through is bounds is ridge is weights is sigma is sigma_x is cov_y is None
        and robust is None
        and are_plain(x, y)
    ):
        # The same as below with fewer calls, which would double the time of a small fit.
        return checked(_core.fit(x, y, settings, model._native, None), model)
    if sigma_x is cov_y is None:
        source = as_source(x, y, weights, sigma, settings)
    else:
        given = {"x": x, "y": y, "weights": weights, "sigma": sigma, "sigma_x": sigma_x}
        *columns, sigma_x = gathered(given)
        rows = read_rows(*columns, sigma_x=sigma_x)
        cov_y = read_covariance(in_memory(cov_y, "cov_y"), rows.row_labels, rows.response.unit)
        source = InMemory(rows.dataset(settings))
    adjustments = as_adjustments(
        model, source.schema, through, bounds, ridge, robust, max_iterations, cov_y
    )
    return checked(source.fit(model, adjustments), model)


def as_source(x: Data, y: Data, weights: Data, sigma: Data, settings: Settings | None) -> Source:
    if isinstance(x, Chunks):
        return Chunked(x, settings)
    if is_lazy(x) or is_lazy(y) or is_lazy(weights) or is_lazy(sigma):
        from leastwise._backends.dask import Partitioned  # needs Dask

        return Partitioned(x, y, weights, sigma, settings)
    return InMemory(read_dataset(x, y, weights, sigma, settings))


def checked(native: _core.Fit, model: Model) -> Fit:
    """The core's result, with a warning if it has few digits."""
    if native.digits() < _core.DOUBTFUL_DIGITS:
        warn_of_few_digits(native)
    return Fit(native, model)
