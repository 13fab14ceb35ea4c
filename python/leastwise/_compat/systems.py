"""Real and complex linear systems, as the core solves them.

Here a is a non-empty matrix and b has one column for each right-hand side. Either may be complex.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise import _core

Matrix = NDArray[Any]


class Solved(NamedTuple):
    x: Matrix
    rss: Matrix
    rank: int
    spectrum: Matrix | None  # singular values, or a matrix that has them; doubled if complex

    def singular_values(self, a: Matrix) -> Matrix:
        values = a.astype(self.x.dtype) if self.spectrum is None else self.spectrum
        if values.ndim == 2:
            values = np.linalg.svd(values, compute_uv=False)
        return values if len(values) == min(a.shape) else values[::2].copy()


class Dependent(NamedTuple):
    leading: int  # so many of the first columns are independent
    factor: Matrix | None  # a smaller matrix with the same products of columns, if one is known


def refuse_non_finite(a: Matrix, name: str) -> None:
    if not np.isfinite(a).all():
        index = np.argwhere(~np.isfinite(a))[0].tolist()
        raise np.linalg.LinAlgError(
            "SVD did not converge in Linear Least Squares: "  # NumPy's words, which programs match
            f"{name}{index} is {a[tuple(index)]}"
        )


def solve_independent(
    a: Matrix, b: Matrix, *, adjoint: bool = False, may_depend: bool = False
) -> Solved | Dependent:
    """The least-squares solution of a·x = b, or with `adjoint` the shortest x with aᴴ·x = b.

    With `may_depend`, dependent columns get the shortest solution.
    """
    if b.dtype.kind == "c" and a.dtype.kind != "c":
        parts = np.concatenate((b.real, b.imag), axis=1)
        solved = solve_independent(a, parts, adjoint=adjoint, may_depend=may_depend)
        if isinstance(solved, Dependent):
            return solved
        sides, x, rss = b.shape[1], solved.x, solved.rss
        return solved._replace(x=x[:, :sides] + 1j * x[:, sides:], rss=rss[:sides] + rss[sides:])
    try:
        result = _core.lstsq(a, b, adjoint, may_depend)
    except ValueError:
        refuse_non_finite(a.conj().T if adjoint else a, "a")
        raise
    return Solved(*result) if len(result) == 4 else Dependent(*result)


def singular_values(a: Matrix) -> Matrix:
    solved = solve_independent(a, a[:, :0])
    if isinstance(solved, Solved):
        return solved.singular_values(a)
    return np.linalg.svd(a if solved.factor is None else solved.factor, compute_uv=False)


def basic_solution(a: Matrix, b: Matrix, factor: Matrix | None) -> tuple[Matrix, NDArray[np.intp]]:
    """A solution that is zero except on independent columns chosen by pivoting, and those."""
    x = np.zeros((a.shape[1], b.shape[1]), complex if "c" in a.dtype.kind + b.dtype.kind else float)
    try:
        chosen = _core.pivots((a if factor is None else factor).T)
    except ValueError:
        refuse_non_finite(a, "a")
        raise
    if factor is not None:  # all of them are known to be dependent
        chosen = chosen[: a.shape[1] - 1]
    if not len(chosen):
        return x, chosen
    while isinstance(solved := solve_independent(a.take(chosen, 1), b), Dependent):
        chosen = chosen[: solved.leading]
    x[chosen] = solved.x
    return x, chosen
