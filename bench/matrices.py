"""Dense systems, surfaces and splines."""

from functools import partial

import numpy as np
import scipy.interpolate
import scipy.linalg
from numpy.polynomial import polynomial
from tests import exact

import leastwise as lw
from bench.race import Case, Entry, Race


def system(rows, columns, order):
    """A noisy system whose exact solution is known: pairs of equal rows get opposite noise."""
    rng = np.random.default_rng(rows + columns)

    def coarse(*shape):  # few enough bits that a @ x is exact
        return np.round(rng.normal(size=shape) * 2**16) / 2**16

    half, noise, x = coarse(rows // 2, columns), coarse(rows // 2), coarse(columns) + 2.0**-17
    shuffled = rng.permutation(rows)
    a = np.array(np.vstack([half, half])[shuffled], order=order)
    return a, a @ x + np.concatenate([noise, -noise])[shuffled], x


def solving(rows, columns, order, against_lapack):
    a, b, x = system(rows, columns, order)

    def digits(result):
        return exact.digits(result[0], x)

    peers = [Entry("numpy.lstsq", lambda: np.linalg.lstsq(a, b), digits)]
    if against_lapack:
        work = int(scipy.linalg.lapack.dgels_lwork(rows, columns, 1)[0])
        gelsy = partial(scipy.linalg.lstsq, a, b, lapack_driver="gelsy", check_finite=False)
        gels = partial(scipy.linalg.lapack.dgels, a, b, lwork=work)
        peers.append(Entry("dgelsy", gelsy, digits))
        peers.append(Entry("dgels", gels, lambda result: exact.digits(result[1][:columns], x)))
    return Race(Entry("lstsq", lambda: lw.lstsq(a, b), digits), peers, a.nbytes + b.nbytes)


def surface(rows, degree):
    rng = np.random.default_rng(0)
    levels = rng.uniform(0, 10, (1000, 2))
    choice = rng.integers(len(levels), size=rows)
    xy = levels[choice]
    z = np.sin(xy[:, 0]) * np.cos(xy[:, 1]) + rng.normal(0, 0.1, rows)
    exponents = [(total - j, j) for total in range(degree + 1) for j in range(total + 1)]
    means, counts = exact.means_of_levels(len(levels), choice, z)
    truth = exact.linear_fit(exact.monomials(levels, exponents), means, counts)
    digits = partial(exact.digits, expected=truth.coef)

    def with_numpy():
        design = polynomial.polyvander2d(*xy.T, [degree, degree])
        return np.linalg.lstsq(design[:, [i * (degree + 1) + j for i, j in exponents]], z)[0]

    ours = Entry("fit", lambda: lw.fit(xy, z, degree), lambda fit: digits(fit.coef))
    return Race(ours, [Entry("polyvander2d", with_numpy, digits)], 3 * z.nbytes)


def spline(rows, intervals):
    """Noise in fourth differences leaves the line y = x + 1, whose coefficients are known."""
    rng = np.random.default_rng(0)
    starts = rng.choice(intervals * 2**17, rows // 5, replace=False)
    x = np.add.outer(range(5), 8 * starts).ravel() / 2**20
    y = x + 1 + np.outer([1, -4, 6, -4, 1], rng.integers(-999, 999, rows // 5) / 1024).ravel()
    knots = np.arange(intervals + 1.0)
    padded = np.pad(knots, 3, mode="edge")
    digits = partial(exact.digits, expected=(padded[1:-3] + padded[2:-2] + padded[3:-1] + 3) / 3)

    def with_scipy():
        order = np.argsort(x)
        return scipy.interpolate.make_lsq_spline(x[order], y[order], padded, method="norm-eq").c

    ours = Entry("fit", lambda: lw.fit(x, y, lw.Spline(knots)), lambda fit: digits(fit.coef))
    return Race(ours, [Entry("make_lsq_spline", with_scipy, digits)], 2 * x.nbytes)


TALL = [(2_000_000, 5), (1_000_000, 20), (100_000, 200)]
OTHERS = [(20, 3), (30, 7), (100, 10), (200, 100), (1000, 50), (2000, 300), (5000, 1000)]

CASES = [
    *(
        Case(
            f"lstsq, {m:,} x {n:,}, {order} order",
            target,
            partial(solving, m, n, order, target > 1),
        )
        for shapes, target in [(TALL, 4), (OTHERS, 1)]
        for m, n in shapes
        for order in "CF"
    ),
    Case("surface, n = 1,000,000, total degree 4", 5, partial(surface, 10**6, 4)),
    *(
        Case(f"spline, n = 2,000,000, {count:,} intervals", 1, partial(spline, 2 * 10**6, count))
        for count in (10, 100, 1000, 5000)
    ),
]
