"""Reference answers from the normal equations in 700-digit arithmetic, sharing nothing with the
library. Floats convert to Decimal exactly, so these are the solutions of the inputs as given."""

import decimal
import itertools
import math
from dataclasses import dataclass
from decimal import Decimal

import mpmath
import numpy as np

decimal.setcontext(decimal.Context(prec=700, Emin=-999999, Emax=999999))
# What elimination leaves of a true zero.
NEGLIGIBLE = Decimal(10) ** -400


def decimals(values):
    """An array of objects on which NumPy's operators are exact."""
    array = np.asarray(values)
    return np.array([Decimal(v) for v in array.ravel().tolist()], dtype=object).reshape(array.shape)


def floats(values):
    return np.array(values, dtype=float)


def powers(x, degree, intercept=True):
    x = decimals(x)
    columns = [decimals(np.ones(len(x)))]
    for _ in range(degree):
        columns.append(columns[-1] * x)
    return np.column_stack(columns[0 if intercept else 1 :])


def monomials(inputs, exponents):
    """One column for each tuple of exponents."""
    tables = [powers(column, max(map(max, exponents))) for column in np.transpose(inputs)]
    return np.column_stack(
        [math.prod(t[:, e] for t, e in zip(tables, row, strict=True)) for row in exponents]
    )


def fourier(x, period, harmonics):
    with mpmath.workdps(80):
        turns = [mpmath.mpf(2) * value / period for value in np.asarray(x).tolist()]
        waves = [(f, h) for h in range(1, harmonics + 1) for f in (mpmath.sinpi, mpmath.cospi)]
        return decimals([[str(f(h * t)) for f, h in waves] for t in turns])


def b_splines(x, knots, degree):
    """From the defining recurrence, over all the knots at once."""
    x, t = decimals(x), decimals(np.pad(knots, degree, mode="edge"))
    zero = x * 0
    columns = [
        zero + ((low <= x) & ((x < high) | ((x == high) & (low < high == t[-1])))).astype(int)
        for low, high in itertools.pairwise(t)
    ]
    for k in range(1, degree + 1):
        ramps = [
            (x - t[i]) / (t[i + k] - t[i]) if t[i + k] > t[i] else zero for i in range(len(columns))
        ]
        columns = [
            ramps[i] * columns[i] + (1 - ramps[i + 1]) * columns[i + 1]
            for i in range(len(columns) - 1)
        ]
    return np.column_stack(columns)


def solve(matrix, right):
    """Gauss-Jordan elimination of a positive definite system."""
    rows = np.column_stack([matrix, right])
    for k in range(len(rows)):
        rows[k, k:] = rows[k, k:] / rows[k, k]
        for i in range(len(rows)):
            if i != k:
                rows[i, k:] -= rows[i, k] * rows[k, k:]
    return rows[:, len(rows) :]


@dataclass
class ExactFit:
    design: np.ndarray
    y: np.ndarray
    w: np.ndarray
    gram: np.ndarray

    def __post_init__(self):
        coef = solve(self.gram, self.design.T @ (self.w * self.y))[:, 0]
        self.norms = np.array([square.sqrt() for square in self.gram.diagonal()])
        noise = abs(coef) * self.norms <= NEGLIGIBLE * self.norm(self.y)
        self.exact_coef = np.where(noise, Decimal(0), coef)
        self.coef = floats(self.exact_coef)
        self.fitted = self.design @ self.exact_coef
        self.rss = self.norm(self.y - self.fitted) ** 2

    def norm(self, values):
        return (self.w * values * values).sum().sqrt()

    @property
    def spread(self):
        return self.norm(self.y - (self.w * self.y).sum() / self.w.sum())

    @property
    def unscaled_cov(self):
        return solve(self.gram, decimals(np.eye(len(self.gram))))

    @property
    def cov(self):
        return self.unscaled_cov * self.rss / (len(self.y) - len(self.gram))

    @property
    def stderr(self):
        return floats([variance.sqrt() for variance in self.cov.diagonal()])

    def curve_digits(self, fitted):
        size = self.spread if self.spread > NEGLIGIBLE else self.norm(self.y)
        return _digits(self.norm(decimals(fitted) - self.fitted), size)

    def coef_digits(self, coef):
        if not np.isfinite(coef).all():
            return 0
        error = max(abs(decimals(coef) - self.exact_coef) * self.norms)
        return _digits(error, max(self.norm(self.y), *(abs(self.exact_coef) * self.norms)))


def _digits(error, size):
    return math.inf if error == 0 else max(0.0, float(-(error / size).log10(decimal.Context(20))))


def _weights(rows, weights):
    return decimals(np.ones(rows) if weights is None else weights)


def linear_fit(design, y, weights=None):
    design, w = decimals(design), _weights(len(y), weights)
    return ExactFit(design, decimals(y), w, design.T @ (design * w[:, None]))


def polynomial_fit(x, y, degree, weights=None, intercept=True):
    w = _weights(len(y), weights)
    table = powers(x, 2 * degree)
    used = np.arange(0 if intercept else 1, degree + 1)
    return ExactFit(table[:, used], decimals(y), w, (w @ table)[used[:, None] + used])


def constrained_fit(design, y, rows, values, weights=None, penalty=0):
    """By Lagrange multipliers. Returns the coefficients, their unscaled covariance and the rss."""
    design, y, w = decimals(design), decimals(y), _weights(len(y), weights)
    terms, count = design.shape[1], len(values)
    rows, values = decimals(rows).reshape(count, terms), decimals(values)
    # Adding the constraints' own squares changes no solution, and keeps the pivots from zero.
    gram = design.T @ (design * w[:, None]) + penalty + rows.T @ rows
    system = np.block([[gram, rows.T], [rows, decimals(np.zeros((count, count)))]])
    inverse = solve(system, decimals(np.eye(terms + count)))[:terms]
    coef = inverse @ np.r_[design.T @ (w * y), values]
    return coef, inverse[:, :terms], w @ (y - design @ coef) ** 2


def tidy(values):
    """As floats, without what elimination leaves of true zeros."""
    return floats(np.where(abs(values) < NEGLIGIBLE, 0, values))


def ridge_penalty(design, weights=None, has_constant=True):
    """The matrix of the penalty at a strength of one."""
    design, w = decimals(design), _weights(len(design), weights)
    centred = design - (w @ design / w.sum() if has_constant else 0)
    return np.diag(w @ centred**2 / len(design))


def means_of_levels(level_count, choice, y):
    """The mean of y and the number of rows at each level. Fitting those is fitting all the rows."""
    counts = np.bincount(choice, minlength=level_count)
    totals = decimals(np.zeros(level_count))
    rest = np.array(y, dtype=float)
    while rest.any():
        # Slices of 20 bits add up without rounding.
        unit = 2.0 ** (np.frexp(abs(rest).max())[1] - 20)
        part = np.round(rest / unit) * unit
        totals += decimals(np.bincount(choice, part, level_count))
        rest -= part
    return totals / decimals(np.maximum(counts, 1)), counts


def polynomial_fit_of_levels(levels, choice, y, degree):
    """The fit to x = levels[choice], at a cost that hardly grows with the number of rows."""
    means, counts = means_of_levels(len(levels), choice, y)
    return polynomial_fit(levels, means, degree, counts)


def leave_one_out(design, y, weights=None):
    """The root mean square error of real refits."""
    full = linear_fit(design, y, weights)
    right = full.design.T @ (full.w * full.y)
    errors = [
        y_i - row @ solve(full.gram - w_i * np.outer(row, row), right - w_i * y_i * row)[:, 0]
        for row, y_i, w_i in zip(full.design, full.y, full.w, strict=True)
    ]
    return float(full.norm(np.array(errors)) / full.w.sum().sqrt())


def held_out_error(design, y, splits, weights=None):
    """The root mean square error on each pair's test rows, of a fit to its training rows."""
    design, w = decimals(design), _weights(len(y), weights)
    squares = total = 0
    for train, test in splits:
        coef = linear_fit(design[train], y[train], w[train]).exact_coef
        squares += w[test] @ (decimals(y[test]) - design[test] @ coef) ** 2
        total += w[test].sum()
    return float((squares / total).sqrt())


def digits(actual, expected):
    """Correct digits of the worst entry. Where zero is expected, the error counts as it is."""
    actual, expected = np.broadcast_arrays(actual, expected)
    error = np.max(abs(actual - expected) / np.where(expected == 0, 1, abs(expected)))
    return -math.log10(max(error, 1e-16)) if np.isfinite(error) else 0.0
