"""The five ways to score candidates, made from the core's sums over rows."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from leastwise import _core
from leastwise._inputs import each_column, values_of, whole_number
from leastwise._table import Table, take_rows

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


def information(
    found: _core.Scores, terms: Sequence[int], criterion: Criterion, noise_is_known: bool
) -> list[Score]:
    """From the Gaussian likelihood, with one parameter for each term."""
    n = found.rows

    def value(error: float, k: int) -> float:
        if error == math.inf or n - k <= (criterion == "aicc"):
            return math.inf
        # Errors below the rounding of y say nothing about the model.
        log_square = 2 * math.log(max(error, found.resolution, math.ulp(0))) + found.log_mean_weight
        misfit = math.exp(min(log_square, 700)) if noise_is_known else log_square + 1
        penalty = 2 * k * n / (n - k - 1) if criterion == "aicc" else k * math.log(n)
        return n * (misfit + math.log(2 * math.pi) - found.mean_log_weight) + penalty

    return [
        Score(value(error, k), n * _ERROR_TOLERANCE, _INFORMATION_MARGIN, error)
        for error, k in zip(found.training, terms, strict=True)
    ]


def check_folds(folds: int, rows: int) -> None:
    if not 2 <= whole_number(folds, "folds") <= rows:
        raise ValueError(f"folds must be from 2 to the number of rows, {rows}, got {folds}")


def k_fold(table: Table, models: Sequence[_core.Model], folds: int, seed: int) -> _core.Scores:
    usable = _core.usable_rows(*table)
    rows = int(np.count_nonzero(usable))
    check_folds(folds, rows)
    labels = np.zeros(len(usable), np.int32)
    labels[usable] = np.random.default_rng(seed).permutation(rows) % folds
    return _core.k_fold(*table, models, labels, folds)


def forecast(table: Table, models: Sequence[_core.Model], min_train: int | None) -> _core.Scores:
    rows = np.flatnonzero(_core.usable_rows(*table))
    first = (len(rows) + 1) // 2 if min_train is None else whole_number(min_train, "min_train")
    if not 1 <= first < len(rows):
        raise ValueError(
            f"min_train must be at least 1 and below the {len(rows)} rows, got {first}"
        )
    order = np.argsort(values_of(each_column(table[0])[0])[rows], kind="stable")
    return _core.forecast(*take_rows(table, rows[order]), models, first)
