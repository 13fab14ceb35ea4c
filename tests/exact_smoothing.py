"""Smoothing splines by the textbook equations, in arithmetic long enough for them to hold."""

from decimal import Decimal, localcontext
from itertools import pairwise

import numpy as np

from tests import exact
from tests.exact import decimals, floats


class SmoothingSpline:
    """Reinsch's (1967) banded system for the second derivatives, in 250 digits."""

    def __init__(self, x, y, lam, weights=None):
        with localcontext(prec=250):
            w = decimals(np.ones(len(x)) if weights is None else weights)
            self.knots, group = np.unique(x, return_inverse=True)
            total, sums = np.zeros((2, len(self.knots)), object)
            np.add.at(total, group, w)
            np.add.at(sums, group, w * decimals(y))
            self._x, spread = decimals(self.knots), Decimal(lam) / total
            gaps = self._gaps = np.diff(self._x)
            q = [1 / gaps[:-1], -1 / gaps[:-1] - 1 / gaps[1:], 1 / gaps[1:]]
            bands = [
                (gaps[:-1] + gaps[1:]) / 3
                + q[0] ** 2 * spread[:-2]
                + q[1] ** 2 * spread[1:-1]
                + q[2] ** 2 * spread[2:],
                gaps[1:-1] / 6
                + q[1][:-1] * q[0][1:] * spread[1:-2]
                + q[2][:-1] * q[1][1:] * spread[2:-1],
                q[2][:-2] * q[0][2:] * spread[2:-2],
            ]
            bends = _solve_banded(bands, np.diff(np.diff(sums / total) / gaps))
            self._bends = np.r_[Decimal(0), bends, Decimal(0)]
            self._thirds = np.diff(self._bends) / gaps
            self._values = sums / total - spread * np.diff(np.r_[0, self._thirds, 0])
            self.at_rows = floats(self._values[group])

    def __call__(self, x, order=0):
        """The value, or one of the first two derivatives."""
        with localcontext(prec=250):
            inside = np.clip(x, self.knots[0], self.knots[-1])
            k = np.minimum(np.searchsorted(self.knots, inside, "right"), len(self._gaps)) - 1
            t, h, bend, third = (
                decimals(inside) - self._x[k],
                self._gaps[k],
                self._bends[k],
                self._thirds[k],
            )
            start = (self._values[k + 1] - self._values[k]) / h - bend * h / 2 - third * h * h / 6
            slope = start + t * (bend + t * third / 2)
            value = self._values[k] + t * (start + t * (bend / 2 + t * third / 6))
            return floats(
                [value + slope * (decimals(x) - decimals(inside)), slope, bend + t * third][order]
            )


def _solve_banded(bands, right):
    size = len(right)
    diagonal, near, far, right = (
        [*band, *[0] * (size + 2 - len(band))] for band in (*bands, right)
    )
    for i in range(size):
        first, second = near[i] / diagonal[i], far[i] / diagonal[i]
        diagonal[i + 1] -= first * near[i]
        near[i + 1] -= first * far[i]
        diagonal[i + 2] -= second * far[i]
        right[i + 1] -= first * right[i]
        right[i + 2] -= second * right[i]
    for i in reversed(range(size)):
        right[i] = (right[i] - near[i] * right[i + 1] - far[i] * right[i + 2]) / diagonal[i]
    return right[:size]


def spline_products(knots, order):
    """∫ of the products of cubic B-splines (order 0), or of their second derivatives (order 2).

    From the cubic through four exact values in each interval.
    """
    size = len(knots) + 2
    total = np.zeros((size, size), object)
    for start, end in pairwise(knots):
        x = start + (end - start) * np.array([0.125, 0.375, 0.625, 0.875])
        t, width = decimals(x) - Decimal(start), Decimal(end) - Decimal(start)
        powers = exact.solve(np.array([t**k for k in range(4)]).T, exact.b_splines(x, knots, 3))
        if order:
            powers = np.array([2 * powers[2], 6 * powers[3]])
        degrees = range(len(powers))
        moments = np.array([[width ** (a + b + 1) / (a + b + 1) for a in degrees] for b in degrees])
        total += powers.T @ moments @ powers
    return total


class PenalizedFit:
    """By the normal equations, for a design and a penalty of full joint rank."""

    def __init__(self, design, penalty, y, weights=None):
        w = decimals(np.ones(len(y)) if weights is None else weights)
        weighted = design.T * w
        solved = exact.solve(weighted @ design + penalty, design.T)
        self.coef = solved @ (w * decimals(y))
        self.at_rows = floats(design @ self.coef)
        self.variances = floats((design * solved.T).sum(axis=1))
        self.edf = float(floats(w) @ self.variances)
        self.rss = float(w @ (decimals(y) - design @ self.coef) ** 2)
