"""Calculus, inversion and export, for a fit of one input and the curves derived from it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Column, Data
from leastwise._data.lazy import gathered, in_memory
from leastwise._data.points import read_levels, read_x_values
from leastwise._data.settings import thread_count, whole_number
from leastwise._data.times import from_counts, in_calendar
from leastwise._report.warnings import warn_of_extrapolation
from leastwise._results.function import FittedFunction, Kind, Vector

if TYPE_CHECKING:
    from numpy.polynomial import Chebyshev, Polynomial
    from scipy.interpolate import PPoly

# Above this, powers cancel in float64 even when they are centred.
_HIGHEST_DEGREE_IN_POWERS = 12


Within = tuple[Data, Data] | None


class CurveMethods(FittedFunction):
    __slots__ = ()

    def _curve(self) -> _core.Curve:
        raise NotImplementedError

    def _as_x(self, values: NDArray[np.float64]) -> Any:
        x = self._schema.inputs[0]
        if x.kind == "f":
            return values[()]
        return in_calendar(np.asarray(from_counts(values, x.kind, x.time_unit)), x.calendar)[()]

    def deriv(self, m: int = 1) -> "Curve":
        """The m-th derivative. Where x holds times, it is per `time_unit`."""
        if whole_number(m, "m") < 0:
            raise ValueError(f"m must not be negative, got {m}")
        return Curve(self, self._curve().deriv(m), "deriv", m)

    def integ(self, start: Data = None) -> "Curve":
        """The integral from `start`, or else from the least x of the data."""
        if start is None:
            return Curve(self, self._curve().integ(None), "integ")
        function = self._curve().integ(read_x_values(start, "start", self._schema))
        return Curve(self, function, "integ", start)

    def roots(self, *, within: Within = None) -> NDArray[Any]:
        """The distinct real roots in the data's range, or `within` two ends, in ascending order."""
        return np.asarray(self._as_x(self._branch(within).roots()))

    def inverse(self, y: Data, *, within: Within = None, threads: int | None = None) -> Any:
        """The x that gives each y. None, or several, is a ValueError.

        It is sought `within` two ends, which picks a branch. By default it is sought in the data's
        range, and then outward for as long as the curve is monotonic.
        """
        levels, grid = read_levels(in_memory(y, "y"), self._schema)
        x = self._inverted(_core.Curve.inverse, within, threads, levels)
        return self._as_x(x.reshape(grid.shape))

    def inverse_stderr(
        self,
        y: Data,
        *,
        kind: Kind | None = None,
        weights: Data = None,
        sigma: Data = None,
        readings: Data = None,
        within: Within = None,
        threads: int | None = None,
    ) -> Any:
        """The standard uncertainty of `inverse(y)`. The options are those of `inverse_interval`."""
        self._check_noise()
        levels, noise, shape = self._readings(y, kind, weights, sigma, readings)
        return self._inverted(_core.Curve.inverse_errors, within, threads, levels, noise).reshape(
            shape
        )[()]

    def inverse_interval(
        self,
        y: Data,
        *,
        level: float = 0.95,
        kind: Kind | None = None,
        weights: Data = None,
        sigma: Data = None,
        readings: Data = None,
        within: Within = None,
        threads: int | None = None,
    ) -> tuple[Any, Any]:
        """The lower and upper ends of the stretch around `inverse(y)` whose intervals hold y.

        For a fit y is a new measurement, with `weights`, `sigma` and `readings` as in `interval`.
        With kind="confidence", and for a derivative or an integral, it is a value of the curve
        itself. An end that the fit cannot bound is infinite.
        """
        factor = self._interval_factor(level)
        levels, noise, shape = self._readings(y, kind, weights, sigma, readings)
        ends = self._inverted(_core.Curve.inverse_interval, within, threads, levels, noise, factor)
        lower, upper = self._as_x(ends.reshape(2, *shape))
        return lower, upper

    def _branch(self, within: Within) -> _core.Curve:
        curve = self._curve()
        return (
            curve if within is None else curve.within(read_x_values(within, "within", self._schema))
        )

    def _readings(
        self, y: Data, kind: Kind | None, weights: Data, sigma: Data, readings: Data
    ) -> tuple[Column, Vector, tuple[int, ...]]:
        """Values of y to invert, the standard deviation of each, and their shape."""
        y, *new = gathered({"y": y, "weights": weights, "sigma": sigma, "readings": readings})
        levels, grid = read_levels(y, self._schema)
        if kind is None:
            kind = "prediction" if self._function() is self._native else "confidence"
        return (
            levels,
            np.broadcast_to(self._noise(kind, grid, *new), grid.shape).reshape(-1),
            grid.shape,
        )

    def _inverted(
        self,
        method: Callable[..., tuple[Vector, float, int]],
        within: Within,
        threads: int | None,
        *arguments: Any,
    ) -> Vector:
        # The search may try the caller's functions where they are not defined.
        with np.errstate(all="ignore"):
            values, leverage, row = method(self._branch(within), *arguments, thread_count(threads))
        if leverage:
            warn_of_extrapolation(arguments[0], row, leverage, "the x for y")
        return values

    def to_numpy(self) -> "Polynomial | Chebyshev":
        """On a domain about the data. Above degree 12 it may be a Chebyshev series."""
        from numpy.polynomial import Chebyshev, Polynomial, chebyshev  # slow to import

        curve, (low, high) = self._curve(), self._native.range(0)
        # NumPy maps x into the window exactly if the domain's ends have few bits.
        reach = 2.0 ** math.ceil(math.log2(high / 2 - low / 2 or abs(low) or 1))
        centre = round((low / 2 + high / 2) / reach * 64) / 64 * reach
        powers = curve.powers_about(centre, 1 / reach)
        if (digits := curve.series_digits()) < _core.DOUBTFUL_DIGITS:
            raise ValueError(
                f"the curve swings so far between the data that a NumPy series would keep only "
                f"{digits:.1f} digits at them; call the fit itself, or use to_c"
            )
        series = Polynomial(powers, [centre - reach, centre + reach])
        if len(powers) <= _HIGHEST_DEGREE_IN_POWERS + 1 or low == high:
            return series
        x = low + (high - low) / 2 * (1 + chebyshev.chebpts1(2 * len(powers)))
        y = curve.evaluate(x, 1)[0]
        other = Chebyshev.fit(x, y, len(powers) - 1, [low, high])
        return series if abs(series(x) - y).max() <= abs(other(x) - y).max() else other

    def to_scipy(self) -> "PPoly":
        """A smooth, a spline or a polynomial as SciPy's piecewise polynomial."""
        from scipy.interpolate import PPoly  # no dependency of ours

        breaks, coef, has_tails = self._curve().to_piecewise()
        return PPoly(coef.reshape(len(breaks) - 1, -1).T[::-1], breaks, has_tails)

    def to_c(self, name: str) -> str:
        """The source of `double name(double x)` in C99, in the well-conditioned form."""
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, got {name!r}")
        return self._curve().to_c(name)


class Curve(CurveMethods):
    """A derivative or an integral of a fit. Call it for its values."""

    __module__ = "leastwise"
    __slots__ = ("_derived", "_model", "_native", "_recipe")

    def __init__(
        self, source: CurveMethods, function: _core.Curve, method: str, *arguments: Data
    ) -> None:
        self._native, self._model = source._native, source._model
        self._derived = function
        self._recipe = source, method, arguments

    def _curve(self) -> _core.Curve:
        return self._derived

    def _function(self) -> _core.Curve:
        return self._derived

    def __call__(self, x: Data, *, threads: int | None = None) -> Any:
        return self._values_at(x, threads)

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        source, method, arguments = self._recipe
        return getattr(source, method), arguments

    def __repr__(self) -> str:
        source, method, arguments = self._recipe
        return f"{source!r}.{method}({', '.join(map(str, arguments))})"
