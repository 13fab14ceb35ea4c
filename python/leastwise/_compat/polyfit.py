"""NumPy's `polyfit`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from leastwise import _core
from leastwise._compat.lstsq import mask_of, solve
from leastwise._compat.systems import Matrix, refuse_non_finite, singular_values
from leastwise._data.matrices import read_equations
from leastwise._data.settings import Settings
from leastwise._models.terms import as_model
from leastwise._report.warnings import AccuracyWarning, warn


class _Request(NamedTuple):
    degree: int
    rcond: float | None
    spectrum: bool  # whether the singular values are needed
    cov: bool


class _Series(NamedTuple):
    """The fit to one column of y, or to several with the same weights. Highest power first."""

    coef: Matrix
    rss: Any
    rows: int
    rank: int
    singular: Matrix | None = None
    unscaled_cov: Matrix | None = None
    digits: float = 16  # of the curve that `coef` gives


def _scaled_vandermonde(x: Matrix, w: Matrix | None, degree: int) -> tuple[Matrix, Matrix]:
    """The weighted powers as unit columns, and what each was divided by."""
    powers = np.empty((degree + 1, len(x)), np.result_type(x, np.float64))
    powers[-1] = 1 if w is None else w
    for j in range(degree, 0, -1):
        np.multiply(powers[j], x, out=powers[j - 1])
    norms = np.sqrt(abs(np.einsum("ij,ij->i", powers, powers)))  # as NumPy does for complex x
    if not all(norms):
        norms[norms == 0] = 1
    powers /= norms[:, None]
    return powers.T, norms


def _fit_powers(x: Matrix, y: Matrix, w: Matrix | None, request: _Request) -> _Series:
    """By the matrix of powers, for complex x, too few distinct x, or a cut-off that bites."""
    if w is not None:
        x, y, w = x[w != 0], (y * w)[w != 0], w[w != 0]
    design, norms = _scaled_vandermonde(x, w, request.degree)
    coef, rss, rank, singular = solve(design, y[:, None], request.rcond)
    cov = None
    if request.cov:
        if rank <= request.degree:
            raise np.linalg.LinAlgError("Singular matrix: the data do not determine a covariance")
        cov = np.linalg.inv(design.conj().T @ design) / np.outer(norms, norms)
    return _Series(coef[:, 0] / norms, rss.sum(), len(x), rank, singular, cov)


def _fit_real(x: Matrix, y: Matrix, w: Matrix | None, request: _Request) -> _Series:
    model = as_model(request.degree)._native
    settings = None if w is None else Settings(root_weights=w)
    try:
        fit = _core.fit(x, y, settings, model, None)
    except _core.RankError:
        raise
    except ValueError:
        refuse_non_finite(x if w is None else np.where(w != 0, x, 0), "x")
        if np.isfinite(y if w is None else y[w != 0]).all():
            raise
        # As in NumPy, a y that is not finite gives NaN, and x alone decides the rest.
        series = _fit_real(x, np.zeros(len(y)), w, request)
        return series._replace(coef=series.coef * np.nan, rss=np.nan)
    return _as_series(fit, request)


def _as_series(fit: _core.Fit, request: _Request) -> _Series:
    order = request.degree + 1
    digits = min(fit.equation_digits(), fit.coef_digits())
    if not request.spectrum and not request.cov:
        return _Series(fit.coef()[::-1].copy(), 0, 0, order, None, None, digits)
    cov = fit.unscaled_cov()[::-1].reshape(order, order) if request.cov else None
    return _Series(fit.coef()[::-1].copy(), fit.rss(), fit.n(), order, None, cov, digits)


def _fit_series(x: Matrix, y: Matrix, w: Matrix | None, request: _Request) -> _Series:
    if x.dtype.kind == "c" or (w is not None and not w.any()):
        return _fit_powers(x, y, w, request)
    try:
        series = _fit_real(x, y.real, w, request)
    except _core.RankError:
        return _fit_powers(x, y, w, request)
    if y.dtype.kind == "c":
        other = _fit_real(x, y.imag, w, request)
        series = series._replace(coef=series.coef + 1j * other.coef, rss=series.rss + other.rss)
    if not request.spectrum:
        return series
    design, _ = _scaled_vandermonde(x if w is None else np.where(w != 0, x, 0), w, request.degree)
    singular = singular_values(design)
    if request.rcond is not None and singular[-1] <= request.rcond * singular[0]:
        return _fit_powers(x, y, w, request)
    return _Series(*series[:4], singular, *series[5:])


def _fit_together(x: Matrix, y: Matrix, w: Matrix | None, request: _Request) -> _Series | None:
    """All the columns in one call, unless one of them needs care."""
    if "c" in (x.dtype.kind, y.dtype.kind) or y.shape[1] < 2:
        return None
    order = request.degree + 1
    settings = None if w is None else Settings(root_weights=w)
    try:
        fits = _core.fit_many([x], y, settings, as_model(request.degree)._native, None, y.shape[1])
    except ValueError:
        return None
    if (worst := fits.most_cancelling()) is None:
        return None
    series = _as_series(worst, request)
    of_x = _fit_series(x, y[:, 0], w, request) if request.spectrum else series
    if of_x.rank < order:
        return None
    coef = fits.coef().reshape(-1, order).T[::-1]
    return _Series(coef, fits.rss(), series.rows, order, of_x.singular, *series[5:])


def _fit_columns(x: Matrix, y: Matrix, weights: Matrix | None, request: _Request) -> list[_Series]:
    if weights is None or weights.shape[1] == 1:
        w = None if weights is None else weights[:, 0]
        if together := _fit_together(x, y, w, request):
            return [together]
    each = [None] * y.shape[1] if weights is None else np.broadcast_to(weights, y.shape).T
    return [_fit_series(x, column, w, request) for column, w in zip(y.T, each, strict=True)]


def _numbers(values: ArrayLike) -> Matrix:
    array = np.asarray(values)
    if array.dtype.kind == "O":
        return array.astype(np.float64)
    if array.dtype.kind not in "fciub":
        raise TypeError(f"expected numbers, got dtype {array.dtype}")
    return array


def _checked(
    x: ArrayLike, y: ArrayLike, w: ArrayLike | None
) -> tuple[Matrix, Matrix, Matrix | None]:
    """x, y and the weight of each value of y, in which masked values weigh nothing."""
    if not (type(x) is type(y) is np.ndarray and w is None):
        x, y, *given = read_equations({"x": x, "y": y} | ({} if w is None else {"w": w}))
        w = given[0] if given else None
    xs, ys = _numbers(x), _numbers(y)
    if xs.ndim != 1:
        raise TypeError("expected 1D vector for x")
    if xs.size == 0:
        raise TypeError("expected non-empty vector for x")
    if ys.ndim not in (1, 2):
        raise TypeError("expected 1D or 2D array for y")
    if len(xs) != len(ys):
        raise TypeError("expected x and y to have same length")
    weights = None
    if w is not None:
        weights = abs(_numbers(w) + 0.0)
        if weights.ndim != 1:
            raise TypeError("expected a 1-d array for weights")
        if len(weights) != len(ys):
            raise TypeError("expected w and y to have the same length")
        weights = weights[:, None]
    if xs is not x or ys is not y or w is not None:
        for mask in (mask_of(x), mask_of(y), mask_of(w)):
            if mask is not None:
                weights = np.where(
                    mask.reshape(len(ys), -1), 0.0, 1.0 if weights is None else weights
                )
    if weights is not None:
        refuse_non_finite(weights.max(axis=1), "w")
    return xs, ys, weights


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """A polynomial's coefficients, highest power first, as `numpy.polyfit` returns them.

    `w` multiplies the residuals before they are squared, so it is 1/σ. Unless `rcond` is given,
    the rank is the number of distinct x. Masked values and zero weights leave their rows out. An
    `AccuracyWarning` says when float64 coefficients cannot describe the curve.
    """
    if deg < 0:
        raise ValueError("expected deg >= 0")
    xs, ys, weights = _checked(x, y, w)
    order = int(deg) + 1
    request = _Request(order - 1, rcond, full or rcond is not None, bool(cov) and not full)
    if ys.ndim == 1:
        fits = [_fit_series(xs, ys, None if weights is None else weights[:, 0], request)]
        coef = fits[0].coef
    else:
        fits = _fit_columns(xs, ys, weights, request)
        coef = np.concatenate(
            [np.empty((order, 0)), *[fit.coef.reshape(order, -1) for fit in fits]], 1
        )

    # With no columns of y, x alone still has a rank and singular values.
    worst = fits[0] if fits else _fit_series(xs, np.zeros(len(xs)), None, request)
    for fit in fits:
        if (fit.rank, fit.digits) < (worst.rank, worst.digits):
            worst = fit
    if worst.rank < order and not full:
        warn(np.exceptions.RankWarning("Polyfit may be poorly conditioned"))
    if worst.digits < _core.DOUBTFUL_DIGITS:
        warn(
            AccuracyWarning(
                f"the terms cancel, so even correct float64 coefficients give the curve to only "
                f"{worst.digits:.1f} digits; leastwise.fit(x, y, {order - 1}) evaluates it in full"
            )
        )

    if full:
        determined = worst.rank == order and all(fit.rows > order for fit in fits)
        residuals = np.array([fit.rss for fit in fits if determined], dtype=np.float64).ravel()
        if rcond is None:
            rcond = len(xs) * np.finfo(xs.dtype if xs.dtype.kind in "fc" else np.float64).eps
        return coef, residuals, np.int32(worst.rank), worst.singular, rcond
    if not cov:
        return coef
    if cov != "unscaled" and any(fit.rows <= order for fit in fits):
        raise ValueError(
            "the number of data points must exceed order to scale the covariance matrix"
        )
    factors = [1 if cov == "unscaled" else fit.rss / (fit.rows - order) for fit in fits]
    matrices = np.array(
        [
            np.multiply.outer(f, np.asarray(fit.unscaled_cov))
            for f, fit in zip(factors, fits, strict=True)
        ]
    )
    matrices = matrices.reshape(-1, order, order)
    if ys.ndim == 1:
        return coef, matrices[0]
    # NumPy gives the unscaled matrix once for all the columns that share it.
    shared = cov == "unscaled" and (weights is None or weights.shape[1] == 1)
    return coef, np.moveaxis(matrices[:1] if shared else matrices, 0, -1)
