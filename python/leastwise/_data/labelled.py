"""An array together with every label that its container had."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from leastwise._data.columns import Column

# In order of precedence: an index of xarray's is one of pandas'.
_LIBRARIES = (
    *("pandas", "polars", "pyarrow", "modin", "cudf", "narwhals", "xarray", "dask"),
    *("astropy", "pint", "unyt", "quantities", "scipy"),
)


@lru_cache(256)
def _library_of_type(own: type) -> str:
    packages = {kind.__module__.partition(".")[0] for kind in own.__mro__}
    return next((library for library in _LIBRARIES if library in packages), "")


def library_of(values: object) -> str:
    """The package of the object's type, or of the base type that a subclass extends.

    None of these packages is imported unless the user's data shows that it already is.
    """
    own: type = type(values)
    return _library_of_type(own)


class Axis(NamedTuple):
    """The labels along one axis of an array."""

    labels: Any = None  # a pandas index, or a tuple
    dim: Hashable | None = None  # its name in xarray
    # "rows" and "columns" are those of a table. A pandas index given as data has "own values".
    role: Literal["", "rows", "columns", "own values"] = ""
    coords: Mapping[Hashable, Any] = {}  # of a dimension that has no index

    @property
    def name(self) -> Hashable | None:
        return getattr(self.labels, "name", None) if self.dim is None else self.dim

    def is_numbering(self) -> bool:
        """Whether it has no labels but the 0, 1, 2, ... that pandas gives by default."""
        labels = self.labels
        return labels is None or (getattr(labels, "start", 1) == 0 and labels.step == 1)

    def input_names(self, size: int) -> list[str] | None:
        """What the inputs are called, if they lie along this axis."""
        if self.labels is not None and self.role != "own values":
            return column_names(self.labels)
        if self.dim is None or str(self.dim).startswith("dim_"):  # xarray's default
            return None
        return [f"{self.dim}[{i}]" for i in range(size)]


def column_names(keys: Any) -> list[str]:
    listed = keys.tolist() if hasattr(keys, "tolist") else keys
    return [key if isinstance(key, str) else f"x{key}" for key in listed]


class Labelled:
    """Values in NumPy or Dask, with their mask, name, axes and unit.

    Not a dataclass, because Dask would take one apart.
    """

    name = ""  # its own, such as a column's
    mask: Any = None  # true where a value is missing; NaN and NaT need none
    axes: tuple[Axis, ...] = ()  # one for each axis, or none at all
    unit = ""  # a physical unit, or the calendar of times
    quantity: Any = None  # of astropy or Pint, in that unit, to convert with
    is_category = False

    def __init__(self, values: Any, title: str) -> None:
        self.values = values
        self.title = title  # what messages call it

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.values.shape
        return shape

    @property
    def ndim(self) -> int:
        return len(self.values.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.values.dtype
        return dtype

    @property
    def dims(self) -> list[Hashable]:
        return [axis.dim for axis in self.axes if axis.dim is not None]

    def replace(self, **fields: Any) -> "Labelled":
        other = Labelled.__new__(Labelled)
        other.__dict__ = self.__dict__ | fields
        return other

    def rearranged(self, change: Callable[[Any], Any], axes: tuple[Axis, ...] = ()) -> "Labelled":
        """With the same change made to the values and the mask, and these axes."""
        mask = None if self.mask is None else change(self.mask)
        return self.replace(values=change(self.values), mask=mask, axes=axes)

    def along(self, axis: int, index: int, name: str) -> "Labelled":
        """One of the inputs that lie along an axis."""
        where = (slice(None),) * axis + (index, ...)
        rest = self.axes[:axis] + self.axes[axis + 1 :]
        column = self.rearranged(lambda values: values[where], rest)
        column.name, column.title = name, name or self.title
        return column

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> "Labelled":
        axes = self.axes
        if axes:
            labels = None if axes[0].labels is None else axes[0].labels[rows]
            axes = (axes[0]._replace(labels=labels, coords={}), *axes[1:])
        return self.rearranged(lambda values: values[rows], axes)

    def column(self) -> Column:
        values: Column = self.values
        return values if self.mask is None else (self.values, self.mask)

    def floats(self) -> Any:
        """With NaN where a value is masked."""
        values = self.values.astype(np.float64)
        return values if self.mask is None else np.where(self.mask, np.nan, values)
