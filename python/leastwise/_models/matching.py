"""Matches models to the columns of a table: which they take, and which of those are keys."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise._data.coding import IGNORED, Code, twin_of, twin_sources
from leastwise._data.keys import Levels
from leastwise._models.bound import Bound, as_levels
from leastwise._models.callables import with_parameters
from leastwise._models.terms import (
    Categorical,
    Functions,
    Model,
    Polynomial,
    Spline,
    leaves,
    mapped,
    with_fields,
)


def column_named(wanted: str | int, names: Sequence[str]) -> str:
    if isinstance(wanted, int) and -len(names) <= wanted < len(names):
        return (
            names[names.index(f"x{wanted}")]
            if f"x{wanted}" in names and all(n[1:].isdecimal() for n in names)
            else names[wanted]
        )
    if wanted not in names:  # a fit's own model may name a twin
        wanted = next((name for name in names if twin_of(name) == wanted), wanted)
    if names.count(str(wanted)) > 1:
        raise ValueError(f"several columns are named {wanted}; rename them")
    if wanted not in names:
        raise ValueError(f"x has no column {wanted!r}; its columns are {[*names][:50]}")
    return str(wanted)


class Matching:
    """`defaults` are the columns that a model takes unless it says otherwise."""

    def __init__(
        self,
        models: Sequence[Model],
        names: Sequence[str],
        defaults: Sequence[str],
        is_key: Callable[[str], bool],
        absorbed: Sequence[str] = (),
        is_positional: bool = False,
    ) -> None:
        self._names, self._defaults, self._is_key, self.absorbed = (
            names,
            tuple(defaults),
            is_key,
            tuple(absorbed),
        )
        self._models = [mapped(model, self._matched) for model in models]
        self.twins = self._part_keys_from_numbers()
        self._leaves = [leaf for model in self._models for leaf in leaves(model)]
        self.taken = {str(name) for leaf in self._leaves for name in leaf.of or ()}
        self.taken |= {*self.absorbed}
        own = [name for name in names if name in self.taken or is_positional] or [*names[:1]]
        if clash := twin_sources(own):
            raise ValueError(f"the column {min(clash)} reads as the keys of another; rename it")
        self.inputs = [*own, *(twin_of(name) for name in own if twin_of(name) in self.twins)]
        categories = [leaf for leaf in self._leaves if isinstance(leaf, Categorical)]
        self.keys = [
            *dict.fromkeys([*(str((leaf.of or [""])[0]) for leaf in categories), *self.absorbed])
        ]
        self.given = {
            str(leaf.of[0]): as_levels(leaf.levels)
            for leaf in categories
            if leaf.of and leaf.levels
        }
        self.splined = [
            *dict.fromkeys(
                str(leaf.of[0])
                for leaf in self._leaves
                if isinstance(leaf, Spline) and leaf.of and leaf._is_open
            )
        ]

    def _part_keys_from_numbers(self) -> dict[str, str]:
        """Points categories and absorbed effects at the twins of columns that are also numbers."""
        found = [leaf for model in self._models for leaf in leaves(model)]
        keys = {n for leaf in found if isinstance(leaf, Categorical) for n in leaf.of or ()}
        numeric = {n for leaf in found if not isinstance(leaf, Categorical) for n in leaf.of or ()}
        renamed = {name: twin_of(str(name)) for name in numeric & {*keys, *self.absorbed}}

        def parted(leaf: Model) -> Model:
            name = (leaf.of or [""])[0]
            is_twin = isinstance(leaf, Categorical) and name in renamed
            return with_fields(leaf, of=(renamed[name],)) if is_twin else leaf

        self._models = [mapped(model, parted) for model in self._models]
        self.absorbed = tuple(renamed.get(name, name) for name in self.absorbed)
        return {twin: str(name) for name, twin in renamed.items()}

    def _matched(self, leaf: Model) -> Model:
        if isinstance(leaf, Polynomial) and leaf.degree == 0:
            return Polynomial(0)
        of = (
            self._defaults
            if leaf.of is None
            else tuple(column_named(c, self._names) for c in leaf.of)
        )
        if not of:
            raise ValueError(f"x has no column left for {leaf!r}")
        if isinstance(leaf, Functions) and leaf.of is None:
            return reduce(add, (self._function(leaf, k) for k in range(len(leaf.functions))))
        if (
            isinstance(leaf, Polynomial)
            and isinstance(leaf.degree, int)
            and any(map(self._is_key, of))
        ):
            return self._with_categories(leaf, of)
        if not isinstance(leaf, Polynomial | Functions) and len(of) > 1:
            raise ValueError(
                f"{type(leaf).__name__} takes one input, but x has {len(of)} columns; pick one "
                "with of="
            )
        return with_fields(leaf, of=of)

    def _function(self, leaf: Functions, k: int) -> Model:
        """It takes the columns that its parameters name, if they all do."""
        _, parameters, required = with_parameters(leaf.functions[k])
        count = next(
            (i for i, name in enumerate(parameters) if name not in self._names), len(parameters)
        )
        of = tuple(parameters[:count]) if count >= max(required, 1) else self._defaults
        if any(name in of and name != column for name, column in zip(parameters, of, strict=False)):
            raise ValueError(
                f"a basis function would get the columns {[*of]} as {parameters}; name every "
                "parameter after a column, or give of="
            )
        place = k - len(leaf.functions) + len(leaf.names)
        return with_fields(
            leaf,
            functions=(leaf.functions[k],),
            names=leaf.names[place : place + 1] * (place >= 0),
            of=of,
        )

    def _with_categories(self, leaf: Polynomial, of: Sequence[str]) -> Model:
        """A plane keeps the columns' order, as R's `y ~ .` does."""
        parts: list[Model] = [Polynomial(0)] * leaf.intercept
        numeric = [name for name in of if not self._is_key(name)]
        if leaf.degree != 1:
            parts = [Polynomial(leaf.degree, leaf.intercept, of=numeric)] if numeric else parts
            return reduce(add, [*parts, *(Categorical(name) for name in of if name not in numeric)])
        return reduce(
            add,
            [*parts, *(Polynomial(1, False, of=n) if n in numeric else Categorical(n) for n in of)],
        )

    def codes(self, levels: Mapping[str, Levels]) -> dict[str, Code]:
        return {name: levels.get(name) if name in self.taken else IGNORED for name in self.inputs}

    def bound(
        self, levels: Mapping[str, Levels], samples: Mapping[str, NDArray[Any]]
    ) -> list[Bound]:
        """With the levels of each key, and the values of each column that has a count of knots."""

        def settled(leaf: Model) -> Model:
            name = str((leaf.of or [""])[0])
            if isinstance(leaf, Categorical):
                if leaf.levels and leaf.levels != tuple(
                    Categorical(levels=levels[name].values).levels or ()
                ):
                    raise ValueError(f"{name} is given two different lists of levels")
                return Categorical(name, levels[name].values)
            if isinstance(leaf, Spline) and leaf._is_open:
                return Spline(_quantiles(samples[name], leaf.knots, name), leaf.degree, of=name)
            return leaf

        codes = tuple(self.codes(levels).values())
        return [
            Bound(mapped(model, settled), tuple(self.inputs), codes, self.absorbed)
            for model in self._models
        ]


def _quantiles(values: NDArray[Any], count: int, name: str) -> NDArray[Any]:
    """Ties would make knots fall together, so then they go by the distinct values."""
    shares = np.linspace(0, 1, count)
    for distinct in (False, True):
        pool = np.unique(values) if distinct else values
        exact = pool.dtype.kind in "Mm" or (
            pool.dtype.kind in "iu" and abs(pool).max(initial=0) > 2**53
        )
        knots = (
            np.quantile(
                pool if exact else pool.astype(float),
                shares,
                method="nearest" if exact else "linear",
            )
            if len(pool)
            else pool
        )
        if len(np.unique(knots)) == count:
            return np.asarray(knots)
    raise ValueError(f"{name} has too few distinct values for {count} knots: {len(pool)}")
