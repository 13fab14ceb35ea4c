"""Columns as the core takes them: an array, or an array and its mask."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Anything that NumPy makes an array of, a column or frame of another library, or times.
Data = Any
Column = NDArray[Any] | tuple[NDArray[Any], NDArray[np.bool_]]
# One column, a list of them, or a matrix with one column for each input.
Columns = Column | list[Column]


def each_column(columns: Columns) -> list[Column]:
    if isinstance(columns, list):
        return columns
    return list(columns.T) if isinstance(columns, np.ndarray) and columns.ndim == 2 else [columns]


def count_columns(columns: Columns) -> int:
    if isinstance(columns, list):
        return len(columns)
    return columns.shape[1] if isinstance(columns, np.ndarray) and columns.ndim == 2 else 1


def values_of(column: Column) -> NDArray[Any]:
    """The column without its mask."""
    return column[0] if isinstance(column, tuple) else column


def changed(column: Column, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Column:
    """The column with the same change made to its values and to any mask."""
    return (change(column[0]), change(column[1])) if isinstance(column, tuple) else change(column)
