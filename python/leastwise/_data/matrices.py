"""The arguments of the calls that stand in for NumPy's and MATLAB's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise._data.columns import Data
from leastwise._data.containers import read
from leastwise._data.grid import Grid
from leastwise._data.inputs import refuse_categories
from leastwise._data.labelled import Axis, Labelled
from leastwise._data.lazy import gathered, in_memory
from leastwise._data.quantities import without_unit
from leastwise._data.scalars import from_objects

_REMEDY = "this call returns bare numbers, so give it bare numbers, or call fit, which keeps units"


def _read(values: Data, title: str) -> Labelled:
    array = read(values, title)
    if array.dtype.kind == "O" and type(values) is not np.ndarray:
        array = from_objects(array)
    return without_unit(array, _REMEDY)


def _as_numpy(array: Labelled) -> NDArray[Any]:
    values: NDArray[Any] = array.values
    return values if array.mask is None else np.ma.array(values, mask=array.mask)


def _moved_first(array: Labelled, axis: int) -> Labelled:
    order = [axis, *(k for k in range(array.ndim) if k != axis)]
    axes = tuple(array.axes[k] for k in order) if array.axes else ()
    return array.rearranged(lambda values: values.transpose(order), axes)


def read_array(values: Data, title: str) -> NDArray[Any]:
    """Masked where values are null."""
    return _as_numpy(_read(in_memory(values, title), title))


def read_coefficients(p: Data) -> NDArray[Any]:
    """A polynomial's, which must come with the highest power first."""
    array = _read(in_memory(p, "p"), "p")
    if array.mask is not None:
        raise ValueError(f"p is missing at position {array.mask.argmax()}; give every coefficient")
    axis = array.axes[0] if array.axes else Axis()
    # xarray's polyfit labels its result so.
    if (
        axis.name == "degree"
        and axis.labels is not None
        and [*axis.labels][::-1] != [*range(len(array))]
    ):
        raise ValueError(
            f"p has the degrees {[*axis.labels]}; give every power, from the highest to 0"
        )
    return _as_numpy(array)


def read_equations(given: dict[str, Data], transposed: bool = False) -> list[NDArray[Any]]:
    """Arrays whose first axes are the same equations, masked where values are null.

    The first holds the inputs. If they are `transposed`, the equations lie along the last axis.
    """
    arrays = [*map(_read, gathered(given), given)]
    refuse_categories(arrays[0])
    dims = [array.dims for array in arrays if array.dims]
    shared = set(dims[0]).intersection(*dims) if len(dims) > 1 else set()
    grid = Grid((0,))  # the callers check lengths, in NumPy's words
    for k, array in enumerate(arrays):
        if not array.shape:
            continue
        axis = array.ndim - 1 if transposed else 0
        if shared and array.dims:
            in_order = [dim for dim in dims[0] if dim in shared]
            axis = array.dims.index(in_order[-1 if transposed else 0])
        array = _moved_first(array, axis) if axis else array
        arrays[k] = array.replace(axes=array.axes[:1])
    return [_as_numpy(grid.place(array)) for array in arrays]
