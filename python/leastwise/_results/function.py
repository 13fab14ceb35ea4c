"""What a fit shares with its derivatives and integrals: values, and their uncertainty."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Columns, Data
from leastwise._data.grid import Grid
from leastwise._data.lazy import gathered, in_memory, is_lazy
from leastwise._data.points import read_counts, read_noise, read_points
from leastwise._data.schema import Schema
from leastwise._data.settings import thread_count
from leastwise._models.adjustments import why_no_errors
from leastwise._models.terms import Model
from leastwise._report.warnings import (
    AccuracyWarning,
    warn,
    warn_of_extrapolation,
    warn_of_unresolved_rss,
)

Kind = Literal["confidence", "prediction"]
Vector = NDArray[np.float64]


class FittedFunction:
    __slots__ = ("_known_schema",)
    _native: _core.Fit
    _model: Model
    _known_schema: Schema

    @property
    def _schema(self) -> Schema:
        try:
            return self._known_schema
        except AttributeError:
            self._known_schema = Schema(self._native.variables(), codes=self._model._codes)
            return self._known_schema

    def _function(self) -> _core.Fit | _core.Curve:
        raise NotImplementedError

    def stderr_at(self, x: Data, *, threads: int | None = None) -> Any:
        """The standard uncertainty of the curve at x, without the noise of a new measurement."""
        self._check_noise()
        points, grid = read_points(in_memory(x, "x"), self._schema)
        return self._function().curve_errors(points, thread_count(threads)).reshape(grid.shape)[()]

    def cov_at(self, x: Data, *, threads: int | None = None) -> Any:
        """The covariance of the curve's values at up to 10,000 points, with their shape twice."""
        self._check_noise()
        points, grid = read_points(in_memory(x, "x"), self._schema)
        return self._function().cov_at(points, thread_count(threads)).reshape(grid.shape * 2)[()]

    def interval(
        self,
        x: Data,
        *,
        level: float = 0.95,
        kind: Kind = "confidence",
        weights: Data = None,
        sigma: Data = None,
        readings: Data = None,
        threads: int | None = None,
    ) -> tuple[Any, Any]:
        """The lower and upper ends of an interval for the curve at x, or for a new measurement.

        It uses Student's t, or the normal distribution if the uncertainties were known. To predict
        from a weighted fit, give the new measurement's `weights` or `sigma`. It may be the mean of
        several `readings`.
        """
        factor = self._interval_factor(level)
        x, *new = gathered({"x": x, "weights": weights, "sigma": sigma, "readings": readings})
        points, grid = read_points(x, self._schema)
        noise = self._noise(kind, grid, *new)
        spread = self._function().curve_errors(points, thread_count(threads)).reshape(grid.shape)
        if kind == "prediction":
            spread = np.hypot(spread, noise)
        centre = self._evaluate(points, thread_count(threads)).reshape(grid.shape)
        return centre - factor * spread, centre + factor * spread

    def _values_at(self, x: Data, threads: int | None) -> Any:
        if is_lazy(x):
            from leastwise._data.lazy_points import evaluate  # needs Dask

            return evaluate(partial(self._values_at, threads=1), x, self._schema)
        points, grid = read_points(x, self._schema)
        return self._evaluate(points, thread_count(threads)).reshape(grid.shape)[()]

    def _evaluate(self, points: Columns, threads: int) -> Vector:
        values, leverage, row = self._function().evaluate(points, threads)
        if leverage:
            warn_of_extrapolation(points, row, leverage)
        return values

    def _interval_factor(self, level: float) -> float:
        if reason := why_no_errors(self._native.adjusted()):
            raise ValueError(reason)
        self._check_noise()
        return _core.critical_value(level, self._noise_dof)

    def _check_noise(self) -> None:
        if reason := why_no_errors(self._native.adjusted()):
            warn(AccuracyWarning(reason))
        elif not self._native.rss_is_resolved() and self._native.weighting() != "sigma":
            warn_of_unresolved_rss(self._native)

    @property
    def _noise_dof(self) -> float:
        return _core.noise_dof(self._native)

    def _noise(self, kind: Kind, grid: Grid, weights: Data, sigma: Data, readings: Data) -> Any:
        """The standard deviation of new measurements, which is zero for the curve itself."""
        if kind not in ("confidence", "prediction"):
            raise ValueError(f"kind must be 'confidence' or 'prediction', got {kind!r}")
        if kind == "confidence":
            if weights is sigma is readings is None:
                return 0.0
            raise ValueError(
                "readings, weights and sigma describe a new measurement: use kind='prediction'"
            )
        if self._function() is not self._native:
            raise ValueError(
                "a derivative or an integral has no new measurements: use kind='confidence'"
            )
        root_count = 1 if readings is None else np.sqrt(read_counts(readings, grid))
        weighting = self._native.weighting()
        if weights is sigma is None and weighting is None:
            return self._native.noise_sd() / root_count
        name, given = ("sigma", sigma) if weighting == "sigma" else ("weights", weights)
        if given is None or not (weights is None or sigma is None):
            raise ValueError(f"a prediction from this fit needs the new point's {name}= alone")
        values = read_noise(weights, sigma, grid, self._schema)
        return (
            values if name == "sigma" else self._native.noise_sd() / np.sqrt(values)
        ) / root_count
