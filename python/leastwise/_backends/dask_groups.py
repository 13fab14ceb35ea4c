"""Groups of Dask data. Each partition sums its own rows of each group, so no row moves."""

from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np

from leastwise import _core
from leastwise._backends.dask import one_thread_each, tree_of
from leastwise._data.columns import Data, values_of
from leastwise._data.containers import read
from leastwise._data.dataset import Dataset, read_dataset, single_column
from leastwise._data.grid import Grid
from leastwise._data.group_keys import Keys, check_complete, read_keys
from leastwise._data.labelled import library_of
from leastwise._data.partitions import Partitions
from leastwise._data.settings import Settings
from leastwise._models.terms import Model, native_for


class Summaries(NamedTuple):
    keys: Keys
    saved: list[bytes]  # an accumulator for each group


def _of_partition(model: Model, settings: Settings, part: tuple[Any, ...]) -> list[Any]:
    x, y, weights, sigma, by = part
    dataset = read_dataset(x, y, weights, sigma, settings)
    grid = Grid(values_of(dataset[1]).shape)
    grid.place(single_column(read(y, "y")))  # so that the keys must have its index
    keys, groups = read_keys(by, grid, settings.threads)
    check_complete(keys, groups, settings.omit_missing)
    native = native_for(model, dataset[2])
    return [keys, _core.summarize_groups(*dataset, native, groups, keys.size)]


def _joined(pieces: list[Any]) -> Data:
    if library_of(pieces[0]) != "pandas":
        return np.concatenate(pieces)
    from dask.dataframe.dispatch import concat  # it unites categories

    return concat([piece.to_series().reset_index(drop=True) for piece in pieces], ignore_index=True)


def _merged(model: Model, *parts: list[Any]) -> list[Any]:
    known = [Summaries(*part) for part in parts if part[1]] or [Summaries(*parts[0])]
    first = known[0].keys.columns
    by = {
        str(k): _joined([part.keys.columns[k].typed for part in known]) for k in range(len(first))
    }
    saved = [summary for part in known for summary in part.saved]
    keys, groups = read_keys(by, Grid((len(saved),)), 1)
    each: list[list[bytes]] = [[] for _ in range(keys.size)]
    for group, summary in zip(groups.tolist(), saved, strict=True):
        each[group].append(summary)
    columns = (
        new._replace(name=old.name, unit=old.unit)
        for new, old in zip(keys.columns, first, strict=True)
    )
    return [
        Keys(tuple(columns), sum(part[0].rows_without for part in parts)),
        [own[0] if len(own) == 1 else _core.merge_summaries(model._native, own) for own in each],
    ]


class PartitionedGroups:
    def __init__(self, given: dict[str, Data], settings: Settings | None) -> None:
        """`given` has x, y, weights, sigma and by."""
        self._partitions = Partitions(given, is_read_once=True)
        self._settings = one_thread_each(settings)
        x, y, weights, sigma, _ = self._partitions.empty()
        self.empty: Dataset = read_dataset(x, y, weights, sigma, self._settings)

    def summaries(self, model: Model) -> Summaries:
        shared, settings = (dask.delayed(v, traverse=False) for v in (model, self._settings))
        parts = self._partitions.aligned()[0] or [
            dask.delayed(self._partitions.empty(), traverse=False)
        ]
        leaves = [dask.delayed(_of_partition)(shared, settings, part) for part in parts]
        return Summaries(*tree_of(partial(dask.delayed(_merged), shared), leaves).compute())
