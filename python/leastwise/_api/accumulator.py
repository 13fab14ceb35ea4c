"""Fits of rows that arrive in chunks."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._api.fit import checked
from leastwise._backends.sources import Call
from leastwise._data.coding import Coding, twin_sources
from leastwise._data.columns import Column, Data
from leastwise._data.containers import read_bare
from leastwise._data.dataset import are_plain, read_dataset
from leastwise._data.lazy import is_lazy
from leastwise._data.schema import Schema, Variable
from leastwise._data.settings import DEFAULTS, NanPolicy, Settings, as_settings, whole_number
from leastwise._data.times import TimeUnit
from leastwise._models.adjustments import CovType, Ridge, as_adjustments
from leastwise._models.bound import Bound
from leastwise._models.callables import with_parameters
from leastwise._models.matching import Matching, column_named
from leastwise._models.saved import notes_of, opened
from leastwise._models.terms import (
    Categorical,
    Functions,
    Model,
    ModelLike,
    Polynomial,
    as_model,
    is_exact_smooth,
    leaves,
    model_for_bytes,
    native_for,
)
from leastwise._results.fit import Fit


class Accumulator:
    """A fit of rows that arrive in any number of chunks, in memory that does not grow with them.

    `update` and `merge` change it wholly or not at all, from any thread. `a + b`, `sum` and `copy`
    leave their operands alone. The options are those of `fit`, and stand for every update that
    gives none; here `weights` or `sigma` is one number.
    """

    __module__ = "leastwise"
    __slots__ = ("_holds_numbers", "_model", "_native", "_threads")

    def __init__(
        self,
        model: ModelLike,
        *,
        weights: float | None = None,
        sigma: float | None = None,
        nan_policy: NanPolicy = "raise",
        time_unit: TimeUnit | None = None,
        threads: int | None = None,
    ) -> None:
        settings = as_settings(nan_policy, "auto", time_unit, threads)
        if not weights is sigma is None:
            settings = (settings or DEFAULTS)._replace(
                weights=_one_number(weights, "weights"), sigma=_one_number(sigma, "sigma")
            )
        self._model = as_model(model)
        self._model = _for_stream(self._model)
        self._native = _core.Accumulator(self._model._native, settings)
        self._threads = threads
        self._holds_numbers = False  # true once rows are known to have come, without times

    @classmethod
    def _of(cls, native: _core.Accumulator, model: Model, threads: int | None = None) -> Self:
        made = cls.__new__(cls)
        made._native, made._model, made._threads = native, model, threads
        made._holds_numbers = False
        return made

    @property
    def model(self) -> Model:
        return self._model._shown

    @property
    def n(self) -> int:
        """The number of rows that were used."""
        return self._native.n()

    def update(
        self,
        x: Data,
        y: Data,
        *,
        weights: Data = None,
        sigma: Data = None,
        nan_policy: NanPolicy | None = None,
        time_unit: TimeUnit | None = None,
        threads: int | None = None,
    ) -> None:
        """Adds a chunk of rows, or one row if y is a single value."""
        native = self._native
        is_quick = self._holds_numbers and nan_policy is None and time_unit is None
        if is_quick and native.update_row(x, y, weights, sigma):
            return
        policy = nan_policy or ("omit" if native.omits_missing() else "raise")
        settings = as_settings(
            policy, "auto", time_unit, self._threads if threads is None else threads
        )
        if (
            isinstance(self._model, Bound)
            or isinstance(y, str)
            or isinstance(weights, str)
            or isinstance(sigma, str)
        ):
            x, y, weights, sigma, settings = self._from_table(Call(x, y, weights, sigma), settings)
        schema = None
        is_plain = self._holds_numbers and weights is sigma is None and are_plain(x, y)
        if not is_plain and (variables := native.variables()):
            schema = Schema(variables, is_stream=True)
            self._holds_numbers = schema.takes_numbers and not isinstance(self._model, Bound)
        if is_lazy(x) or is_lazy(y) or is_lazy(weights) or is_lazy(sigma):
            from leastwise._backends.dask import accumulate  # needs Dask

            rows = x, y, weights, sigma
            native.merge(accumulate(self._model, native.emptied(), rows, settings, schema))
            return
        dataset = read_dataset(x, y, weights, sigma, settings, schema)
        native_for(self._model, dataset[2])
        native.update(*dataset)

    def _from_table(self, call: Call, settings: Settings | None) -> tuple[Any, ...]:
        table, model = call.table(), self._model
        if isinstance(model, Bound):
            names = [*table.columns]
            twins = twin_sources(model.inputs)
            sources = {name: twins.get(name, name) for name in model.inputs}
            # Columns that the model takes by position have the names of a matrix's.
            by_position = all(
                name not in names and re.fullmatch("x[0-9]*", name) for name in sources.values()
            )
            x = {
                name: table.columns[
                    column_named(int(source[1:] or 0) if by_position else source, names)
                ]
                for name, source in sources.items()
            }
            coding = Coding(dict(zip(model.inputs, model.codes, strict=True)), model.inputs, False)
            settings = (settings or DEFAULTS)._replace(coding=coding)
        else:
            x = {name: table.columns[name] for name in table.defaults}
        return x, table.given["y"], table.given["weights"], table.given["sigma"], settings

    def merge(self, other: "Accumulator") -> None:
        """Adds the rows of another accumulator, which stays as it is."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"only an Accumulator can be merged, got {other!r}")
        if other._model != self._model:
            raise ValueError(f"different models cannot merge: {self._model} and {other._model}")
        self._native.merge(other._native)

    def fit(
        self,
        degree: int | None = None,
        *,
        through: Data = None,
        bounds: Data = None,
        ridge: Ridge = None,
        cov_type: CovType = None,
        lags: int | None = None,
    ) -> Fit:
        """The fit to the rows so far. A polynomial can also be fitted at any lower degree.

        The other options are those of `fit`, but a ridge must be a number, and a `cov_type` is
        refused, since it needs a second pass.
        """
        model, variables = self._model, self._native.variables() or [Variable(), Variable()]
        if degree is not None and isinstance(model, Polynomial):
            model = Polynomial(whole_number(degree, "degree"), intercept=model.intercept)
        adjustments = as_adjustments(
            model, partial(Schema, variables), through, bounds, ridge, cov_type=cov_type, lags=lags
        )
        terms = 0 if bounds is None else model._native.terms(len(variables) - 1)
        return checked(self._native.fit(degree, adjustments, terms), model)

    def normal_equations(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """AᵀWA and AᵀWy in the model's terms: for a polynomial, the matrix of power sums.

        They are for show. Solving them in float64 loses the digits that `fit` keeps.
        """
        matrix, right = self._native.normal_equations()
        return matrix.reshape(len(right), len(right)), right

    def copy(self) -> Self:
        return self._of(self._native.copy(), self._model, self._threads)

    def to_bytes(self) -> bytes:
        """The state, in a versioned and checksummed format that is the same on every machine."""
        return self._native.to_bytes(notes_of(self._model))

    @classmethod
    def from_bytes(cls, data: bytes, model: ModelLike | None = None) -> Self:
        """Opens saved state. A model with `Functions` must be given again."""
        return cls._of(*opened(_core.Accumulator, data, model))

    def __add__(self, other: "Accumulator") -> Self:
        if not isinstance(other, Accumulator):
            return NotImplemented
        total = self.copy()
        total.merge(other)
        return total

    def __radd__(self, other: Literal[0]) -> Self:
        """For `sum`, which starts from zero."""
        return self.copy() if type(other) is int and other == 0 else NotImplemented

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        return type(self).from_bytes, (self.to_bytes(), model_for_bytes(self._model))

    def __repr__(self) -> str:
        return f"Accumulator({self._model}, n={self.n})"


def _for_stream(model: Model) -> Model:
    """A stream has no rows to look at, so its inputs are the columns that its model names."""
    if not model._needs_table:
        return model
    parts = [leaf for leaf in leaves(model) if leaf != Polynomial(0)]
    for leaf in parts:
        if is_exact_smooth(leaf) or (leaf._is_open and not getattr(leaf, "levels", None)):
            raise ValueError(
                "an Accumulator needs the "
                f"{'levels' if isinstance(leaf, Categorical) else 'breakpoints'} of {leaf!r}, "
                "since it cannot look ahead"
            )
    named = [
        [
            *(
                leaf.of
                or (with_parameters(leaf.functions[0])[1] if isinstance(leaf, Functions) else ())
            )
        ]
        for leaf in parts
    ]
    given = [
        *dict.fromkeys(
            column
            for leaf, own in zip(parts, named, strict=True)
            for column in own
            if any(part.of for part in parts)
        )
    ]
    if given and not all(named):
        raise ValueError(
            "in an Accumulator, every part of the model must give its columns with of= if any does"
        )
    by_position = [k for k in given if isinstance(k, int)]
    if by_position and (len(by_position) < len(given) or min(by_position) < 0):
        raise ValueError("an Accumulator takes its columns all by name, or all by position from 0")
    names = (
        [f"x{k}" for k in range(max(by_position) + 1)]
        if by_position
        else [*map(str, given)] or ["x"]
    )
    names = [name for name in names if name not in twin_sources(names)]
    matching = Matching([model], names, names, lambda name: False, is_positional=bool(by_position))
    return matching.bound(matching.given, {})[0]


def _one_number(given: Data, name: str) -> Column | None:
    if given is None:
        return None
    number = read_bare(given, name, "give it to update, where y's unit is known")
    if number.ndim:
        raise TypeError("give each chunk's weights or sigma to update; here only one number fits")
    return number.rearranged(np.ravel).column()
