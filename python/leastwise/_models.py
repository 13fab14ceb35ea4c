"""Models: values that say which terms to fit."""

import operator
from dataclasses import dataclass, field
from functools import cache
from typing import SupportsIndex

from leastwise import _core


def whole_number(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    number = operator.index(value)
    if number.bit_length() > 31:
        raise ValueError(f"{name} is far out of range: {number}")
    return number


@dataclass(frozen=True, repr=False)
class Polynomial:
    """The terms 1, x, x², ... up to `degree`; without the 1 if `intercept` is false."""

    degree: int
    intercept: bool = True
    _native: _core.Polynomial = field(init=False, compare=False)

    def __post_init__(self) -> None:
        if self.intercept not in (True, False):
            raise TypeError(f"intercept must be True or False, got {self.intercept!r}")
        object.__setattr__(self, "degree", whole_number(self.degree, "degree"))
        object.__setattr__(self, "intercept", bool(self.intercept))
        object.__setattr__(self, "_native", _core.Polynomial(self.degree, self.intercept))

    def __repr__(self) -> str:
        return f"Polynomial({self.degree}{'' if self.intercept else ', intercept=False'})"

    def __reduce__(self) -> tuple[type["Polynomial"], tuple[int, bool]]:
        return Polynomial, (self.degree, self.intercept)


ModelLike = Polynomial | SupportsIndex

_polynomial_of_degree = cache(Polynomial)


def as_model(model: ModelLike) -> Polynomial:
    if type(model) is int:
        return _polynomial_of_degree(model)
    if isinstance(model, Polynomial):
        return model
    return _polynomial_of_degree(whole_number(model, "a degree"))
