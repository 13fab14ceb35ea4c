"""The rows of one fit: x, y and the weights, matched by their labels and flattened."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise._data.coding import coded
from leastwise._data.columns import Column, Columns, Data, changed, each_column, values_of
from leastwise._data.containers import read, read_real
from leastwise._data.frames import frame_of
from leastwise._data.grid import Grid
from leastwise._data.inputs import (
    Inputs,
    axis_naming_inputs,
    has_text_labels,
    inputs_along,
    separate_inputs,
)
from leastwise._data.labelled import Axis, Labelled
from leastwise._data.quantities import in_unit
from leastwise._data.schema import Schema
from leastwise._data.settings import DEFAULTS, Settings

# The first three arguments of the core's calls.
Dataset = tuple[Columns, Column, Settings | None]

_ARRAY = np.ndarray


class Rows(NamedTuple):
    """Single values and flat arrays, in memory or in Dask, and the grid that they came from."""

    inputs: Inputs
    response: Labelled
    weights: Labelled | None
    sigma: Labelled | None
    grid: Grid
    shape: tuple[int, ...]  # of y as it was given
    sigma_x: Labelled | None = None

    @property
    def row_labels(self) -> Axis:
        return self.grid.axes[0] if len(self.shape) == 1 else Axis()

    def dataset(self, settings: Settings | None) -> Dataset:
        size = self.response.values.size

        def column(array: Labelled) -> Column:
            whole = array if array.ndim else array.rearranged(lambda v: np.broadcast_to(v, size))
            return whole.column()

        arrays = self.inputs.arrays
        x = arrays[0].values if self.inputs.is_matrix else [*map(column, arrays)]
        weighting = (
            None if a is None else column(a) for a in (self.weights, self.sigma, self.sigma_x)
        )
        return (
            x,
            column(self.response),
            with_labels(settings, self.inputs, self.response, *weighting),
        )


def with_labels(
    settings: Settings | None,
    inputs: Inputs,
    response: Labelled,
    weights: Column | None,
    sigma: Column | None,
    sigma_x: Column | None = None,
) -> Settings:
    settings = settings or DEFAULTS
    units = [array.unit for array in inputs.arrays]
    return settings._replace(
        weights=weights,
        sigma=sigma,
        sigma_x=sigma_x,
        input_names=inputs.names,
        response_name=response.name,
        input_units=units if any(units) else (),
        response_unit=response.unit,
    )


def read_dataset(
    x: Data,
    y: Data,
    weights: Data,
    sigma: Data,
    settings: Settings | None,
    schema: Schema | None = None,
) -> Dataset:
    """Rows in memory, to be fitted, or with a schema to be matched to a fit."""
    if settings is not None and (coding := settings.coding) is not None:
        frame = frame_of(x, "x")
        columns = dict(zip(frame.names, frame.columns, strict=True)) if frame else {}
        x = Inputs(
            [
                coded(columns[name], code, name, name in coding.strict)
                for name, code in coding.codes.items()
            ],
            [*coding.codes],
        )
        dataset = read_rows(x, y, weights, sigma).dataset(settings)
        return with_clusters(dataset) if coding.has_clusters else dataset
    if are_plain(x, y) and weights is sigma is None and (schema is None or schema.takes_numbers):
        return x, y, settings
    return read_rows(x, y, weights, sigma, schema).dataset(settings)


def with_clusters(dataset: Dataset) -> Dataset:
    """The last input becomes the clusters. A row without one is left out, or else is an error."""
    x, y, settings = dataset
    settings, (*inputs, clusters) = settings or DEFAULTS, each_column(x)
    if isinstance(clusters, tuple) and settings.omit_missing:
        gaps = clusters[1].reshape(len(clusters[1]), *[-1] * (values_of(y).ndim - 1))
        y = (
            values_of(y),
            np.broadcast_to(gaps | y[1] if isinstance(y, tuple) else gaps, values_of(y).shape),
        )
    names = settings.input_names[:-1]
    is_unnamed = [*names] == ["x"]
    return (
        inputs,
        y,
        settings._replace(
            clusters=clusters,
            input_names=() if is_unnamed else names,
            input_units=settings.input_units[:-1],
        ),
    )


def are_plain(x: Data, y: Data) -> bool:
    """Whether the core can take them as they are: they have no labels, and need no name."""
    return (
        type(x) is type(y) is _ARRAY
        and x.dtype.kind in "fiub"
        and y.dtype.kind in "fiub"
        and y.ndim == 1
        and (x.ndim == 1 or (x.ndim == 2 and x.shape[1] > 1))
    )


def read_weighting(weights: Data, sigma: Data, unit: str) -> list[Labelled | None]:
    """The weights and sigma of a y in this unit."""
    return [
        None if given is None else in_unit(read_real(given, title), unit, "y", power)
        for given, title, power in [(weights, "weights", -2), (sigma, "sigma", 1)]
    ]


def read_sigma_x(sigma_x: Data, unit: str) -> Labelled | None:
    """For an x in this unit."""
    return None if sigma_x is None else in_unit(read_real(sigma_x, "sigma_x"), unit, "x", 1)


def read_rows(
    x: Data,
    y: Data,
    weights: Data,
    sigma: Data,
    schema: Schema | None = None,
    *,
    sigma_x: Data = None,
) -> Rows:
    response = single_column(read_real(y, "y"))
    if schema is not None:
        response = schema.conform_y(response)
    shape = response.shape
    inputs = inputs_beside(x, response, schema).conformed(schema)
    unit = response.unit if schema is None else schema.response.unit
    x_unit = (inputs.arrays if schema is None else schema.inputs)[0].unit
    given = [*read_weighting(weights, sigma, unit), read_sigma_x(sigma_x, x_unit)]
    weighting = [None if a is None else single_column(a) for a in given]
    arrays = [response, *inputs.arrays, *(a for a in weighting if a is not None)]
    grid = Grid(shape or (1,), arrays)
    like = _lazy_grid(arrays, grid) if len(shape) > 1 else None
    if inputs.is_matrix:
        matrix = grid.place(inputs.arrays[0])
        width = matrix.shape[-1]
        flat = [matrix.rearranged(lambda v: v if v.ndim == 2 else v.reshape(-1, width))]
    else:
        flat = [flattened(array, grid, like) for array in inputs.arrays]
    response = flattened(response, grid, like)
    weights, sigma, sigma_x = (None if a is None else flattened(a, grid, like) for a in weighting)
    return Rows(
        Inputs(flat, inputs.names, inputs.is_matrix), response, weights, sigma, grid, shape, sigma_x
    )


def _lazy_grid(arrays: list[Labelled], grid: Grid) -> Any:
    """A Dask array of the grid's shape, whose chunks the others can follow."""
    lazy = [a for a in arrays if type(a.values) is not _ARRAY and a.ndim <= len(grid.shape)]
    return grid.broadcast(grid.place(lazy[0])).values if lazy else None


def flattened(array: Labelled, grid: Grid, like: Any = None) -> Labelled:
    """One value for each point of the grid, in C order. A single value stays one."""
    array = grid.place(array)
    if len(grid.shape) == 1 and array.ndim > 1:
        raise ValueError(f"{array.title} must be one-dimensional, got shape {array.shape}")
    if len(grid.shape) == 1 or not array.ndim:
        return array
    whole = grid.broadcast(array)
    if like is not None:
        whole = array.rearranged(lambda values: np.broadcast_arrays(values, like)[0])
    return whole.rearranged(lambda values: values.reshape(-1))


def single_column(array: Labelled) -> Labelled:
    """A frame of one column stands for that column."""
    if not array.axes or array.axes[-1].role != "columns" or array.ndim == 1:
        return array
    names = array.axes[-1].input_names(0) or []
    if len(names) != 1:
        raise ValueError(
            f"{array.title} must be one column, but has {names}; pick one, or call fit_many for a "
            "fit to each"
        )
    return array.along(array.ndim - 1, 0, names[0]).replace(title=array.title)


def inputs_beside(x: Data, y: Labelled, schema: Schema | None) -> Inputs:
    rank = y.ndim
    if inputs := separate_inputs(x, schema):
        if inputs.is_table and rank > 1:
            raise ValueError(
                f"x is a table, so y must be one-dimensional, got shape {y.shape}; for a fit to "
                "each column of y, call fit_many"
            )
        return inputs
    array = read(x, "x")
    axis = _input_axis(array, y, schema)
    if axis == rank == 1 and array.shape[0] != y.shape[0] == array.shape[1]:
        raise ValueError(
            f"lengths differ: x has {array.shape[0]} rows and y has {y.shape[0]}; transpose x, or "
            "give one array for each input in a tuple or a dict"
        )
    if axis is not None:
        return inputs_along(array, axis, schema)
    is_by_name = array.dims and y.dims
    if not is_by_name and (array.ndim > 1 or rank > 1 or array.ndim < rank):
        raise ValueError(_shape_advice(array.shape, y.shape))
    return Inputs([array], [array.name] if array.name else ())


def _input_axis(x: Labelled, y: Labelled, schema: Schema | None) -> int | None:
    """The axis of x that runs over the inputs, unless x is a single input."""
    rank, last = y.ndim, x.ndim - 1
    if x.dims and y.dims:
        extra = [k for k, axis in enumerate(x.axes) if axis.dim not in y.dims]
        return extra[0] if len(extra) == 1 and last > 0 else None
    if rank == 0 and last in (0, 1):  # one row
        is_one_value = x.shape == (1,) and not (x.axes and has_text_labels(x.axes[0]))
        return None if is_one_value else last
    if last != rank or rank == 0:
        return None
    if schema is not None and (named := axis_naming_inputs(x, schema)) is not None:
        return named
    if rank == 1 and x.axes and y.axes and not y.axes[0].is_numbering():
        rows = Grid(x.shape, [x]).matches(y.axes[0])
        return 0 if rows == [1] else 1
    if rank > 1 and x.shape[:-1] != y.shape:
        return None
    return last


def _shape_advice(x_shape: tuple[int, ...], y_shape: tuple[int, ...]) -> str:
    if len(y_shape) <= 1:
        return f"x must have shape (rows,) or (rows, inputs), got {x_shape}"
    return (
        f"y must be one-dimensional, got shape {y_shape}, unless x is a dict of arrays or has that "
        f"shape and an axis of inputs; x has shape {x_shape}. For a fit to each series in y, call "
        "fit_many"
    )


def schema_of(dataset: Dataset) -> Schema:
    """That of a fit to these rows, apart from the length of its time unit."""
    x, y, settings = dataset
    settings = settings or DEFAULTS
    columns = [*each_column(x), y]
    blanks = [""] * (len(columns) - 1)
    names = [*(settings.input_names or blanks), settings.response_name]
    units = [*(settings.input_units or blanks), settings.response_unit]
    kinds = [kind if (kind := values_of(c).dtype.kind) in "Mm" else "f" for c in columns]
    return Schema([(n, k, 1, u) for n, k, u in zip(names, kinds, units, strict=True)])


def _with_arrays(dataset: Dataset, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Dataset:
    x, y, settings = dataset
    if settings is not None:
        given = settings.weights, settings.sigma, settings.sigma_x, settings.clusters
        weights, sigma, sigma_x, clusters = (
            None if c is None else changed(c, change) for c in given
        )
        settings = settings._replace(
            weights=weights, sigma=sigma, sigma_x=sigma_x, clusters=clusters
        )
    return [changed(column, change) for column in each_column(x)], changed(y, change), settings


def take_rows(dataset: Dataset, rows: NDArray[Any] | slice) -> Dataset:
    return _with_arrays(dataset, lambda array: array[rows])


def copy_rows(dataset: Dataset) -> Dataset:
    return _with_arrays(dataset, np.copy)
