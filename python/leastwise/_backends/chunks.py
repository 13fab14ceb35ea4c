"""Rows that are read again, one chunk after another, for each pass of a call."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from leastwise._backends.multipass import MultiPassJob, Outcome, Replayed, row_count
from leastwise._data.dataset import Dataset, copy_rows, read_dataset, schema_of, take_rows
from leastwise._data.schema import Schema
from leastwise._data.settings import DEFAULTS, Settings

ChunkSource = Iterable[tuple[Any, ...]] | Callable[[], Iterable[tuple[Any, ...]]]

# Enough to pick origins for times, and to know how many terms a default candidate may have.
_ROWS_READ_AHEAD = 1000


class Chunks:
    """Stands in for x and y."""

    def __init__(self, source: ChunkSource, options: Mapping[str, Any]) -> None:
        if isinstance(source, Iterator):
            raise TypeError(
                "chunks must be readable several times, but an iterator is used up by one pass; "
                "give a function that makes it, or use an Accumulator"
            )
        if given := {"weights", "sigma"}.intersection(options):
            raise TypeError(f"give {given.pop()} in each chunk: (x, y, weights, sigma)")
        self._read = source if callable(source) else lambda: source
        self._begun: Iterator[tuple[Any, ...]] | None = None

    def first(self) -> Any:
        """A look at the first chunk, which the next reading still starts with."""
        unread = iter(self._read())
        ahead = [*islice(unread, 1)]
        self._begun = chain(ahead, unread)
        return ahead[0] if ahead else None

    def read(self) -> Iterable[tuple[Any, ...]]:
        begun, self._begun = self._begun, None
        return begun or self._read()


class Chunked(Replayed):
    def __init__(self, chunks: Chunks, settings: Settings | None) -> None:
        self._chunks, self._settings = chunks, settings or DEFAULTS
        self._schema: Schema | None = None
        self._weighting: str | None = None
        unread = self._read()
        ahead: list[Dataset] = []
        for dataset in unread:
            ahead.append(dataset)
            if sum(map(row_count, ahead)) >= _ROWS_READ_AHEAD:
                break
            ahead[-1] = copy_rows(dataset)  # a reader may reuse its buffers for the next
        if not ahead:
            raise ValueError("chunks is empty: there are 0 rows to fit")
        self._sample = copy_rows(take_rows(max(ahead, key=row_count), slice(_ROWS_READ_AHEAD)))
        self._empty = take_rows(self._sample, slice(0))
        self._begun: Iterator[Dataset] | None = chain(_emptying(ahead), unread)
        self._rows, self._is_counted = sum(map(row_count, ahead)), False

    def shape(self) -> tuple[int, int]:
        return self._rows, len(self.schema().inputs)

    def _count(self) -> int:
        return self._rows if self._is_counted else sum(row_count(d) for d, _ in self._pass())

    def _read(self) -> Iterator[Dataset]:
        for k, chunk in enumerate(self._chunks.read()):
            if not isinstance(chunk, tuple) or not 2 <= len(chunk) <= 4:
                raise TypeError(f"chunk {k} must be a tuple (x, y), got {type(chunk).__name__}")
            x, y, weights, sigma = (*chunk, None, None)[:4]
            kind = "sigma" if sigma is not None else "no weights" if weights is None else "weights"
            self._weighting = self._weighting or kind
            if kind != self._weighting:
                raise ValueError(f"chunk {k} has {kind}, but the first has {self._weighting}")
            dataset = read_dataset(x, y, weights, sigma, self._settings, self._schema)
            first = schema_of(dataset)
            self._schema = self._schema or Schema([*first.inputs, first.response], is_stream=True)
            yield dataset

    def _pass(self) -> Iterator[tuple[Dataset, int]]:
        """Each chunk, and the number of rows before it."""
        begun, self._begun, rows = self._begun, None, 0
        for dataset in begun or self._read():
            yield dataset, rows
            rows += row_count(dataset)
        if self._is_counted and rows != self._rows:
            raise ValueError(f"chunks gave {self._rows} rows and then {rows}; it must not change")
        self._rows, self._is_counted = rows, True

    def _run(self, job: MultiPassJob) -> Outcome:
        # The first pass only picks origins for times and large integers.
        outcome = job.run(self._sample)
        while isinstance(outcome, bytes):
            job, merged = job.after(outcome), None
            for dataset, first_row in self._pass():
                summary = job.run(dataset, first_row)
                merged = summary if merged is None else job.merge(merged, summary)
                if not isinstance(merged, bytes):
                    break
            outcome = job.conclude(merged or b"")
        return outcome


def _emptying(held: list[Dataset]) -> Iterator[Dataset]:
    while held:
        yield held.pop(0)
