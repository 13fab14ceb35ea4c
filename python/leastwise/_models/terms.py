"""Models: values that say which terms to fit."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, partial
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from leastwise import _core
from leastwise._data.columns import Data
from leastwise._data.containers import read_bare
from leastwise._data.labelled import Labelled
from leastwise._data.schema import Variable
from leastwise._data.settings import Settings, whole_number
from leastwise._data.times import coarsest, from_nanoseconds, in_calendar
from leastwise._models.callables import as_values, identity, term_names, with_parameters


def _read_parameter(values: Data, name: str) -> Labelled:
    return read_bare(values, name, "give a model bare numbers in the unit of x")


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
    """The base of all models. `a + b` has the terms of a and then those of b."""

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
        knots = [part.knots[0] for part in self._parts if isinstance(part, Spline)]
        times = [
            knot for knot in knots if isinstance(knot, np.datetime64) or hasattr(knot, "calendar")
        ]
        return [getattr(knot, "calendar", "") for knot in times]

    def _set(self, **values: object) -> None:
        """Stores checked fields, and has the core check the model as a whole."""
        self.__dict__.update(values)
        self._native  # noqa: B018

    def __add__(self, other: "Model") -> "Model":
        if not isinstance(other, Model):
            return NotImplemented
        return Sum(self._parts + other._parts)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, init=False, repr=False)
class Polynomial(Model):
    """The terms 1, x, x², ... up to `degree`; without the 1 if `intercept` is false.

    With several inputs the terms go by total degree: 1, x0, x1, x0², x0·x1, x1², ... A tuple of
    degrees, one for each input, gives every product of powers up to those.
    """

    degree: int | tuple[int, ...]
    intercept: bool

    def __init__(
        self, degree: SupportsIndex | Sequence[SupportsIndex], intercept: bool = True
    ) -> None:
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
        return f"Polynomial({self.degree}{'' if self.intercept else ', intercept=False'})"


@dataclass(frozen=True, init=False, repr=False)
class Fourier(Model):
    """The terms sin 1, cos 1, sin 2, cos 2, ... of 2π·x / period. There is no constant.

    Where x holds times, the period is a timedelta.
    """

    period: float | np.timedelta64
    harmonics: int

    def __init__(self, period: Data, harmonics: SupportsIndex = 1) -> None:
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
        return f"Fourier({self.period}, harmonics={self.harmonics})"


@dataclass(frozen=True, init=False, repr=False)
class Spline(Model):
    """The B-splines on increasing breakpoints, ends included. x must lie between the ends.

    Where x holds times, so do the knots.
    """

    knots: tuple[Any, ...]
    degree: int

    def __init__(self, knots: Data, degree: SupportsIndex = 3) -> None:
        array = _read_parameter(knots, "knots")
        if array.ndim != 1:
            raise ValueError(f"knots must be a sequence of breakpoints, got shape {array.shape}")
        if len(array) > _core.MAX_TERMS + 1:
            raise ValueError(
                f"{len(array)} knots give more terms than the limit of {_core.MAX_TERMS}"
            )
        self._set(knots=_exact_values(array), degree=whole_number(degree, "degree"))

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        return [_core.Model.spline(_read_parameter(self.knots, "knots").values, self.degree)]

    def __repr__(self) -> str:
        shown = [*map(str, self.knots)]
        if len(shown) > 6:
            shown[2:-1] = [f"... {len(shown) - 3} more ..."]
        return f"Spline([{', '.join(shown)}], degree={self.degree})"


@dataclass(frozen=True, init=False, repr=False)
class Functions(Model):
    """One term for each callable, which gets one array per input and may return a scalar.

    One whose parameters are all names of columns gets those columns, and no others.
    The callables run on blocks of rows, on the caller's thread, and must treat each row alone.
    """

    functions: tuple[Callable[..., ArrayLike], ...]

    def __init__(self, *functions: Callable[..., ArrayLike]) -> None:
        for function in functions:
            if not callable(function):
                raise TypeError(f"each basis function must be callable, got {function!r}")
        self._set(functions=functions)

    def _native_parts(self, function_names: Iterator[str]) -> list[_core.Model]:
        named = zip(self.functions, function_names, strict=False)
        return [
            _core.Model.function(name, partial(as_values, name), identity(f), *with_parameters(f))
            for f, name in named
        ]

    def __repr__(self) -> str:
        return f"Functions({', '.join(term_names(self.functions))})"


@dataclass(frozen=True, repr=False)
class Sum(Model):
    """What `a + b` gives."""

    parts: tuple[Model, ...]

    @property
    def _parts(self) -> tuple[Model, ...]:
        return self.parts

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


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
        own = settings.input_units[0] if settings and settings.input_units else ""
        if calendar != own:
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


def model_for_bytes(model: Model) -> Model | None:
    """The model, if saved bytes cannot be opened without it."""
    has_functions = any(isinstance(part, Functions) for part in model._parts)
    return model if has_functions or any(model._calendars) else None


# Pickles then name only what is public.
for _kind in (Polynomial, Fourier, Spline, Functions, Sum):
    _kind.__module__ = "leastwise"
