"""What a call needs of its rows, and the simplest source of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from leastwise import _core
from leastwise._data.columns import count_columns, each_column, values_of
from leastwise._data.dataset import Dataset, schema_of, take_rows
from leastwise._data.schema import Schema
from leastwise._data.settings import DEFAULTS
from leastwise._models.adjustments import Adjustments
from leastwise._models.terms import Model, native_for


class Scoring(NamedTuple):
    """The options of `select` that decide which rows are held out."""

    criterion: str
    folds: int
    seed: Any
    min_train: int | None


class Source(Protocol):
    def schema(self) -> Schema: ...
    def shape(self) -> tuple[int, int]:
        """The numbers of rows, as far as they have been read, and of inputs."""

    def without_clusters(self) -> "Source": ...
    def fit(self, model: Model, adjustments: Adjustments | None) -> _core.Fit: ...
    def score(
        self, models: Sequence[Model], adjustments: Adjustments | None, scoring: Scoring
    ) -> _core.Scores: ...


def check_folds(folds: int, rows: int) -> None:
    if not 2 <= folds <= rows:
        raise ValueError(f"folds must be from 2 to the number of rows, {rows}, got {folds}")


class InMemory:
    def __init__(self, dataset: Dataset, first_row: int | None = None) -> None:
        """With a `first_row`, these are only some of the rows."""
        self._dataset, self._first_row = dataset, first_row

    def schema(self) -> Schema:
        return schema_of(self._dataset)

    def shape(self) -> tuple[int, int]:
        return len(values_of(self._dataset[1])), count_columns(self._dataset[0])

    def without_clusters(self) -> "InMemory":
        x, y, settings = self._dataset
        return InMemory((x, y, (settings or DEFAULTS)._replace(clusters=None)), self._first_row)

    def fit(self, model: Model, adjustments: Adjustments | None) -> _core.Fit:
        return _core.fit(*self._dataset, native_for(model, self._dataset[2]), adjustments)

    def score(
        self, models: Sequence[Model], adjustments: Adjustments | None, scoring: Scoring
    ) -> _core.Scores:
        natives = [native_for(model, self._dataset[2]) for model in models]
        if scoring.criterion == "loo":
            return _core.leave_one_out(*self._dataset, natives, adjustments)
        if scoring.criterion == "kfold":
            labels = self._assign_folds(scoring.folds, scoring.seed)
            return _core.k_fold(*self._dataset, natives, adjustments, labels, scoring.folds)
        if scoring.criterion == "forecast":
            dataset, first = self._in_order(scoring.min_train)
            return _core.forecast(*dataset, natives, adjustments, first)
        return _core.training_errors(*self._dataset, natives, adjustments)

    def _assign_folds(self, folds: int, seed: Any) -> Any:
        """A random fold for each usable row, in equal shares."""
        usable = _core.usable_rows(*self._dataset)
        settings = self._dataset[2]
        if settings is not None and settings.clusters is not None:
            return self._folds_of_groups(folds, seed, values_of(settings.clusters), usable)
        rows = int(np.count_nonzero(usable))
        if self._first_row is None:
            check_folds(folds, rows)
        rng = np.random.default_rng(seed if self._first_row is None else [seed, self._first_row])
        labels = np.zeros(len(usable), np.int32)
        labels[usable] = (rng.permutation(rows) + (self._first_row or 0)) % folds
        return labels

    def _folds_of_groups(self, folds: int, seed: Any, groups: Any, usable: Any) -> Any:
        coding = (self._dataset[2] or DEFAULTS).coding
        present = (
            np.unique(groups[usable])
            if coding is None
            else np.arange(len([*coding.codes.values()][-1].values))
        )
        if not 2 <= folds <= len(present):
            raise ValueError(
                f"folds must be from 2 to the number of groups, {len(present)}, got {folds}"
            )
        if (groups[usable] < 0).any():
            raise ValueError(
                f"groups has a missing value at row {np.argmax(usable & (groups < 0))}"
            )
        labels = np.zeros(max(present[-1], groups.max(initial=0)) + 1, np.int32)
        labels[present] = np.random.default_rng(seed).permutation(len(present)) % folds
        return labels[groups]

    def _in_order(self, min_train: int | None) -> tuple[Dataset, int]:
        """The usable rows in the order in which they are forecast, and the first of those to be."""
        rows = np.flatnonzero(_core.usable_rows(*self._dataset))
        first = (len(rows) + 1) // 2 if min_train is None else min_train
        if not 1 <= first < len(rows):
            raise ValueError(
                f"min_train must be at least 1 and below the {len(rows)} rows, got {first}"
            )
        inputs = [*map(values_of, each_column(self._dataset[0]))]
        clocks = inputs if len(inputs) == 1 else [x for x in inputs if x.dtype.kind == "M"]
        if len(clocks) == 1:
            rows = rows[np.argsort(clocks[0][rows], kind="stable")]
        return take_rows(self._dataset, rows), first
