"""Models: values that say which terms to fit."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property, partial
from numbers import Real
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from leastwise import _core
from leastwise._data.coding import Code
from leastwise._data.columns import Data
from leastwise._data.containers import read_bare
from leastwise._data.labelled import Labelled
from leastwise._data.schema import Variable
from leastwise._data.settings import Settings, whole_number
from leastwise._data.times import coarsest, from_nanoseconds, in_calendar
from leastwise._models.callables import as_values, identity, term_names, with_parameters
from leastwise._models.expressions import Expression

Of = str | SupportsIndex | Sequence[str | SupportsIndex] | None


def _read_parameter(values: Data, name: str) -> Labelled:
    return read_bare(values, name, "give a model bare numbers in the unit of x")


def _as_columns(of: Of) -> tuple[str | int, ...] | None:
    if of is None:
        return None
    listed = [of] if isinstance(of, str | SupportsIndex) and not np.ndim(of) else [*of]  # type: ignore[misc, arg-type]
    columns = tuple(str(c) if isinstance(c, str) else whole_number(c, "of") for c in listed)
    if not columns or len({*columns}) < len(columns):
        raise ValueError(f"of must name different columns, and at least one, got {of!r}")
    return columns


def _exact_values(given: Labelled) -> tuple[Any, ...]:
    """Floats, unless they would lose something."""
    if given.mask is not None:
        raise ValueError(f"{given.title} cannot be missing, as value {given.mask.argmax()} is")
    array = given.values.reshape(-1)
    if array.dtype.kind in "Mm":
        return tuple(in_calendar(coarsest(array), given.unit))
    if array.dtype.kind in "iu" and abs(array).max(initial=0) > 2**53:
        return tuple(array.tolist())
    return tuple(array.astype(np.float64).tolist())


@dataclass(frozen=True, repr=False)
class Model:
    """The base of all models. `a + b` has the terms of a and then those of b, with one constant,
    and `a * b` all their products. `of` picks a model's columns, by name or position.
    """

    of: tuple[str | int, ...] | None = field(default=None, kw_only=True)

    @property
    def _shown(self) -> "Model":
        """What the user sees of it."""
        return self

    @property
    def _codes(self) -> Sequence[Code]:
        return ()

    @cached_property
    def _needs_table(self) -> bool:
        """Whether it must first be matched to the columns, or to their values."""
        parts = self._parts
        lacks_knots = len(parts) > 1 and any(map(is_exact_smooth, parts))
        return lacks_knots or any(part.of is not None or part._is_open for part in parts)

    @property
    def _is_open(self) -> bool:
        return False

    def _arguments(self, *given: object) -> str:
        of = [] if self.of is None else [f"of={self.of[0] if len(self.of) == 1 else [*self.of]!r}"]
        return f"{type(self).__name__}({', '.join(map(str, [*given, *of]))})"

    @property
    def _parts(self) -> tuple["Model", ...]:
        return (self,)

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        raise TypeError("Model is only the base class of the models")

    @cached_property
    def _native(self) -> _core.Model:
        functions = [f for p in self._parts if isinstance(p, Functions) for f in p.functions]
        names = iter(term_names(functions))
        return _core.Model.sum([native for p in self._parts for native in p._native_parts(names)])

    @cached_property
    def _calendars(self) -> list[str]:
        """Those of any knots that are times, where the ordinary calendar has no name."""
        knots = [knot for part in self._parts for knot in breakpoints_of(part)[:1]]
        times = [
            knot for knot in knots if isinstance(knot, np.datetime64) or hasattr(knot, "calendar")
        ]
        return [getattr(knot, "calendar", "") for knot in times]

    def _set(self, **values: object) -> None:
        """Stores checked fields, and has the core check the model as a whole."""
        self.__dict__.update(values)
        if not self._is_open:
            self._native  # noqa: B018

    def __add__(self, other: "Model") -> "Model":
        if not isinstance(other, Model):
            return NotImplemented
        return Sum(self._parts + other._parts)

    def __mul__(self, other: "Model") -> "Model":
        return Product((self, other)) if isinstance(other, Model) else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True, init=False, repr=False)
class Polynomial(Model):
    """The terms 1, x, x², ... up to `degree`; without the 1 if `intercept` is false.

    With several inputs the terms go by total degree: 1, x0, x1, x0², x0·x1, x1², ... A tuple of
    degrees, one for each input, gives every product of powers up to those.
    """

    degree: int | tuple[int, ...]
    intercept: bool

    def __init__(
        self,
        degree: SupportsIndex | Sequence[SupportsIndex],
        intercept: bool = True,
        *,
        of: Of = None,
    ) -> None:
        self.__dict__["of"] = _as_columns(of)
        if intercept not in (True, False):
            raise TypeError(f"intercept must be True or False, got {intercept!r}")
        if isinstance(degree, tuple | list):
            self._set(
                degree=tuple(whole_number(d, "degree") for d in degree), intercept=bool(intercept)
            )
        else:
            self._set(degree=whole_number(degree, "degree"), intercept=bool(intercept))

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        if isinstance(self.degree, tuple):
            return [_core.Model.tensor(self.degree, self.intercept)]
        return [_core.Model.polynomial(self.degree, self.intercept)]

    def __repr__(self) -> str:
        return self._arguments(self.degree, *["intercept=False"] * (not self.intercept))


@dataclass(frozen=True, init=False, repr=False)
class Fourier(Model):
    """The terms sin 1, cos 1, sin 2, cos 2, ... of 2π·x / period. There is no constant.

    Where x holds times, the period is a timedelta.
    """

    period: float | np.timedelta64
    harmonics: int

    def __init__(self, period: Data, harmonics: SupportsIndex = 1, *, of: Of = None) -> None:
        self.__dict__["of"] = _as_columns(of)
        number = _read_parameter(period, "period")
        if number.ndim != 0:
            raise TypeError(f"period must be one number, got {period!r}")
        self._set(
            period=_exact_values(number)[0],
            harmonics=whole_number(harmonics, "harmonics"),
        )

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        return [_core.Model.fourier(np.array([self.period]), self.harmonics)]

    def __repr__(self) -> str:
        return self._arguments(self.period, f"harmonics={self.harmonics}")


@dataclass(frozen=True, init=False, repr=False)
class Spline(Model):
    """The B-splines on increasing breakpoints, ends included. x must lie between the ends.

    Where x holds times, so do the knots. A count puts so many at quantiles of the data.
    """

    knots: Any  # a tuple, or a count
    degree: int

    def __init__(self, knots: Data, degree: SupportsIndex = 3, *, of: Of = None) -> None:
        self.__dict__["of"] = _as_columns(of)
        self._set(knots=_as_knots(knots, _core.MAX_TERMS), degree=whole_number(degree, "degree"))
        if self._is_open:
            Spline([0, 1], degree)  # checks the degree

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        return [_core.Model.spline(_read_parameter(self.knots, "knots").values, self.degree)]

    @property
    def _is_open(self) -> bool:
        return isinstance(self.knots, int)

    def __repr__(self) -> str:
        return self._arguments(_shown_knots(self.knots), f"degree={self.degree}")


@dataclass(frozen=True, init=False, repr=False)
class Smooth(Model):
    """A cubic spline that minimises Σw·r² + lam·∫f″², and is straight beyond its ends.

    Alone and without `knots` it has a knot at each distinct x. `knots` is a count or the
    breakpoints, and in a sum or a product it is 20 by default. Without `lam`, the strength is
    chosen from the data.
    """

    knots: Any  # a tuple, a count or None
    lam: float | None

    def __init__(self, knots: Data = None, *, of: Of = None, lam: float | None = None) -> None:
        if len(_as_columns(of) or ()) > 1:
            raise ValueError(f"Smooth takes one column, got {of!r}; add or multiply one for each")
        if lam is not None and (isinstance(lam, bool) or not isinstance(lam, Real)):
            raise TypeError(f"lam must be a number, or None to have it chosen, got {lam!r}")
        _core.Model.smooth(None, strength := None if lam is None else float(lam))  # checks it
        known = None if knots is None else _as_knots(knots, _core.MAX_SMOOTH_TERMS - 2)
        self._set(of=_as_columns(of), knots=known, lam=strength)

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        knots = None if self.knots is None else _read_parameter(self.knots, "knots").values
        return [_core.Model.smooth(knots, self.lam)]

    @property
    def _is_open(self) -> bool:
        return isinstance(self.knots, int)

    def __repr__(self) -> str:
        knots = [] if self.knots is None else [_shown_knots(self.knots)]
        if (count := len(breakpoints_of(self))) > 6:  # with a penalty, their places matter little
            knots = [f"<{count} knots>"]
        return self._arguments(*knots, *[f"lam={self.lam!r}"] * (self.lam is not None))


def is_exact_smooth(model: Model) -> bool:
    return isinstance(model, Smooth) and model.knots is None


def breakpoints_of(model: Model) -> tuple[Any, ...]:
    """None unless it is a Spline or a Smooth that was given them."""
    knots = model.knots if isinstance(model, Spline | Smooth) else None
    return knots if isinstance(knots, tuple) else ()


def _as_knots(knots: Data, most: int) -> Any:
    if isinstance(knots, int | np.integer):
        if not 2 <= whole_number(knots, "knots") <= most:
            raise ValueError(f"a spline needs from 2 to {most} knots, got {knots}")
        return int(knots)
    array = _read_parameter(knots, "knots")
    if array.ndim != 1:
        raise ValueError(f"knots must be a sequence of breakpoints, got shape {array.shape}")
    if len(array) > most + 1:
        raise ValueError(f"{len(array)} knots give more terms than the limit of {most}")
    return _exact_values(array)


def _shown_knots(knots: Any) -> str:
    return str(knots) if isinstance(knots, int) else _abridged([*map(str, knots)])


def _abridged(shown: list[str]) -> str:
    if len(shown) > 6:
        shown[2:-1] = [f"... {len(shown) - 3} more ..."]
    return f"[{', '.join(shown)}]"


@dataclass(frozen=True, init=False, repr=False)
class Categorical(Model):
    """One indicator for each of a column's `levels`: by default those of the fitted rows."""

    levels: tuple[Any, ...] | None

    def __init__(self, of: Of = None, levels: Iterable[Any] | None = None) -> None:
        if len(_as_columns(of) or ()) > 1:
            raise ValueError(f"Categorical takes one column, got {of!r}; multiply one for each")
        known = (
            None
            if levels is None
            else tuple(
                v.item() if isinstance(v, np.generic) and v.dtype.kind not in "Mm" else v
                for v in levels
            )
        )
        if known is not None and (isinstance(levels, str) or not 0 < len(known) == len({*known})):
            raise ValueError(f"levels must be a list of different values, got {levels!r}")
        self._set(of=_as_columns(of), levels=known)

    @property
    def _is_open(self) -> bool:
        return True

    def __repr__(self) -> str:
        given = [repr(column) for column in self.of or ()]
        given += [f"levels={_abridged([*map(repr, self.levels)])}"] if self.levels else []
        return f"Categorical({', '.join(given)})"


@dataclass(frozen=True, init=False, repr=False)
class Functions(Model):
    """One term for each callable, which gets one array per input and may return a scalar.

    One whose parameters are all names of columns gets those columns, and no others.
    The callables run on blocks of rows, on the caller's thread, and must treat each row alone.
    """

    functions: tuple[Callable[..., ArrayLike], ...]

    names: tuple[str, ...] = ()  # of the last ones, which were given by keyword

    def __init__(
        self, *functions: Callable[..., ArrayLike], of: Of = None, **named: Callable[..., ArrayLike]
    ) -> None:
        functions += tuple(named.values())
        for function in functions:
            if not callable(function):
                raise TypeError(f"each basis function must be callable, got {function!r}")
        self._set(functions=functions, names=tuple(named), of=_as_columns(of))

    def _named(self, defaults: Iterator[str]) -> list[str]:
        names = [next(defaults) for _ in self.functions]
        return [*names[: len(names) - len(self.names)], *self.names]

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        named = zip(self.functions, self._named(function_names), strict=True)
        return [
            _core.Model.function(name, partial(as_values, name), identity(f), *with_parameters(f))
            for f, name in named
        ]

    def __repr__(self) -> str:
        return self._arguments(*self._named(iter(term_names(self.functions))))


@dataclass(frozen=True, repr=False)
class Sum(Model):
    """What `a + b` gives."""

    parts: tuple[Model, ...]

    @property
    def _parts(self) -> tuple[Model, ...]:
        return self.parts

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


@dataclass(frozen=True, repr=False)
class Product(Model):
    """What `a * b` gives."""

    factors: tuple[Model, ...]
    first_runs_fastest: bool = False  # as in R's formulas

    @property
    def _is_open(self) -> bool:
        return True

    def __repr__(self) -> str:
        return " * ".join(f"({f!r})" if isinstance(f, Sum) else repr(f) for f in self.factors)


@dataclass(frozen=True, repr=False)
class Without(Model):
    """A model less the terms at some positions, as formulas and `select_terms` make."""

    model: Model
    terms: tuple[int, ...]

    @property
    def _is_open(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Without({self.model!r}, {self.terms})"


def mapped(model: Model, change: Callable[[Model], Model]) -> Model:
    """With a change made to each model that is not made of others."""
    if isinstance(model, Sum):
        return Sum(tuple(p for part in model.parts for p in mapped(part, change)._parts))
    if isinstance(model, Product):
        return Product(tuple(mapped(f, change) for f in model.factors), model.first_runs_fastest)
    return (
        Without(mapped(model.model, change), model.terms)
        if isinstance(model, Without)
        else change(model)
    )


def leaves(model: Model) -> list[Model]:
    found: list[Model] = []
    mapped(model, lambda leaf: found.append(leaf) or leaf)  # type: ignore[func-returns-value]
    return found


def has_smooth(model: Model) -> bool:
    return any(isinstance(leaf, Smooth) for leaf in leaves(model._shown))


ModelLike = Model | SupportsIndex

_cached_polynomial = cache(Polynomial)


def as_model(model: ModelLike) -> Model:
    if type(model) is int:
        return _cached_polynomial(model)
    if isinstance(model, Model):
        return model
    if isinstance(model, bool) or not isinstance(model, SupportsIndex):
        raise TypeError(f"a model must be a leastwise model or an integer, got {model!r}")
    return _cached_polynomial(operator.index(model))


def native_for(model: Model, settings: Settings | None) -> _core.Model:
    """The core's model, which counts times and so cannot tell their calendars apart."""
    for calendar in model._calendars:
        units = settings.input_units if settings and settings.input_units else [""]
        if calendar != (own := units[0]) and calendar not in units:
            raise ValueError(
                f"the knots are in the calendar {calendar or 'standard'}, but x is in "
                f"{own or 'standard'}; give knots of the same kind as x"
            )
    return model._native


def model_of(native: _core.Model, variables: Sequence[tuple[Any, ...]]) -> Model:
    """The model that the core has loaded, which has no functions."""
    calendar = Variable(*variables[0]).calendar if variables else ""
    parts: list[Model] = []
    for kind, order, *rest in native.parameters():
        if kind == "categorical":
            parts.append(Categorical(levels=order))
            continue
        if kind in ("composite", "absorbed"):
            parts += _composite_of(order, *rest, variables) if kind == "composite" else []  # type: ignore[call-arg]
            continue
        if kind == "smooth":
            knots = rest[0] and breakpoints_of(model_of(rest[0], variables))
            parts.append(Smooth(knots, lam=order))
            continue
        if kind == "polynomial":
            parts.append(_cached_polynomial(tuple(rest[0]) or order, rest[1]))
            continue
        quantity, values, rests = rest
        if quantity != "f" or any(rests):
            values = [int(high) + int(low) for high, low in zip(values, rests, strict=True)]
        if quantity != "f":
            values = in_calendar(from_nanoseconds(values, quantity), calendar * (quantity == "M"))
        parts.append(Fourier(values[0], order) if kind == "fourier" else Spline(values, order))
    return parts[0] if len(parts) == 1 else Sum(tuple(parts))


def _composite_of(
    kind: int,
    natives: list[_core.Model],
    positions: list[int],
    variables: Sequence[tuple[Any, ...]],
) -> tuple[Model, ...]:
    """The kinds are those of the core's Composite."""
    models = tuple(
        model_of(native, variables[positions[0] :] if kind == 0 else variables)
        for native in natives
    )
    if kind == 0:
        return mapped(
            models[0],
            lambda leaf: with_fields(
                leaf, of=tuple(positions[int(k)] for k in leaf.of or range(len(positions)))
            ),
        )._parts
    if kind < 3:
        return (Product(models, kind == 2),)
    return (Without(models[0], tuple(positions)),) if kind == 3 else models[0]._parts


def with_fields(model: Model, **changes: Any) -> Model:
    other = object.__new__(type(model))
    other.__dict__.update(model.__getstate__() | changes)
    return other


def model_for_bytes(model: Model) -> Model | None:
    """The model, if saved bytes cannot be opened without it."""
    shown = model._shown
    functions = [f for leaf in leaves(shown) if isinstance(leaf, Functions) for f in leaf.functions]
    has_code = not all(isinstance(function, Expression) for function in functions)
    return shown if has_code or any(any(leaf._calendars) for leaf in leaves(shown)) else None


# Pickles then name only what is public.
for _kind in (Polynomial, Fourier, Spline, Smooth, Categorical, Functions, Sum, Product, Without):
    _kind.__module__ = "leastwise"
