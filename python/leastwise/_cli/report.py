"""One fit's results, as text and as JSON."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import ExtrapolationWarning, Fit, Selection
from leastwise.display import digits_to_show, span, table

Points = dict[str, NDArray[Any]]


def _plain(values: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return np.datetime_as_string(array, "auto").tolist()
    return np.where(np.isfinite(array), array.astype(object), None).tolist()  # type: ignore[call-overload]


@dataclass
class Report:
    fit: Fit
    choice: Selection | None
    points: Points
    level: float
    names: list[str]  # of the inputs, and then of y
    is_weighted: bool

    def __post_init__(self) -> None:
        """A new measurement's interval is known only where all rows weigh the same."""
        self._intervals: dict[str, tuple[Any, Any]] = {}
        self.values = self.fit(self.points) if self.points else np.empty(0)
        if not self.points:
            return
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):  # said above
            interval = partial(self.fit.interval, self.points, level=self.level)
            self._intervals["confidence"] = interval()
            if not self.is_weighted:
                self._intervals["prediction"] = interval(kind="prediction")

    def text(self) -> str:
        parts = [] if self.choice is None else [repr(self.choice)]
        parts.append(self.fit.summary(level=self.level))
        if self.points:
            kinds = [f"{100 * self.level:g}% {kind} interval" for kind in self._intervals]
            rows = [[*self.points, self.names[-1], *kinds]]
            for i, value in enumerate(self.values):
                at = [str(_plain(column[i])).removesuffix(".0") for column in self.points.values()]
                ends = [(low[i], high[i]) for low, high in self._intervals.values()]
                shown = f"{value:.{digits_to_show(*ends[0])}g}"
                rows.append([*at, shown, *(span(*pair) for pair in ends)])
            parts.append("\n".join(table(rows)))
        return "\n\n".join(parts)

    def json(self) -> dict[str, Any]:
        fit, choice = self.fit, self.choice
        figures = ("coef", "stderr", "n", "dof", "rss", "residual_sd", "r2", "digits")
        return {
            "degree": getattr(fit.model, "degree"),  # noqa: B009
            "names": fit.names,
            **{name: _plain(getattr(fit, name)) for name in figures},
            "coef_intervals": _plain(np.transpose(fit.coef_interval(level=self.level))),
            "candidates": [
                {
                    "degree": degree,
                    "training_error": _plain(choice.training_errors[degree]),
                    "score": _plain(score),
                }
                for degree, score in choice.scores.items()
            ]
            if choice
            else [],
            "predictions": [self._prediction(i) for i in range(len(self.values))],
        }

    def _prediction(self, i: int) -> dict[str, Any]:
        at = [_plain(column[i]) for column in self.points.values()]
        ends = {kind: _plain([low[i], high[i]]) for kind, (low, high) in self._intervals.items()}
        value = _plain(self.values[i])
        return {
            "x": at if len(at) > 1 else at[0],
            "y": value,
            "confidence": None,
            "prediction": None,
        } | ends
