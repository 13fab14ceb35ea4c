"""Lines up the partitions of Dask collections, without computing or joining any."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import numpy as np

from leastwise._inputs import Data, unconverted
from leastwise._labelled import frame_columns, is_lazy, library_of
from leastwise._relay import Part


class _Pieces(NamedTuple):
    parts: list[Any]
    sizes: list[int | None]
    empty: Any  # of the same type, with no rows


def _slice(data: Data, start: int, stop: int) -> Any:
    return (data.iloc if hasattr(data, "iloc") else data)[start:stop]


def _pieces(data: Data) -> _Pieces:
    if not is_lazy(data):
        data = data if library_of(data) else unconverted(data)
        return _Pieces([data], [len(data)], _slice(data, 0, 0))
    if library_of(data) == "xarray":
        data = data.data
    if hasattr(data, "divisions"):
        return _Pieces(data.to_delayed(), [None] * data.npartitions, data._meta)
    if not hasattr(data, "chunks"):
        raise TypeError(f"expected a Dask array, series or dataframe, got {type(data).__name__}")
    if data.ndim not in (1, 2):
        raise ValueError(f"expected shape (rows,) or (rows, inputs), got {data.shape}")
    if data.ndim == 2 and data.numblocks[1] > 1:
        data = data.rechunk({1: -1})
    sizes = [None if np.isnan(size) else size for size in data.chunks[0]]
    # Unoptimised, so that x and y keep sharing the tasks that they have in common.
    parts = data.to_delayed(optimize_graph=False).ravel().tolist()
    return _Pieces(parts, sizes, np.empty((0, *data.shape[1:]), data.dtype))


class Partitions:
    """x, y, weights and sigma, cut at the same rows. None and single values stand for every row."""

    def __init__(self, x: Data, y: Data, weights: Data, sigma: Data) -> None:
        frame = None if hasattr(x, "divisions") else frame_columns(x)
        if frame is None and library_of(x) == "xarray" and x.ndim == 1 and x.name:
            frame = [(str(x.name), x)]
        self._names = [name for name, _ in frame or ()]
        inputs = frame or [("x", x)]
        self._given = [*inputs, ("y", y), ("weights", weights), ("sigma", sigma)]
        self._columns = {
            i: _pieces(data)
            for i, (_, data) in enumerate(self._given)
            if is_lazy(data) or library_of(data) or unconverted(data).ndim > 0
        }

    def empty(self) -> Part:
        return self._arranged({i: column.empty for i, column in self._columns.items()})

    def presumed(self) -> list[Part] | None:
        """The partitions, if their sizes are unknown and they may well line up as they are."""
        columns = self._columns.values()
        if len({len(c.parts) for c in columns}) > 1 or not all(None in c.sizes for c in columns):
            return None
        rows = zip(*(column.parts for column in columns), strict=True)
        return [self._arranged(dict(zip(self._columns, parts, strict=True))) for parts in rows]

    def aligned(self) -> tuple[list[Part], list[int]]:
        """The partitions, and the row at which each starts, followed by the number of rows."""
        lazy_sizes = {
            i: [
                dask.delayed(len)(p) if s is None else s
                for p, s in zip(c.parts, c.sizes, strict=True)
            ]
            for i, c in self._columns.items()
        }
        if any(None in column.sizes for column in self._columns.values()):
            (lazy_sizes,) = dask.compute(lazy_sizes)
            self._columns = {i: c._replace(sizes=lazy_sizes[i]) for i, c in self._columns.items()}
        starts = {i: [0, *itertools.accumulate(sizes)] for i, sizes in lazy_sizes.items()}
        if len({own[-1] for own in starts.values()}) > 1:
            lengths = (f"{self._given[i][0]} has {own[-1]} values" for i, own in starts.items())
            raise ValueError(f"lengths differ: {', '.join(lengths)}")
        cuts = sorted({cut for own in starts.values() for cut in own})
        return [
            self._arranged({i: self._between(i, starts[i], *span) for i in starts})
            for span in itertools.pairwise(cuts)
        ], cuts

    def _between(self, column: int, starts: Sequence[int], start: int, stop: int) -> Any:
        k = bisect.bisect_right(starts, start) - 1
        part = self._columns[column].parts[k]
        if (start, stop) == (starts[k], starts[k + 1]):
            return part
        cut = dask.delayed(_slice) if is_lazy(part) else _slice
        return cut(part, start - starts[k], stop - starts[k])

    def _arranged(self, parts: dict[int, Any]) -> Part:
        *inputs, y, weights, sigma = (parts.get(i, data) for i, (_, data) in enumerate(self._given))
        x = dict(zip(self._names, inputs, strict=True)) if self._names else inputs[0]
        return x, y, weights, sigma
