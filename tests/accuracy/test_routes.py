"""One set of cases, through every call that can fit them, on every route."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits

K = np.arange(48.0)
NOISE = np.random.default_rng(0).normal(size=(3, 48))
TABLE = np.c_[NOISE[0], 1000 + K]
KNOTS = [0, 20, 47]

# x, the model, and its design.
DESIGNS = {
    "line": (K, 1, exact.powers(K, 1)),
    "cubic in years": (1950 + K, 3, exact.powers(1950 + K, 3)),
    "no intercept": (K, lw.Polynomial(2, intercept=False), exact.powers(K, 2, False)),
    "table": (TABLE, 1, exact.monomials(TABLE, [(0, 0), (1, 0), (0, 1)])),
    "waves": (
        K,
        lw.Polynomial(1) + lw.Fourier(7.3),
        np.c_[exact.powers(K, 1), exact.fourier(K, 7.3, 1)],
    ),
    "spline": (K, lw.Spline(KNOTS, 2), exact.b_splines(K, KNOTS, 2)),
    "functions": (K, lw.Functions(np.sqrt, np.cos), exact.decimals(np.c_[np.sqrt(K), np.cos(K)])),
}


def streamed(x, y, model, weights):
    total = lw.Accumulator(model)
    total.update(x, y, weights=weights)
    return total.fit()


def chunked(x, y, model, weights):
    parts = [slice(0, 20), slice(20, 48)]
    return lw.fit_chunks(
        [(x[s], y[s], None if weights is None else weights[s]) for s in parts], model
    )


def figures_by_every_call(x, y, model, w):
    for fit in lw.fit(x, y, model, weights=w), streamed(x, y, model, w), chunked(x, y, model, w):
        yield fit.coef, fit._native.rss(), fit._native.stderr()
    twice = np.r_[x, x], np.r_[y[::-1], y], model
    both = None if w is None else np.r_[w, w]
    for fits in (
        lw.fit_many(x, [y[::-1]] * 9 + [y], model, weights=w),
        lw.fit_groups(*twice, by=np.repeat([0, 1], 48), weights=both),
        lw.fit_rolling(*twice, window=48, weights=both),
    ):
        yield fits.coef[-1], fits.rss[-1], fits.stderr[-1]


@pytest.mark.parametrize("weights", [None, 1 + NOISE[2] ** 2], ids=["plain", "weighted"])
@pytest.mark.parametrize("noise", [1, 1e-6])
@pytest.mark.parametrize("name", DESIGNS)
def test_every_call_gives_the_exact_fit(name, noise, weights, route):
    x, model, design = DESIGNS[name]
    columns = exact.floats(design)
    y = (
        columns @ (np.arange(1, 1 + len(columns[0])) / np.ptp(columns, axis=0).clip(1))
        + noise * NOISE[1]
    )
    truth = exact.linear_fit(design, y, weights)
    for coef, rss, stderr in figures_by_every_call(x, y, model, weights):
        assert truth.coef_digits(coef) >= 15
        assert digits(rss, float(truth.rss)) >= 12
        assert digits(stderr, truth.stderr) >= 12
    fit = lw.fit(x, y, model, weights=weights)
    assert truth.curve_digits(fit(x)) >= fit.digits >= 13
    assert digits(fit.residuals(x, y), exact.floats(truth.y - truth.fitted)) >= 9


@pytest.mark.parametrize("sides", [1, 3, 20])
@pytest.mark.parametrize("name", DESIGNS)
def test_lstsq_gives_the_exact_fit(name, sides, route):
    a, b = exact.floats(DESIGNS[name][2]), np.outer(NOISE[1], np.arange(sides) + 1)
    x, rss, _, _ = lw.lstsq(a, b)
    truth = exact.linear_fit(a, b[:, -1])
    assert digits(x[:, -1], truth.coef) >= 15
    assert digits(rss[-1], float(truth.rss)) >= 14


def test_forcing_a_route_changes_the_summary(route):
    methods = [lw.fit(K, NOISE[1], model).method for model in (2, DESIGNS["waves"][1])]
    assert methods == {"auto": ["sums", "qr"], "qr": ["qr", "qr"]}.get(route, ["sums", "sums"])
