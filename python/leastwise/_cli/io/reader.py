"""From a file to checked arrays. No row is left out or misread in silence."""

from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from leastwise import build_info
from leastwise._cli.io.columns import assign
from leastwise._cli.io.doubts import Doubts, Midnights
from leastwise._cli.io.labels import Labels
from leastwise._cli.io.messages import counted, say, with_progress
from leastwise._cli.io.numbers import likely_mark
from leastwise._cli.io.patterns import BadCell
from leastwise._cli.io.tables import Batch, Table
from leastwise._cli.io.values import Column

# The inputs, y, then any weights, then any group numbers.
Chunk = list[NDArray[Any]]
T = TypeVar("T")
_MOST_THREADS = 8  # each holds a batch


def _in_parallel(work: Callable[[Any], T], jobs: Iterator[Any]) -> Iterator[T]:
    """In order. The first runs alone, since it settles how the columns are written."""
    yield from map(work, islice(jobs, 1))
    threads = min(build_info()["threads"], _MOST_THREADS)
    running: deque[Future[T]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _gaps(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.isnan(np.asarray(values)) | getattr(values, "mask", False))


class Reader:
    """Iterate over it for the usable rows, as often as a fit needs."""

    def __init__(self, table: Table, options: Namespace) -> None:
        layout = table.layout
        self._table, self._options = table, options
        if not layout.sample:
            raise ValueError(
                "the file has no rows of data" if layout.skipped else "the file is empty"
            )
        if layout.is_doubtful:
            raise ValueError(
                f"row {layout.start + 1} could be a header or data; give --header "
                f"{layout.start + 1}, or --header none"
            )
        self.roles = assign(options, layout.names, layout.filled(), layout.shape.kinds)
        used = self.roles.used()
        measured = [
            j for j in used[: len(used) - (self.roles.by is not None)] if j not in self.roles.keys
        ]
        cells = (cell for row in layout.sample for j in measured for cell in row[j : j + 1])
        mark = likely_mark(cells, table.delimiter)
        self.columns: list[Column | Labels] = [
            Column(name, options, mark, j in self.roles.x)
            if j in measured
            else Labels(name, options.missing)
            for j in used
            for name in [layout.names[j] or f"column{j + 1}"]
        ]
        groups = Labels(self.columns[-1].name, ["none"])
        if self.roles.by is not None:
            self.columns[-1] = groups
        self.keys = groups.numbers
        """The number of each group."""
        self.omitted = 0
        self._size: int | None = None
        if layout.skipped:
            say(
                "note",
                f"skipped {counted(layout.skipped, 'row')} of text above row {layout.start + 1}",
            )

    def __iter__(self) -> Iterator[Chunk]:
        size = self.omitted = comments = 0
        names = [column.name for column in self.columns]
        doubts = Doubts(len(self.roles.x) + 1)
        midnights = [Midnights(name, self._options.midnight) for name in names[: len(self.roles.x)]]
        jobs = with_progress(self._table.batches(self.roles.used()))
        for chunk, rows, omitted, skipped, noted in _in_parallel(self._run, jobs):
            self.omitted += omitted
            comments += skipped
            if noted is not None:
                doubts.merge(noted)
            for k, clock in enumerate(midnights if len(rows) else []):
                if self.columns[k].holds_clocks:
                    chunk[k] = clock.passed(chunk[k], rows)
            if len(rows):
                size += len(rows)
                yield chunk
        if self._size is None:
            doubts.refuse(self._table, names, self._options)
            if comments:
                say(
                    "note",
                    f"skipped {counted(comments, 'row')} of comments or headers among the data",
                )
            if notes := self._table.ending.notes:
                say("note", f"skipped {counted(notes, 'row')} of text below the data")
            if self.omitted:
                say("note", f"omitted {counted(self.omitted, 'row')} with a missing value")
            if not size:
                raise ValueError("the file has no rows to fit")
        elif size != self._size:
            raise ValueError(f"the file changed from {self._size} to {size} rows as it was read")
        self._size = size

    def _run(self, job: Callable[[], Batch]) -> tuple[Chunk, Any, int, int, Doubts | None]:
        """The usable rows, their numbers, the counts of omitted rows and of comments, and any
        doubts.
        """
        batch = job()
        if not len(batch.rows):
            return [], (), 0, batch.comments, None
        columns, marks = zip(*(self._read(batch, k) for k in range(len(self.columns))), strict=True)
        chunk, rows, omitted = self._checked(batch, [*columns], reduce(or_, marks))
        doubts = Doubts(len(self.roles.x) + 1)
        if self._size is None:
            doubts.note_all(columns, batch.rows)
            doubts.note_usable(chunk, rows)
        return chunk, rows, omitted, batch.comments, doubts

    def _checked(self, batch: Batch, chunk: Chunk, is_marked: Any) -> tuple[Chunk, Any, int]:
        weight = len(self.roles.x) + 1
        counts: Any = True
        if self.roles.weight is not None:
            weights = np.ma.filled(chunk[weight], 1)
            if weights.dtype.kind not in "fiub":
                raise self._refusal(batch, weight, 0, "is not a number")
            if self._options.sigma is None:
                self._refuse(batch, weight, weights < 0, "is negative, which a weight cannot be")
            else:
                self._refuse(batch, weight, weights <= 0, "is not positive, as sigma must be")
            counts = weights != 0
        if all(type(v) is np.ndarray and np.isfinite(v).all() for v in chunk) and np.all(counts):
            return chunk, batch.rows, 0
        is_kept = np.full(len(batch.rows), counts)
        for k, values in enumerate(chunk):
            is_gap = _gaps(values) & counts
            self._refuse(batch, k, np.isinf(np.asarray(values)) & counts, "is not finite")
            if not self._options.omit_missing:
                self._refuse(
                    batch,
                    k,
                    is_gap & np.logical_not(is_marked),
                    "is missing; --omit-missing leaves such rows out",
                )
            is_kept &= ~is_gap
        rows = (
            np.arange(batch.rows.start, batch.rows.stop)
            if isinstance(batch.rows, range)
            else np.asarray(batch.rows)
        )
        return (
            [np.asarray(values)[is_kept] for values in chunk],
            rows[is_kept],
            int(np.sum(counts & ~is_kept)),
        )

    def _read(self, batch: Batch, k: int) -> tuple[NDArray[Any], Any]:
        try:
            return self.columns[k].read(batch.columns[k])
        except BadCell as error:
            remedy = "" if "--" in str(error) else "; see --missing, --header and --rows"
            raise self._refusal(batch, k, error.position, f"{error}{remedy}") from None

    def _refuse(self, batch: Batch, k: int, is_bad: NDArray[np.bool_], reason: str) -> None:
        if is_bad.any():
            raise self._refusal(batch, k, int(is_bad.argmax()), reason)

    def _refusal(self, batch: Batch, k: int, position: int, reason: str) -> ValueError:
        cell = batch.columns[k][position].as_py()
        shown = "the value" if cell in (None, "") else repr(str(cell)[:200])
        return ValueError(
            f"row {batch.rows[position]}, column {self.columns[k].name!r}: {shown} {reason}"
        )
