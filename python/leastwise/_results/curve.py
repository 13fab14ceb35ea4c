"""Calculus, inversion and export, for a fit of one input and the curves derived from it."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Columns, Data
from leastwise._data.lazy import in_memory, is_lazy
from leastwise._data.points import read_levels, read_points
from leastwise._data.schema import Schema
from leastwise._data.settings import thread_count, whole_number
from leastwise._data.times import from_counts, in_calendar
from leastwise._report.warnings import warn_of_extrapolation

if TYPE_CHECKING:
    from numpy.polynomial import Chebyshev, Polynomial

# Above this, powers cancel in float64 even when they are centred.
_HIGHEST_DEGREE_IN_POWERS = 12


class CurveMethods:
    __slots__ = ("_known_schema",)
    _native: _core.Fit
    _known_schema: Schema

    @property
    def _schema(self) -> Schema:
        try:
            return self._known_schema
        except AttributeError:
            self._known_schema = Schema(self._native.variables())
            return self._known_schema

    def _curve(self) -> _core.Curve:
        raise NotImplementedError

    def _evaluate(self, points: Columns, threads: int) -> NDArray[np.float64]:
        raise NotImplementedError

    def _values_at(self, x: Data, threads: int | None) -> Any:
        if is_lazy(x):
            from leastwise._data.lazy_points import evaluate  # needs Dask

            return evaluate(partial(self._values_at, threads=1), x, self._schema)
        points, grid = read_points(x, self._schema)
        return self._evaluate(points, thread_count(threads)).reshape(grid.shape)[()]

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

    def integ(self) -> "Curve":
        """The integral from the least x of the data."""
        return Curve(self, self._curve().integ(), "integ")

    def roots(self) -> NDArray[Any]:
        """The distinct real roots in the data's range, in ascending order."""
        return np.asarray(self._as_x(self._curve().roots()))

    def inverse(self, y: Data, *, threads: int | None = None) -> Any:
        """The x in the data's range that gives each y. None, or several, is a ValueError."""
        levels, grid = read_levels(in_memory(y, "y"), self._schema)
        return self._as_x(self._curve().inverse(levels, thread_count(threads)).reshape(grid.shape))

    def to_numpy(self) -> "Polynomial | Chebyshev":
        """On a domain about the data. Above degree 12 it may be a Chebyshev series."""
        from numpy.polynomial import Chebyshev, Polynomial, chebyshev  # slow to import

        curve, (low, high) = self._curve(), self._native.range(0)
        # NumPy maps x into the window exactly if the domain's ends have few bits.
        reach = 2.0 ** math.ceil(math.log2(high / 2 - low / 2 or abs(low) or 1))
        centre = round((low / 2 + high / 2) / reach * 64) / 64 * reach
        powers = curve.powers_about(centre, 1 / reach)
        series = Polynomial(powers, [centre - reach, centre + reach])
        if len(powers) <= _HIGHEST_DEGREE_IN_POWERS + 1 or low == high:
            return series
        x = low + (high - low) / 2 * (1 + chebyshev.chebpts1(2 * len(powers)))
        y = curve.evaluate(x, 1)[0]
        other = Chebyshev.fit(x, y, len(powers) - 1, [low, high])
        return series if abs(series(x) - y).max() <= abs(other(x) - y).max() else other

    def to_c(self, name: str) -> str:
        """The source of `double name(double x)` in C99, in the well-conditioned form."""
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, got {name!r}")
        return self._curve().to_c(name)


class Curve(CurveMethods):
    """A derivative or an integral of a fit. Call it for its values."""

    __module__ = "leastwise"
    __slots__ = ("_function", "_native", "_recipe")

    def __init__(
        self, source: CurveMethods, function: _core.Curve, method: str, *arguments: int
    ) -> None:
        self._native = source._native
        self._function = function
        self._recipe = source, method, arguments

    def _curve(self) -> _core.Curve:
        return self._function

    def __call__(self, x: Data, *, threads: int | None = None) -> Any:
        return self._values_at(x, threads)

    def _evaluate(self, points: Columns, threads: int) -> NDArray[np.float64]:
        values, leverage, row = self._function.evaluate(points, threads)
        if leverage:
            warn_of_extrapolation(points, row, leverage)
        return values

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        source, method, arguments = self._recipe
        return getattr(source, method), arguments

    def __repr__(self) -> str:
        source, method, arguments = self._recipe
        return f"{source!r}.{method}({', '.join(map(str, arguments))})"
