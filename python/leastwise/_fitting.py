"""The `fit` call."""

from leastwise import _core
from leastwise._inputs import Data
from leastwise._models import Model, ModelLike, as_model
from leastwise._result import Fit
from leastwise._table import Method, NanPolicy, Table, as_settings, as_table
from leastwise._times import TimeUnit
from leastwise._warnings import warn_of_few_digits


def fit(
    x: Data,
    y: Data,
    model: ModelLike,
    *,
    weights: Data = None,
    sigma: Data = None,
    nan_policy: NanPolicy = "raise",
    time_unit: TimeUnit | None = None,
    method: Method = "auto",
    threads: int | None = None,
) -> Fit:
    """Fit a model to y by least squares.

    Args:
        x: One value for each row, or an array or frame with one column for each input.
        y: One value for each row.
        model: A model, or an integer for the polynomial of that degree.
        weights: Relative weights of the squared residuals. A zero deletes its row.
        sigma: Known standard deviations of y, in place of weights.
        nan_policy: "raise" refuses rows with missing values, and "omit" leaves them out.
        time_unit: What times and durations count in, from "ns" to "W". By default seconds.
        method: "sums", "qr", or "auto" for the sums wherever they keep every digit.
        threads: The most threads to use. The result does not depend on it.

    Raises:
        RankError: The data cannot tell the model's terms apart.
        ValueError: The data or an option is unusable.
    """
    settings = as_settings(nan_policy, method, time_unit, threads)
    return fit_table(as_table(x, y, weights, sigma, settings), as_model(model))


def fit_table(table: Table, model: Model) -> Fit:
    x, y, settings = table
    native, digits = _core.fit(x, y, settings, model._native)
    if digits < _core.DOUBTFUL_DIGITS:
        warn_of_few_digits(native)
    return Fit(native, model)
