"""Finds the inputs in x: a frame's columns, a tuple's arrays, or one axis of an array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise import _core
from leastwise._data.coding import coded
from leastwise._data.columns import Data
from leastwise._data.containers import read
from leastwise._data.frames import frame_of, is_column, matrix_in_place
from leastwise._data.labelled import Axis, Labelled
from leastwise._data.scalars import as_real
from leastwise._data.schema import Schema, Variable


class Inputs(NamedTuple):
    arrays: list[Labelled]  # one for each input, or one matrix of bare numbers
    names: Sequence[str] = ()
    is_matrix: bool = False  # its last axis, which has no `Axis`, then runs over the inputs
    is_table: bool = False
    is_coded: bool = False  # whether keys have been replaced by their numbers

    def conformed(self, schema: Schema | None) -> "Inputs":
        """As real numbers or times: in the units of a fit, or else ready to be fitted."""
        if schema is not None and schema.codes and not self.is_coded and not self.is_matrix:
            return (
                _coded(self.arrays, self.names, schema)
                ._replace(is_table=self.is_table)
                .conformed(schema)
            )
        for array in self.arrays if schema is None else ():
            refuse_categories(array)
        if self.is_matrix and schema is not None and schema.codes:
            return each_along(self.arrays[0], self.arrays[0].ndim - 1, None, self.names).conformed(
                schema
            )
        arrays = [*map(as_real, self.arrays)]
        if self.is_matrix:
            if _is_bare(arrays[0]) and (schema is None or schema.takes_numbers):
                return self
            return each_along(arrays[0], arrays[0].ndim - 1, None, self.names).conformed(schema)
        # Where their number is wrong, the core says so.
        if schema is not None and len(arrays) == len(schema.all_names):
            arrays[: len(schema.inputs)] = map(Variable.conform, schema.inputs, arrays)
        return Inputs(arrays, self.names, is_coded=self.is_coded)


def _coded(columns: Sequence[Data], names: Sequence[str], schema: Schema) -> Inputs:
    if len(columns) != len(schema.inputs):
        raise ValueError(
            f"the model was fitted to {len(schema.inputs)} inputs, but x has {len(columns)}"
        )
    is_lazy = [isinstance(c, Labelled) and type(c.values) is not np.ndarray for c in columns]
    if any(is_lazy):  # each block is coded as it is computed
        return Inputs([*map(read, columns, schema.names)], names, is_coded=True)
    order = [*range(len(columns)), *schema.twins]
    arrays = [
        coded(columns[k], code, schema.names[k])
        for k, code in zip(order, schema.codes, strict=True)
    ]
    return Inputs(arrays, names and [*names, *schema.all_names[len(columns) :]], is_coded=True)


def _is_bare(array: Labelled) -> bool:
    return array.mask is None and array.quantity is None and array.dtype.kind in "fiub"


def refuse_categories(array: Labelled) -> None:
    if array.is_category:
        name = array.name if array.name and array.title == "x" else array.title
        raise TypeError(
            f"{name} holds categories, which a curve would misread; use Categorical, with levels "
            "in "
            "a stream, or cast the column to numbers"
        )


def has_text_labels(axis: Axis) -> bool:
    labels = axis.labels
    is_data = axis.role == "own values"
    return labels is not None and not is_data and len(labels) > 0 and isinstance(labels[0], str)


def holds_columns(items: Sequence[Data]) -> bool:
    """Whether a tuple or a list holds one array for each input, and not the rows."""
    if not 0 < len(items) <= _core.MAX_TERMS:
        return False
    if not any(getattr(item, "ndim", 0) or is_column(item) for item in (items[0], items[-1])):
        return False
    first = read(items[0], "x")
    is_row = bool(first.axes) and has_text_labels(first.axes[-1])  # as those of a frame are
    if type(items) is tuple:
        return bool(first.name) or not is_row
    return bool(first.name) and not is_row


def separate_inputs(x: Data, schema: Schema | None) -> Inputs | None:
    """The inputs, if x holds them apart. With a schema, only those that it names."""
    if (type(x) is np.ndarray and x.dtype.names is None) or is_column(x):
        return None
    if isinstance(x, Inputs):
        return x
    if (matrix := matrix_in_place(x, "x")) is not None:
        return inputs_along(matrix, 1, schema)._replace(is_table=True)
    if frame := frame_of(x, "x"):
        names = frame.names
        order = (schema and schema.positions_in(names)) or range(len(names))
        if not order:
            raise ValueError("x has no columns")
        if schema is not None and schema.codes:
            found = _coded([frame.columns[k] for k in order], [names[k] for k in order], schema)
            return found._replace(is_table=frame.is_table)
        arrays = [read(frame.columns[k], names[k]) for k in order]
        return Inputs(arrays, [names[k] for k in order], is_table=frame.is_table)
    takes_several = schema is None or len(schema.inputs) > 1
    if type(x) not in (tuple, list) or not takes_several or not holds_columns(x):
        return None
    arrays = [read(item, f"input {k} of x") for k, item in enumerate(x)]
    names = [array.name for array in arrays]
    if not all(names) or len(set(names)) < len(names):
        return Inputs(arrays)
    order = (schema and schema.positions_in(names)) or range(len(names))
    return Inputs([arrays[k].replace(title=names[k]) for k in order], [names[k] for k in order])


def axis_naming_inputs(array: Labelled, schema: Schema) -> int | None:
    """The axis whose labels name every input of a fit, as those of a frame's row do."""
    is_single = len(schema.inputs) == 1
    if is_single and (not schema.is_named or array.name == schema.names[0]):
        return None
    for k in reversed(range(len(array.axes))):
        axis = array.axes[k]
        if axis.is_numbering() and axis.dim is None:
            continue
        is_short = array.shape[k] <= _core.MAX_TERMS
        if is_short and schema.is_among(axis.input_names(array.shape[k]) or ()):
            return k
    return None


def inputs_along(array: Labelled, axis: int, schema: Schema | None) -> Inputs:
    """The inputs that lie along one axis, in the order of any schema."""
    size, own = array.shape[axis], array.axes[axis] if array.axes else Axis()
    names = own.input_names(size)
    is_positional = own.labels is None or (own.role != "columns" and own.is_numbering())
    order = None
    if schema is not None and names is not None:
        if is_positional and not schema.is_among(names):
            names = None
        order = schema.positions_in(names)
    if size == 1 and names is None and schema is None:
        names = ["x0"]  # so that such a matrix later predicts one value for each row
    is_last = axis == array.ndim - 1 and (axis == 1 or not array.axes)
    if _is_bare(array) and is_last and order is None:
        title = names[0] if names else array.title
        return Inputs([array.replace(axes=array.axes[:-1], title=title)], names or (), True)
    return each_along(array, axis, order, names or ())


def each_along(array: Labelled, axis: int, order: list[int] | None, names: Sequence[str]) -> Inputs:
    chosen = order or range(array.shape[axis])
    arrays = [array.along(axis, k, names[k] if names else "") for k in chosen]
    return Inputs(arrays, [names[k] for k in chosen] if names else ())
