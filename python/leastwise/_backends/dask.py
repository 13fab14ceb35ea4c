"""Fits and scores of Dask data. Each pass over the rows is a tree reduction of small summaries.

Tasks change nothing, and the tree is fixed, so any of them can be run again.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import dask

from leastwise import _core
from leastwise._backends.in_memory import check_folds
from leastwise._backends.multipass import MultiPassJob, Outcome, Part, Result
from leastwise._data.columns import Data
from leastwise._data.dataset import read_dataset, schema_of
from leastwise._data.partitions import Partitions
from leastwise._data.schema import Schema
from leastwise._data.settings import Settings
from leastwise._models.adjustments import Adjustments
from leastwise._models.terms import Model, native_for

_FAN_IN = 16


def _tree(merge: Callable[..., Any], level: list[Any]) -> Any:
    while len(level) > 1:
        level = [merge(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    return level[0]


def _one_thread_each(settings: Settings | None) -> Settings:
    settings = settings or Settings()
    return settings._replace(threads=settings.threads or 1)


class Partitioned:
    """A source of rows that are never gathered."""

    def __init__(
        self, x: Data, y: Data, weights: Data, sigma: Data, settings: Settings | None
    ) -> None:
        self._partitions = Partitions.of_rows(x, y, weights, sigma, None)
        self._settings = _one_thread_each(settings)

    def schema(self) -> Schema:
        empty: Part = self._partitions.empty()
        return schema_of(read_dataset(*empty, None))

    def shape(self) -> tuple[int, int]:
        inputs = len(self.schema().inputs)
        return self._partitions.aligned()[1][-1], inputs

    def fit(self, model: Model, adjustments: Adjustments | None = None) -> _core.Fit:
        # Counting the rows costs a pass, and is needed only to line them up or to name a bad one.
        call, outcome = self._call("fit", [model], adjustments=adjustments), None
        if parts := self._partitions.presumed():
            outcome = self._relay(call, parts, [0] * len(parts))
        if not isinstance(outcome, Result | _core.RankError):
            outcome = self._relay(call, *self._partitions.aligned())
        return call.fit(outcome)

    def leave_one_out(self, models: Sequence[Model]) -> _core.Scores:
        return self._scores(self._call("leave_one_out", models))

    def training_errors(self, models: Sequence[Model]) -> _core.Scores:
        return self._scores(self._call("training_errors", models))

    def k_fold(self, models: Sequence[Model], folds: int, seed: int) -> _core.Scores:
        check_folds(folds, self.shape()[0])
        return self._scores(self._call("k_fold", models, folds=folds, seed=seed))

    def forecast(self, models: Sequence[Model], min_train: int | None) -> _core.Scores:
        raise ValueError(
            "criterion 'forecast' walks the rows in order of x, so it needs them in memory"
        )

    def _call(self, name: str, models: Sequence[Model], **options: Any) -> MultiPassJob:
        return MultiPassJob(name, models, self._settings, self._partitions.empty(), **options)

    def _scores(self, call: MultiPassJob) -> _core.Scores:
        return call.scores(self._relay(call, *self._partitions.aligned()))

    def _relay(self, call: MultiPassJob, parts: list[Part], starts: list[int]) -> Outcome:
        nothing = dask.delayed(call.empty, traverse=False), 0
        jobs = list(zip(parts, starts, strict=False)) or [nothing]
        # The first pass only picks an origin for times and large integers. A few parts settle it.
        sampled = [jobs[k] for k in dict.fromkeys([len(jobs) // 2, 0, len(jobs) - 1])]
        if not call.needs_origins():
            sampled = [nothing]
        while True:
            shared = dask.delayed(call, traverse=False)
            steps = [
                dask.delayed(MultiPassJob.step)(shared, *job)
                for job in (jobs if call.finished else sampled)
            ]
            merged = _tree(partial(dask.delayed(MultiPassJob.merge), shared), steps)
            outcome = dask.delayed(MultiPassJob.conclude)(shared, merged).compute()
            if not isinstance(outcome, bytes):
                return cast(Outcome, outcome)
            call = call.after(outcome)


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
    partitions = Partitions.of_rows(*rows, schema, is_read_once=True)
    shared, *options = (
        dask.delayed(v, traverse=False) for v in (model, _one_thread_each(settings), schema)
    )
    parts = partitions.aligned()[0] or [dask.delayed(partitions.empty(), traverse=False)]
    leaves = [dask.delayed(_saved_rows)(shared, start.to_bytes(), *options, data) for data in parts]
    saved = _tree(partial(dask.delayed(_saved_sum), shared), leaves).compute()
    return _core.Accumulator.from_bytes(saved, model._native)
