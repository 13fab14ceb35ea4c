"""The result of one fit."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Data
from leastwise._data.covariance import read_covariance
from leastwise._data.dataset import Dataset, are_plain, read_rows
from leastwise._data.labelled import Labelled
from leastwise._data.lazy import gathered, in_memory
from leastwise._data.points import read_points
from leastwise._data.settings import as_settings, thread_count
from leastwise._models.adjustments import describe
from leastwise._models.saved import notes_of, opened
from leastwise._models.terms import Model, ModelLike, has_smooth, model_for_bytes
from leastwise._report.summary import Summary, summarize
from leastwise._report.warnings import (
    AccuracyWarning,
    warn,
    warn_of_extrapolation,
    warn_of_unresolved_rss,
)
from leastwise._results.curve import CurveMethods
from leastwise._results.inference import Inference

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Vector = NDArray[np.float64]


class Diagnostics(NamedTuple):
    """One value for each row, which is NaN where the row was left out of the fit."""

    residuals: Vector
    leverage: Vector
    held_out: Vector
    """The error when the row is predicted from all the others."""
    standardized: Vector
    """The residual over its standard deviation (internally studentised)."""
    studentized: Vector
    """The same with the noise estimated from the other rows (externally studentised)."""
    cooks_distance: Vector


class Harmonics(NamedTuple):
    """One entry for each wave amplitude·cos(2π·order·x / period − phase)."""

    period: Vector
    order: NDArray[np.int64]
    amplitude: Vector
    phase: Vector
    """In radians, from −π to π, counted from x = 0 or from 1970 UTC."""
    amplitude_stderr: Vector
    phase_stderr: Vector


class SmoothTerm(NamedTuple):
    """One smooth curve or surface. A `Smooth` times a category has one for each level."""

    name: str
    edf: float
    lam: tuple[float, ...]
    """One for each of its inputs."""


class Omitted(NamedTuple):
    """How many rows were left out of a fit, by cause. A zero weight comes first."""

    missing: int
    zero_weight: int


class Fit(CurveMethods, Inference):
    """An immutable fitted model, which keeps no reference to the data. Call it to predict."""

    __module__ = "leastwise"
    __slots__ = ("_as_curve", "_model", "_native")

    def __init__(self, native: _core.Fit, model: Model) -> None:
        self._native = native
        self._model = model

    @property
    def model(self) -> Model:
        return self._model._shown

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each term."""
        return tuple(self._native.names())

    @property
    def coef(self) -> NDArray[np.float64]:
        """The coefficients in the data's own units, in the order of `names`."""
        return self._native.coef()

    @property
    def stderr(self) -> NDArray[np.float64]:
        """The standard error of each coefficient."""
        self._check_noise()
        return self._native.stderr()

    @property
    def cov(self) -> NDArray[np.float64]:
        """The covariance of the coefficients."""
        self._check_noise()
        entries = self._native.cov()
        return entries.reshape(math.isqrt(len(entries)), -1)

    @property
    def n(self) -> int:
        """The number of rows that were used."""
        return self._native.n()

    @property
    def omitted(self) -> Omitted:
        """How many rows were left out for a missing value, and how many for a zero weight."""
        return Omitted(*self._native.omitted())

    @property
    def dof(self) -> float:
        """The residual degrees of freedom: rows less the terms that the data had to settle.

        It is an integer, unless the model has a `Smooth`.
        """
        return self._native.residual_dof() if has_smooth(self._model) else self._native.dof()

    @property
    def edf(self) -> float:
        """The effective degrees of freedom: the trace of the hat matrix."""
        return self._native.edf()

    @property
    def lam(self) -> Vector:
        """The strength of each penalty of the model's smooths, as given or chosen."""
        return np.array([lam for smooth in self.smooths for lam in smooth.lam], float)

    @property
    def smooths(self) -> tuple[SmoothTerm, ...]:
        """The name, `edf` and strengths of each smooth curve or surface."""
        return tuple(SmoothTerm(name, edf, (*lam,)) for name, edf, lam, _ in self._native.smooths())

    @property
    def rss(self) -> float:
        """The weighted sum of squared residuals."""
        # One that may be zero is that of noise-free data, which is ordinary.
        if not self.rss_resolved and self._native.rss() > self._native.rss_error():
            warn_of_unresolved_rss(self._native)
        return self._native.rss()

    @property
    def rss_resolved(self) -> bool:
        """Whether `rss` has six digits, which a stream of nearly exact data cannot give it."""
        return self._native.rss_is_resolved()

    @property
    def residual_sd(self) -> float:
        """The square root of `rss / dof`, or the scale against which a robust fit weighs rows."""
        return self._native.residual_sd()

    @property
    def chi2(self) -> float:
        """χ², if the fit was given `sigma` or `cov_y`. Else NaN."""
        return self.rss if self._native.weighting() == "sigma" else math.nan

    @property
    def chi2_p(self) -> float:
        """The chance of a greater χ², if the model and the uncertainties are right."""
        return self._native.chi2_p()

    @property
    def r2(self) -> float:
        """The share of y's variation explained: about its mean if the model spans a constant."""
        return self._native.r2()

    @property
    def digits(self) -> float:
        """A cautious count, 0 to 16, of the correct digits in the curve and the coefficients."""
        return self._native.digits()

    @property
    def method(self) -> str:
        """The engine that ran: "sums", "qr", or "filter" for the exact smoothing spline."""
        return self._native.method()

    @property
    def ridge(self) -> float:
        """The strength of the ridge penalty, as given or chosen. Zero if there is none."""
        return self._native.adjusted().ridge

    @overload
    def __call__(self, x: float, *, threads: int | None = None) -> float: ...

    @overload
    def __call__(self, x: Data, *, threads: int | None = None) -> Any: ...

    def __call__(self, x: Data, *, threads: int | None = None) -> Any:
        """The fitted curve at x, whose last axis holds the inputs if there are several.

        Labelled points are matched by name, and converted to the fit's units. Missing x gives NaN,
        and Dask data a lazy result. Far outside the data, this gives an `ExtrapolationWarning`.
        """
        if (
            isinstance(x, float) or (type(x) is int and abs(x) < 2**53)
        ) and self._schema.takes_numbers:
            value, leverage = self._native.at(x)
            if leverage:
                warn_of_extrapolation(np.array([x]), 0, leverage)
            return value
        return self._values_at(x, threads)

    def coef_interval(self, *, level: float = 0.95) -> tuple[Vector, Vector]:
        """The lower and upper ends of a confidence interval for each coefficient."""
        half_width = self._interval_factor(level) * self._native.stderr()
        return self.coef - half_width, self.coef + half_width

    def harmonics(self) -> Harmonics:
        """The amplitude and phase of every Fourier term, with their standard uncertainties."""
        if not (found := self._native.harmonics()):
            raise ValueError(f"harmonics need a model with Fourier terms, got {self._model}")
        self._check_noise()
        return Harmonics(*map(np.array, zip(*found, strict=True)))

    def leverage(self, x: Data, *, threads: int | None = None) -> Any:
        """The variance of the curve at x, over that of a measurement of the mean weight."""
        points, grid = read_points(in_memory(x, "x"), self._schema)
        return self._native.leverage(points, thread_count(threads)).reshape(grid.shape)[()]

    def residuals(self, x: Data, y: Data, *, threads: int | None = None) -> Vector:
        """y − fit(x), rounded only once. A row with a missing value gives NaN."""
        (inputs, values, _), shape = self._rows(x, y)
        return self._native.residuals(inputs, values, thread_count(threads)).reshape(shape)[()]

    def diagnostics(
        self,
        x: Data,
        y: Data,
        *,
        weights: Data = None,
        sigma: Data = None,
        threads: int | None = None,
    ) -> Diagnostics:
        """How much each row matters. Give the rows and the weights that were fitted."""
        dataset, shape = self._rows(x, y, weights, sigma, threads)
        arrays, doubtful = self._native.diagnostics(*dataset)
        if doubtful:
            warn(
                AccuracyWarning(
                    f"without row {doubtful[0]} the terms are dependent to within rounding, so its "
                    f"leverage is given as 1 and its influence as NaN ({len(doubtful)} such in all)"
                )
            )
        return Diagnostics(*(each.reshape(shape) for each in arrays))

    def robust_weights(
        self, x: Data, y: Data, *, weights: Data = None, threads: int | None = None
    ) -> Vector:
        """The share of its weight, from 0 to 1, that a robust fit leaves to each row."""
        dataset, shape = self._rows(x, y, weights, None, threads)
        return _core.robust_weights(*dataset, self._native).reshape(shape)

    def summary(self, *, level: float = 0.95) -> Summary:
        """The equation, the estimates with their tests, and the quality of the fit, as text."""
        return summarize(self._native, repr(self._model), self._noise_dof, level)

    def plot(
        self,
        x: Data = None,
        y: Data = None,
        *,
        sigma: Data = None,
        sigma_x: Data = None,
        cov_y: Data = None,
        ax: "Axes | None" = None,
        level: float = 0.95,
        xlim: tuple[Data, Data] | None = None,
        residuals: bool = True,
    ) -> "Axes":
        """Draws the data, the curve with its confidence band, and the residuals below.

        The curve runs over `xlim`, and is dashed outside the data. Two inputs give a surface, and
        more give the data against the fitted values. An additive model gets a panel for each
        term, with its band and the partial residuals. Error bars show one standard
        deviation: those given here, or else the one `sigma` that all the rows of the fit had.
        Returns the main axes.
        """
        from leastwise._report import effect_plots, plots  # need Matplotlib

        if (x is None) != (y is None):
            raise TypeError("give both x and y, or neither")
        dataset = None
        if x is not None:
            y, sigma, sigma_x = (
                x[name] if isinstance(name, str) else name for name in (y, sigma, sigma_x)
            )
            given = {"x": x, "y": y, "sigma": sigma, "sigma_x": sigma_x, "cov_y": cov_y}
            x, y, sigma, sigma_x, cov_y = gathered(given)
            rows = read_rows(x, y, None, sigma, self._schema, sigma_x=sigma_x)
            matrix = read_covariance(cov_y, rows.row_labels, self._schema.response.unit)
            if matrix is not None:
                rows = rows._replace(sigma=Labelled(np.sqrt(matrix.diagonal()), "cov_y"))
            dataset = rows.dataset(None)
        factor = _core.critical_value(level, self._noise_dof)
        if effect_plots.is_additive(self._native, self._model):
            return effect_plots.plot_effects(self._native, self._model, dataset, ax, factor)
        return plots.plot_fit(
            self._native, self._model, dataset, ax, level, factor, xlim, residuals
        )

    def to_bytes(self) -> bytes:
        """The fit, in a versioned and checksummed format that is the same on every machine."""
        return self._native.to_bytes(notes_of(self._model))

    @classmethod
    def from_bytes(cls, data: bytes, model: ModelLike | None = None) -> Self:
        """Opens a saved fit. A model with `Functions` must be given again."""
        return cls(*opened(_core.Fit, data, model))

    def _curve(self) -> _core.Curve:
        if not hasattr(self, "_as_curve"):  # it remembers where it rises and falls
            self._as_curve = _core.Curve(self._native)
        return self._as_curve

    def _function(self) -> _core.Fit:
        return self._native

    def _rows(
        self, x: Data, y: Data, weights: Data = None, sigma: Data = None, threads: int | None = None
    ) -> tuple[Dataset, tuple[int, ...]]:
        """Rows that are matched to the fit, and the shape in which y came."""
        settings = as_settings("raise", "auto", None, threads)
        y, weights, sigma = (
            x[given] if isinstance(given, str) else given for given in (y, weights, sigma)
        )
        if are_plain(x, y) and weights is sigma is None and self._schema.takes_numbers:
            return (x, y, settings), y.shape
        x, y, weights, sigma = gathered({"x": x, "y": y, "weights": weights, "sigma": sigma})
        rows = read_rows(x, y, weights, sigma, self._schema)
        return rows.dataset(settings), rows.shape

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        return type(self).from_bytes, (self.to_bytes(), model_for_bytes(self._model))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        if has_smooth(self._model):
            estimates = f"edf={self.edf:.4g}"
        else:
            shown = [f"{value:.6g}" for value in self.coef]
            if len(shown) > 12:
                shown[4:-1] = [f"... {len(shown) - 5} more ..."]
            estimates = f"coef=[{', '.join(shown)}]"
        figures = f"n={self.n}, r2={self.r2:.6g}, digits={self.digits:.1f}"
        figures += "" if self.rss_resolved else ", rss unresolved"
        figures = ", ".join([figures, *describe(self._native.adjusted())])
        return f"Fit({self.model}, {estimates}, {figures})"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


# Pickles then name only what is public.
Diagnostics.__module__ = Harmonics.__module__ = Omitted.__module__ = "leastwise"
SmoothTerm.__module__ = "leastwise"
