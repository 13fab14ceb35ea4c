"""Fits under known uncertainties: χ², a covariance of y, and errors in x."""

import pickle

import astropy.units as u
import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import leastwise as lw
from tests import exact
from tests.exact import decimals, digits, floats

# The examples of ISO/TS 28037:2010, clauses 6, 7 and 9.
ISO_6 = np.arange(1, 7), [3.3, 5.6, 7.1, 9.3, 10.7, 12.1]
ISO_7 = np.array([1.2, 1.9, 2.9, 4.0, 4.7, 5.9]), np.array([3.4, 4.4, 7.2, 8.5, 10.8, 13.5])
ISO_7_ERRORS = {"sigma": np.repeat([0.2, 0.4], 3), "sigma_x": 0.2}
ISO_9 = np.arange(1, 11), np.array([1.3, 4.1, 6.9, 7.5, 10.2, 12.0, 14.5, 17.1, 19.5, 21.0])
ISO_9_COV = np.eye(10) + np.kron(np.diag([1, 4]), np.ones((5, 5)))


def figures(fit):
    return [*fit.coef.round(4), *fit.stderr.round(4), round(fit.chi2, 3)]


def test_the_examples_of_iso_28037():
    fit = lw.fit(*ISO_6, 1, sigma=0.5)
    assert round(fit.chi2, 3) == 1.665
    found = fit.inverse(10.5), fit.inverse_stderr(10.5, sigma=0.5)
    assert np.round(found, 6).tolist() == [4.913279, 0.322036]
    assert figures(lw.fit(*ISO_7, 1, **ISO_7_ERRORS)) == [0.5788, 2.1597, 0.4764, 0.1355, 2.743]
    assert figures(lw.fit(*ISO_9, 1, cov_y=ISO_9_COV)) == [-0.6456, 2.2014, 1.2726, 0.2015, 2.074]


def test_pearsons_points_with_yorks_weights():
    """York, Evensen, López Martínez and De Basabe Delgado (2004)."""
    x = [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4]
    y = [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]
    in_x = np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1]) ** -0.5
    in_y = np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500]) ** -0.5
    fit = lw.fit(x, y, 1, sigma=in_y, sigma_x=in_x)
    assert figures(fit) == [5.4799, -0.4805, 0.295, 0.058, 11.866]


@pytest.mark.parametrize("rows", [3, 4, 11, 500, 200_000])
@pytest.mark.parametrize("sigma", [0.9, 1, 1.01, 3])
def test_the_chance_of_chi2(rows, sigma):
    y = np.random.default_rng(rows).normal(size=rows)
    fit = lw.fit(np.arange(rows), y, 1, sigma=sigma)
    assert fit.chi2_p == pytest.approx(stats.chi2.sf(fit.chi2, rows - 2), rel=1e-9, abs=1e-300)


def test_the_summary_judges_chi2():
    x = np.arange(10)
    assert "χ² 5.28e+06 on 8 degrees" in (text := lw.fit(x, x * x, 1, sigma=0.01).summary())
    assert "cannot be right" in text
    assert "too large" in lw.fit(x, x * x, 1, sigma=1000).summary()
    assert "scatter" not in lw.fit(x, x * x, 1, sigma=8).summary()
    plain = lw.fit(x, x * x, 1)
    assert np.isnan([plain.chi2, plain.chi2_p]).all()
    assert "χ²" not in plain.summary()


def correlated(rows, length, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(1990, 2020, rows))
    scales = 10 ** rng.uniform(-2, 0, rows)
    cov = (np.exp(-(((x[:, None] - x) / length) ** 2)) + 1e-7 * np.eye(rows)) * np.outer(
        scales, scales
    )
    return x, np.sin(x / 5) + np.linalg.cholesky(cov) @ rng.normal(size=rows), cov


KNOTS = np.linspace(1990, 2020, 4)


@pytest.mark.parametrize("length", [0.01, 5])
@pytest.mark.parametrize(
    ("model", "design"),
    [
        (5, lambda x: exact.powers(x, 5)),
        (lw.Spline(KNOTS), lambda x: exact.b_splines(x, KNOTS, 3)),
        (lw.Functions(np.sin, np.log), lambda x: decimals(np.c_[np.sin(x), np.log(x)])),
    ],
)
def test_a_covariance_against_exact_arithmetic(length, model, design):
    x, y, cov = correlated(30, length)
    terms = design(x)
    weighted = exact.solve(decimals(cov), np.c_[terms, decimals(y)])
    inverse = exact.solve(terms.T @ weighted[:, :-1], decimals(np.eye(terms.shape[1])))
    coef = inverse @ (terms.T @ weighted[:, -1])
    chi2 = (decimals(y) - terms @ coef) @ (weighted[:, -1] - weighted[:, :-1] @ coef)
    fit = pickle.loads(pickle.dumps(lw.fit(x, y, model, cov_y=cov)))
    assert digits(fit.coef, floats(coef)) >= 14
    assert digits(fit.chi2, float(chi2)) >= 14
    assert digits(fit.stderr**2, floats(inverse.diagonal())) >= 12
    assert digits(fit.stderr_at(x) ** 2, floats((terms @ inverse * terms).sum(axis=1))) >= 11
    assert fit.digits >= 14
    assert "correlated errors" in fit.summary()


@pytest.mark.parametrize("model", [2, lw.Spline(KNOTS)])
@pytest.mark.parametrize(
    "options", [{}, {"through": (2000, 0)}, {"bounds": (0, 0.5)}, {"ridge": 3}]
)
def test_a_diagonal_covariance_is_sigma(model, options):
    x, y, _ = correlated(40, 1)
    sigma = 2.0 ** (np.arange(40) % 5)
    fit, same = (
        lw.fit(x, y, model, **options, **given)
        for given in ({"cov_y": np.diag(sigma**2)}, {"sigma": sigma})
    )
    np.testing.assert_allclose(fit.coef, same.coef, rtol=1e-12)
    np.testing.assert_allclose(
        [fit.chi2, fit.r2, fit.dof], [same.chi2, same.r2, same.dof], rtol=1e-12
    )


def test_a_covariance_follows_gaps_labels_and_units():
    x, y = ISO_9
    kept = x != 4
    gappy = lw.fit(x, np.where(kept, y, np.nan), 1, cov_y=ISO_9_COV, nan_policy="omit")
    assert (
        digits(gappy.coef, lw.fit(x[kept], y[kept], 1, cov_y=ISO_9_COV[kept][:, kept]).coef) >= 15
    )
    truth, names = lw.fit(x, y, 1, cov_y=ISO_9_COV), [*"abcdefghij"]
    frame = pd.DataFrame(ISO_9_COV, names, names)
    assert lw.fit(x, pd.Series(y, names), 1, cov_y=frame.iloc[::-1, ::-1]).chi2 == truth.chi2
    assert lw.fit(x, y, 1, cov_y=frame.iloc[:, ::-1]).chi2 == truth.chi2
    with pytest.raises(ValueError, match="labels of cov_y and y differ"):
        lw.fit(x, pd.Series(y), 1, cov_y=frame)
    assert lw.fit(x, y * u.V, 1, cov_y=1e6 * ISO_9_COV * u.mV**2).chi2 == pytest.approx(truth.chi2)
    many = lw.fit_many(x, [y, 2 * y], 1, cov_y=ISO_9_COV)
    np.testing.assert_allclose(many.chi2, [truth.chi2, 4 * truth.chi2])
    assert many.chi2_p[0] == truth.chi2_p


@pytest.mark.parametrize(
    ("cov", "message"),
    [
        (np.eye(9), "must be 10 × 10"),
        (np.ones(10), "square matrix"),
        (np.ones((10, 10)), "not positive definite"),
        (np.eye(10) - 0.2, "not positive definite"),
        (np.diag(np.arange(10.0)), "variance of row 0 is 0"),
        (np.eye(10) + 1e-3 * np.eye(10, k=1), "must be symmetric"),
        (np.where(np.eye(10, k=2), np.nan, ISO_9_COV), "must be finite"),
        (np.where(np.eye(10), np.nan, 0), "missing value"),
    ],
)
def test_a_bad_covariance(cov, message):
    with pytest.raises(ValueError, match=message):
        lw.fit(*ISO_9, 1, cov_y=cov)


def test_a_covariance_has_a_limit_and_stands_alone():
    x = np.arange(10_001.0)
    with pytest.raises(ValueError, match="up to 10000 rows"):
        lw.fit(x, x, 1, cov_y=np.broadcast_to(1.0, (10_001, 10_001)))
    for other in (
        {"sigma": 1},
        {"weights": 1},
        {"sigma_x": 1},
        {"robust": "huber"},
        {"ridge": "loo"},
    ):
        with pytest.raises(ValueError, match="cov_y"):
            lw.fit(*ISO_9, 1, cov_y=ISO_9_COV, **other)


@pytest.mark.parametrize("spread", [0.01, 1, 3])
@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_equal_errors_give_demings_line(spread, origin):
    rng = np.random.default_rng(0)
    true = rng.normal(size=50)
    x, y = origin + true + rng.normal(0, spread, 50), 2 * true + rng.normal(0, spread, 50)
    with mpmath.workdps(50):
        a, b = (np.array([*map(mpmath.mpf, v)]) for v in (x, y))
        a, b = a - a.mean(), b - b.mean()
        excess, cross = b @ b - a @ a, a @ b
        slope = float((excess + mpmath.sqrt(excess**2 + 4 * cross**2)) / (2 * cross))
    fit = lw.fit(x, y, 1, sigma=spread, sigma_x=spread)
    assert digits(fit.coef[1], slope) >= 13


@pytest.mark.parametrize(
    ("model", "terms"),
    [
        (3, lambda x: np.vander(x, 4, increasing=True)),
        (
            lw.Polynomial(0) + lw.Fourier(5),
            lambda x: np.c_[x**0, np.sin(0.4 * np.pi * x), np.cos(0.4 * np.pi * x)],
        ),
        (lw.Polynomial(1) + lw.Functions(np.log), lambda x: np.c_[x**0, x, np.log(x)]),
    ],
)
def test_curves_with_errors_in_x_against_a_general_minimiser(model, terms):
    rng, true = np.random.default_rng(0), np.linspace(1, 5, 25)
    sigma_x, coef = rng.uniform(0.02, 0.15, 25), np.array([1, -2, 3, -0.5])[: terms(true).shape[1]]
    x, y = true + rng.normal(0, sigma_x), terms(true) @ coef + rng.normal(0, 0.1, 25)

    def misfits(p):
        return np.r_[(y - terms(p[:25]) @ p[25:]) / 0.1, (x - p[:25]) / sigma_x]

    best = optimize.least_squares(
        misfits, np.r_[true, coef], "cs", xtol=1e-15, ftol=1e-15, gtol=1e-15
    )
    fit = lw.fit(x, y, model, sigma=0.1, sigma_x=sigma_x)
    np.testing.assert_allclose(fit.coef, best.x[25:], rtol=1e-6)
    np.testing.assert_allclose(fit.cov, np.linalg.inv(best.jac.T @ best.jac)[25:, 25:], rtol=1e-5)
    assert fit.chi2 == pytest.approx(2 * best.cost, rel=1e-11)


def test_errors_in_x_with_other_options():
    (x, y), truth = ISO_7, lw.fit(*ISO_7, 1, **ISO_7_ERRORS)
    sigma = ISO_7_ERRORS["sigma"]
    assert (
        digits(lw.fit(x, y, 2, sigma=sigma, sigma_x=0).coef, lw.fit(x, y, 2, sigma=sigma).coef)
        >= 15
    )
    assert lw.fit(x, y, 1, **ISO_7_ERRORS, through=(0, 0)).coef[0] == 0
    assert lw.fit(x, y, lw.Spline([0, 7], 1), **ISO_7_ERRORS).chi2 == pytest.approx(truth.chi2)
    assert truth.chi2 < lw.fit(x, y, lw.Spline([1.2, 5.9], 1), **ISO_7_ERRORS).chi2 < 2 * truth.chi2
    assert lw.fit(x * u.m, y, 1, sigma=sigma, sigma_x=20 * u.cm).chi2 == pytest.approx(truth.chi2)
    times = np.datetime64("2020-01-01") + (x * 1000).round().astype("m8[ms]")
    for sigma_x in (0.2, np.timedelta64(200, "ms")):
        assert lw.fit(times, y, 1, sigma=sigma, sigma_x=sigma_x).chi2 == pytest.approx(truth.chi2)
    gappy = lw.fit(
        [*x, 1], [*y, 50], 1, sigma=[*sigma, 1], sigma_x=[0.2] * 6 + [None], nan_policy="omit"
    )
    assert (gappy.chi2, gappy.omitted.missing) == (truth.chi2, 1)
    for fits in (
        lw.fit_many(x, [y, y], 1, **ISO_7_ERRORS),
        lw.fit_groups(
            np.repeat(x, 2),
            np.repeat(y, 2),
            1,
            by=[0, 1] * 6,
            sigma=np.repeat(sigma, 2),
            sigma_x=[9, 0.2] * 6,
        ),
        lw.fit_rolling(x, y, 1, window=6, **ISO_7_ERRORS),
    ):
        assert (fits.chi2[-1], fits.chi2_p[-1], fits[-1].chi2) == (
            truth.chi2,
            truth.chi2_p,
            truth.chi2,
        )


def test_errors_in_x_that_cannot_be_fitted():
    vertical = [-1, 1, -1, 1], [-5, -5, 5, 5]
    with pytest.raises(lw.ConvergenceError, match="steepens without limit"):
        lw.fit(*vertical, 1, sigma=1, sigma_x=1)
    fits = lw.fit_many(vertical[0], [vertical[1], vertical[0]], 1, sigma=1, sigma_x=1)
    assert fits.status.tolist() == ["did not converge", "ok"]
    with pytest.raises(lw.ConvergenceError, match="in 1 iteration"):
        lw.fit(*ISO_7, 2, **ISO_7_ERRORS, max_iterations=1)
    for options, message in [
        ({"sigma_x": 1}, "needs sigma"),
        ({"sigma": 1, "sigma_x": -1}, "is -1 at row 0"),
        ({"sigma": 1, "sigma_x": [1, 2]}, "sigma_x has 2 values"),
        ({"sigma": 1, "sigma_x": 1, "ridge": 1}, "cannot be combined"),
    ]:
        with pytest.raises(ValueError, match=message):
            lw.fit(*ISO_7, 1, **options)
    with pytest.raises(ValueError, match="one input"):
        lw.fit(np.c_[ISO_7], ISO_7[1], 1, sigma=1, sigma_x=1)
