"""Turns the keys of groups into numbers, and finds a group by its key."""

import re
from contextlib import suppress
from functools import reduce
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise._data.columns import Data
from leastwise._data.containers import read, read_real
from leastwise._data.dataset import flattened
from leastwise._data.frames import frame_of, is_column
from leastwise._data.grid import Grid
from leastwise._data.keys import KeyColumn, Levels, Numbers, read_key_column
from leastwise._data.labelled import Labelled, library_of
from leastwise._data.quantities import in_unit
from leastwise._data.scalars import unwrap_scalars
from leastwise._data.times import is_time_type

# The types of column that NumPy has no equal of.
_SPECIAL_TYPES = re.compile(r"(?i)categor|enum|dictionary|period|datetime\S*, |timestamp|^date$")


class ColumnNames(tuple[str, ...]):
    """Several columns of x, which together are the key."""

    __slots__ = ()


class Key(NamedTuple):
    """One column of keys, with a value for each group."""

    name: str
    values: NDArray[Any]
    unit: str
    typed: Any  # the same values, with any zone or categories that they came with

    def taken(self, positions: NDArray[Any]) -> "Key":
        return self._replace(values=self.values[positions], typed=_take(self.typed, positions))

    def equals(self, key: Data) -> Any:
        """A time may come in any form, and a quantity in any unit."""
        keys = self.values
        (key,) = unwrap_scalars([key])
        if isinstance(key, str) and keys.dtype.kind == "M":
            with suppress(ValueError):
                key = np.datetime64(key)
        if is_time_type(type(key)):
            if keys.dtype.kind not in "Mm" and not all(is_time_type(type(k)) for k in keys):
                return False
            ours, theirs = read_real(keys, "by"), read_real(key, "key")
            if (ours.dtype.kind, ours.unit) != (theirs.dtype.kind, theirs.unit):
                return False
            found = ours.values == theirs.values
        elif keys.dtype.kind == "O":
            found = np.array([own == key for own in keys], bool)
        elif keys.dtype.kind in "Mm" or np.ndim(key):
            return False
        else:
            if keys.dtype.kind in "iu" and isinstance(key, Real) and key % 1 == 0:
                key = int(key)  # type: ignore[call-overload]  # floats would merge large integers
            elif (given := read(key, "key")).quantity is not None:
                key = in_unit(given, self.unit, "by").values
            found = keys == key
        return found


class Keys(NamedTuple):
    columns: tuple[Key, ...]
    rows_without: int

    @property
    def size(self) -> int:
        return len(self.columns[0].values)

    def shown(self) -> Any:
        """An array or an index of pandas. Several keys make tuples."""
        each = [c.typed if library_of(c.typed) == "pandas" else c.values for c in self.columns]
        if len(each) == 1:
            return each[0]
        listed = (own if own.dtype.kind in "Mm" else own.tolist() for own in each)
        return np.fromiter(zip(*listed, strict=True), object, self.size)

    def position(self, key: Data) -> int | None:
        names = [column.name for column in self.columns]
        if isinstance(key, dict):
            key = tuple(key[name] for name in names) if {*key} == {*names} else ()
        elif len(names) == 1:
            key = (key,)
        if not isinstance(key, tuple) or len(key) != len(names):
            return None
        found = reduce(np.logical_and, map(Key.equals, self.columns, key))
        return int(np.argmax(found)) if np.any(found) else None

    def positions(self, other: "Keys") -> NDArray[np.intp]:
        """Of each of the other's groups among these."""
        names, theirs = [own.name for own in self.columns], other.columns
        if len(names) + len(theirs) > 2:
            by_name = {column.name: column for column in theirs}
            if {*by_name} != {*names}:
                raise ValueError(f"by needs the columns {names}, but has {[*by_name]}")
            theirs = tuple(by_name[name] for name in names)
        codes = []
        for own, their in zip(self.columns, theirs, strict=True):
            if own.unit != their.unit:
                raise ValueError(f"the keys are in {own.unit!r}, but by is in {their.unit!r}")
            distinct = read_key_column(own.values, "by")
            codes.append((distinct.array.values, Levels(distinct.values).places_of(their.values)))
        ours, given = (zip(*(pair[k].tolist() for pair in codes), strict=True) for k in (0, 1))
        known = {code: place for place, code in enumerate(ours)}
        places = np.array([known.get(code, -1) for code in given], np.intp)
        for k in np.flatnonzero(places < 0):  # it may be a time in another form
            key = tuple(column.values[k] for column in theirs)
            key = key if len(key) > 1 else key[0]
            if (place := self.position(key)) is None:
                raise ValueError(f"by has the key {key}, which no group has")
            places[k] = place
        return places


def column_names_in(x: Data, by: Data) -> Data:
    """`by`, marked as names if it is a list of those of x's columns."""
    if not isinstance(by, list | tuple) or not by or not isinstance(by[0], str):
        return by
    is_dask = library_of(x) == "dask" and hasattr(type(x), "columns")
    frame = None if is_dask else frame_of(x, "x")
    names = {*x.columns} if is_dask else {*frame.names} if frame else set()
    are_names = len(by) <= len(names) and all(isinstance(n, str) and n in names for n in by)
    return ColumnNames(by) if are_names and len({*by}) == len(by) else by


def named_columns(x: Data, by: Data) -> Data:
    """`by`, or the columns of x that it names."""
    names = column_names_in(x, [by] if isinstance(by, str) else by)
    if isinstance(names, ColumnNames):
        return {name: x[name] for name in names}
    if isinstance(by, str):
        raise ValueError(f"x has no column {by!r}; for the fit of one group, call of(key)")
    return by


def _take(column: Any, rows: NDArray[Any]) -> Any:
    return column.gather(rows) if library_of(column) == "polars" else column.take(rows)


def _columns_in(by: Data, grid: Grid) -> list[tuple[str, Data]]:
    is_list = isinstance(by, list | tuple) and len(grid.shape) == 1 and len(by) > 0
    if is_list and all(getattr(own, "shape", None) == grid.shape for own in by):
        names = [*map(_name_of, by)]
        are_distinct = all(names) and len({*names}) == len(names)
        by = {name if are_distinct else f"key{k}": by[k] for k, name in enumerate(names)}
    if (frame := frame_of(by, "by")) is not None:
        if not frame.names or len({*frame.names}) < len(frame.names):
            raise ValueError(f"by needs columns with distinct names, got {frame.names}")
        return [*zip(frame.names, frame.columns, strict=True)]
    if len(grid.shape) == 1 and getattr(by, "shape", ())[1:] == (1,):
        by = by[:, 0]
    return [(_name_of(by), by)]


def _name_of(column: Data) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) else ""


def _read(given: Data, grid: Grid, threads: int) -> KeyColumn:
    column = read_key_column(given, "by", threads)
    array = column.array
    if not array.ndim or (array.ndim > 1 and len(grid.shape) == 1):
        raise ValueError(f"by must have one key for each row, got shape {array.shape}")
    return column


def _ranked(
    name: str, given: Data, grid: Grid, threads: int, is_sorted: bool
) -> tuple[Key, Labelled]:
    column = _read(given, grid, threads)
    order = column.in_order(column.present()) if is_sorted else column.present()
    numbers = column.renumbered(column.places_of(order), threads)
    values = typed = column.values[order]
    if is_column(given) and _SPECIAL_TYPES.search(
        str(getattr(given, "dtype", getattr(given, "type", "")))
    ):
        rows = np.empty(len(order) + 1, np.intp)  # one of each group
        rows[numbers.values] = np.arange(len(numbers))
        typed = _take(given, rows[:-1])
        if library_of(given) == "pandas":
            import pandas as pd

            typed = pd.Index(typed)
    return Key(name, values, column.array.unit, typed), flattened(numbers, grid)


def read_keys(
    by: Data, grid: Grid, threads: int = 0, is_sorted: bool = True
) -> tuple[Keys, Numbers]:
    """The distinct keys, and each row's position among them, or −1 where it has none."""
    (first, numbers), *others = (
        _ranked(name, given, grid, threads, is_sorted) for name, given in _columns_in(by, grid)
    )
    columns = [first]
    for key, own in others:
        if own.shape != numbers.shape:
            raise ValueError(f"lengths differ: by has {len(numbers)} and {len(own)} values")
        count = max(len(key.values), 1)
        pairs = numbers.values.astype(np.int64) * count + own.values
        is_gap = None if numbers.mask is own.mask is None else (numbers.values | own.values) < 0
        joint = read_key_column(Labelled(pairs, "by").replace(mask=is_gap), "by", threads)
        order = joint.in_order(joint.present())
        numbers = joint.renumbered(joint.places_of(order), threads)
        earlier, latest = np.divmod(joint.values[order], count)
        columns = [*(column.taken(earlier) for column in columns), key.taken(latest)]
    rows_without = 0 if numbers.mask is None else int(np.count_nonzero(numbers.mask))
    return Keys(tuple(columns), rows_without), numbers.values


def check_complete(keys: Keys, groups: Numbers, omits_missing: bool) -> None:
    if keys.rows_without and not omits_missing:
        raise ValueError(
            f'by is missing at row {np.argmax(groups < 0)}; nan_policy="omit" leaves such rows out'
        )
