"""Tells Dask's collections from data in memory, without importing Dask."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from leastwise._data.columns import Data
from leastwise._data.labelled import library_of

# A tuple of inputs is shorter than this, and one of values is not worth searching.
_MOST_ITEMS = 100


def is_lazy(values: object) -> bool:
    """Whether it is a Dask collection, or holds one."""
    if values is None or type(values) is np.ndarray:
        return False
    if isinstance(values, list | tuple):
        holds_values = not values or isinstance(values[0], float | int | str | list)
        return not holds_values and any(map(is_lazy, values[:_MOST_ITEMS]))
    library = library_of(values)
    if library in ("pandas", "polars", "pyarrow"):
        return False
    if library in ("xarray", "pint") and hasattr(type(values), "__dask_graph__"):
        wrapper: Any = values
        return wrapper.__dask_graph__() is not None
    if isinstance(values, Mapping):
        return any(map(is_lazy, values.values()))
    return hasattr(type(values), "__dask_graph__")


def in_memory(values: Data, title: str) -> Data:
    return gathered({title: values})[0] if is_lazy(values) else values


def gathered(given: dict[str, Data]) -> list[Data]:
    """The same arguments in memory. Collections are computed together, so rows stay paired."""
    if not any(map(is_lazy, given.values())):
        return [*given.values()]
    from leastwise._data.partitions import gather  # needs Dask

    return gather(given)
