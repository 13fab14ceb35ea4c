"""One fit's results, as text and as JSON."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise import ExtrapolationWarning, Fit, Selection, Smooth
from leastwise._cli.request import Request
from leastwise.display import digits_to_show, printable, span, table


def _plain(values: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    array = np.asarray(values)
    if array.dtype.kind == "U":
        return array.tolist()
    if array.dtype.kind == "M":
        return np.datetime_as_string(array, "auto").tolist()
    if array.dtype.kind == "m":
        return str(array.astype("m8[us]").item()) if not array.ndim else [*map(_plain, array)]
    return np.where(np.isfinite(array), array.astype(object), None).tolist()  # type: ignore[call-overload]


def _shown(value: Any) -> str:
    return str(_plain(value)).removesuffix(".0")


def _rounded(value: Any, ends: Sequence[Any]) -> tuple[str, str]:
    """A value and an interval, to as many digits as tell its ends apart."""
    if np.asarray(value).dtype.kind in "Mm":
        return _shown(value), " to ".join(map(_shown, ends))
    return f"{value:.{digits_to_show(*ends)}g}", span(*ends)


@dataclass
class Report:
    fit: Fit
    choice: Selection | None
    degrees: dict[Any, int]  # of each model that may have been fitted
    request: Request
    is_weighted: bool

    def __post_init__(self) -> None:
        """A new measurement's uncertainty is known only where all rows weigh the same."""
        fit, request, self.source, self._function = self.fit, self.request, "", ""
        self.points, self.level = request.points, request.options.level
        reading = {"kind": "prediction", "sigma": request.options.sigma_value}
        self._kinds: dict[str, dict[str, Any]] = {"confidence": {"kind": "confidence"}}
        self._kinds |= {} if self.is_weighted else {"prediction": reading}
        if request.options.absorb:  # whose effects have no standard errors
            self._kinds = {}
        self._intervals: dict[str, tuple[Any, Any]] = {}
        self.values = fit(self.points) if self.points else np.empty(0)
        self._inverses = (
            fit.inverse(request.levels, within=request.within) if len(request.levels) else ()
        )
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):  # said above
            for kind, given in self._kinds.items() if self.points else ():
                self._intervals[kind] = fit.interval(self.points, level=self.level, **given)
            if len(self._inverses):
                given = [*self._kinds.values()][-1] | {"within": request.within}
                self._inverse_errors = fit.inverse_stderr(request.levels, **given)
                ends = fit.inverse_interval(request.levels, level=self.level, **given)
                self._inverse_ends = np.transpose(ends)

    def export(self, name: str) -> None:
        self._function, self.source = name, self.fit.to_c(name)

    def text(self) -> str:
        parts = [] if self.choice is None else [repr(self.choice)]
        parts.append(self.fit.summary(level=self.level))
        *inputs, y = map(printable, self.request.names)
        kinds = [f"{100 * self.level:g}% {kind} interval" for kind in self._kinds]
        if self.points:
            rows = [[*inputs, y, *kinds]]
            for i, value in enumerate(self.values):
                at = [_shown(column[i]) for column in self.points.values()]
                ends = [(low[i], high[i]) for low, high in self._intervals.values()]
                shown = _rounded(value, ends[0])[0] if ends else f"{value:.6g}"
                rows.append([*at, shown, *(span(*pair) for pair in ends)])
            parts.append("\n".join(table(rows)))
        if len(self._inverses):
            rows = [[y, *inputs, "std error", kinds[-1]]]
            for i, level in enumerate(self.request.levels):
                x, interval = _rounded(self._inverses[i], self._inverse_ends[i])
                rows.append([_shown(level), x, f"{self._inverse_errors[i]:.6g}", interval])
            parts.append("\n".join(table(rows)))
        return "\n\n".join(parts + [f"In C: {self._function}"] * bool(self.source))

    def json(self) -> dict[str, Any]:
        fit, choice = self.fit, self.choice
        figures = ["n", "dof", "edf", "lam", "rss", "residual_sd", "r2", "chi2", "chi2_p", "digits"]
        return {
            "degree": self.degrees.get(fit.model),
            **self._terms(),
            **{name: _plain(getattr(fit, name)) for name in figures},
            "candidates": [
                {
                    "degree": self.degrees.get(model, model),
                    "training_error": _plain(choice.training_errors[model]),
                    "score": _plain(score),
                }
                for model, score in choice.scores.items()
            ]
            if choice
            else [],
            "predictions": [self._prediction(i) for i in range(len(self.values))],
            "inverses": [
                {
                    "y": _plain(y),
                    "x": _plain(x),
                    "stderr": _plain(self._inverse_errors[i]),
                    "interval": _plain(self._inverse_ends[i]),
                }
                for i, (y, x) in enumerate(zip(self.request.levels, self._inverses, strict=True))
            ],
            "c": self.source or None,
        }

    def _terms(self) -> dict[str, Any]:
        """None for an exact smoothing spline, which has one for each row."""
        fit, figures = self.fit, ("coef", "stderr", "t", "p")
        if isinstance(fit.model, Smooth) and fit.model.knots is None:
            return {name: [] for name in ("names", *figures, "coef_intervals")}
        return {
            "names": fit.names,
            **{name: _plain(getattr(fit, name)) for name in figures},
            "coef_intervals": _plain(np.transpose(fit.coef_interval(level=self.level))),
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
