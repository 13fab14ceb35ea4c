"""The result of one fit."""

from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leastwise import _core
from leastwise._inputs import as_array, as_inputs, thread_count
from leastwise._models import Model


class Fit:
    """An immutable fitted model, which keeps no reference to the data. Call it to predict."""

    __slots__ = ("_model", "_native")

    def __init__(self, native: _core.Fit, model: Model) -> None:
        self._native = native
        self._model = model

    @property
    def model(self) -> Model:
        return self._model

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each term."""
        return tuple(self._native.names())

    @property
    def coef(self) -> NDArray[np.float64]:
        """The coefficients in the data's own units, in the order of `names`."""
        return self._native.coef()

    @property
    def stderr(self) -> NDArray[np.float64]:
        """The standard error of each coefficient."""
        return self._native.stderr()

    @property
    def cov(self) -> NDArray[np.float64]:
        """The covariance of the coefficients."""
        entries = self._native.cov()
        return entries.reshape(self.n - self.dof, -1)

    @property
    def n(self) -> int:
        """The number of rows that were used."""
        return self._native.n()

    @property
    def dof(self) -> int:
        """The residual degrees of freedom: rows less terms."""
        return self._native.dof()

    @property
    def rss(self) -> float:
        """The weighted sum of squared residuals."""
        return self._native.rss()

    @property
    def residual_sd(self) -> float:
        """The square root of `rss / dof`."""
        return self._native.residual_sd()

    @property
    def r2(self) -> float:
        """The share of y's variation explained: about its mean if the model spans a constant."""
        return self._native.r2()

    @property
    def digits(self) -> float:
        """A cautious count, 0 to 16, of the correct digits in the curve and the coefficients."""
        return self._native.digits()

    @property
    def method(self) -> str:
        """The engine that ran: "sums" or "qr"."""
        return self._native.method()

    @overload
    def __call__(self, x: float, *, threads: int | None = None) -> float: ...

    @overload
    def __call__(self, x: ArrayLike, *, threads: int | None = None) -> NDArray[np.float64]: ...

    def __call__(self, x: ArrayLike, *, threads: int | None = None) -> Any:
        """The fitted curve at x, whose last axis holds the inputs if there are several.

        Missing x gives NaN.
        """
        if isinstance(x, int | float):
            return self._native.at(x)
        array = as_array(x, "x")
        inputs = self._native.inputs()
        if inputs > 1 and array.shape[-1:] != (inputs,):
            raise ValueError(
                f"x must have {inputs} inputs on its last axis, got shape {array.shape}"
            )
        values = self._native.evaluate(as_inputs(array.reshape(-1, inputs)), thread_count(threads))
        return values.reshape(array.shape[:-1] if inputs > 1 else array.shape)[()]

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        coef = ", ".join(f"{value:.6g}" for value in self.coef)
        return f"Fit({self.model}, coef=[{coef}], n={self.n}, r2={self.r2:.6g})"
