"""Tables and their columns: those of pandas, Polars, Arrow and their like.

Narwhals reads every kind of column. It takes 40 to 100 µs to wrap one, which is the time to fit
50,000 rows, so columns that NumPy can view as they are go around it.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise._data.columns import Data
from leastwise._data.labelled import Axis, Labelled, column_names, library_of
from leastwise._data.quantities import read_quantity

TABLE_LIBRARIES = ("pandas", "polars", "pyarrow", "modin", "cudf", "narwhals")


class Frame(NamedTuple):
    """Columns that have not been read yet."""

    keys: Any  # a pandas index, or a tuple
    columns: Sequence[Data]
    is_table: bool  # else the columns may have any shape

    @property
    def names(self) -> list[str]:
        return column_names(self.keys)


def is_column(values: Data) -> bool:
    kind: type = type(values)
    return library_of(values) in TABLE_LIBRARIES and _is_column_type(kind)


@lru_cache(256)
def _is_column_type(kind: type) -> bool:
    return hasattr(kind, "to_numpy") and hasattr(kind, "__len__") and not hasattr(kind, "columns")


def frame_of(values: Data, title: str) -> Frame | None:
    """The columns of a table, a mapping, a named tuple or a structured array. Else None."""
    library = library_of(values)
    if library in TABLE_LIBRARIES:
        return _table(values, library, title) if hasattr(type(values), "columns") else None
    if isinstance(values, Frame):
        return values
    if isinstance(values, Mapping):
        return Frame(tuple(values), [values[key] for key in values], False)
    if isinstance(values, tuple) and hasattr(values, "_fields"):
        return Frame(values._fields, values, False)
    names = getattr(values, "colnames", None) if library == "astropy" else None
    if isinstance(values, np.ndarray | np.void):
        names = values.dtype.names
    return Frame(tuple(names), [values[name] for name in names], False) if names else None


def _table(values: Data, library: str, title: str) -> Frame:
    if library == "pandas":
        return Frame(values.columns, [column for _, column in values.items()], True)
    if library == "pyarrow":
        return Frame(tuple(values.column_names), values.columns, True)
    if hasattr(values, "get_columns"):
        return Frame(tuple(values.columns), values.get_columns(), True)
    import narwhals as nw

    frame = nw.from_native(values)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError(f"{title} must have shape and values, but is lazy; call collect() first")
    return Frame(
        tuple(frame.columns), [column.to_native() for column in frame.iter_columns()], True
    )


def matrix_in_place(frame: Data, title: str) -> Labelled | None:
    """A pandas frame that is one block of numbers, without taking out each of its columns."""
    if (
        library_of(frame) != "pandas"
        or is_column(frame)
        or getattr(frame, "ndim", 0) != 2
        or frame.shape[1] < 2
    ):
        return None
    head = frame if frame.size <= 2**10 else frame.iloc[:1]
    sample = head.to_numpy()
    if sample.dtype.kind not in "fiub" or not np.may_share_memory(sample, head.to_numpy()):
        return None
    matrix = Labelled(sample if head is frame else frame.to_numpy(), title)
    matrix.axes = Axis(frame.index, role="rows"), Axis(frame.columns, role="columns")
    return matrix


def _as_series(values: Data) -> Any:
    """A Narwhals series, also for the bare arrays that the libraries keep inside their columns."""
    import narwhals as nw

    library = library_of(values)
    if library == "pandas" and not hasattr(values, "iloc"):
        import pandas as pd

        values = pd.Series(values, copy=False)
    elif library == "pyarrow":
        import pyarrow as pa

        values = pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    return nw.from_native(values, series_only=True)


def labels_of_series(values: Data, array: Labelled) -> Labelled:
    """Gives an array the name and the row labels of the column that it was read from."""
    name = getattr(values, "name", None)
    array.name = name if isinstance(name, str) else ""
    if hasattr(values, "iloc"):
        rows = Axis(values.index, role="rows")
    elif hasattr(values, "get_loc"):
        rows = Axis(values, role="own values")
    else:
        rows = Axis(role="rows")
    array.axes = (rows, *[Axis()] * (array.values.ndim - 1))
    return array


@lru_cache(256)
def _is_machine_number(dtype: Any) -> bool:
    """Whether this type of Polars or Arrow is one of NumPy's."""
    return re.fullmatch(r"(float|u?int)(8|16|32|64)|float|double", str(dtype).lower()) is not None


def _viewed(values: Data) -> NDArray[Any] | None:
    library = library_of(values)
    if library == "pandas":
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else None
    if library == "polars" and not values.null_count() and _is_machine_number(values.dtype):
        return np.asarray(values.to_numpy())
    if library == "pyarrow" and not values.null_count and _is_machine_number(values.type):
        return np.asarray(values)
    return None


def read_series(values: Data, title: str) -> Labelled:
    """One column's values, masked where they are null. Integers keep all of their bits."""
    if (viewed := _viewed(values)) is not None:
        return Labelled(viewed, title)
    dtype = str(getattr(values, "dtype", ""))
    if dtype.startswith("period["):
        periods = values.array if hasattr(values, "array") else values
        return Labelled(periods.to_timestamp().to_numpy(), title)
    if dtype.startswith("pint["):  # of pint-pandas
        return read_quantity(values.array.quantity, title)
    import narwhals as nw

    series = _as_series(values)
    kind = series.dtype
    if kind == nw.Struct:
        raise TypeError(
            f"{title} is a column of structs; unnest it, so that its fields keep their names"
        )
    if kind == nw.Date and library_of(values) == "pandas":  # would come as Python objects
        series = series.cast(nw.Datetime("ms"))
    is_category = kind in (nw.Categorical, nw.Enum)
    # Arrow does not count a null that stands among the categories.
    mask = series.is_null().to_numpy() if is_category or series.null_count() else None
    if mask is not None and not mask.any():
        mask = None
    if kind in (nw.Int128, nw.UInt128):
        found = np.array(series.to_list(), object)
    elif mask is None or kind.is_float():
        found = series.to_numpy()
    elif kind.is_integer():  # beside a null, they would become floats
        found = series.fill_null(0).to_numpy()
    else:
        present = series.filter(~series.is_null()).to_numpy()
        found = np.zeros((len(mask), *present.shape[1:]), present.dtype)
        found[~mask] = present
    array = Labelled(found, title)
    array.is_category = is_category
    if mask is not None:
        array.mask = np.broadcast_to(mask, found.shape[::-1]).T
    return array
