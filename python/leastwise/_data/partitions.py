"""The arguments of a call as partitions that are cut at the same rows, or gathered into memory."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import dask
import numpy as np

from leastwise._data.columns import Data
from leastwise._data.containers import read
from leastwise._data.dataset import read_rows
from leastwise._data.frames import Frame, frame_of
from leastwise._data.inputs import Inputs, holds_columns
from leastwise._data.keys import holds_keys
from leastwise._data.labelled import Labelled, library_of
from leastwise._data.lazy import is_lazy
from leastwise._data.pairing import Pieces, is_dataframe, paired
from leastwise._data.scalars import as_real
from leastwise._data.schema import Schema


class Layout:
    """How several arguments are made of single arrays. Not a dataclass, which Dask would unpack."""

    def __init__(self) -> None:
        self._shells: list[Any] = []  # each argument with None for its arrays
        self.titles: list[str] = []

    def take_apart(self, given: dict[str, Data]) -> list[Data]:
        arrays: list[Data] = []
        for title, data in given.items():
            shell: Any = None
            if isinstance(data, Inputs):
                shell, own = data._replace(arrays=[None] * len(data.arrays)), data.arrays  # type: ignore[list-item]
                titles = [array.title for array in own]
            elif not is_dataframe(data) and (frame := frame_of(data, title)):
                shell, own = frame._replace(columns=[None] * len(frame.columns)), [*frame.columns]
                titles = frame.names
            elif type(data) in (tuple, list) and (
                is_lazy(data) or (title == "x" and holds_columns(data))
            ):
                shell, own, titles = type(data)([None] * len(data)), [*data], [title] * len(data)
            else:
                own, titles = [data], [title]
            self._shells.append(shell)
            self.titles += titles
            arrays += own
        # A single value, such as a column's mean, is the same for every partition.
        return [array.compute() if _is_lazy_scalar(array) else array for array in arrays]

    def put_together(self, arrays: Iterable[Data]) -> list[Data]:
        remaining = iter(arrays)
        return [_filled(shell, remaining) for shell in self._shells]


def _is_lazy_scalar(data: Data) -> bool:
    return is_lazy(data) and (is_dataframe(data) or hasattr(type(data), "ndim")) and data.ndim == 0


def _filled(shell: Any, arrays: Iterator[Data]) -> Data:
    if isinstance(shell, Inputs):
        return shell._replace(arrays=[next(arrays) for _ in shell.arrays])
    if isinstance(shell, Frame):
        return shell._replace(columns=[next(arrays) for _ in shell.columns])
    return next(arrays) if shell is None else type(shell)([next(arrays) for _ in shell])


def _read_unless_frame(data: Data, title: str) -> Data:
    if data is None or is_dataframe(data):
        return data
    if is_lazy(data) and library_of(data) == "dask" and not hasattr(type(data), "chunks"):
        raise TypeError(
            f"{title} must be a Dask array, series or dataframe, got {type(data).__name__}"
        )
    return read(data, title)


def _collection_in(data: Data) -> Any:
    """The Dask collection that holds the values, if any does."""
    if isinstance(data, Labelled):
        return None if isinstance(data.values, np.ndarray) else data.values
    return data


def _pair(
    titles: list[str], arrays: list[Data], is_read_once: bool
) -> tuple[dict[int, Pieces], bool]:
    """The partitions of those arrays that are lazy."""
    lazy = {k: found for k, a in enumerate(arrays) if (found := _collection_in(a)) is not None}
    in_memory = [
        titles[k] for k, a in enumerate(arrays) if k not in lazy and a is not None and a.shape
    ]
    pieces, by_index = paired([titles[k] for k in lazy], [*lazy.values()], in_memory, is_read_once)
    return dict(zip(lazy, pieces, strict=True)), by_index


def check_pairing(arrays: list[Labelled]) -> None:
    """Raises unless the rows of these arrays are certain to be in step."""
    if len(arrays) > 1:
        _pair([array.title for array in arrays], arrays, True)


def with_block(template: Labelled, block: Any) -> Labelled:
    own = read(block, template.title)
    if own.quantity is not None:
        template = template.replace(unit=own.unit, quantity=own.quantity)
    return template.replace(values=own.values, mask=own.mask)


def gather(given: dict[str, Data]) -> list[Data]:
    layout = Layout()
    arrays = [*map(_read_unless_frame, layout.take_apart(given), layout.titles)]
    if any(_collection_in(array) is not None for array in arrays):
        pieces, by_index = _pair(layout.titles, arrays, True)
        computed = dask.compute(*(own.parts for own in pieces.values()))
        for k, parts in zip(pieces, computed, strict=True):
            arrays[k] = _joined(arrays[k], parts, by_index)
    return layout.put_together(arrays)


def _joined(data: Data, parts: list[Any], by_index: bool) -> Data:
    if isinstance(data, Labelled):
        from dask.array.core import concatenate_lookup  # it keeps masks

        return with_block(data, concatenate_lookup.dispatch(type(parts[0]))(parts))
    from dask.dataframe.dispatch import concat  # it unites categories

    return concat(parts).sort_index() if by_index else concat(parts)


def _slice(data: Data, start: int, stop: int) -> Any:
    return (data.iloc if hasattr(data, "iloc") else data)[start:stop]


class _Assembler:
    """Makes the arguments of a call from one piece of each array."""

    def __init__(self, layout: Layout, templates: list[Data], cut: list[int]) -> None:
        self._layout, self._templates, self._cut = layout, templates, cut

    def assemble(self, *pieces: Any) -> tuple[Any, ...]:
        arrays = list(self._templates)
        for k, piece in zip(self._cut, pieces, strict=True):
            arrays[k] = piece if arrays[k] is None else with_block(arrays[k], piece)
        return tuple(self._layout.put_together(arrays))


class Partitions:
    """Arguments that are cut at the same rows. None and single values stand for every row."""

    def __init__(self, given: dict[str, Data], is_read_once: bool = False) -> None:
        layout = Layout()
        arrays = [*map(_read_unless_frame, layout.take_apart(given), layout.titles)]
        self._titles = layout.titles
        templates: list[Data] = [None] * len(arrays)
        self._columns: dict[int, Pieces] = {}
        for k, array in enumerate(arrays):
            if not isinstance(array, Labelled):
                continue
            if _collection_in(array) is not None:
                arrays[k], templates[k] = masked_in_dask(array), _template(array)
            elif array.shape:
                rows = as_real(array) if array.ndim == 1 and not holds_keys(array) else array
                self._columns[k] = Pieces([rows], [len(rows)], rows[0:0])
            else:
                templates[k] = array
        if any(_collection_in(array) is not None for array in arrays):
            self._columns |= _pair(layout.titles, arrays, is_read_once)[0]
        self._columns = dict(sorted(self._columns.items()))
        self._assembler = _Assembler(layout, templates, [*self._columns])
        self._shared = dask.delayed(self._assembler, traverse=False)

    @classmethod
    def of_rows(
        cls,
        x: Data,
        y: Data,
        weights: Data,
        sigma: Data,
        schema: Schema | None,
        is_read_once: bool = False,
    ) -> "Partitions":
        """Arrays have their labels at hand, while a dataframe's are matched in each partition."""
        given = {"x": x, "y": y, "weights": weights, "sigma": sigma}
        layout = Layout()
        arrays = layout.take_apart(given)
        if any(map(is_dataframe, arrays)):
            return cls(dict(zip(given, layout.put_together(arrays), strict=True)), is_read_once)
        checked = map(_read_unless_frame, arrays, layout.titles)
        rows = read_rows(*layout.put_together(checked), schema)  # type: ignore[call-arg]
        inputs = rows.inputs._replace(arrays=[*map(_settled, rows.inputs.arrays)])
        others = (
            None if a is None else _settled(a) for a in (rows.response, rows.weights, rows.sigma)
        )
        return cls(dict(zip(given, (inputs, *others), strict=True)), is_read_once)

    def empty(self) -> Any:
        return self._assembler.assemble(*(column.empty for column in self._columns.values()))

    def presumed(self) -> list[Any] | None:
        """The partitions, if their sizes are unknown and they may well line up as they are."""
        columns = self._columns.values()
        if len({len(c.parts) for c in columns}) > 1 or not all(None in c.sizes for c in columns):
            return None
        return [*map(self._assembled, zip(*(column.parts for column in columns), strict=True))]

    def aligned(self) -> tuple[list[Any], list[int]]:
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
            lengths = (f"{self._titles[i]} has {own[-1]} values" for i, own in starts.items())
            raise ValueError(f"lengths differ: {', '.join(lengths)}")
        cuts = sorted({cut for own in starts.values() for cut in own})
        return [
            self._assembled([self._between(i, starts[i], *span) for i in starts])
            for span in itertools.pairwise(cuts)
        ], cuts

    def _between(self, column: int, starts: Sequence[int], start: int, stop: int) -> Any:
        k = bisect.bisect_right(starts, start) - 1
        part = self._columns[column].parts[k]
        if (start, stop) == (starts[k], starts[k + 1]):
            return part
        cut = dask.delayed(_slice) if is_lazy(part) else _slice
        return cut(part, start - starts[k], stop - starts[k])

    def _assembled(self, pieces: Iterable[Any]) -> Any:
        return dask.delayed(_Assembler.assemble)(self._shared, *pieces)


def _settled(array: Labelled) -> Labelled:
    """Without the labels that have been matched, which no worker needs."""
    return array.replace(axes=(), quantity=None)


def _template(array: Labelled) -> Labelled:
    if any(axis.labels is not None for axis in array.axes):
        raise ValueError(
            f"the coordinates of {array.title} cannot be matched to the index of a Dask dataframe; "
            "give both as xarray or both as dataframes, or pair by position with .data"
        )
    return array.replace(values=None, mask=None, axes=())


def masked_in_dask(array: Labelled) -> Labelled:
    if array.mask is None:
        return array
    import dask.array as da

    return array.replace(values=da.ma.masked_array(array.values, array.mask), mask=None)
