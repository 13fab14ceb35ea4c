"""The `fit` call."""

from numpy.typing import ArrayLike

from leastwise import _core
from leastwise._inputs import Method, NanPolicy, as_column, as_inputs, row_settings
from leastwise._models import ModelLike, as_model
from leastwise._result import Fit
from leastwise._warnings import warn_of_few_digits


def fit(
    x: ArrayLike,
    y: ArrayLike,
    model: ModelLike,
    *,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    method: Method = "auto",
    threads: int | None = None,
) -> Fit:
    """Fit a model to y by least squares.

    Args:
        x: One value for each row, or an array with one column for each input.
        y: One value for each row.
        model: A model, or an integer for the polynomial of that degree.
        weights: Relative weights of the squared residuals. A zero deletes its row.
        sigma: Known standard deviations of y, in place of weights.
        nan_policy: "raise" refuses rows with missing values, and "omit" leaves them out.
        method: "sums", "qr", or "auto" for the sums wherever they keep every digit.
        threads: The most threads to use. The result does not depend on it.

    Raises:
        RankError: The data cannot tell the model's terms apart.
        ValueError: The data or an option is unusable.
    """
    model = as_model(model)
    settings = row_settings(weights, sigma, nan_policy, method, threads)
    native, digits = _core.fit(as_inputs(x), as_column(y, "y"), model._native, settings)
    if digits < _core.DOUBTFUL_DIGITS:
        warn_of_few_digits(native)
    return Fit(native, model)
