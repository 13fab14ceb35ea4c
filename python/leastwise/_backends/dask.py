"""Fits and scores of Dask data. Each pass over the rows is a tree reduction of small summaries.

Tasks change nothing, and the tree is fixed, so any of them can be run again.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import dask

from leastwise import _core
from leastwise._backends.multipass import MultiPassJob, Outcome, Replayed, Result
from leastwise._data.columns import Data, each_column, values_of
from leastwise._data.dataset import read_dataset, schema_of
from leastwise._data.partitions import Partitions
from leastwise._data.schema import Schema
from leastwise._data.settings import Settings
from leastwise._models.terms import Model, native_for

_FAN_IN = 16

# x, y, weights and sigma.
Part = tuple[Any, Any, Any, Any]


def tree_of(merge: Callable[..., Any], level: list[Any]) -> Any:
    while len(level) > 1:
        level = [merge(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    return level[0]


def one_thread_each(settings: Settings | None) -> Settings:
    settings = settings or Settings()
    return settings._replace(threads=settings.threads or 1)


def _step(job: MultiPassJob, settings: Settings, data: Part | None, first_row: int) -> Outcome:
    try:
        dataset = job.empty if data is None else read_dataset(*data, settings)
    except (ValueError, TypeError) as error:
        return error
    # The result gets the units of `empty`, which a lazy collection may have guessed.
    found, declared = (
        {v.unit for v in (*schema.inputs, schema.response)} - {""}
        for schema in map(schema_of, (dataset, job.empty))
    )
    if hidden := found - declared:
        return ValueError(
            f"a partition holds values in {hidden.pop()}, which its collection does not "
            "declare; compute the collection first"
        )
    return job.run(dataset, first_row)


class Partitioned(Replayed):
    def __init__(
        self, x: Data, y: Data, weights: Data, sigma: Data, settings: Settings | None
    ) -> None:
        given = {"x": x, "y": y, "weights": weights, "sigma": sigma}
        has_keys = settings is not None and settings.coding is not None
        self._partitions = (
            Partitions(given) if has_keys else Partitions.of_rows(x, y, weights, sigma, None)
        )
        self._settings = one_thread_each(settings)
        empty: Part = self._partitions.empty()
        self._empty = read_dataset(*empty, self._settings)

    def shape(self) -> tuple[int, int]:
        return self._count(), len(self.schema().inputs)

    def _count(self) -> int:
        return self._partitions.aligned()[1][-1]

    def _run(self, job: MultiPassJob) -> Outcome:
        # Counting the rows costs a pass, and a fit needs it only to line them up or name a bad one.
        if job.scoring is None and (parts := self._partitions.presumed()):
            outcome = self._relay(job, parts, [0] * len(parts))
            if isinstance(outcome, Result | _core.RankError):
                return outcome
        return self._relay(job, *self._partitions.aligned())

    def _relay(self, job: MultiPassJob, parts: list[Part], starts: list[int]) -> Outcome:
        tasks: list[tuple[Any, int]] = list(zip(parts, starts, strict=False)) or [(None, 0)]
        # The first pass only picks an origin for times and large integers. A few parts settle it.
        sampled = [tasks[k] for k in dict.fromkeys([len(tasks) // 2, 0, len(tasks) - 1])]
        x, y, _ = self._empty
        if all(values_of(column).dtype.char in "fd" for column in [*each_column(x), y]):
            sampled = [(None, 0)]
        settings = dask.delayed(self._settings, traverse=False)
        while True:
            shared = dask.delayed(job, traverse=False)
            steps = [
                dask.delayed(_step)(shared, settings, *task)
                for task in (tasks if job.finished else sampled)
            ]
            merged = tree_of(partial(dask.delayed(MultiPassJob.merge), shared), steps)
            outcome = dask.delayed(MultiPassJob.conclude)(shared, merged).compute()
            if not isinstance(outcome, bytes):
                return cast(Outcome, outcome)
            job = job.after(outcome)


def _visited(visit: Callable[[Part], Any], part: Part) -> Any:
    x, *others = part
    return visit((dict(zip(x.names, x.columns, strict=True)), *others))  # type: ignore[arg-type]


def for_each_part(visit: Callable[[Part], Any], rows: Part) -> list[Any]:
    """x is a dict of columns."""
    partitions = Partitions(dict(zip(("x", "y", "weights", "sigma"), rows, strict=True)))
    task = dask.delayed(partial(_visited, visit))
    return [*dask.compute(*map(task, partitions.aligned()[0]))]


def _saved_rows(
    model: Model, start: bytes, settings: Settings, schema: Schema | None, data: Part
) -> bytes:
    native = _core.Accumulator.from_bytes(start, model._native)
    dataset = read_dataset(*data, settings, schema)
    native_for(model, dataset[2])
    native.update(*dataset)
    return native.to_bytes()


def _saved_sum(model: Model, *parts: bytes) -> bytes:
    first, *others = (_core.Accumulator.from_bytes(part, model._native) for part in parts)
    for other in others:
        first.merge(other)
    return first.to_bytes()


def accumulate(
    model: Model,
    start: _core.Accumulator,
    rows: Part,
    settings: Settings | None,
    schema: Schema | None,
) -> _core.Accumulator:
    """The rows, each partition of which is added to a copy of the empty `start`."""
    if settings is not None and settings.coding is not None:
        partitions = Partitions(dict(zip(("x", "y", "weights", "sigma"), rows, strict=True)), True)
    else:
        partitions = Partitions.of_rows(*rows, schema, is_read_once=True)
    shared, *options = (
        dask.delayed(v, traverse=False) for v in (model, one_thread_each(settings), schema)
    )
    parts = partitions.aligned()[0] or [dask.delayed(partitions.empty(), traverse=False)]
    leaves = [dask.delayed(_saved_rows)(shared, start.to_bytes(), *options, data) for data in parts]
    saved = tree_of(partial(dask.delayed(_saved_sum), shared), leaves).compute()
    return _core.Accumulator.from_bytes(saved, model._native)
