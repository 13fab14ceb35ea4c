"""Reads any container into a `Labelled` array, without a copy where its library allows that."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from leastwise._data import frames
from leastwise._data.columns import Data
from leastwise._data.grid import Grid
from leastwise._data.labelled import Axis, Labelled, library_of
from leastwise._data.quantities import in_unit, split_quantity, without_unit
from leastwise._data.scalars import as_real, unwrap_scalars

_NUMBERS = (float, int, complex, np.number, np.bool_)
_SCALARS = (*_NUMBERS, np.datetime64)


def read(values: Data, title: str) -> Labelled:
    """The values keep their dtype. A frame gives a matrix, with its columns on the last axis."""
    kind = type(values)
    if kind is np.ndarray and values.dtype.names is None:
        return Labelled(values, title)
    if kind is Labelled:
        return values  # type: ignore[no-any-return]
    if kind is list or kind is tuple:
        return _from_sequence(values, title)
    if frames.is_column(values):
        return frames.labels_of_series(values, frames.read_series(values, title))
    if isinstance(values, _SCALARS):
        return Labelled(np.asarray(values), title)
    library = library_of(values)
    if library == "pandas" and (matrix := frames.matrix_in_place(values, title)) is not None:
        return matrix
    if frame := frames.frame_of(values, title):
        return _from_frame(frame, title)
    if library == "xarray":
        return _from_xarray(values, title)
    return _from_array(values, library, title)


def read_real(values: Data, title: str) -> Labelled:
    return as_real(read(values, title))


def read_bare(values: Data, title: str, remedy: str) -> Labelled:
    """Real numbers or times, for a place that keeps no unit."""
    return without_unit(read_real(values, title), remedy)


def _from_array(values: Data, library: str, title: str) -> Labelled:
    if parts := split_quantity(values, title):
        array = read(parts[0], title)
        return array.replace(unit=parts[1], quantity=parts[2], name=_column_name(values))
    if library == "scipy" and hasattr(values, "toarray"):
        raise TypeError(f"{title} is a sparse matrix, and fits are dense; call toarray() first")
    if library == "dask" and hasattr(values, "chunks"):
        return Labelled(values, title)
    if library in ("pandas", "pyarrow") or not hasattr(values, "__len__"):
        values = unwrap_scalars([values])[0]
    array = np.asanyarray(values)  # a netCDF variable gives a masked array
    found = Labelled(np.asarray(getattr(array, "unmasked", array)), title)
    mask = getattr(array, "mask", None)
    if mask is not None and mask.any():
        found.mask = np.broadcast_to(mask, array.shape)
    found.name = _column_name(values)
    return found


def _column_name(values: Data) -> str:
    name = getattr(values, "name", None) if library_of(values) == "astropy" else None
    return name if isinstance(name, str) else ""


def _from_xarray(values: Data, title: str) -> Labelled:
    indexes = getattr(values, "indexes", {})
    coords: dict[Any, dict[Any, Any]] = {dim: {} for dim in values.dims}
    if len(indexes) < values.ndim and hasattr(values, "coords"):
        for name, coord in values.coords.variables.items():
            if coord.ndim == 1 and coord.dims[0] not in indexes and coord.chunks is None:
                coords[coord.dims[0]][name] = coord.to_index()
    name = getattr(values, "name", None)
    return read(values.data, title).replace(
        name=name if isinstance(name, str) else "",
        axes=tuple(Axis(indexes.get(dim), dim, coords=coords[dim]) for dim in values.dims),
    )


def _from_sequence(items: Sequence[Any], title: str) -> Labelled:
    """NumPy would drop the masks and units of the items, and turn a NaN among text into text."""
    kinds: set[type] = set(map(type, items))
    only = next(iter(kinds)) if len(kinds) == 1 else object
    if only is float:
        return Labelled(np.fromiter(items, np.float64, len(items)), title)
    if all(issubclass(kind, _NUMBERS) for kind in kinds) and np.timedelta64 not in kinds:
        values = np.asarray(items)
        has_integers = any(issubclass(kind, int | np.integer) for kind in kinds)
        if values.dtype.kind != "f" or not has_integers or not (abs(values) >= 2**53).any():
            return Labelled(values, title)
    elif issubclass(only, str | bytes | np.generic):
        return Labelled(np.asarray(items), title)
    elif kinds <= {list, tuple} or issubclass(only, tuple):
        return _from_rows(items, title)
    elif any(
        getattr(i, "ndim", 0) or frames.is_column(i) or type(i) is list
        for i in (items[0], items[-1])
    ):
        arrays = [read(item, f"item {k} of {title}") for k, item in enumerate(items)]
        return _stacked(arrays, 0, Axis(), title)
    return Labelled(np.fromiter(items, object, len(items)), title)


def _from_rows(rows: Sequence[Sequence[Any]], title: str) -> Labelled:
    if len(widths := set(map(len, rows))) > 1:
        raise ValueError(
            f"the rows of {title} differ in length, from {min(widths)} to {max(widths)}"
        )
    flat = _from_sequence([*itertools.chain.from_iterable(rows)], title)
    shape = len(rows), len(rows[0]), *flat.shape[1:]
    fields = getattr(rows[0], "_fields", None)
    axes = (Axis(), Axis(fields, role="columns"), *(flat.axes or [Axis()] * flat.values.ndim)[1:])
    return flat.rearranged(
        lambda values: values.reshape(shape), axes if fields or flat.axes else ()
    )


def _from_frame(frame: frames.Frame, title: str) -> Labelled:
    if not frame.columns:
        raise ValueError(f"{title} has no columns")
    columns = [read(column, name) for name, column in zip(frame.names, frame.columns, strict=True)]
    return _stacked(columns, -1, Axis(frame.keys, role="columns"), title)


def _stacked(arrays: list[Labelled], position: int, axis: Axis, title: str) -> Labelled:
    """The arrays along a new first or last axis, in the unit of the first."""
    if len({array.dtype for array in arrays}) > 1:
        arrays = [as_real(array) if array.dtype.kind == "O" else array for array in arrays]
    grid = Grid.spanning(arrays) if any(a.dims for a in arrays) else Grid(arrays[0].shape, arrays)
    first = arrays[0]

    def conformed(array: Labelled) -> Labelled:
        placed = grid.place(in_unit(array, first.unit, first.title))
        if placed.unit != first.unit or _quantity(placed) != _quantity(first):
            held = [
                f"{_quantity(a)} in {a.unit}" if a.unit else _quantity(a) for a in (first, array)
            ]
            raise ValueError(f"{title} mixes {held[0]} with {held[1]}; give its parts in one form")
        if not array.dims and placed.shape != grid.shape:
            raise ValueError(f"the parts of {title} have shapes {grid.shape} and {placed.shape}")
        return grid.broadcast(placed)

    placed = [*map(conformed, arrays)]
    parts = [array.values for array in placed]
    values = np.stack(parts, position) if len(parts) > 1 else np.expand_dims(parts[0], position)
    stack = first.replace(title=title, name="", values=values)
    if any(array.mask is not None for array in placed):
        masks = [np.zeros(grid.shape, bool) if a.mask is None else a.mask for a in placed]
        stack.mask = np.stack(masks, position)
    stack.is_category = any(array.is_category for array in arrays)
    if axis.role or any(array.axes for array in arrays):
        stack.axes = (*grid.axes, axis) if position else (axis, *grid.axes)
    return stack


def _quantity(array: Labelled) -> str:
    return {"M": "times", "m": "durations"}.get(array.dtype.kind, "numbers")
