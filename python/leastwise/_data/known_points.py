"""The points of `through=` and the limits of `bounds=`, matched to inputs and terms by name."""

from collections.abc import Callable

import numpy as np

from leastwise._data.columns import Column, Columns, Data
from leastwise._data.containers import read, read_bare, read_real
from leastwise._data.frames import frame_of, is_column
from leastwise._data.labelled import Axis, column_names, library_of
from leastwise._data.schema import Schema


def _by_label(values: Data) -> dict[str, Data] | None:
    """The items of a mapping, a named tuple, or a labelled row of pandas or xarray."""
    if type(values) in (list, tuple, float, int):
        return None
    if frame := frame_of(values, "through"):
        return dict(zip(frame.names, frame.columns, strict=True))
    if not is_column(values) and library_of(values) != "xarray":
        return None
    axes = read(values, "through").axes
    axis = axes[0] if len(axes) == 1 and axes[0].role != "own values" else Axis()
    return (
        None if axis.is_numbering() else dict(zip(column_names(axis.labels), values, strict=True))
    )


def _is_scalar(value: Data) -> bool:
    return isinstance(value, float | int | str | bytes) or not np.iterable(value)


def _scalars(part: Data, schema: Schema) -> list[Data]:
    """Those in a point such as (x, y), (x0, x1, y), ((x0, x1), y) or ({"a": 1, "b": 2}, y)."""
    if (labelled := _by_label(part)) is not None:
        items = [*labelled.values()]
        return [items[k] for k in schema.positions_in([*labelled]) or range(len(items))]
    return [part] if _is_scalar(part) else [s for item in part for s in _scalars(item, schema)]


def _point(point: Data, schema: Schema) -> list[Data]:
    """The inputs and then y, which in a labelled point has y's name or is the one other item."""
    labelled = _by_label(point)
    if labelled is None or not schema.is_among([*labelled]):
        return _scalars(point, schema)
    others = [name for name in labelled if name not in schema.names]
    if (response := others[0] if len(others) == 1 else schema.response.name) not in others:
        raise ValueError(f"through needs one value of y beside the inputs, but has {others}")
    return [labelled[name] for name in (*schema.names, response)]


def read_known_points(through: Data, schema: Schema) -> tuple[Columns, Column] | None:
    is_list = type(through) in (list, tuple)
    if not is_list and (frame_of(through, "through") or not np.iterable(through)):
        raise TypeError(f"through must be a list of points (x, y), got {type(through).__name__}")
    if not (listed := [*through]):
        return None
    is_one_point = _is_scalar(listed[-1])
    alone = through if hasattr(through, "__len__") else listed
    points = [_point(point, schema) for point in ([alone] if is_one_point else listed)]
    if len(points[0]) < 2 or len(set(map(len, points))) > 1:
        raise ValueError(f"through must be a list of points (x, y), got {through!r}")
    *x, y = [read_real([*values], "through") for values in zip(*points, strict=True)]
    if len(x) == len(schema.inputs):  # else the core gives both counts
        x = [variable.conform(array) for variable, array in zip(schema.inputs, x, strict=True)]
    return [array.column() for array in x], schema.conform_y(y).column()


def read_limits(
    given: Data, side: str, free: float, terms: Callable[[], list[str]]
) -> float | list[float]:
    """One limit for all the terms, or one for each. A missing one, or a term not named, is free."""
    if given is None or type(given) is int or type(given) is float:
        return free if given is None else float(given)
    title = f"the {side} bounds"
    if (labelled := _by_label(given)) is not None:
        names = terms()
        if unknown := [name for name in labelled if name not in names]:
            raise ValueError(
                f"{title} name {unknown[0]}, but the terms are {names}; use those names"
            )
        given = [labelled.get(name) for name in names]
    array = read_bare(given, title, "give bare numbers in the units of the coefficients")
    if array.ndim > 1:
        raise ValueError(f"{title} have shape {array.shape}, but need one for each term")
    values = array.values.astype(np.float64)
    limits: float | list[float] = (
        values if array.mask is None else np.where(array.mask, free, values)
    ).tolist()
    return limits
