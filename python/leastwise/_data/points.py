"""Points at which a fit is asked something, matched to the fit's inputs."""

from typing import Any

import numpy as np

from leastwise._data.columns import Column, Columns, Data
from leastwise._data.containers import read, read_real
from leastwise._data.dataset import read_weighting, single_column
from leastwise._data.grid import Grid
from leastwise._data.inputs import Inputs, axis_naming_inputs, inputs_along, separate_inputs
from leastwise._data.labelled import Labelled
from leastwise._data.schema import Schema
from leastwise._data.times import tick_of


def place_points(x: Data, schema: Schema) -> tuple[Inputs, Grid]:
    """The inputs on the grid that they span, in memory or in Dask."""
    inputs = (separate_inputs(x, schema) or _inputs_in(read(x, "x"), schema)).conformed(schema)
    grid = Grid(inputs.arrays[0].shape[:-1]) if inputs.is_matrix else Grid.spanning(inputs.arrays)
    return Inputs([*map(grid.place, inputs.arrays)], inputs.names, inputs.is_matrix), grid


def _inputs_in(array: Labelled, schema: Schema) -> Inputs:
    if array.axes and (axis := axis_naming_inputs(array, schema)) is not None:
        return inputs_along(array, axis, schema)
    count = len(schema.inputs)
    if count == 1 and not (schema.is_of_matrix and array.shape[1:] == (1,)):
        return Inputs([array])
    inputs = inputs_along(array, array.ndim - 1, schema) if array.shape else None
    if inputs is None or array.shape[-1] != count:
        raise ValueError(f"x must have {count} inputs on its last axis, got shape {array.shape}")
    return inputs


def read_points(x: Data, schema: Schema) -> tuple[Columns, Grid]:
    """Points of any shape as columns, and their grid."""
    if type(x) is np.ndarray and x.dtype.kind in "fiub" and schema.takes_numbers:
        count = len(schema.inputs)
        if x.ndim and x.shape[1:] == (() if count == 1 else (count,)):  # as the core takes them
            return x, Grid(x.shape[:1])
    inputs, grid = place_points(x, schema)
    if inputs.is_matrix:
        values = inputs.arrays[0].values
        return values.reshape(-1, values.shape[-1]) if values.ndim != 2 else values, grid
    return [_flat(grid.broadcast(array)) for array in inputs.arrays], grid


def _flat(array: Labelled) -> Column:
    return (array if array.ndim == 1 else array.rearranged(lambda v: v.reshape(-1))).column()


def read_levels(y: Data, schema: Schema) -> tuple[Column, Grid]:
    """Values of y to invert. Bare numbers are in the unit in which the fit predicts."""
    levels = schema.conform_y(read_real(y, "y"))
    grid = Grid(levels.shape, [levels])
    return _flat(grid.place(levels)), grid


def read_x_values(values: Data, title: str, schema: Schema) -> Column:
    """A few values of a curve's one input, such as the ends of a range."""
    return _flat(schema.inputs[0].conform(read_real(values, title)))


def _for_each_point(array: Labelled, grid: Grid) -> Labelled:
    is_labelled = bool(array.dims)
    array = grid.place(single_column(array) if len(grid.shape) == 1 else array)
    if array.shape not in ((), grid.shape) and not (is_labelled and len(grid.shape) > 1):
        raise ValueError(
            f"{array.title} has shape {array.shape}, where there are {grid.shape} points"
        )
    return array


def read_counts(readings: Data, grid: Grid) -> Any:
    """Of how many readings each new value is the mean."""
    counts = _for_each_point(read_real(readings, "readings"), grid).floats()
    if (bad := counts[(counts < 1) | (counts != np.floor(counts)) | (counts == np.inf)]).size:
        raise ValueError(f"readings must be a whole number from 1 up, got {bad[0]:g}")
    return counts


def read_noise(weights: Data, sigma: Data, grid: Grid, schema: Schema) -> Any:
    """Whichever of the two is given for new measurements, as floats that broadcast to the grid."""
    (array,) = (a for a in read_weighting(weights, sigma, schema.response.unit) if a is not None)
    title, array = array.title, _for_each_point(array, grid)
    values = array.floats()
    if array.dtype.kind == "m" and title == "sigma" and schema.response.kind != "f":
        scale = tick_of(array.dtype) / schema.response.time_unit
        values = np.where(np.isnat(array.values), np.nan, values * scale)
    elif array.dtype.kind in "Mm":
        raise ValueError(f"{title} must be numbers, got dtype {array.dtype}")
    if (bad := values[(values <= 0) | (values == np.inf)]).size:
        raise ValueError(f"{title} must be positive and finite, got {bad[0]}")
    return values
