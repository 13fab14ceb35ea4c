"""Bounds on the coefficients.

SciPy finds which are active, from the unbounded fit's summary. The core then holds those
coefficients at their bounds, and its multipliers confirm or correct the choice.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._adjustments import Fixed
from leastwise._inputs import Data, as_array

Vector = NDArray[np.float64]


def as_limits(bounds: Data, terms: int) -> tuple[Vector, Vector]:
    if terms > _core.MAX_RESTRAINED_TERMS:
        raise ValueError(
            f"bounds take up to {_core.MAX_RESTRAINED_TERMS} terms, but the model has {terms}"
        )
    if not np.iterable(bounds) or len([*bounds]) != 2:
        raise ValueError(f"bounds must be a pair (lower, upper), got {bounds!r}")
    limits = []
    for given, name, free in zip(bounds, ("lower", "upper"), (-np.inf, np.inf), strict=True):
        values = [
            free if v is None else v for v in (given if np.iterable(given) else [given] * terms)
        ]
        array = as_array(values, f"the {name} bounds").astype(np.float64)
        if array.shape != (terms,):
            raise ValueError(
                f"the {name} bounds have shape {array.shape}, but the model has {terms} terms"
            )
        limits.append(array)
    lower, upper = limits
    for j in np.flatnonzero(~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)):
        raise ValueError(
            f"the bounds are impossible: no coef[{j}] lies from {lower[j]} to {upper[j]}"
        )
    return lower, upper


def _active_sides(fit: _core.Fit, lower: Vector, upper: Vector) -> NDArray[np.int64]:
    """-1 for a coefficient at its lower bound, 1 for one at its upper, and otherwise 0.

    With coef + F·z, the best fit has the shortest z. Lawson and Hanson (1974, chapter 23) turn
    that into nonnegative least squares.
    """
    from scipy.optimize import nnls  # slow to import

    coef = fit.coef()
    factor = fit.cov_factor().reshape(len(coef), -1)
    with np.errstate(all="ignore"):
        lengths = np.hypot.reduce(np.r_[factor, factor], axis=1)
        normals = np.r_[factor, -factor] / lengths[:, None]
        distances = np.r_[lower - coef, coef - upper] / lengths
    usable = np.isfinite(distances)
    active = np.zeros(len(distances), np.int64)
    if (farthest := distances[usable].max(initial=0)) > 0:
        system = np.c_[normals[usable], distances[usable] / farthest]
        system /= np.hypot.reduce(system, axis=1)[:, None]
        target = np.r_[np.zeros(len(coef)), 1]
        active[usable] = nnls(system.T, target, maxiter=100 * len(system))[0] > 0
    return active[len(coef) :] - active[: len(coef)]


def fit_within(
    lower: Vector, upper: Vector, fit_with: Callable[[Sequence[Fixed]], _core.Fit]
) -> _core.Fit:
    """The best fit within the bounds. `fit_with` holds some coefficients at given values."""
    is_range = lower < upper

    def fit_at(sides: NDArray[np.int64]) -> _core.Fit:
        values = np.where(sides > 0, upper, lower)
        held = np.flatnonzero((sides != 0) | ~is_range)
        return fit_with([Fixed(int(j), values[j], bool(is_range[j])) for j in held])

    def violations(fit: _core.Fit) -> NDArray[np.int64]:
        return (fit.coef() > upper).astype(np.int64) - (fit.coef() < lower)

    fit = fit_at(np.zeros(len(lower), np.int64))
    if not violations(fit).any():
        return fit
    sides = _active_sides(fit, lower, upper)
    while (outside := violations(fit := fit_at(sides))).any():
        first = np.flatnonzero(outside)[0]
        sides[first] = outside[first]

    # Where float64 misled SciPy, each round frees one coefficient and lowers the sum of squares. A
    # set comes up again only if its multiplier is zero to within rounding.
    tried: set[bytes] = set()
    while (wrong := np.flatnonzero(sides * fit.pulls() < 0)).size and sides.tobytes() not in tried:
        tried.add(sides.tobytes())
        sides[wrong[0]] = 0
        within = fit.coef()
        while (outside := violations(fit := fit_at(sides))).any():
            step, blocked = fit.coef() - within, np.flatnonzero(outside)
            shares = (np.where(outside > 0, upper, lower) - within)[blocked] / step[blocked]
            within = np.clip(within + shares.min() * step, lower, upper)
            first = blocked[shares.argmin()]
            sides[first] = outside[first]
    return fit
