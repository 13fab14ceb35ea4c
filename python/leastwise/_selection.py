"""Choosing among models by their held-out error. The core scores; all choosing is here."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from numpy.typing import ArrayLike

from leastwise import _core
from leastwise._fitting import fit
from leastwise._inputs import NanPolicy, as_array, as_column, as_inputs, row_settings
from leastwise._models import ModelLike, as_model
from leastwise._result import Fit

_DEFAULT_DEGREES = range(11)
# The relative accuracy of a score, within which two of them tie.
_SCORE_TOLERANCE = 1e-11


@dataclass(frozen=True, repr=False)
class Selection:
    """The chosen model's fit, and each candidate's score. Prints as a table."""

    best: Fit
    scores: Mapping[ModelLike, float]

    def __repr__(self) -> str:
        labels = [repr(as_model(candidate)) for candidate in self.scores]
        width = max(map(len, labels))
        lines = [f"{'model':<{width}}  leave-one-out error"]
        for label, (candidate, score) in zip(labels, self.scores.items(), strict=True):
            mark = "  <- best" if as_model(candidate) == self.best.model else ""
            lines.append(f"{label:<{width}}  {score:>19.6g}{mark}")
        return "\n".join(lines)


def select(
    x: ArrayLike,
    y: ArrayLike,
    candidates: Iterable[ModelLike] | None = None,
    *,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    threads: int | None = None,
) -> Selection:
    """Choose the model that best predicts each row from all the others.

    A score is the weighted root mean square of those errors, or infinity where some row cannot be
    predicted. The lowest wins, and scores equal within rounding go to fewer terms. By default the
    candidates are the degrees from 0 to 10 that can be scored. The options are those of `fit`.
    """
    models = {c: as_model(c) for c in (_DEFAULT_DEGREES if candidates is None else candidates)}
    if not models:
        raise ValueError("candidates is empty")
    x, y = as_array(x, "x"), as_array(y, "y")
    settings = row_settings(weights, sigma, nan_policy, "auto", threads)

    natives = [model._native for model in models.values()]
    found = _core.leave_one_out(as_inputs(x), as_column(y, "y"), natives, settings)
    scores = dict(zip(models, found.scores, strict=True))

    lowest = min(scores.values())
    if lowest == math.inf:
        raise ValueError(
            "no candidate can be scored: each needs more distinct x than remain "
            f"when one of the {y.size} rows is left out"
        )
    if candidates is None:
        scores = {degree: score for degree, score in scores.items() if score < math.inf}
    inputs = x.shape[1] if x.ndim == 2 else 1
    tied = [c for c in scores if scores[c] <= lowest * (1 + _SCORE_TOLERANCE) + found.resolution]
    winner = models[min(tied, key=lambda c: (models[c]._native.terms(inputs), scores[c]))]
    best = fit(x, y, winner, weights=weights, sigma=sigma, nan_policy=nan_policy, threads=threads)
    return Selection(best, MappingProxyType(scores))
