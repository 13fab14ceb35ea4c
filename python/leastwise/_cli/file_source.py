"""The rows of one fit: in memory while they are few, else read again for each pass."""

import math
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from leastwise import _core
from leastwise._api.fit import as_source
from leastwise._backends.in_memory import Source
from leastwise._backends.multipass import MultiPassJob, Outcome, Part
from leastwise._cli.io.reader import Chunk, Reader
from leastwise._data.dataset import read_dataset
from leastwise._data.settings import Settings, as_settings
from leastwise._models.terms import Model

MOST_BYTES_HELD = 160 * 2**20
# One pass that leaves a fit with fewer digits than this is followed by more.
_ENOUGH_DIGITS = 15


def _hold(chunks: Iterator[Chunk]) -> tuple[Chunk, Chunk | None]:
    """As many leading chunks as may be held, joined, and the next one if there is any."""
    held = list(next(chunks))
    size = len(held[0])
    room = max(size, MOST_BYTES_HELD // (8 * len(held)))
    for chunk in chunks:
        end = size + len(chunk[0])
        if end > room:
            return [column[:size] for column in held], chunk
        for k, values in enumerate(chunk):
            if len(held[k]) < room or not np.can_cast(values.dtype, held[k].dtype):
                larger = np.empty(room, np.result_type(held[k], values))  # costs only as it fills
                larger[:size] = held[k][:size]
                held[k] = larger
            held[k][size:end] = values
        size = end
    return [column[:size] for column in held], None


def _emptying(held: list[Chunk], unread: Iterator[Chunk]) -> Iterator[Chunk]:
    while held:
        yield held.pop(0)
    yield from unread


class Rows:
    def __init__(self, chunks: Iterable[Chunk], names: Sequence[str], options: Namespace) -> None:
        """`names` are those of the inputs and then y's."""
        self._chunks, self._names, self._is_sigma = chunks, names, options.sigma is not None
        settings = as_settings("raise", "auto", options.time_unit, None) or Settings()
        self._settings = settings._replace(response_name=names[-1])
        unread = iter(chunks)
        held, rest = _hold(unread)
        self._first = [column[:1000].copy() for column in held]
        self._rows_seen = len(held[0])
        self._begun: Iterator[Chunk] | None = None
        self._whole: Source | None = None
        if rest is None:
            self._chunks = [held]
            self._whole = as_source(*self._part(held), self._settings)
        else:
            self._begun = _emptying([held, rest], unread)

    def __iter__(self) -> Iterator[Part]:
        begun, self._begun = self._begun, None
        return map(self._part, begun or self._chunks)

    def shape(self) -> tuple[int, int]:
        return self._rows_seen, len(self._names) - 1

    def are_times(self) -> list[bool]:
        return [column.dtype.kind == "M" for column in self._first]

    def fit(self, model: Model) -> _core.Fit:
        if self._whole is not None:
            return self._whole.fit(model)
        if len(self._names) == 2:
            sums = _core.Accumulator(model._native, self._settings)
            for part in self:
                sums.update(*read_dataset(*part, self._settings))
            fit = sums.fit(None)
            if fit.digits() >= _ENOUGH_DIGITS and fit.rss_is_resolved():
                return fit
        call = self._call("fit", [model])
        return call.fit(self._relay(call))

    def leave_one_out(self, models: Sequence[Model]) -> _core.Scores:
        if self._whole is not None:
            return self._whole.leave_one_out(models)
        call = self._call("leave_one_out", models)
        return call.scores(self._relay(call))

    def _part(self, chunk: Chunk) -> Part:
        *inputs, y = chunk[: len(self._names)]
        weight = chunk[-1] if len(chunk) > len(self._names) else None
        x = dict(zip(self._names, inputs, strict=False))
        return (x, y, None, weight) if self._is_sigma else (x, y, weight, None)

    def _call(self, name: str, models: Sequence[Model]) -> MultiPassJob:
        return MultiPassJob(name, models, self._settings, self._part([c[:0] for c in self._first]))

    def _relay(self, call: MultiPassJob) -> Outcome:
        # The first pass only picks origins for times and large integers.
        outcome = call.step(self._part(self._first))
        while isinstance(outcome, bytes):
            call, merged, first_row = call.after(outcome), None, 0
            for part in self:
                summary = call.step(part, first_row)
                merged = summary if merged is None else call.merge(merged, summary)
                first_row += len(part[1])
            outcome = call.conclude(merged or b"")
        return outcome


@dataclass
class _Groups:
    """The rows of some groups."""

    chunks: Iterable[Chunk]
    is_wanted: np.ndarray

    def __iter__(self) -> Iterator[Chunk]:
        for chunk in self.chunks:
            if (kept := self.is_wanted[chunk[-1]]).any():
                yield [column[kept] for column in chunk]


@dataclass
class _Unlabelled:
    chunks: Iterable[Chunk]

    def __iter__(self) -> Iterator[Chunk]:
        return (chunk[:-1] for chunk in self.chunks)


def _split(chunks: list[Chunk]) -> Iterator[tuple[int, Iterable[Chunk]]]:
    *columns, numbers = map(np.concatenate, zip(*chunks, strict=True))
    order = np.argsort(numbers, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        yield int(numbers[rows[0]]), [[column[rows] for column in columns]]


def groups(reader: Reader) -> Iterator[tuple[int, Iterable[Chunk]]]:
    """Each group's number and rows. A large file is read once for each set that memory holds."""
    held: list[Chunk] = []
    sizes = np.zeros(0)
    most = MOST_BYTES_HELD / 2  # joining and sorting take twice as much again
    for chunk in reader:
        found = np.bincount(chunk[-1], minlength=len(reader.keys)) * 8.0 * len(chunk)
        sizes = found + np.pad(sizes, (0, len(found) - len(sizes)))
        held = [*held, chunk] if sizes.sum() <= most else []
    if held:
        yield from _split(held)
        return
    numbers = np.arange(len(reader.keys))
    sizes = np.pad(sizes, (0, len(numbers) - len(sizes)))
    for number in np.flatnonzero(sizes > most / 2):
        yield int(number), _Unlabelled(_Groups(reader, numbers == number))
    is_small = (sizes > 0) & (sizes <= most / 2)
    sets = np.where(is_small, np.cumsum(sizes * is_small) // (most / 2), math.nan)
    for label in np.unique(sets[is_small]):
        yield from _split(list(_Groups(reader, sets == label)))
