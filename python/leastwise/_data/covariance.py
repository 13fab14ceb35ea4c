"""The covariance matrix of y, matched to y's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise._data.columns import Data
from leastwise._data.containers import read_real
from leastwise._data.labelled import Axis
from leastwise._data.quantities import in_unit


def read_covariance(cov_y: Data, rows: Axis, unit: str) -> NDArray[Any] | None:
    """For a y in this unit, whose rows have these labels."""
    if cov_y is None:
        return None
    matrix = in_unit(read_real(cov_y, "cov_y"), unit, "y", 2)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        advice = "; for variances alone, give their roots as sigma" if matrix.ndim < 2 else ""
        raise ValueError(f"cov_y must be a square matrix, got shape {matrix.shape}{advice}")
    values: NDArray[Any] = matrix.values if matrix.mask is None else matrix.floats()
    labels = rows.labels
    for k, axis in enumerate(matrix.axes):
        labels = axis.labels if labels is None and k == 0 else labels
        if labels is not None and axis.labels is not None and len(labels) == len(values):
            values = _in_order(values, k, list(axis.labels), list(labels))
    # The core reads columns, and the matrix is symmetric.
    return values.T if values.flags.c_contiguous else values


def _in_order(values: NDArray[Any], axis: int, given: list[Any], wanted: list[Any]) -> NDArray[Any]:
    position = {label: k for k, label in enumerate(given)}
    # The columns of a matrix that was read from a file often have names of their own.
    if given == wanted or (axis == 1 and position.keys().isdisjoint(wanted)):
        return values
    if len(position) < len(given) or position.keys() != set(wanted):
        row = next(i for i, label in enumerate(wanted) if label != given[i])
        raise ValueError(
            f"the labels of cov_y and y differ: position {row} is labelled {given[row]} and "
            f"{wanted[row]}; align them, or pair by position with to_numpy"
        )
    return np.take(values, [position[label] for label in wanted], axis)
