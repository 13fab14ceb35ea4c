"""A model that has been matched to the columns of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leastwise import _core
from leastwise._data.coding import Code
from leastwise._data.keys import Levels
from leastwise._models.callables import term_names
from leastwise._models.terms import (
    Categorical,
    Functions,
    Model,
    Polynomial,
    Product,
    Sum,
    Without,
    leaves,
)


def as_levels(values: Sequence[Any]) -> Levels:
    is_uniform = len({*map(type, values)}) == 1 and isinstance(values[0], int | float | np.generic)
    return Levels(np.array(values) if is_uniform else np.fromiter(values, object, len(values)))


@dataclass(frozen=True, repr=False, eq=False)
class Bound(Model):
    """Each part of `model` names its columns among the inputs, and has its levels or knots."""

    model: Model
    inputs: tuple[str, ...]
    codes: tuple[Code, ...]
    absorbed: tuple[str, ...] = ()

    @property
    def _shown(self) -> Model:
        return self.model

    @property
    def _codes(self) -> Sequence[Code]:
        return self.codes

    @cached_property
    def _calendars(self) -> list[str]:
        return [calendar for leaf in leaves(self.model) for calendar in leaf._calendars]

    @cached_property
    def _native(self) -> _core.Model:
        functions = [
            f for leaf in leaves(self.model) if isinstance(leaf, Functions) for f in leaf.functions
        ]
        native = self._native_of(self.model, iter(term_names(functions)))
        if not self.absorbed:
            return native
        columns = [*map(self.inputs.index, self.absorbed)]
        counts = [len(code.values) for k in columns if isinstance(code := self.codes[k], Levels)]
        return _core.Model.sum([_core.Model.absorbed(columns, counts), native])

    def _native_of(self, model: Model, names: Iterator[str]) -> _core.Model:
        if isinstance(model, Sum):
            return _core.Model.sum([self._native_of(part, names) for part in model.parts])
        if isinstance(model, Product):
            return _core.Model.product(
                [self._native_of(f, names) for f in model.factors], model.first_runs_fastest
            )
        if isinstance(model, Without):
            return self._native_of(model.model, names).without(model.terms)
        if isinstance(model, Categorical):
            native = _core.Model.categorical(as_levels(model.levels or ()).names())
        else:
            native = _core.Model.sum(model._native_parts(names))
        columns = [self.inputs.index(str(name)) for name in model.of or ()]
        is_whole = (
            columns == [*range(len(self.inputs))]
            and model in self.model._parts
            and not self._is_composite
        )
        is_constant = isinstance(model, Polynomial) and model.degree == 0
        return native if is_whole or is_constant else native.of_columns(columns)

    @cached_property
    def _is_composite(self) -> bool:
        return bool(self.absorbed) or any(
            part._is_open or part.of not in (None, self.inputs) for part in self.model._parts
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bound) and (self.model, self.inputs, self.absorbed) == (
            other.model,
            other.inputs,
            other.absorbed,
        )

    def __hash__(self) -> int:
        return hash(self.model)

    def __repr__(self) -> str:
        return repr(self.model)
