"""Runs a call of the core on rows that come in parts, with the accuracy of a call on all of them.

Each part replays the finished passes and stops at the next with its summary. See relay.hpp.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

from leastwise import _core
from leastwise._backends.in_memory import InMemory, assign_folds, natives
from leastwise._data.columns import each_column, values_of
from leastwise._data.dataset import read_dataset, schema_of
from leastwise._data.schema import Schema
from leastwise._data.settings import Settings
from leastwise._models.adjustments import Adjustments
from leastwise._models.terms import Model

_SCORE_FIELDS = "held_out standard_errors training resolution rows mean_log_weight log_mean_weight"

# x, y, weights and sigma.
Part = tuple[Any, Any, Any, Any]


@dataclass(frozen=True)
class Result:
    value: Any


# Errors in the rows travel as values, so that the one raised is always the earliest.
Outcome = bytes | Result | ValueError | TypeError


class MultiPassJob:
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
        self.schema: Schema = schema_of(read_dataset(*empty, settings))

    def needs_origins(self) -> bool:
        """Whether the first pass, which picks origins for times and large integers, needs rows."""
        x, y, _ = read_dataset(*self.empty, None)
        return any(values_of(c).dtype.char not in "fd" for c in [*each_column(x), y])

    def after(self, summary: bytes) -> "MultiPassJob":
        later = copy(self)
        later.finished = [*self.finished, summary]
        return later

    def step(self, data: Part, first_row: int = 0, parts: Sequence[bytes] = ()) -> Outcome:
        relay = _core.Relay(self.finished, parts, first_row)
        try:
            x, y, settings = read_dataset(*data, self.settings)
            settings = (settings or self.settings)._replace(relay=relay)
            self._check_units(settings)
            dataset = x, y, settings
            if self.name == "fit":
                return Result(InMemory(dataset).fit(self.models[0], self.adjustments).to_bytes())
            extra = []
            if self.name == "k_fold":
                extra = [
                    assign_folds(dataset, self.folds, [self.seed, first_row], first_row)[0],
                    self.folds,
                ]
            scores = getattr(_core, self.name)(*dataset, natives(self.models, settings), *extra)
            fields = {field: getattr(scores, field) for field in _SCORE_FIELDS.split()}
            fits = map(scores.fit, range(len(self.models)))
            return Result((fields, [fit and fit.to_bytes() for fit in fits]))
        except _core.PassSummary as summary:
            return cast(bytes, summary.args[0])
        except (ValueError, TypeError) as error:
            return error

    def _check_units(self, settings: Settings) -> None:
        """The result gets the units of `empty`, which a lazy collection may have guessed."""
        declared = {variable.unit for variable in (*self.schema.inputs, self.schema.response)}
        if hidden := {*settings.input_units, settings.response_unit} - declared - {""}:
            raise ValueError(
                f"a partition holds values in {hidden.pop()}, which its collection does not "
                "declare; compute the collection first"
            )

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
