"""Where the rows of a call are: here in memory, or spread over Dask's partitions."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from leastwise import _core
from leastwise._adjustments import Adjustments
from leastwise._inputs import count_columns, each_column, values_of
from leastwise._models import Model
from leastwise._table import Table, take_rows


class Fittable(Protocol):
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and inputs."""

    def fit(self, model: Model) -> _core.Fit: ...


class Source(Fittable, Protocol):
    """The calls of the core that read rows."""

    def fit(self, model: Model, adjustments: Adjustments | None = None) -> _core.Fit: ...
    def leave_one_out(self, models: Sequence[Model]) -> _core.Scores: ...
    def training_errors(self, models: Sequence[Model]) -> _core.Scores: ...
    def k_fold(self, models: Sequence[Model], folds: int, seed: int) -> _core.Scores: ...
    def forecast(self, models: Sequence[Model], min_train: int | None) -> _core.Scores: ...


def natives(models: Sequence[Model]) -> list[_core.Model]:
    return [model._native for model in models]


def deal(table: Table, folds: int, seed: Any, first_row: int = 0) -> tuple[Any, int]:
    """A random fold for each usable row, in equal shares, and the number of such rows."""
    usable = _core.usable_rows(*table)
    rows = int(np.count_nonzero(usable))
    labels = np.zeros(len(usable), np.int32)
    labels[usable] = (np.random.default_rng(seed).permutation(rows) + first_row) % folds
    return labels, rows


def check_folds(folds: int, rows: int) -> None:
    if not 2 <= folds <= rows:
        raise ValueError(f"folds must be from 2 to the number of rows, {rows}, got {folds}")


class InMemory:
    def __init__(self, table: Table) -> None:
        self._table = table

    def shape(self) -> tuple[int, int]:
        return len(values_of(self._table[1])), count_columns(self._table[0])

    def fit(self, model: Model, adjustments: Adjustments | None = None) -> _core.Fit:
        return _core.fit(*self._table, model._native, adjustments)[0]

    def leave_one_out(self, models: Sequence[Model]) -> _core.Scores:
        return _core.leave_one_out(*self._table, natives(models))

    def training_errors(self, models: Sequence[Model]) -> _core.Scores:
        return _core.training_errors(*self._table, natives(models))

    def k_fold(self, models: Sequence[Model], folds: int, seed: int) -> _core.Scores:
        labels, rows = deal(self._table, max(folds, 1), seed)
        check_folds(folds, rows)
        return _core.k_fold(*self._table, natives(models), labels, folds)

    def forecast(self, models: Sequence[Model], min_train: int | None) -> _core.Scores:
        rows = np.flatnonzero(_core.usable_rows(*self._table))
        first = (len(rows) + 1) // 2 if min_train is None else min_train
        if not 1 <= first < len(rows):
            raise ValueError(
                f"min_train must be at least 1 and below the {len(rows)} rows, got {first}"
            )
        order = np.argsort(values_of(each_column(self._table[0])[0])[rows], kind="stable")
        return _core.forecast(*take_rows(self._table, rows[order]), natives(models), first)
