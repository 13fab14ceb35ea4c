"""The bisquare against gross outliers, judged by the plain fit of the good rows."""

import numpy as np
import pytest

import leastwise as lw


def test_a_mistyped_x():
    x = np.arange(20.0)
    y = 2 * x + 1 + np.random.default_rng(0).normal(0, 0.1, 20)
    x[19] = 190
    fit = lw.fit(x, y, 1, robust="bisquare")
    assert abs(fit.coef[1] - 2) < 0.01
    assert np.flatnonzero(fit.robust_weights(x, y) < 0.5).tolist() == [19]


@pytest.mark.parametrize("terms", [2, 3, 5])
@pytest.mark.parametrize("rows", [20, 50, 2000])
@pytest.mark.parametrize("is_plane", [False, True])
@pytest.mark.parametrize("spoiled", ["x", "y"])
def test_a_tenth_of_the_rows(terms, rows, is_plane, spoiled):
    rng = np.random.default_rng([terms, rows])
    for trial in range(12):
        x = rng.uniform(-1, 1, (rows, terms - 1 if is_plane else 1))
        design = np.c_[np.ones(rows), x] if is_plane else np.vander(x[:, 0], terms)
        y = design @ rng.uniform(1, 3, terms) + rng.normal(0, 0.05, rows)
        order = np.argsort(x[:, 0]) if trial % 2 else rng.permutation(rows)
        bad, good = order[: rows // 10], order[rows // 10 :]
        (x[:, 0] if spoiled == "x" else y)[bad] += 10 ** rng.uniform(1, 3)
        degree = 1 if is_plane else terms - 1
        fit, truth = lw.fit(x, y, degree, robust="bisquare"), lw.fit(x[good], y[good], degree)
        assert (abs(fit.coef - truth.coef) < 2 * truth.stderr).all()
        assert not fit.robust_weights(x, y)[bad].any()


def test_good_rows_of_high_leverage_stay():
    x = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000])
    y = 3 * x - 1e-3 * x * x + np.random.default_rng(0).normal(0, 0.05, len(x))
    assert lw.fit(x, y, 2, robust="bisquare").robust_weights(x, y).min() > 0.5
