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
CovType = Literal["HC0", "HC1", "HC2", "HC3", "HAC"] | None
Dependent = Literal["raise", "drop"]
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
    cov_type: str  # empty for the classical one
    lags: int
    drop_dependent: bool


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
    cov_type: CovType = None,
    lags: int | None = None,
    dependent: Dependent = "raise",
) -> Adjustments | None:
    is_plain = through is bounds is ridge is None and cov_y is None and robust is None
    if is_plain and (max_iterations, cov_type, lags, dependent) == (
        MAX_ITERATIONS,
        None,
        None,
        "raise",
    ):
        return None
    if cov_type not in (None, "HC0", "HC1", "HC2", "HC3", "HAC"):
        raise ValueError(
            f"cov_type must be 'HC0' to 'HC3' or 'HAC', got {cov_type!r}; for clusters give "
            "cluster="
        )
    if (cov_type == "HAC") == (lags is None) or (
        lags is not None and whole_number(lags, "lags") < 0
    ):
        raise ValueError(
            f"cov_type='HAC' and lags, from 0 up, go together; got {cov_type!r} and {lags}"
        )
    if dependent not in ("raise", "drop"):
        raise ValueError(f"dependent must be 'raise' or 'drop', got {dependent!r}")

    def coded_schema() -> Schema:
        found = schema()
        return Schema([*found.inputs, found.response], codes=model._codes)

    choose_ridge = isinstance(ridge, str) and ridge == "loo"
    if not (ridge is None or choose_ridge or (isinstance(ridge, Real) and ridge is not True)):
        kind = ValueError if isinstance(ridge, str) else TypeError
        raise kind(f"ridge must be a number or 'loo', got {ridge!r}")
    if robust not in (None, "bisquare", "huber"):
        raise ValueError(f"robust must be 'bisquare' or 'huber', got {robust!r}")
    if whole_number(max_iterations, "max_iterations") < 1:
        raise ValueError(f"max_iterations must be at least 1, got {max_iterations}")
    points = None if through is None else read_known_points(through, coded_schema())
    strength = 0.0 if choose_ridge else float(ridge or 0)
    limits = (
        None
        if bounds is None
        else _as_bounds(bounds, lambda: model._native.names(schema().all_names))
    )
    return Adjustments(
        points,
        limits,
        strength,
        choose_ridge,
        robust or "",
        max_iterations,
        cov_y,
        cov_type or "",
        lags or 0,
        dependent == "drop",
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
    if adjusted.absorbed:
        words.append(f"{adjusted.absorbed} absorbed effects")
    if adjusted.cov_type:
        detail = {
            "HAC": f"HAC errors with {adjusted.lags} lags",
            "cluster": f"errors in {adjusted.clusters} clusters",
        }
        words.append(detail.get(adjusted.cov_type, f"{adjusted.cov_type} errors"))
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
