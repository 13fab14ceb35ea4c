"""The package's warnings, which always point at the caller's line."""

import sys
import warnings
from types import FrameType

from leastwise import _core
from leastwise._data.columns import Columns, each_column, values_of


class AccuracyWarning(UserWarning):
    """A result has fewer than six digits that are certain to be correct, or is not valid."""


class ExtrapolationWarning(UserWarning):
    """A prediction lies away from the data, where the curve is far less certain than they are."""


def warn(warning: Warning) -> None:
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("leastwise._"):
        frame = frame.f_back
        level += 1
    warnings.warn(warning, stacklevel=level)


def warn_of_few_digits(fit: _core.Fit) -> None:
    figures = {"curve": fit.curve_digits(), "coefficients": fit.coef_digits()}
    fallen = " and ".join(
        f"{digits:.1f} digits of the {name}"
        for name, digits in figures.items()
        if digits < _core.DOUBTFUL_DIGITS
    )
    advice = ""
    if figures["curve"] >= _core.DOUBTFUL_DIGITS:
        advice = f"; fit(x) does not use them, and keeps {figures['curve']:.1f}"
    warn(AccuracyWarning(f"only {fallen} are certain with method {fit.method()!r}{advice}"))


def warn_of_extrapolation(points: Columns, row: int, leverage: float, name: str = "x") -> None:
    point = ", ".join(str(values_of(column)[row]) for column in each_column(points))
    warn(
        ExtrapolationWarning(
            f"{name} = {point} lies outside the data, or in a gap between them, where the curve is "
            f"{leverage**0.5:.3g} times as uncertain as a measurement (leverage {leverage:.4g})"
        )
    )


def warn_of_unresolved_rss(fit: _core.Fit) -> None:
    warn(
        AccuracyWarning(
            f"the residuals are unresolved in one pass: rss is {fit.rss():.3g} ± "
            f"{fit.rss_error():.3g}, and standard errors are as uncertain"
        )
    )
