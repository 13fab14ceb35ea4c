"""A scikit-learn estimator. Only this module needs scikit-learn."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    _check_sample_weight,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

import leastwise as lw

__all__ = ["Regressor"]


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Least squares of any model, which drops the terms that earlier ones explain.

    The options are those of `leastwise.fit`. A frame may have text and categories. After `fit`,
    `fit_` is the `Fit`, `intercept_` its constant, and `coef_` the other terms', with zero for
    those dropped.
    """

    def __init__(
        self, model: Any = 1, *, ridge: Any = None, robust: Any = None, threads: int | None = None
    ) -> None:
        self.model, self.ridge, self.robust, self.threads = model, ridge, robust, threads

    def _checked(self, x: Any, is_first: bool) -> Any:
        names = getattr(x, "columns", ())
        if len(names) and all(isinstance(name, str) for name in names):
            return validate_data(self, x, reset=is_first, skip_check_array=True)
        return validate_data(self, x, reset=is_first)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise ValueError("Regressor requires y to be passed, but the target y is None")
        # y goes first, since checking it forgets the names of the features.
        y = validate_data(self, y=column_or_1d(y, warn=True), y_numeric=True)
        x = self._checked(X, True)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, y)
        options = {"ridge": self.ridge, "robust": self.robust, "threads": self.threads}
        self.fit_ = lw.fit(x, y, self.model, weights=weights, dependent="drop", **options)
        coef, is_constant = np.nan_to_num(self.fit_.coef), np.array(self.fit_.names) == "1"
        self.coef_, self.intercept_ = coef[~is_constant], float(coef[is_constant].sum())
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        # Every fold of a cross-validation has rows outside the others.
        with warnings.catch_warnings(action="ignore", category=lw.ExtrapolationWarning):
            return self.fit_(self._checked(X, False), threads=self.threads)
