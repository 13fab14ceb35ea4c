"""Robust fits."""

import pickle

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample

NORMS = {"bisquare": sm.robust.norms.TukeyBiweight(), "huber": sm.robust.norms.HuberT()}
pytestmark = pytest.mark.parametrize("robust", NORMS)


def spoiled(seed, rows, x_kind="uniform", weight_kind="none"):
    x, y, w = sample(seed, rows, x_kind, "noisy", weight_kind)
    y[::11] += np.random.default_rng(seed).normal(3, 2, len(y[::11]))
    return x, y, w


def rlm(design, y, robust, fit):
    """Huber's scale is theirs. The bisquare's is held, so they are told it."""
    model = sm.RLM(y, design, NORMS[robust])
    start = np.linalg.lstsq(design, y)[0] if robust == "huber" else fit.coef[-design.shape[1] :]
    if robust == "bisquare":
        model._estimate_scale = lambda *_: fit.residual_sd
    return model.fit(maxiter=500, tol=1e-15, conv="coefs", start_params=start * 1.001)


@pytest.mark.parametrize("rows", [60, 301, 20_000])
@pytest.mark.parametrize("weight_kind", ["none", "mild"])
def test_it_agrees_with_statsmodels(robust, rows, weight_kind):
    x, y, w = spoiled(rows, rows, "uniform", weight_kind)
    root = np.ones(rows) if w is None else np.sqrt(w)
    fit = lw.fit(x, y, 3, weights=w, robust=robust)
    theirs = rlm(np.vander(x, 4, increasing=True) * root[:, None], y * root, robust, fit)
    np.testing.assert_allclose(fit.coef, theirs.params, atol=1e-12)
    np.testing.assert_allclose(fit.robust_weights(x, y, weights=w), theirs.weights, atol=1e-11)
    # Theirs come from the whole design and ours from the weighted one, so they only come close.
    np.testing.assert_allclose(fit.stderr, theirs.bse, rtol=0.02 + 1 / rows**0.5)
    assert digits(fit.residual_sd, theirs.scale) >= 11
    assert (fit.n, fit.dof) == (rows, rows - 4)
    assert fit.digits > 13
    assert f"under half their weight: {(theirs.weights < 0.5).sum()}." in fit.summary()
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()


def test_it_is_the_exact_fit_with_its_own_weights(robust):
    x, y, _ = spoiled(0, 90, "unix_times")
    fit = lw.fit(x, y, 3, robust=robust)
    assert digits(fit.coef, exact.polynomial_fit(x, y, 3, fit.robust_weights(x, y)).coef) >= 12


def test_other_models_and_points(robust):
    x, y, _ = spoiled(0, 200, "positive")
    knots = np.linspace(0, 10, 4)
    fit = lw.fit(x, y, lw.Spline(knots), robust=robust)
    theirs = rlm(exact.floats(exact.b_splines(x, knots, 3)), y, robust, fit)
    np.testing.assert_allclose(fit.coef, theirs.params)
    fit = lw.fit(x, y, 2, robust=robust, through=(0, 0))
    theirs = rlm(np.c_[x, x * x], y, robust, fit)
    np.testing.assert_allclose(fit.coef, [0, *theirs.params], rtol=1e-10)
    assert fit.dof == 198


def test_gaps_and_threads(robust):
    x, y, _ = spoiled(0, 300_000)
    y[::7] = np.nan
    fit = lw.fit(x, y, 2, robust=robust, nan_policy="omit", threads=1)
    assert lw.fit(x, y, 2, robust=robust, nan_policy="omit", threads=7).to_bytes() == fit.to_bytes()
    kept = ~np.isnan(y)
    assert digits(fit.coef, lw.fit(x[kept], y[kept], 2, robust=robust).coef) >= 11
    assert (np.isnan(fit.robust_weights(x, y)) == ~kept).all()
    with pytest.raises(ValueError, match="row 0"):
        lw.fit(x, y, 2, robust=robust)


@pytest.mark.parametrize(
    ("slope", "outlier"), [(0.1, 50), (0, 50), (0.1, 9.97e36), (1e-3, 1.7e308)]
)
def test_exact_data_with_outliers(robust, slope, outlier):
    x = np.arange(30.0)
    y = slope * x
    assert lw.fit(x, y, 1, robust=robust).robust_weights(x, y).min() > 0.5
    y[[4, 17]] = outlier
    fit = lw.fit(x, y, 1, robust=robust)
    np.testing.assert_allclose(fit.coef, [0, slope], atol=1e-14)
    assert np.flatnonzero(fit.robust_weights(x, y) < 0.5).tolist() == [4, 17]


def test_a_fill_value_counts_as_any_other_outlier(robust):
    x, y, _ = sample(0, 50)
    fits = [lw.fit(x, np.r_[value, y[1:]], 1, robust=robust) for value in (100, 9.97e36)]
    assert digits(fits[1].coef, fits[0].coef) >= 11


def test_intervals_cover_despite_outliers(robust):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 40)
    noise = rng.normal(size=(1500, 40)) * rng.choice([1, 20], (1500, 40), p=[0.9, 0.1])
    lower, upper = np.moveaxis(
        [lw.fit(x, y, 1, robust=robust).coef_interval() for y in noise], 1, 0
    )
    np.testing.assert_allclose(np.mean((lower < 0) & (upper > 0), axis=0), 0.95, atol=0.02)


@pytest.mark.once
@pytest.mark.parametrize(("rows", "degree"), [(6, 1), (6, 2), (11, 2)])
def test_intervals_cover_with_few_rows(robust, rows, degree):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, rows)
    covered = []
    for *y, new in rng.normal(size=(2000, rows + 1)):
        fit = lw.fit(x, np.array(y), degree, robust=robust)
        (lower, upper), band = fit.coef_interval(), fit.interval(0.5, kind="prediction")
        covered.append([lower[-1] < 0 < upper[-1], band[0] < new < band[1]])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.02)


@pytest.mark.once
def test_small_fits_converge(robust):
    assert lw.fit(range(5), [1.1, 1.3, 1.5, 1.7, 2.1], 1, robust=robust).stderr.min() > 0
    y = [0.2, 0.91, 2.04, 2.95, 3.99, 4.94, 6.11, 6.91]
    assert abs(lw.fit(range(8), y, 1, robust=robust).coef[1] - 1) < 0.02
    rng = np.random.default_rng(1)
    for k in range(4000):
        x = rng.normal(size=rng.integers(k % 4 + 1, 16))
        y = (x + rng.standard_t(1 + k % 5, len(x)) / 10).round(k % 7)
        assert np.isfinite(lw.fit(x, y, k % 4, robust=robust).coef).all()


@pytest.mark.parametrize("rows", [20, 100, 3000])
def test_rounded_readings_keep_their_uncertainty(robust, rows):
    rng, x = np.random.default_rng(rows), np.arange(rows)
    tied = 20.0 + np.isin(x, [2, 9, 15]) - np.isin(x, [5, 12])
    rounded = [np.round(k % 3 / 2 * x + rng.normal(0, 0.3 + k / 50, rows)) for k in range(30)]
    for y in (tied, *rounded):
        fit, plain = lw.fit(x, y, 1, robust=robust), lw.fit(x, y, 1)
        assert plain.stderr[1] / 2.5 <= fit.stderr[1] <= 2.5 * plain.stderr[1] + 1e-15
        assert fit.residual_sd >= plain.residual_sd / 2.5


@pytest.mark.parametrize("rows", [25, 5000])
def test_the_order_of_the_rows_does_not_matter(robust, rows):
    for seed in range(10):
        x, y, w = spoiled(seed, rows, "uniform", "mild" if seed % 2 else "none")
        x[1::13] += 30
        order = np.random.default_rng(seed).permutation(rows)
        fit = lw.fit(x, y, 3, weights=w, robust=robust)
        other = lw.fit(x[order], y[order], 3, weights=w if w is None else w[order], robust=robust)
        assert min(digits(other.coef, fit.coef), digits(other.stderr, fit.stderr)) >= 9


def test_one_outlier_hardly_widens_the_intervals(robust):
    x, ratios = np.linspace(0, 1, 20), []
    for k, y in enumerate(np.random.default_rng(0).normal(size=(60, 20))):
        fits = [lw.fit(x, y + size * (x == x[k % 20]), 2, robust=robust) for size in (0, 100)]
        ratios.append(fits[1].stderr / fits[0].stderr)
    assert np.median(ratios, axis=0).max() < 1.25


def test_terms_that_few_rows_decide(robust):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=4000), np.arange(4000) < 3]
    y = x @ [2, 50] + rng.normal(0, 0.1, 4000) + 100 * (np.arange(4000) % 17 == 5)
    for rows in (60, 4000):
        fit = lw.fit(x[:rows], y[:rows], 1, robust=robust)
        np.testing.assert_allclose(fit.coef, [0, 2, 50], atol=0.25)


def test_too_few_rows_give_no_standard_errors(robust):
    with pytest.raises(ValueError, match="too few rows"):
        lw.fit([0, 1], [1, 5], 1, robust=robust).coef_interval()


def test_refusals(robust):
    x, y, _ = spoiled(0, 50)
    with pytest.raises(lw.ConvergenceError, match="did not converge in 3 iterations"):
        lw.fit(x, y, 2, robust=robust, max_iterations=3)
    for options in ({"sigma": 1}, {"ridge": 1}, {"ridge": "loo"}):
        with pytest.raises(ValueError, match="cannot be combined"):
            lw.fit(x, y, 2, robust=robust, **options)
    with pytest.raises(ValueError, match="'bisquare' or 'huber', got"):
        lw.fit(x, y, 2, robust=robust.upper())
    with pytest.raises(ValueError, match="in memory"):
        lw.fit(da.from_array(x), da.from_array(y), 2, robust=robust)
    with pytest.raises(ValueError, match="only a robust fit"):
        lw.fit(x, y, 2).robust_weights(x, y)
    with pytest.raises(ValueError, match="without weights"):
        lw.fit(x, y, 2, robust=robust).robust_weights(x, y, weights=2)
