"""The options that go beyond plain least squares, as the core takes them."""

from collections.abc import Callable
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

from leastwise import _core
from leastwise._data.columns import Column, Columns, Data
from leastwise._data.known_points import read_known_points, read_limits
from leastwise._data.schema import Schema
from leastwise._data.settings import whole_number
from leastwise._models.terms import Model

Ridge = float | Literal["loo"] | None
Robust = Literal["bisquare", "huber"] | None
Limits = float | list[float]  # one for all the terms, or one for each

MAX_ITERATIONS = 1000


class Adjustments(NamedTuple):
    through: tuple[Columns, Column] | None
    bounds: tuple[Limits, Limits] | None
    ridge: float
    choose_ridge: bool
    robust: str  # empty for none
    max_iterations: int
    cov_y: Columns | None


def _as_bounds(bounds: Data, terms: Callable[[], list[str]]) -> tuple[Limits, Limits]:
    try:
        lower, upper = bounds
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be a pair (lower, upper), got {bounds!r}") from None
    return read_limits(lower, "lower", -np.inf, terms), read_limits(upper, "upper", np.inf, terms)


def as_adjustments(
    model: Model,
    schema: Callable[[], Schema],
    through: Data,
    bounds: Data,
    ridge: Ridge,
    robust: Robust = None,
    max_iterations: int = MAX_ITERATIONS,
    cov_y: Columns | None = None,
) -> Adjustments | None:
    is_plain = through is bounds is ridge is None and cov_y is None and robust is None
    if is_plain and max_iterations == MAX_ITERATIONS:
        return None
    choose_ridge = isinstance(ridge, str) and ridge == "loo"
    if not (ridge is None or choose_ridge or (isinstance(ridge, Real) and ridge is not True)):
        kind = ValueError if isinstance(ridge, str) else TypeError
        raise kind(f"ridge must be a number or 'loo', got {ridge!r}")
    if robust not in (None, "bisquare", "huber"):
        raise ValueError(f"robust must be 'bisquare' or 'huber', got {robust!r}")
    if whole_number(max_iterations, "max_iterations") < 1:
        raise ValueError(f"max_iterations must be at least 1, got {max_iterations}")
    points = None if through is None else read_known_points(through, schema())
    strength = 0.0 if choose_ridge else float(ridge or 0)
    limits = (
        None if bounds is None else _as_bounds(bounds, lambda: model._native.names(schema().names))
    )
    return Adjustments(points, limits, strength, choose_ridge, robust or "", max_iterations, cov_y)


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
        words.append(f"robust ({adjusted.robust})")
    return (
        words + ["correlated errors"] * adjusted.has_cov_y + ["errors in x"] * adjusted.has_sigma_x
    )


def why_no_errors(adjusted: _core.Adjusted) -> str | None:
    if adjusted.has_standard_errors:
        return None
    cause = "its weights leave too few rows to estimate the noise"
    if adjusted.ridge:
        cause = "ridge biases its coefficients by an unknown amount"
    elif adjusted.active_bounds:
        cause = "a bound is active, so its errors are not normal"
    return f"the fit has no valid standard errors: {cause}"
