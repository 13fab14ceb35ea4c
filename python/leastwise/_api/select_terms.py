"""Stepwise choice of a model's terms."""

import math
from typing import Any, Literal

import numpy as np

from leastwise import _core
from leastwise._api.fit import fit
from leastwise._api.select import Selection
from leastwise._data.columns import Data
from leastwise._models.terms import Model, ModelLike, Without, as_model, has_smooth
from leastwise._results.fit import Fit

Groups = tuple[int, ...]  # of terms that are left out, in the order in which they went


class _Subsets:
    """Scores any subset of a fit's terms from that one fit, without the rows."""

    def __init__(self, full: Fit, criterion: str) -> None:
        self._native, self._criterion = full._native, criterion
        native = full._model._native
        self._groups = np.array(native.term_groups(full._native.inputs()))
        self._is_fitted = ~np.isnan(full.coef)
        self._shown, self._rss = (
            full.model,
            max(full._native.rss(), full._native.rss_error(), 1e-300),
        )
        self.groups = sorted({*self._groups[self._is_fitted].tolist()} - {0})
        self.has_constant = bool((self._groups == 0).any())

    def terms(self, left_out: Groups) -> list[int]:
        return [
            int(j)
            for group in left_out
            for j in np.flatnonzero((self._groups == group) & self._is_fitted)
        ]

    def model(self, left_out: Groups) -> Model:
        terms = sorted([*self.terms(left_out), *np.flatnonzero(~self._is_fitted).tolist()])
        return Without(self._shown, tuple(terms)) if terms else self._shown

    def scored(self, options: list[Groups]) -> list[tuple[float, float, Groups]]:
        """The criterion and the rss of each."""
        native, sets = self._native, [*map(self.terms, options)]
        rows, found = native.n(), []
        is_known = native.weighting() == "sigma"
        base = -2 * _core.log_likelihood(native) if native.rss() > 0 else 0.0
        for option, terms, extra in zip(
            options, sets, _core.extra_squares(native, sets), strict=True
        ):
            k = _core.parameters(native) - len(terms)
            penalty = (
                k * math.log(rows)
                if self._criterion == "bic"
                else 2 * k * rows / (rows - k - 1)
                if rows > k + 1
                else math.inf
            )
            misfit = extra if is_known else rows * math.log1p(min(extra / self._rss, 1e300))
            found.append((base + misfit + penalty, native.rss() + extra, option))
        return found


def select_terms(
    x: Data, y: Data, model: ModelLike, *, criterion: Literal["bic", "aicc"] = "bic", **options: Any
) -> Selection:
    """Choose among a model's terms, by leaving one out or taking one back while the score falls.

    The levels of a category, the B-splines of a spline, and a sine with its cosine go together. The
    constant stays. The rows are read once for the whole model, and once more for the chosen one.

    Args:
        options: Those of `fit`, apart from `through`, `bounds`, `ridge`, `robust` and `absorb`.
    """
    if criterion not in ("bic", "aicc"):
        raise ValueError(f"criterion must be 'bic' or 'aicc', got {criterion!r}")
    refused = [
        name
        for name in ("through", "bounds", "ridge", "robust", "absorb", "cov_y", "sigma_x")
        if options.get(name) is not None
    ]
    refused += ["a Smooth"] * has_smooth(as_model(model))
    if refused:
        raise ValueError(
            f"select_terms needs a plain least-squares fit, so it cannot take {refused[0]}"
        )
    full = fit(x, y, model, **{"dependent": "drop", **options})
    if full.dof == 0:
        raise ValueError(
            f"select_terms starts from the whole model, which needs more than the {full.n} rows"
        )
    subsets = _Subsets(full, criterion)
    path = subsets.scored([()])
    while True:
        score, _, out = path[-1]
        kept = [group for group in subsets.groups if group not in out]
        fewer = [(*out, group) for group in kept if len(kept) > 1 or subsets.has_constant]
        more = [out[:k] + out[k + 1 :] for k in range(len(out) - 1)]
        tries = (min(subsets.scored(moves), default=path[-1]) for moves in (fewer, more))
        if (step := next((best for best in tries if best[0] < score - 1e-9), None)) is None:
            break
        path.append(step)
    winner = subsets.model(out)
    best = fit(x, y, winner, **options) if winner != full.model else full
    unit = best._native.total_weight()
    return Selection(
        best=best,
        scores={subsets.model(out): score for score, _, out in path},
        training_errors={subsets.model(out): math.sqrt(rss / unit) for _, rss, out in path},
        criterion=criterion,
        winner=winner,
        parsimonious=winner,
    )
