"""The options of `fit` that go beyond plain least squares, as the core takes them."""

from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

from leastwise import _core
from leastwise._inputs import Column, Columns, Data, as_array, as_column, whole_number
from leastwise._labelled import frame_columns

Ridge = float | Literal["loo"] | None
Robust = Literal["bisquare", "huber"] | None
Limits = float | list[float]  # one for all the terms, or one for each


class Adjustments(NamedTuple):
    through: tuple[Columns, Column] | None
    bounds: tuple[Limits, Limits] | None
    ridge: float
    choose_ridge: bool
    robust: int
    max_iterations: int


def _parts(value: Data) -> list[Data]:
    """The scalars in a point, such as (x, y), (x0, x1, y) or ((x0, x1), y)."""
    if isinstance(value, (float, int, str, bytes)) or not np.iterable(value):
        return [value]
    return [scalar for part in value for scalar in _parts(part)]


def _as_known_points(through: Data) -> tuple[Columns, Column] | None:
    if type(through) not in (list, tuple) and (frame_columns(through) or not np.iterable(through)):
        raise TypeError(f"through must be a list of points (x, y), got {type(through).__name__}")
    points = [*map(_parts, through)]
    if not points:
        return None
    if len(points[-1]) == 1:  # one point by itself
        points = [_parts(points)]
    if len(points[0]) < 2 or len(set(map(len, points))) > 1:
        raise ValueError(f"through must be a list of points (x, y), got {through!r}")
    *x, y = [as_column([*values], "through") for values in zip(*points, strict=True)]
    return x, y


def _as_limits(given: Data, name: str, free: float) -> Limits:
    if given is None or type(given) is int or type(given) is float:
        return free if given is None else float(given)
    values = [free if v is None else v for v in given] if np.iterable(given) else given
    array = as_array(values, f"the {name} bounds").astype(np.float64)
    if array.ndim > 1:
        raise ValueError(f"the {name} bounds have shape {array.shape}, but need one for each term")
    limits: Limits = array.tolist()
    return limits


def _as_bounds(bounds: Data) -> tuple[Limits, Limits]:
    try:
        lower, upper = bounds
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be a pair (lower, upper), got {bounds!r}") from None
    return _as_limits(lower, "lower", -np.inf), _as_limits(upper, "upper", np.inf)


def as_adjustments(
    through: Data, bounds: Data, ridge: Ridge, robust: Robust, max_iterations: int
) -> Adjustments:
    choose_ridge = isinstance(ridge, str) and ridge == "loo"
    if not (ridge is None or choose_ridge or (isinstance(ridge, Real) and ridge is not True)):
        kind = ValueError if isinstance(ridge, str) else TypeError
        raise kind(f"ridge must be a number or 'loo', got {ridge!r}")
    if robust not in _core.ROBUST:
        raise ValueError(f"robust must be 'bisquare' or 'huber', got {robust!r}")
    if whole_number(max_iterations, "max_iterations") < 1:
        raise ValueError(f"max_iterations must be at least 1, got {max_iterations}")
    points = None if through is None else _as_known_points(through)
    strength = 0.0 if choose_ridge else float(ridge or 0)
    limits = None if bounds is None else _as_bounds(bounds)
    return Adjustments(
        points, limits, strength, choose_ridge, _core.ROBUST.index(robust), max_iterations
    )


def describe(adjusted: _core.Adjusted) -> list[str]:
    """What was done to a fit, in a few words each."""
    held = adjusted.fixed - adjusted.active_bounds
    counts = [
        (adjusted.points, "through {} point{}"),
        (held, "{} fixed coefficient{}"),
        (adjusted.active_bounds, "{} active bound{}"),
    ]
    words = [form.format(count, "s" * (count > 1)) for count, form in counts if count]
    if adjusted.ridge:
        words.append(f"ridge {adjusted.ridge:.6g}")
    if adjusted.robust:
        words.append(f"robust ({_core.ROBUST[adjusted.robust]})")
    return words


def why_no_errors(adjusted: _core.Adjusted) -> str | None:
    if adjusted.has_standard_errors:
        return None
    cause = "its weights leave too few rows to estimate the noise"
    if adjusted.ridge:
        cause = "ridge biases its coefficients by an unknown amount"
    elif adjusted.active_bounds:
        cause = "a bound is active, so its errors are not normal"
    return f"the fit has no valid standard errors: {cause}"
