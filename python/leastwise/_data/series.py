"""The series of `fit_many`: which axis they run along, and what each one's x and weights are."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from leastwise._data.columns import Column, Data
from leastwise._data.containers import read, read_real
from leastwise._data.dataset import Dataset, read_sigma_x, read_weighting, with_labels
from leastwise._data.frames import frame_of
from leastwise._data.grid import Grid
from leastwise._data.inputs import Inputs, each_along, separate_inputs
from leastwise._data.labelled import Axis, Labelled
from leastwise._data.settings import Settings, whole_number


class Series(NamedTuple):
    """Arrays, in memory or in Dask, that have one value for each row or y's axes."""

    inputs: Inputs
    response: Labelled
    weighting: list[Labelled | None]  # weights, sigma and sigma_x
    along: int  # the axis of the rows
    axes: tuple[Axis, ...]  # the labels of y

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the fits."""
        return self.response.shape[: self.along] + self.response.shape[self.along + 1 :]

    @property
    def other_axes(self) -> tuple[Axis, ...]:
        return self.axes[: self.along] + self.axes[self.along + 1 :]

    def dataset(self, settings: Settings | None) -> Dataset:
        """With the rows on the first axis, and any series on a second."""

        def column(array: Labelled) -> Column:
            return array.rearranged(
                lambda values: _arranged(values, self.response.shape, self.along)
            ).column()

        given = (None if array is None else column(array) for array in self.weighting)
        return (
            [*map(column, self.inputs.arrays)],
            column(self.response),
            with_labels(settings, self.inputs, self.response, *given),
        )


def read_series(
    x: Data,
    y: Data,
    weights: Data,
    sigma: Data,
    sigma_x: Data,
    axis: int | None,
    dim: Hashable | None,
) -> Series:
    response = read_real(y, "y")
    shape = response.shape
    weighting = read_weighting(weights, sigma, response.unit)
    separate = _separate_inputs(x, response)
    arrays = separate.arrays if separate else [read(x, "x")]
    weighting.append(read_sigma_x(sigma_x, arrays[0].unit if arrays else ""))
    grid = Grid(shape, [response, *arrays, *(a for a in weighting if a is not None)])
    grid.place(response)
    along = _chosen_axis(grid, axis, dim)
    if along is None:
        along = _shared_axis(grid, arrays)
    inputs = (separate or _inputs_in(arrays[0], grid, along)).conformed(None)

    def by_series(array: Labelled, is_input: bool = False) -> Labelled:
        placed = grid.place(array, along)
        if is_input and placed is not array and placed.shape[along] != shape[along]:
            raise ValueError(
                f"the labels of {array.title} run along another axis of y than {along}, which was "
                "asked for; leave out axis and dim to follow them"
            )
        _check_shape(placed.shape, shape, along, array.title)
        return placed

    return Series(
        inputs._replace(arrays=[by_series(array, True) for array in inputs.arrays]),
        by_series(response),
        [None if array is None else by_series(array) for array in weighting],
        along,
        tuple(grid.axes),
    )


def _separate_inputs(x: Data, y: Labelled) -> Inputs | None:
    """A frame's columns, unless they have the names of y's, and so are each series' own x."""
    if isinstance(x, Inputs):
        return x
    if type(x) in (np.ndarray, list, tuple) or (frame := frame_of(x, "x")) is None:
        return None
    if y.axes and y.axes[-1].role == "columns" and set(frame.keys) == set(y.axes[-1].labels):
        return None
    return separate_inputs(frame, None)


def _chosen_axis(grid: Grid, axis: int | None, dim: Hashable | None) -> int | None:
    if axis is not None:
        axis = normalize_axis_index(whole_number(axis, "axis"), len(grid.shape))
    if dim is None:
        return axis
    names = grid.axis_names()
    if dim not in names:
        known = [name for name in names if name is not None]
        raise ValueError(
            f"y has no dimension {dim!r}, only {known}; name one of them, or give axis"
        )
    if axis not in (None, names.index(dim)):
        raise ValueError(
            f"dim {dim!r} is axis {names.index(dim)}, not {axis}; give only one of them"
        )
    return names.index(dim)


def _shared_axis(grid: Grid, inputs: list[Labelled]) -> int:
    """The one axis of y that the labels of every input allow, or the last if they allow all."""
    every: list[int] = [*range(normalize_axis_index(-1, len(grid.shape)) + 1)]
    is_frame = len(every) > 1 and grid.axes[-1].role == "columns"
    if is_frame and grid.axes[0].role != "rows":  # the arrays of a dict are its series
        every.pop()
    verdicts = [axes for array in inputs if (axes := _axes_allowed(array, grid)) is not None]
    shared = set(every).intersection(*verdicts)
    if len(shared) == 1:
        return shared.pop()
    if shared == set(every) and (not verdicts or all(array.ndim > 1 for array in inputs)):
        return every[-1]
    names = [k if name is None else name for k, name in enumerate(grid.axis_names())]
    raise ValueError(
        f"the labels of x do not single out one of y's axes {names}; say with dim= or axis= along "
        "which the series run"
    )


def _axes_allowed(x: Labelled, grid: Grid) -> set[int] | None:
    """The axes of y along which this input's labels let it run. None if they say nothing."""
    if found := {k for axis in x.axes if axis.role != "columns" for k in grid.matches(axis)}:
        return found
    if not x.axes or x.axes[0].dim is not None or x.ndim > 2:
        return None
    own = x.axes[0]
    if own.role == grid.axes[0].role == "rows":
        return {0}  # where any indexes will be found to differ
    if x.ndim > 1 or own.is_numbering() or all(axis.labels is None for axis in grid.axes):
        return None
    # An index such as `frame.index.year` was made from one of the axes, but does not say which.
    is_clear = own.role == "own values" and grid.shape.count(x.shape[0]) < 2
    return None if is_clear else set()


def _inputs_in(x: Labelled, grid: Grid, along: int) -> Inputs:
    shape, last = grid.shape, x.ndim - 1
    if x.dims and grid.dims:
        extra = [k for k, axis in enumerate(x.axes) if not grid.matches(axis)]
        axis = extra[0] if len(extra) == 1 and last > 0 else None
    else:
        is_shared_matrix = last == 1 and x.shape[0] == shape[along] and x.shape != shape
        has_inputs = is_shared_matrix and (len(shape) != 2 or x.shape[1] > 1)
        axis = last if has_inputs or (x.shape and x.shape[:-1] == shape) else None
    if axis is None:
        return Inputs([x], [x.name] if x.name else ())
    size = x.shape[axis]
    names = x.axes[axis].input_names(size) if x.axes else None
    return each_along(x, axis, None, names or [f"x{i}" for i in range(size)])


def _check_shape(own: tuple[int, ...], shape: tuple[int, ...], axis: int, name: str) -> None:
    pairs = zip(own, shape, strict=False)
    is_like_y = len(own) == len(shape) and all(a in (1, b) for a, b in pairs)
    if not is_like_y and own not in ((), (shape[axis],)):
        raise ValueError(
            f"{name} must have one value for each of the {shape[axis]} rows along axis {axis}, or "
            f"y's shape {shape}; got {own}. Choose the axis with axis= or dim="
        )


def _arranged(values: NDArray[Any], shape: tuple[int, ...], axis: int) -> NDArray[Any]:
    """Rows along the first axis, and series along a second unless they all share the values."""
    rows = shape[axis]
    if values.ndim == 0:
        return np.broadcast_to(values, rows)
    if values.shape == (rows,):
        return values
    if values.ndim == 2 and values.shape == shape:  # the same as below, and much quicker
        return values.T if axis else values
    if values.size == values.shape[axis] == rows:
        return values.reshape(rows)
    spread = np.moveaxis(np.broadcast_to(values, shape), axis, 0)
    return spread.reshape(rows, math.prod(spread.shape[1:]))
