"""Where the rows of a call are: here in memory, or spread over Dask's partitions."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from leastwise import _core
from leastwise._data.columns import count_columns, each_column, values_of
from leastwise._data.dataset import Dataset, schema_of, take_rows
from leastwise._data.schema import Schema
from leastwise._data.settings import Settings
from leastwise._models.adjustments import Adjustments
from leastwise._models.terms import Model, native_for


class Fittable(Protocol):
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and inputs."""

    def fit(self, model: Model) -> _core.Fit: ...


class Source(Fittable, Protocol):
    """The calls of the core that read rows."""

    def schema(self) -> Schema: ...
    def fit(self, model: Model, adjustments: Adjustments | None = None) -> _core.Fit: ...
    def leave_one_out(self, models: Sequence[Model]) -> _core.Scores: ...
    def training_errors(self, models: Sequence[Model]) -> _core.Scores: ...
    def k_fold(self, models: Sequence[Model], folds: int, seed: int) -> _core.Scores: ...
    def forecast(self, models: Sequence[Model], min_train: int | None) -> _core.Scores: ...


def natives(models: Sequence[Model], settings: Settings | None) -> list[_core.Model]:
    return [native_for(model, settings) for model in models]


def assign_folds(dataset: Dataset, folds: int, seed: Any, first_row: int = 0) -> tuple[Any, int]:
    """A random fold for each usable row, in equal shares, and the number of such rows."""
    usable = _core.usable_rows(*dataset)
    rows = int(np.count_nonzero(usable))
    labels = np.zeros(len(usable), np.int32)
    labels[usable] = (np.random.default_rng(seed).permutation(rows) + first_row) % folds
    return labels, rows


def check_folds(folds: int, rows: int) -> None:
    if not 2 <= folds <= rows:
        raise ValueError(f"folds must be from 2 to the number of rows, {rows}, got {folds}")


class InMemory:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def schema(self) -> Schema:
        return schema_of(self._dataset)

    def shape(self) -> tuple[int, int]:
        return len(values_of(self._dataset[1])), count_columns(self._dataset[0])

    def fit(self, model: Model, adjustments: Adjustments | None = None) -> _core.Fit:
        return _core.fit(*self._dataset, native_for(model, self._dataset[2]), adjustments)[0]

    def leave_one_out(self, models: Sequence[Model]) -> _core.Scores:
        return _core.leave_one_out(*self._dataset, natives(models, self._dataset[2]))

    def training_errors(self, models: Sequence[Model]) -> _core.Scores:
        return _core.training_errors(*self._dataset, natives(models, self._dataset[2]))

    def k_fold(self, models: Sequence[Model], folds: int, seed: int) -> _core.Scores:
        labels, rows = assign_folds(self._dataset, max(folds, 1), seed)
        check_folds(folds, rows)
        return _core.k_fold(*self._dataset, natives(models, self._dataset[2]), labels, folds)

    def forecast(self, models: Sequence[Model], min_train: int | None) -> _core.Scores:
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
        x, y, settings = take_rows(self._dataset, rows)
        return _core.forecast(x, y, settings, natives(models, settings), first)
