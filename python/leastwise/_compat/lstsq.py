"""NumPy's `lstsq`."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from leastwise._compat.systems import (
    Matrix,
    Solved,
    refuse_non_finite,
    solve_independent,
)
from leastwise._data.matrices import read_equations

_FLOAT64 = np.dtype(np.float64)


def result_dtype(*arrays: Matrix) -> np.dtype[Any]:
    """Single precision only if every array has it, as in `numpy.linalg`."""
    dtypes = [array.dtype for array in arrays]
    for dtype in dtypes:
        if dtype.kind not in "iub" and dtype.char not in "fdFD":
            raise TypeError(f"array type {dtype.name} is unsupported in linalg")
    return np.result_type(*(dtype if dtype.kind in "fc" else _FLOAT64 for dtype in dtypes))


def mask_of(values: object) -> Matrix | None:
    """The mask of a masked array that hides something."""
    mask = getattr(values, "mask", None) if isinstance(values, np.ndarray) else None
    return mask if mask is not None and mask.any() else None


def _full_mask(values: object, array: Matrix) -> Matrix:
    mask = mask_of(values)
    return np.zeros(array.shape, bool) if mask is None else mask


def solve(a: Matrix, b: Matrix, rcond: float | None) -> tuple[Matrix, Matrix, int, Matrix]:
    """x, the squared residuals of a tall system of full rank, the rank and the singular values."""
    rows, columns = a.shape
    solved = None
    if 0 < rows < columns:
        solved = solve_independent(a.conj().T, b, adjoint=True)
    if a.size and not isinstance(solved, Solved) and (rows >= columns or rcond is None):
        solved = solve_independent(a, b, may_depend=rcond is None)
    if not isinstance(solved, Solved):
        return _by_numpy(a, b, rcond)
    singular = solved.singular_values(a)
    if rcond is not None and singular[-1] <= singular[0] * (rcond if 0 < rcond < 1 else 2.0**-53):
        return _by_numpy(a, b, rcond)
    if solved.rank < len(singular) and singular[-1] > singular[0] * max(a.shape) * 2.0**-55:
        # This near to NumPy's cut-off, its own rounding decides whether it finds full rank.
        theirs = _by_numpy(a, b, rcond)
        if theirs[2] == len(singular):
            return theirs
    return solved.x, solved.rss if rows > columns else solved.rss[:0], solved.rank, singular


def _by_numpy(a: Matrix, b: Matrix, rcond: float | None) -> tuple[Matrix, Matrix, int, Matrix]:
    """The truncated SVD, which is what a cut-off of the caller's own asks for."""
    refuse_non_finite(a, "a")
    x, rss, rank, singular = np.linalg.lstsq(a.astype(np.result_type(a, float)), b, rcond)
    return x, rss, int(rank), singular


def _solve_unmasked(
    a: Matrix, b: Matrix, hidden: Matrix, rcond: float | None
) -> tuple[Matrix, Matrix, int, Matrix]:
    """Each right-hand side loses its own rows. The rank is that of the worst served."""
    results = [solve(a[~rows], b[~rows, k : k + 1], rcond) for k, rows in enumerate(hidden.T)]
    _, _, rank, singular = min(results, key=lambda result: result[2])
    rss = np.concatenate([result[1] for result in results])
    return (
        np.hstack([result[0] for result in results]),
        rss[: len(rss) * (len(rss) == len(results))],
        rank,
        singular,
    )


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Matrix, Matrix, np.int32, Matrix]:
    """The least-squares solution of a @ x = b, as `numpy.linalg.lstsq` returns it.

    Unless `rcond` is given, the rank does not depend on the columns' units. Rows with a masked
    or null value are left out.

    Returns:
        x, the sums of squared residuals, the rank of a, and its singular values.
    """
    plain = type(a) is type(b) is np.ndarray
    # NumPy gives the results the type of b, which must not hand them its unit.
    wrap = (
        b.__array_wrap__
        if not plain and isinstance(b, np.ndarray) and not hasattr(b, "unit")
        else None
    )
    if not plain:
        a, b = read_equations({"a": a, "b": b})
    matrix, given = np.asarray(a), np.asarray(b)
    sides = given[:, None] if given.ndim == 1 else given
    for array in (matrix, sides):
        if array.ndim != 2:
            raise LinAlgError(
                f"{array.ndim}-dimensional array given. Array must be two-dimensional"
            )
    if len(matrix) != len(sides):
        raise LinAlgError(f"Incompatible dimensions: a has {len(matrix)} rows and b {len(sides)}")
    dtype = result_dtype(matrix, sides)

    if plain or sides.size == 0 or (mask_of(a) is None and mask_of(b) is None):
        x, rss, rank, singular = solve(matrix, sides, rcond)
    else:
        hidden = _full_mask(b, given).reshape(sides.shape) | _full_mask(a, matrix).any(
            1, keepdims=True
        )
        x, rss, rank, singular = _solve_unmasked(matrix, sides, hidden, rcond)
    if given.ndim == 1:
        x = x[:, 0]
    if x.dtype != dtype:
        real = dtype.char.lower()
        x, rss, singular = x.astype(dtype), rss.astype(real), singular.astype(real)
    if wrap is not None:
        x, rss = wrap(x), wrap(rss)
    return x, rss, np.int32(rank), singular
