"""Regression by formula."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from leastwise._api.fit import fit
from leastwise._backends.tables import columns_of
from leastwise._data.columns import Data
from leastwise._data.containers import read_bare
from leastwise._data.keys import holds_keys
from leastwise._data.lazy import is_lazy
from leastwise._models.expressions import Expression
from leastwise._models.formulas import columns_used, read_formula
from leastwise._results.fit import Fit


def _evaluated(expression: Expression, columns: dict[str, Data]) -> Data:
    used = [columns[name] for name in expression.columns]
    if any(map(is_lazy, used)):
        found = expression(*(column.astype(np.float64) for column in used))
        return found.rename(expression.text) if hasattr(found, "rename") else found
    arrays = [*map(partial(read_bare, remedy="give bare numbers"), used, expression.columns)]
    if any(array.dtype.kind in "Mm" for array in arrays):
        raise TypeError(f"the response {expression.text} needs numbers, but has times")
    values = expression(*(array.floats() for array in arrays))
    return arrays[0].replace(values=values, mask=None, name=expression.text, title=expression.text)


def regress(formula: str, data: Data, **options: Any) -> Fit:
    """Fit one of R's formulas, such as "log(wage) ~ educ + C(job) * age", to a frame or a dict.

    The formula becomes a model of this library's terms. Nothing in it is run as code.

    Args:
        options: Those of `fit`, in which a string names a column.
    """
    columns = columns_of(data)
    if columns is None:
        raise TypeError(f"data must be a frame or a dict of columns, got {type(data).__name__}")
    absorb = options.get("absorb")
    taken = [options.get(name) for name in ("weights", "sigma", "sigma_x", "cluster")]
    taken += absorb if isinstance(absorb, list | tuple) and len(absorb) < len(columns) else [absorb]
    free = [
        name
        for name in columns
        if not any(name is other or (isinstance(other, str) and name == other) for other in taken)
    ]
    response, model = read_formula(
        formula, [*columns], free, lambda name: holds_keys(columns[name]), absorb is not None
    )
    return fit(
        data,
        response if isinstance(response, str) else _evaluated(response, columns),
        model,
        **options,
    )


def formula_columns(formula: str, columns: Sequence[str]) -> list[str]:
    """Which of these columns a formula uses, so that no others need be read.

    Those of the response come first. A dot stands for all the others.
    """
    return columns_used(formula, columns)
