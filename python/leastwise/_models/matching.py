"""Matches models to the columns of a table: which they take, and which of those are keys."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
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
    Smooth,
    Spline,
    is_exact_smooth,
    leaves,
    mapped,
    with_fields,
)

_DEFAULT_KNOTS = 20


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
                str((leaf.of or [""])[0])
                for model in self._models
                for leaf in leaves(model)
                if self._awaits_knots(leaf, model)
            )
        ]

    def _awaits_knots(self, leaf: Model, whole: Model) -> bool:
        if is_exact_smooth(leaf):
            return bool(self.absorbed) or not isinstance(whole, Smooth)
        return isinstance(leaf, Spline | Smooth) and leaf._is_open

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
        if isinstance(leaf, Smooth) and self._is_key(of[0]):
            raise TypeError(
                f"a Smooth needs numbers or times, but {of[0]} holds text or categories"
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

        def settled(whole: Model, leaf: Model) -> Model:
            name = str((leaf.of or [""])[0])
            if isinstance(leaf, Categorical):
                if leaf.levels and leaf.levels != tuple(
                    Categorical(levels=levels[name].values).levels or ()
                ):
                    raise ValueError(f"{name} is given two different lists of levels")
                return Categorical(name, levels[name].values)
            if not self._awaits_knots(leaf, whole):
                return leaf
            if isinstance(leaf, Smooth):
                values = ordered[name]
                if not ((values > values[:1]) & (values < values[-1:])).any():
                    raise ValueError(
                        f"{name} has too few distinct values for a Smooth, which needs 3: "
                        f"{len(np.unique(values))}"
                    )
                return Smooth(_quantiles(ordered[name], leaf.knots, name), of=name, lam=leaf.lam)
            assert isinstance(leaf, Spline)
            return Spline(_quantiles(ordered[name], leaf.knots, name), leaf.degree, of=name)

        ordered = {name: np.sort(values) for name, values in samples.items()}
        codes = tuple(self.codes(levels).values())
        return [
            Bound(mapped(model, partial(settled, model)), tuple(self.inputs), codes, self.absorbed)
            for model in self._models
        ]


def _quantiles(ordered: NDArray[Any], count: int | None, name: str) -> NDArray[Any]:
    """Ties would make knots fall together, so then they go by the distinct values."""
    kind = ordered.dtype.kind
    is_exact = kind in "Mm" or (kind in "iu" and abs(ordered).max(initial=0) > 2**53)

    def among(pool: NDArray[Any], count: int) -> NDArray[Any]:
        places = np.linspace(0, len(pool) - 1, count)
        if is_exact:
            return np.asarray(pool[places.round().astype(int)])
        below, above = (
            pool[step(places).astype(int)].astype(float) for step in (np.floor, np.ceil)
        )
        return np.asarray(below + (above - below) * (places % 1))

    wanted = count or _DEFAULT_KNOTS
    if len(ordered) >= wanted and len(np.unique(knots := among(ordered, wanted))) == wanted:
        return knots
    distinct = np.unique(ordered)
    wanted = count or min(wanted, len(distinct))
    if not len(distinct) or len(np.unique(knots := among(distinct, wanted))) < wanted:
        raise ValueError(f"{name} has too few distinct values for {wanted} knots: {len(distinct)}")
    return knots
