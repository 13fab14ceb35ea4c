"""Columns and frames of pandas, Polars, xarray and Arrow, none of which is imported here."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


def library_of(values: object) -> str:
    """The package of the object's type, or of the base type that a subclass extends."""
    own: type = type(values)
    return _library_of_type(own)


@lru_cache(256)
def _library_of_type(own: type) -> str:
    for kind in own.__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("pandas", "polars", "xarray", "pyarrow"):
            return package
    return ""


def is_lazy(values: object) -> bool:
    """Whether it is a Dask collection, or holds one."""
    if type(values) is dict:
        return any(map(is_lazy, values.values()))
    if library_of(values) == "xarray":
        return getattr(values, "__dask_graph__", lambda: None)() is not None
    return hasattr(type(values), "__dask_graph__")


def name_of(values: object) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) else ""


def frame_names(values: Any) -> list[str] | None:
    """The names of the columns of a frame or a mapping. None for anything else."""
    library = library_of(values)
    if library == "polars":
        return values.columns if hasattr(values, "get_columns") else None
    if library == "pyarrow":
        return getattr(values, "column_names", None)
    if library == "pandas" and getattr(values, "ndim", 1) == 2:
        keys = values.columns.tolist()
    elif isinstance(values, Mapping):
        keys = values.keys()
    else:
        return None
    return [key if isinstance(key, str) else f"x{key}" for key in keys]


def frame_columns(values: Any) -> list[tuple[str, Any]] | None:
    """Those names, each with its column."""
    if (names := frame_names(values)) is None:
        return None
    library = library_of(values)
    if library in ("polars", "pyarrow"):
        columns = values.get_columns() if library == "polars" else values.columns
    else:
        columns = [column for _, column in values.items()]
    return list(zip(names, columns, strict=True))


def frame_matrix(frame: Any) -> NDArray[Any] | None:
    """A pandas frame as one array of numbers, unless that would copy much or round an integer.

    Taking out each column costs as much as fitting a thousand rows.
    """
    if library_of(frame) != "pandas" or getattr(frame, "ndim", 0) != 2:
        return None
    rows, width = frame.shape
    size = rows * width
    sample = frame if size <= 2**10 else frame.iloc[:1]
    matrix: NDArray[Any] = sample.to_numpy()
    is_mixed = matrix.dtype.kind not in "fiub"  # as booleans beside numbers are
    if is_mixed and not all(
        isinstance(d, np.dtype) and d.char in "?bBhHiIlLqQefd" for d in frame.dtypes.tolist()
    ):
        return None
    is_view = not is_mixed and np.may_share_memory(matrix, sample.to_numpy())
    if not is_view and (rows > 2**12 or size > 2**19):
        return None
    if is_mixed:
        matrix = frame.to_numpy(np.float64)
    elif sample is not frame:
        dtype, matrix = matrix.dtype, frame.to_numpy()
        is_view = is_view and matrix.dtype == dtype  # a null further down changes both
    if is_view or (matrix.dtype == np.float64 and not (abs(matrix) >= 2**53).any()):
        return matrix
    return None


def plain_array(values: Any) -> NDArray[Any]:
    """The values, masked where they are null. Integers keep all of their bits."""
    library = library_of(values)
    if library == "pandas" and getattr(values, "ndim", 0) == 1:
        if type(values.dtype) is np.dtypes.Float64DType:
            return np.asarray(values.to_numpy())
        return _from_pandas(getattr(values, "array", values))
    if library == "polars" and hasattr(values, "dtype"):
        if values.null_count() and values.dtype.is_integer():
            return np.ma.array(values.fill_null(0).to_numpy(), mask=values.is_null().to_numpy())
        return np.asarray(values.to_numpy())
    return np.asarray(values)


def _from_pandas(array: Any) -> NDArray[Any]:
    if getattr(array, "tz", None) is not None:
        array = array.tz_convert(None)
    elif hasattr(array, "to_timestamp"):
        array = array.to_timestamp()
    dtype = getattr(array.dtype, "numpy_dtype", np.dtype(object))
    if dtype.kind in "iub" and (missing := np.asarray(array.isna())).any():
        return np.ma.array(array.to_numpy(dtype, na_value=dtype.type(0)), mask=missing)
    if dtype.kind in "fMm":
        return np.asarray(array.to_numpy(dtype, na_value=np.array(None, dtype)[()]))
    return np.asarray(array)


def check_indexes(columns: list[tuple[str, Any]]) -> None:
    """Rows are paired by position, so labels that say otherwise are an error."""
    first: dict[str, tuple[str, Any]] = {}
    for name, values in columns:
        if values is None or type(values) is np.ndarray:
            continue
        library = library_of(values)
        if library == "pandas":
            index = getattr(values, "index", None)
        elif library == "xarray" and values.dims:
            index = getattr(values, "indexes", {}).get(values.dims[0])
        else:
            continue
        if index is None:
            continue
        other_name, other = first.setdefault(library, (name, index))
        if len(other) == len(index) and not other.equals(index):
            row = next((i for i, (a, b) in enumerate(zip(other, index, strict=True)) if a != b), 0)
            raise ValueError(
                f"the indexes of {other_name} and {name} differ: position {row} is labelled "
                f"{other[row]} and {index[row]}; align them, or pair by position with to_numpy"
            )
