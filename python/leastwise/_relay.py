"""Runs a call of the core on rows that come in parts, with the accuracy of a call on all of them.

Each part replays the finished passes and stops at the next with its summary. See relay.hpp.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from leastwise import _core
from leastwise._adjustments import Adjustments
from leastwise._labelled import frame_columns
from leastwise._models import Model
from leastwise._sources import InMemory, deal, natives
from leastwise._table import Settings, as_table

_SCORE_FIELDS = "held_out standard_errors training resolution rows mean_log_weight log_mean_weight"

# x, y, weights and sigma.
Part = tuple[Any, Any, Any, Any]


@dataclass(frozen=True)
class Result:
    value: Any


# Errors in the rows travel as values, so that the one raised is always the earliest.
Outcome = bytes | Result | ValueError | TypeError


class Call:
    """One call of the core, and its finished passes. Not a dataclass, which Dask would unpack."""

    def __init__(
        self,
        name: str,
        models: Sequence[Model],
        settings: Settings,
        empty: Part,
        folds: int = 0,
        seed: int = 0,
        adjustments: Adjustments | None = None,
    ) -> None:
        self.name, self.models, self.settings, self.empty = name, models, settings, empty
        self.folds, self.seed, self.adjustments = folds, seed, adjustments
        self.finished: list[bytes] = []

    def needs_origins(self) -> bool:
        """Whether the first pass, which picks origins for times and large integers, needs rows."""
        columns = [c for data in self.empty[:2] for _, c in frame_columns(data) or [("", data)]]
        return any(getattr(c, "dtype", None) not in (np.float32, np.float64) for c in columns)

    def after(self, summary: bytes) -> "Call":
        later = copy(self)
        later.finished = [*self.finished, summary]
        return later

    def step(self, data: Part, first_row: int = 0, parts: Sequence[bytes] = ()) -> Outcome:
        relay = _core.Relay(self.finished, parts, first_row)
        try:
            x, y, settings = as_table(*data, self.settings)
            table = x, y, (settings or self.settings)._replace(relay=relay)
            if self.name == "fit":
                return Result(InMemory(table).fit(self.models[0], self.adjustments).to_bytes())
            extra = []
            if self.name == "k_fold":
                extra = [deal(table, self.folds, [self.seed, first_row], first_row)[0], self.folds]
            scores = getattr(_core, self.name)(*table, natives(self.models), *extra)
            fields = {field: getattr(scores, field) for field in _SCORE_FIELDS.split()}
            fits = map(scores.fit, range(len(self.models)))
            return Result((fields, [fit and fit.to_bytes() for fit in fits]))
        except _core.PassSummary as summary:
            return cast(bytes, summary.args[0])
        except (ValueError, TypeError) as error:
            return error

    def merge(self, *parts: Outcome) -> Outcome:
        summaries = [part for part in parts if isinstance(part, bytes)]
        if len(summaries) < len(parts):
            return next(part for part in parts if not isinstance(part, bytes))
        return self.step(self.empty, parts=summaries)

    def conclude(self, merged: Outcome) -> Outcome:
        """The call's outcome if this was its last pass, else the pass's summary."""
        if not isinstance(merged, bytes):
            return merged
        outcome = self.after(merged).step(self.empty)
        return merged if isinstance(outcome, bytes) else outcome

    def fit(self, outcome: Outcome) -> _core.Fit:
        return _core.Fit.from_bytes(_value(outcome), self.models[0]._native)

    def scores(self, outcome: Outcome) -> _core.Scores:
        fields, fits = _value(outcome)

        def fit(candidate: int) -> _core.Fit | None:
            return _core.Fit.from_bytes(fits[candidate], None) if fits[candidate] else None

        return cast(_core.Scores, SimpleNamespace(**fields, fit=fit))


def _value(outcome: Outcome) -> Any:
    if isinstance(outcome, Exception):
        raise outcome
    return cast(Result, outcome).value
