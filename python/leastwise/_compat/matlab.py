r"""MATLAB's `A\B` and `B/A`."""

import numpy as np
from numpy.typing import ArrayLike

from leastwise._compat.lstsq import mask_of, result_dtype
from leastwise._compat.systems import Matrix, Solved, basic_solution, solve_independent
from leastwise._data.matrices import read_equations
from leastwise._report.warnings import warn


def mldivide(A: ArrayLike, B: ArrayLike) -> Matrix:
    r"""MATLAB's `A\B`: the least-squares solution X of A @ X = B.

    A wide or deficient A gets a basic solution, with at most rank(A) nonzero rows chosen by column
    pivoting, and deficiency gives a `numpy.exceptions.RankWarning`. A one-dimensional B gives a
    one-dimensional result. A one-dimensional A is a column, or a row if B has a single row.
    """
    return _divide(*read_equations({"A": A, "B": B}))


def _divide(A: Matrix, B: Matrix) -> Matrix:
    if mask_of(A) is not None or mask_of(B) is not None:
        raise ValueError("MATLAB's division has no masked values; lstsq leaves their rows out")
    a, b = np.asarray(A), np.array(B, copy=None, ndmin=1)
    dtype = result_dtype(a, b)
    if a.ndim == 0:
        return np.asarray(np.divide(B, a, dtype=dtype))
    if a.ndim == 1:
        a = a[None, :] if len(b) == 1 else a[:, None]
    if a.ndim != 2 or b.ndim > 2 or len(a) != len(b):
        raise np.linalg.LinAlgError(f"matrix dimensions must agree, got {a.shape} and {b.shape}")
    sides = b[:, None] if b.ndim == 1 else b

    if a.size == 0:
        x = np.zeros((a.shape[1], sides.shape[1]))
    elif isinstance(solved := solve_independent(a, sides), Solved):
        x = solved.x
    else:
        x, chosen = basic_solution(a, sides, solved.factor)
        if len(chosen) < min(a.shape):
            warn(
                np.exceptions.RankWarning(f"Rank deficient: rank = {len(chosen)} of {min(a.shape)}")
            )
    return (x[:, 0] if b.ndim == 1 else x).astype(dtype, copy=False)


def mrdivide(B: ArrayLike, A: ArrayLike) -> Matrix:
    """MATLAB's `B/A`: the least-squares solution X of X @ A = B. It is `mldivide(A.T, B.T).T`."""
    return _divide(*read_equations({"A": A, "B": B}, transposed=True)).T
