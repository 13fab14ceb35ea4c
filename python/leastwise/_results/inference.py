"""Tests of a fit's coefficients, and figures for comparing fits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._results.function import FittedFunction, Vector


class Wald(NamedTuple):
    """`estimate` and `stderr` are those of each combination, and `f` and `p` of all together."""

    estimate: Any
    stderr: Any
    f: float
    p: float
    constraints: int
    dof: float


class Comparison(NamedTuple):
    f: float
    p: float
    constraints: int
    dof: float


class Inference(FittedFunction):
    __slots__ = ()

    @property
    def t(self) -> Vector:
        """Each coefficient over its standard error."""
        self._check_noise()
        with np.errstate(all="ignore"):
            return self._native.coef() / self._native.stderr()

    @property
    def p(self) -> Vector:
        """The two-sided p value of each coefficient."""
        return np.asarray(_core.two_sided_p(self.t, self._noise_dof))

    @property
    def log_likelihood(self) -> float:
        return _core.log_likelihood(self._native)

    @property
    def aic(self) -> float:
        return _core.aic(self._native)

    @property
    def bic(self) -> float:
        return _core.bic(self._native)

    @property
    def adjusted_r2(self) -> float:
        return _core.adjusted_r2(self._native)

    def table(self, *, level: float = 0.95) -> dict[str, NDArray[Any]]:
        """One row for each term, as columns that `pandas.DataFrame` and `polars.DataFrame` take."""
        coef, stderr, t = self._native.coef(), self._native.stderr(), self.t
        half = _core.critical_value(level, self._noise_dof) * stderr
        p = np.asarray(_core.two_sided_p(t, self._noise_dof))
        return {
            "term": np.array(self._native.names()),
            "coef": coef,
            "stderr": stderr,
            "t": t,
            "p": p,
            "lower": coef - half,
            "upper": coef + half,
        }

    def test(
        self,
        hypotheses: Mapping[str, float] | Sequence[Mapping[str, float]],
        value: float | Sequence[float] = 0,
    ) -> Wald:
        """Wald's test that a combination of terms, such as {"a": 1, "b": -1}, equals `value`.

        A list of them is tested jointly.
        """
        self._interval_factor(0.5)  # refuses a fit without standard errors
        listed = [hypotheses] if isinstance(hypotheses, Mapping) else [*hypotheses]
        names = self._native.names()
        weights = np.zeros((len(listed), len(names)))
        for row, hypothesis in zip(weights, listed, strict=True):
            if not isinstance(hypothesis, Mapping):
                raise TypeError(
                    f"a hypothesis must map terms to weights, as {{'x': 1}} does, got "
                    f"{hypothesis!r}"
                )
            for name, weight in hypothesis.items():
                if names.count(name) != 1:
                    raise ValueError(
                        f"the fit has no single term {name!r}; its terms are {names[:50]}"
                    )
                row[names.index(name)] = weight
        if np.shape(value) not in ((), (len(listed),)):
            raise ValueError(
                f"value must be one number, or one for each of the {len(listed)} hypotheses"
            )
        values = np.broadcast_to(value, len(listed)).tolist()
        estimate, stderr, *rest = _core.wald_test(self._native, weights.ravel().tolist(), values)
        if isinstance(hypotheses, Mapping):
            return Wald._make([float(estimate[0]), float(stderr[0]), *rest])
        return Wald._make([estimate, stderr, *rest])


def compare(small: Inference, big: Inference) -> Comparison:
    """The F test of a fit against one to the same rows that has more terms."""
    if not (isinstance(small, Inference) and isinstance(big, Inference)):
        raise TypeError(
            f"compare takes two fits, got {type(small).__name__} and {type(big).__name__}"
        )
    return Comparison(*_core.compare(small._native, big._native))


# Pickles then name only what is public.
Wald.__module__ = Comparison.__module__ = "leastwise"
