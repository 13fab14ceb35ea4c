"""Names and checks for the user's own basis functions."""

from collections import Counter
from collections.abc import Callable, Sequence
from types import MethodType

import numpy as np
from numpy.typing import ArrayLike

from leastwise._inputs import Column, Data, as_array, as_column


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


def as_values(name: str, result: Data, rows: int) -> Column:
    """One real value for each row from what a function returned or raised, or an error."""
    label = f"basis function {name}"
    if isinstance(result, Exception):
        raise ValueError(f"{label} raised {type(result).__name__}: {result}") from result
    if isinstance(result, BaseException):
        raise result
    if result is None:
        raise TypeError(f"{label} returned None")
    values = as_array(result, f"the result of {label}")
    if values.ndim == 0:
        return np.full(rows, values)
    if values.shape != (rows,):
        raise ValueError(f"{label} returned shape {values.shape} for inputs of shape {(rows,)}")
    return as_column(values, label)
