"""Names and checks for the user's own basis functions."""

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from types import MethodType

import numpy as np
from numpy.typing import ArrayLike

from leastwise._data.columns import Column, Data
from leastwise._data.containers import read_bare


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


def with_parameters(
    function: Callable[..., ArrayLike],
) -> tuple[Callable[..., ArrayLike], list[str], int]:
    """The function as one of positional arguments, their names, and how many it needs."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # many built-in functions have none
        return function, [], 0
    if any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return function, [], 0
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    needed = [p.name for p in positional if p.default is p.empty]
    keywords = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty]
    if not keywords:
        return function, [p.name for p in positional], len(needed)

    def by_position(*columns: Data) -> ArrayLike:
        named = zip(keywords, columns[len(needed) :], strict=True)
        return function(*columns[: len(needed)], **dict(named))

    return by_position, needed + keywords, len(needed + keywords)


def as_values(name: str, result: Data, rows: int) -> Column:
    """One real value for each row from what a function returned or raised, or an error."""
    label = f"basis function {name}"
    if isinstance(result, Exception):
        raise ValueError(f"{label} raised {type(result).__name__}: {result}") from result
    if isinstance(result, BaseException):
        raise result
    if result is None:
        raise TypeError(f"{label} returned None")
    values = read_bare(result, f"the result of {label}", "return bare numbers")
    if values.shape not in ((), (rows,)):
        raise ValueError(f"{label} returned shape {values.shape} for inputs of shape {(rows,)}")
    return values.rearranged(lambda array: np.broadcast_to(array, rows)).column()
