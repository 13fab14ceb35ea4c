"""The five ways to score candidates, made from the core's sums over rows."""

import math
from typing import Literal, NamedTuple

from leastwise import _core

Criterion = Literal["loo", "kfold", "forecast", "aicc", "bic"]

TITLES = {
    "loo": "leave-one-out error",
    "kfold": "k-fold error",
    "forecast": "forecast error",
    "aicc": "AICc",
    "bic": "BIC",
}
INFORMATION_CRITERIA = ("aicc", "bic")
# The relative accuracy of a held-out error, within which two of them tie.
_ERROR_TOLERANCE = 1e-11
# An information criterion has no standard error. Models within two of the best count as its equals.
_INFORMATION_MARGIN = 2.0


class Score(NamedTuple):
    value: float
    rounding: float  # scores within this much of it are the same
    margin: float  # and those within this much are no worse, for all that the data can tell
    training_error: float


def held_out(found: _core.Scores) -> list[Score]:
    return [
        Score(error, error * _ERROR_TOLERANCE + found.resolution, margin, training)
        for error, margin, training in zip(
            found.held_out, found.standard_errors, found.training, strict=True
        )
    ]


def information(found: _core.Scores, criterion: Criterion) -> list[Score]:
    """From the Gaussian likelihood, with each candidate's effective number of parameters."""
    n = found.rows

    def value(error: float, k: float) -> float:
        if error == math.inf or n - k <= (criterion == "aicc"):
            return math.inf
        # Errors below the rounding of y say nothing about the model.
        log_square = 2 * math.log(max(error, found.resolution, math.ulp(0))) + found.log_mean_weight
        misfit = math.exp(min(log_square, 700)) if found.noise_is_known else log_square + 1
        penalty = 2 * k * n / (n - k - 1) if criterion == "aicc" else k * math.log(n)
        return n * (misfit + math.log(2 * math.pi) - found.mean_log_weight) + penalty

    return [
        Score(value(error, k), n * _ERROR_TOLERANCE, _INFORMATION_MARGIN, error)
        for error, k in zip(found.training, found.parameters, strict=True)
    ]
