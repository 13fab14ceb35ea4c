"""Choosing among models by their scores."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from leastwise._api.fit import checked
from leastwise._backends.in_memory import Scoring
from leastwise._backends.sources import Call, as_source
from leastwise._data.columns import Data
from leastwise._data.settings import NanPolicy, as_settings, whole_number
from leastwise._data.times import TimeUnit
from leastwise._models.adjustments import Ridge, as_adjustments
from leastwise._models.terms import ModelLike, as_model, has_smooth
from leastwise._report import criteria
from leastwise._report.criteria import Criterion, Score
from leastwise._report.summary import Summary
from leastwise._results.fit import Fit
from leastwise.display import table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_DEGREES = range(11)
_MOST_DEFAULT_TERMS = 300


@dataclass(frozen=True, repr=False)
class Selection:
    """The chosen model's fit, and how each candidate did. Prints as a table."""

    __module__ = "leastwise"

    best: Fit
    scores: Mapping[ModelLike, float]
    training_errors: Mapping[ModelLike, float]
    """The root mean square residual of each candidate on all the rows."""
    criterion: Criterion
    winner: ModelLike
    """The candidate with the lowest score."""
    parsimonious: ModelLike
    """The candidate with the fewest terms within one standard error of the winner."""

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws each candidate's training error beside its score."""
        from leastwise._report import plots  # needs Matplotlib

        marks = {"best": self.winner, "parsimonious": self.parsimonious}
        return plots.plot_scores(self.scores, self.training_errors, self.criterion, marks, ax)

    def __repr__(self) -> str:
        rows = [["model", "training error", criteria.TITLES[self.criterion], ""]]
        for candidate, score in self.scores.items():
            marks = ["best"] * (candidate == self.winner)
            marks += ["parsimonious"] * (candidate == self.parsimonious)
            figures = f"{self.training_errors[candidate]:.6g}", f"{score:.6g}"
            rows.append(
                [repr(as_model(candidate)), *figures, "<- " * bool(marks) + ", ".join(marks)]
            )
        return "\n".join(table(rows, left=(0, 3)))

    def _repr_html_(self) -> str:
        return Summary(repr(self))._repr_html_()


def _default_degrees(inputs: int, rows: int) -> list[int]:
    if inputs <= 1:
        return list(_DEFAULT_DEGREES) if inputs else [0, 1]
    most = min(_MOST_DEFAULT_TERMS, rows - 1)
    return [d for d in _DEFAULT_DEGREES if d <= 1 or math.comb(inputs + d, d) <= most]


def _choose(
    scores: Mapping[ModelLike, Score], terms: Mapping[ModelLike, float]
) -> tuple[ModelLike, ModelLike]:
    """The winner and the parsimonious choice."""
    lowest = min(scores.values())

    def simplest_within(allowance: float) -> ModelLike:
        close = [c for c, score in scores.items() if score.value <= lowest.value + allowance]
        return min(close, key=lambda c: (terms[c], scores[c].value))

    return simplest_within(lowest.rounding), simplest_within(lowest.rounding + lowest.margin)


def select(
    x: Data,
    y: Data,
    candidates: Iterable[ModelLike] | None = None,
    *,
    criterion: Criterion = "loo",
    parsimony: bool = False,
    folds: int = 10,
    seed: int = 0,
    min_train: int | None = None,
    groups: Data = None,
    weights: Data = None,
    sigma: Data = None,
    nan_policy: NanPolicy = "raise",
    time_unit: TimeUnit | None = None,
    threads: int | None = None,
    through: Data = None,
    bounds: Data = None,
    ridge: Ridge = None,
    absorb: Data = None,
) -> Selection:
    """Choose the model that best predicts rows that it has not seen.

    The lowest score wins, and scores equal within rounding go to fewer terms. A candidate that
    cannot be scored gets infinity. The options from `weights` on are those of `fit`. A ridge, and
    the strength of a smooth, is set once, on all the rows. `bounds` is refused, since it makes a
    fit nonlinear in y. `absorb` needs "aicc" or "bic".

    Args:
        candidates: Models or degrees. By default the degrees from 0 to 10 that can be scored.
        criterion: The weighted root mean square error in predicting each row from all the others
            ("loo"), from the other folds ("kfold") or from the earlier ones ("forecast"); or
            "aicc" or "bic".
        parsimony: Take the fewest terms within one standard error of the lowest score.
        folds: How many folds "kfold" deals the rows into, at random from `seed`.
        min_train: How many rows "forecast" starts from. By default half, rounded up.
        groups: A key for each row. "loo" and "kfold" then hold out whole groups.
    """
    if criterion not in criteria.TITLES:
        raise ValueError(
            f"criterion must be one of {', '.join(criteria.TITLES)}; got {criterion!r}"
        )
    if not isinstance(candidates, Iterable | None):
        raise TypeError(f"candidates must be a list of models or degrees, got {candidates!r}")
    if groups is not None and criterion not in ("loo", "kfold"):
        raise ValueError(f"groups are held out by 'loo' and 'kfold', not by {criterion!r}")
    listed: list[ModelLike] = (
        [*_DEFAULT_DEGREES[absorb is not None :]]
        if candidates is None
        else [*dict.fromkeys(candidates)]
    )
    if not listed:
        raise ValueError("candidates is empty")
    settings = as_settings(nan_policy, "auto", time_unit, threads)
    rows, matched, _ = as_source(
        Call(x, y, weights, sigma, cluster=groups, absorb=absorb),
        [*map(as_model, listed)],
        settings,
    )
    size, inputs = rows.shape()
    models = dict(zip(listed, matched, strict=True))
    if candidates is None:
        numeric = inputs - sum(code is not None for code in matched[0]._codes)
        models = {d: models[d] for d in _default_degrees(numeric, size) if d in models}
    listed_models = list(models.values())
    terms = [model._native.terms(inputs) for model in listed_models]
    simplest = listed_models[terms.index(min(terms))]
    any_bounds = None if bounds is None else (None, None)  # which the core refuses
    adjustments = as_adjustments(simplest, rows.schema, through, any_bounds, ridge)
    first = None if min_train is None else whole_number(min_train, "min_train")
    scoring = Scoring(criterion, whole_number(folds, "folds"), seed, first)

    errors = rows.score(listed_models, adjustments, scoring)
    if criterion in criteria.INFORMATION_CRITERIA:
        found = criteria.information(errors, criterion)
    else:
        found = criteria.held_out(errors)
    scores = dict(zip(models, found, strict=True))

    if min(found).value == math.inf:
        rows.fit(simplest, adjustments)  # which may name a better cause
        raise ValueError(
            f"no candidate can be scored by {criterion!r}: each needs more distinct x than remain "
            f"when some of the {rows.shape()[0]} rows are held out"
        )
    sizes = errors.parameters if any(map(has_smooth, matched)) else terms
    winner, parsimonious = _choose(scores, dict(zip(models, sizes, strict=True)))
    if candidates is None:
        scores = {degree: score for degree, score in scores.items() if score.value < math.inf}
    if groups is not None:
        rows = rows.without_clusters()
    chosen = models[parsimonious if parsimony else winner]
    return Selection(
        best=checked(rows.fit(chosen, adjustments), chosen),
        scores={candidate: score.value for candidate, score in scores.items()},
        training_errors={candidate: score.training_error for candidate, score in scores.items()},
        criterion=criterion,
        winner=winner,
        parsimonious=parsimonious,
    )
