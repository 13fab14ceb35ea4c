"""Names and checks for the user's own basis functions."""

from collections import Counter
from collections.abc import Callable, Sequence
from types import MethodType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leastwise._inputs import Column, as_array, as_column


def term_names(functions: Sequence[Callable[..., ArrayLike]]) -> list[str]:
    """Each function's own name. Lambdas, and functions that share a name, are numbered."""
    names = [getattr(getattr(f, "func", f), "__name__", type(f).__name__) for f in functions]
    counts = Counter(names)
    return [
        f"f{number}" if name == "<lambda>" else name if counts[name] == 1 else f"{name}{number}"
        for number, name in enumerate(names, 1)
    ]


def identity(function: object) -> int:
    """The same for equal functions, so that the core can tell when two models share one."""
    return hash(function) if isinstance(function, MethodType) else id(function)


def checked(function: Callable[..., ArrayLike], name: str) -> Callable[..., Column]:
    """The function as the core calls it: one real value for each row, or an error naming it."""
    label = f"basis function {name}"

    def call(*inputs: NDArray[np.float64]) -> Column:
        shape = inputs[0].shape
        try:
            result = function(*inputs)
        except Exception as error:
            raise ValueError(f"{label} raised {type(error).__name__}: {error}") from error
        if type(result) is np.ndarray and result.dtype is inputs[0].dtype and result.shape == shape:
            return result
        if result is None:
            raise TypeError(f"{label} returned None")
        values = as_array(result, f"the result of {label}")
        if values.ndim == 0:
            return np.broadcast_to(values, shape)
        if values.shape != shape:
            raise ValueError(f"{label} returned shape {values.shape} for inputs of shape {shape}")
        return as_column(values, label)

    return call
