"""Linear systems of any shape and rank, built from the core's solve of independent columns.

Here a is a non-empty matrix and b has one column for each right-hand side. Either may be complex.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise import _core

Matrix = NDArray[Any]

# Pivoting treats smaller columns as if they were this large beside the largest, so that a small
# independent column still outranks the rounding noise of a large dependent one.
_LEAST_PIVOT_WEIGHT = 1e-4


class Solved(NamedTuple):
    x: Matrix
    rss: Matrix
    spectrum: Matrix  # the singular values, or a square matrix that has them
    repeats: int = 1  # how often each value appears there

    def singular_values(self) -> Matrix:
        values = self.spectrum
        if values.ndim == 2:
            values = np.linalg.svd(values, compute_uv=False)
        return values[:: self.repeats].copy()


def refuse_non_finite(a: Matrix, name: str) -> None:
    if not np.isfinite(a).all():
        index = np.argwhere(~np.isfinite(a))[0].tolist()
        raise np.linalg.LinAlgError(
            "SVD did not converge in Linear Least Squares: "  # NumPy's words, which programs match
            f"{name}{index} is {a[tuple(index)]}"
        )


def solve_independent(a: Matrix, b: Matrix, *, fitted: bool = False) -> Solved | int:
    """The solution, or a·x if `fitted`. For dependent columns, how many leading ones are not."""
    sides = b.shape[1]
    if a.dtype.kind == "c":
        # Each complex number becomes the real 2×2 matrix that multiplies as it does.
        real = np.empty((2 * a.shape[0], 2 * a.shape[1]), order="F")
        real[::2, ::2] = real[1::2, 1::2] = a.real
        real[1::2, ::2] = a.imag
        real[::2, 1::2] = -a.imag
        refuse_non_finite(a, "a")
        solved = solve_independent(
            real, np.stack([b.real, b.imag], 1).reshape(len(real), sides), fitted=fitted
        )
        if isinstance(solved, int):
            return solved // 2
        return solved._replace(x=solved.x[::2] + 1j * solved.x[1::2], repeats=2)
    if b.dtype.kind == "c":
        solved = solve_independent(a, np.hstack([b.real, b.imag]), fitted=fitted)
        if isinstance(solved, int):
            return solved
        x, rss = solved.x, solved.rss
        return solved._replace(x=x[:, :sides] + 1j * x[:, sides:], rss=rss[:sides] + rss[sides:])

    try:
        result = _core.lstsq(a, b, fitted)
    except ValueError:
        refuse_non_finite(a, "a")
        raise
    if isinstance(result, int):
        return result
    x, rss, spectrum = result
    rows, columns = a.shape
    if len(spectrum) > columns:
        spectrum = spectrum.reshape(columns, columns).T
    return Solved(
        np.ascontiguousarray(x.reshape(sides, rows if fitted else columns).T), rss, spectrum
    )


def basic_solution(a: Matrix, b: Matrix) -> tuple[Matrix, NDArray[np.intp]]:
    """A solution that is zero except on independent columns chosen by pivoting, and those."""
    import scipy.linalg  # slow to import, and needed only here

    refuse_non_finite(a, "a")
    x = np.zeros((a.shape[1], b.shape[1]), np.result_type(a, b, np.float64))
    unit = a.astype(np.result_type(a, np.float64))
    sizes = abs(unit).max(axis=0)
    if not sizes.any():
        return x, np.arange(0)
    unit /= np.where(sizes > 0, sizes, 1)
    weighted = unit * np.maximum(sizes / sizes.max(), _LEAST_PIVOT_WEIGHT)
    _, order = scipy.linalg.qr(
        weighted, mode="r", pivoting=True, overwrite_a=True, check_finite=False
    )
    chosen = order[: min(a.shape)].astype(np.intp)
    while isinstance(solved := solve_independent(a[:, chosen], b), int):
        chosen = chosen[:solved]
    x[chosen] = solved.x
    return x, chosen


def shortest_solution(a: Matrix, b: Matrix) -> tuple[Matrix, int]:
    """The solution of least norm, and the rank: any solution, projected on the row space of a."""
    x, chosen = basic_solution(a, b)
    if len(chosen) < len(a) < a.shape[1]:
        # Equations that can all be met mean the same in any units.
        units = np.ldexp(1.0, -np.frexp(abs(a).max(axis=1, keepdims=True))[1].clip(-1000, 1000))
        rescaled = basic_solution(a * units, b * units)
        if len(rescaled[1]) == len(a):
            a, (x, chosen) = a * units, rescaled
    rank = len(chosen)
    if rank in (0, a.shape[1]):
        return x, rank
    if rank == len(a) and isinstance(
        solved := solve_independent(a.conj().T, x, fitted=True), Solved
    ):
        return solved.x, rank

    # The rows of [I C] span that space too, where C makes the other columns from the chosen ones.
    others = np.setdiff1d(np.arange(a.shape[1]), chosen)
    recipes = solve_independent(a[:, chosen], a[:, others])
    assert isinstance(recipes, Solved)
    span = np.zeros((a.shape[1], rank), recipes.x.dtype)
    span[chosen] = np.eye(rank)
    span[others] = recipes.x.conj().T
    if isinstance(solved := solve_independent(span, x, fitted=True), Solved):
        return solved.x, rank
    orthonormal = np.linalg.qr(span).Q  # columns over 1e12 apart in size make up one another
    return orthonormal @ (orthonormal.conj().T @ x), rank
