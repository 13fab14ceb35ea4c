"""Columns of keys, as their distinct values and a number for each row. The core hashes them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data import frames
from leastwise._data.columns import Data
from leastwise._data.containers import read
from leastwise._data.labelled import Labelled, library_of
from leastwise._data.scalars import is_missing, unwrap_scalars

Numbers = NDArray[np.int32]


class KeyColumn:
    """`array` holds each row's position among `values`, or −1, with the labels of the rows."""

    def __init__(
        self,
        array: Labelled,
        count: int,
        values: Callable[[], NDArray[Any]],
        is_ordered: bool = False,
        is_whole: bool = False,
    ) -> None:
        self.array, self.count, self._values = array, count, values
        self.is_ordered = is_ordered  # whether the values are categories in an order of their own
        self.is_whole = is_whole  # whether every value is known to be in some row

    @cached_property
    def values(self) -> NDArray[Any]:
        """Some may be in no row. Clusters never ask for them."""
        return self._values()

    def present(self, rows: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
        """The positions of the values that some of these rows have."""
        if self.is_whole and rows is None:
            return np.arange(self.count)
        is_used = np.zeros(self.count + 1, bool)
        is_used[self.array.values if rows is None else self.array.values[rows]] = True
        return np.flatnonzero(is_used[:-1])

    def in_order(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        return (
            positions
            if self.is_ordered
            else positions[sorting(self.values[positions], self.array.title)]
        )

    def renumbered(self, places: NDArray[Any] | None = None, threads: int = 0) -> Labelled:
        """With each value's number replaced by its place, and masked where that is −1."""
        numbers = self.array.values
        if places is not None and not np.array_equal(places, np.arange(self.count)):
            numbers = _core.renumbered(numbers, places, threads)
        has_gaps = numbers.size > 0 and numbers.min() < 0
        return self.array.replace(
            values=np.asarray(numbers),
            mask=np.asarray(numbers < 0) if has_gaps else None,
            unit="",
            quantity=None,
            is_category=False,
        )

    def places_of(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        places = np.full(self.count, -1)
        places[positions] = np.arange(len(positions))
        return places


def sorting(keys: NDArray[Any], title: str) -> NDArray[np.intp]:
    try:
        if keys.dtype.kind != "O":
            return np.argsort(keys)
        return np.array(sorted(range(len(keys)), key=keys.tolist().__getitem__), np.intp)
    except TypeError:
        examples = {type(key): key for key in keys}
        raise TypeError(
            f"the keys in {title} cannot be put in order, since they mix {[*examples.values()]}; "
            "give them all one type"
        ) from None


def holds_keys(column: Data) -> bool:
    """Whether it is text or categories, as far as its type and its first value tell."""
    if isinstance(column, Labelled):
        has_fillers = column.mask is not None and column.dtype.kind == "O"
        return column.is_category or holds_keys(
            column.values[~column.mask] if has_fillers else column.values
        )
    dtype = getattr(column, "dtype", getattr(column, "type", None))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return dtype.kind in "UST"
    if any(word in str(dtype).lower() for word in ("str", "categor", "enum", "dictionary")):
        return not str(dtype).lower().startswith("struct")
    if isinstance(column, list | tuple) or (
        str(dtype) == "object" and library_of(column) != "dask"
    ):
        items = column if isinstance(column, list | tuple) else np.asarray(column).ravel()
        is_text = isinstance(next((item for item in items if not is_missing(item)), None), str)
        return is_text and all(isinstance(item, str) or is_missing(item) for item in items)
    return False


def read_key_column(column: Data, title: str, threads: int = 0) -> KeyColumn:
    found = _from_table(column, title, threads) if frames.is_column(column) else None
    if found is not None:
        frames.labels_of_series(column, found.array)
        return found
    array = read(column, title)
    values = array.values.ravel()
    if values.dtype.kind in "OT":
        items = unwrap_scalars(values.tolist())
        seen: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
        numbers = np.fromiter(map(seen.__getitem__, items), np.int32, len(items))
        distinct = np.fromiter(seen, object, len(seen))
        is_gap = np.fromiter(map(is_missing, distinct), bool, len(distinct))
    else:
        grouping, numbers = _core.group_array(
            values + 0.0 if values.dtype.kind == "f" else values, threads
        )  # −0.0 is 0.0
        distinct = np.frombuffer(
            grouping.joined(),
            values.dtype.newbyteorder("=") if values.dtype.kind == "f" else values.dtype,
        )
        is_gap = distinct != distinct
    if is_gap.any():
        numbers = np.where(is_gap, -1, np.cumsum(~is_gap) - 1).astype(np.int32)[numbers]
        distinct = distinct[~is_gap]
    numbers = numbers.reshape(array.shape)
    numbers = numbers if array.mask is None else np.where(array.mask, np.int32(-1), numbers)
    return KeyColumn(
        array.replace(values=numbers, mask=None),
        len(distinct),
        lambda: distinct,
        is_whole=array.mask is None,
    )


def _from_table(column: Data, title: str, threads: int) -> KeyColumn | None:
    """Categories, and text that lies in Arrow's buffers."""
    dtype = getattr(column, "dtype", None)
    if str(dtype) == "category":
        own: Any = getattr(column, "array", column)
        return KeyColumn(
            Labelled(own.codes, title),
            len(own.categories),
            lambda: read(own.categories, title).values,
            True,
        )
    if (
        isinstance(dtype, np.dtype)
        or getattr(dtype, "storage", "") == "python"
        or not holds_keys(column)
    ):
        return None
    if library_of(column) == "pyarrow" and not hasattr(column, "chunks"):
        import pyarrow as pa

        column = pa.chunked_array([column])
    stream = getattr(column, "__arrow_c_stream__", None)
    if stream is None or (found := _core.group_arrow(stream(), len(column), threads)) is None:
        return None
    grouping, numbers = found
    is_ordered = str(dtype).startswith("Enum") or getattr(
        getattr(column, "type", None), "ordered", False
    )
    return KeyColumn(
        Labelled(numbers, title),
        len(grouping),
        lambda: np.fromiter(grouping.texts(), object, len(grouping)),
        is_ordered,
        is_whole=not re.search("(?i)categor|enum|dictionary", str(getattr(column, "type", dtype))),
    )


class Levels:
    """The known values of a column of keys, in their order."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {value: place for place, value in enumerate(self._comparable(self.values))}

    @staticmethod
    def _comparable(values: NDArray[Any]) -> list[Any]:
        return [*values] if values.dtype.kind in "Mm" else list(values.tolist())

    def places_of(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """−1 for one that is not among them."""
        known = self.values
        if known.dtype.kind == values.dtype.kind != "O" and len(known):
            order = np.argsort(known)
            places = order[np.searchsorted(known, values, sorter=order) % len(known)]
            return np.where(known[places] == values, places, -1)
        return np.array(
            [self._places.get(value, -1) for value in self._comparable(values)], np.intp
        )

    def numbered(self, column: KeyColumn, is_strict: bool = True) -> Labelled:
        """Each row's level. Unless `is_strict`, an unknown one is taken for a gap."""
        places = self.places_of(column.values)
        unknown = (
            [k for k in column.present() if places[k] < 0]
            if is_strict and (places < 0).any()
            else []
        )
        if unknown:
            row = int(np.argmax(column.array.values == unknown[0]))
            listed = ", ".join(self.names(8)) + ", ..." * (len(self.values) > 8)
            raise ValueError(
                f"{column.array.title} has the unseen level {str(column.values[unknown[0]])!r} at "
                f"row {row}; "
                f"its known levels are {listed}"
            )
        return column.renumbered(places)

    def names(self, most: int | None = None) -> list[str]:
        values = self.values[:most]
        if values.dtype.kind == "M":
            return list(np.datetime_as_string(values, "auto").tolist())
        return [
            str(v).removesuffix(".0") if isinstance(v, float) else str(v)
            for v in self._comparable(values)
        ]

    def __reduce__(self) -> tuple[type["Levels"], tuple[NDArray[Any]]]:
        return Levels, (self.values,)
