"""Runs a call of the core on rows that come in parts, with the accuracy of a call on all of them.

Each part replays the finished passes and stops at the next with its summary. See relay.hpp.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self, cast

from leastwise import _core
from leastwise._backends.in_memory import InMemory, Scoring, check_folds
from leastwise._data.columns import values_of
from leastwise._data.dataset import Dataset, schema_of
from leastwise._data.schema import Schema
from leastwise._data.settings import DEFAULTS
from leastwise._models.adjustments import Adjustments
from leastwise._models.terms import Model


@dataclass(frozen=True)
class Result:
    value: Any


# Errors in the rows travel as values, so that the one raised is always the earliest.
Outcome = bytes | Result | ValueError | TypeError


def row_count(dataset: Dataset) -> int:
    return len(values_of(dataset[1]))


class MultiPassJob:
    """One call of the core, and its finished passes. Not a dataclass, which Dask would unpack."""

    def __init__(
        self,
        empty: Dataset,
        models: Sequence[Model],
        adjustments: Adjustments | None,
        scoring: Scoring | None = None,
    ) -> None:
        """It fits one model, or with `scoring` scores them all. `empty` has the rows' labels."""
        self.empty, self.models = empty, models
        self.adjustments, self.scoring = adjustments, scoring
        self.finished: list[bytes] = []
        self.has_clusters = True

    def after(self, summary: bytes) -> "MultiPassJob":
        later = copy(self)
        later.finished = [*self.finished, summary]
        return later

    def run(self, dataset: Dataset, first_row: int = 0, parts: Sequence[bytes] = ()) -> Outcome:
        x, y, settings = dataset
        relay = _core.Relay(self.finished, parts, first_row)
        rows = InMemory((x, y, (settings or DEFAULTS)._replace(relay=relay)), first_row)
        rows = rows if self.has_clusters else rows.without_clusters()
        try:
            if self.scoring is None:
                return Result(rows.fit(self.models[0], self.adjustments).to_bytes())
            scores = rows.score(self.models, self.adjustments, self.scoring)
            return Result({name: getattr(scores, name) for name in dir(scores) if name[0] != "_"})
        except _core.PassSummary as summary:
            return cast(bytes, summary.args[0])
        except (ValueError, TypeError) as error:
            return error

    def merge(self, *parts: Outcome) -> Outcome:
        summaries = [part for part in parts if isinstance(part, bytes)]
        if len(summaries) < len(parts):
            return next(part for part in parts if not isinstance(part, bytes))
        return self.run(self.empty, parts=summaries)

    def conclude(self, merged: Outcome) -> Outcome:
        """The call's outcome if this was its last pass, else the pass's summary."""
        if not isinstance(merged, bytes):
            return merged
        outcome = self.after(merged).run(self.empty)
        return merged if isinstance(outcome, bytes) else outcome


class Replayed(ABC):
    """A source of rows that are never gathered."""

    _empty: Dataset
    _has_clusters = True

    @abstractmethod
    def _run(self, job: MultiPassJob) -> Outcome: ...
    @abstractmethod
    def _count(self) -> int: ...

    def schema(self) -> Schema:
        return schema_of(self._empty)

    def fit(self, model: Model, adjustments: Adjustments | None) -> _core.Fit:
        job = MultiPassJob(self._empty, [model], adjustments)
        job.has_clusters = self._has_clusters
        return _core.Fit.from_bytes(self._value(job), model._native)

    def without_clusters(self) -> Self:
        other = copy(self)
        other._has_clusters = False
        return other

    def score(
        self, models: Sequence[Model], adjustments: Adjustments | None, scoring: Scoring
    ) -> _core.Scores:
        if scoring.criterion == "forecast":
            raise ValueError(
                "criterion 'forecast' walks the rows in order of x, so it needs them in memory"
            )
        if scoring.criterion == "kfold":
            check_folds(scoring.folds, self._count())
        fields = self._value(MultiPassJob(self._empty, models, adjustments, scoring))
        return cast(_core.Scores, SimpleNamespace(**fields))

    def _value(self, job: MultiPassJob) -> Any:
        outcome = self._run(job)
        if isinstance(outcome, Exception):
            raise outcome
        return cast(Result, outcome).value
