"""The rows of one fit: in memory while they are few, else read again for each pass."""

import math
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise._cli.io.reader import Chunk, Reader

MOST_BYTES_HELD = 160 * 2**20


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


def needs_all_rows(options: Namespace) -> bool:
    is_smooth = options.smooth is not None
    return is_smooth or bool(
        options.formula or options.cluster or options.absorb or options.cov_type
    )


def _emptying(held: list[Chunk], unread: Iterator[Chunk]) -> Iterator[Chunk]:
    while held:
        yield held.pop(0)
    yield from unread


class Rows:
    """Yields chunks as `fit_chunks` takes them."""

    def __init__(self, chunks: Iterable[Chunk], names: Sequence[str], options: Namespace) -> None:
        """`names` are those of the inputs and then y's."""
        unread = iter(chunks)
        if needs_all_rows(options):
            held, rest = [*map(np.concatenate, zip(*unread, strict=True))], None
        else:
            held, rest = _hold(unread)
        self._chunks = [held] if rest is None else chunks
        self._begun = None if rest is None else _emptying([held, rest], unread)
        self._names, self._is_sigma, self._sigma = (
            names,
            options.sigma is not None,
            options.sigma_value,
        )
        self.are_held = rest is None
        self.kinds = [column.dtype.kind for column in held]
        self.are_weighted = len(held) > len(names)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        begun, self._begun = self._begun, None
        for chunk in begun or self._chunks:
            *inputs, y = chunk[: len(self._names)]
            weight = chunk[-1] if self.are_weighted else None
            weighting = (None, weight) if self._is_sigma else (weight, self._sigma)
            yield dict(zip(self._names, inputs, strict=False)), {self._names[-1]: y}, *weighting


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
