"""Many right-hand sides of one design, in `lstsq`, `polyfit` and `fit_many`."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import Y_KINDS, ill_conditioned, sample


def assorted(x, count):
    """Mostly ordinary columns, among all the kinds that their sums cannot settle."""
    rng = np.random.default_rng(0)
    kinds = [*Y_KINDS.values(), *[Y_KINDS["noisy"]] * count][:count]
    y = np.column_stack([kind(rng, x) for kind in kinds])
    y[:, -3:] *= [0, 1e-170, 1e140]
    return y


@pytest.mark.parametrize("condition", [1, 1e3, 1e8])
@pytest.mark.parametrize(("rows", "columns", "order"), [(7, 7, "C"), (150, 9, "F"), (3000, 2, "C")])
def test_lstsq(rows, columns, order, condition):
    a = ill_conditioned(0, max(rows, columns + 1), columns, condition)[0][:rows]
    b = np.array(assorted(np.linspace(0, 1, rows), 45), order=order)
    b[3, 20] = np.nan
    x, rss, _, _ = lw.lstsq(a, b)
    assert np.isnan(x[:, 20]).all()
    for k in [*range(12), 31, 32, 41, 42, 43, 44]:
        truth = exact.linear_fit(a, b[:, k])
        assert digits(x[:, k], truth.coef) >= 15
        assert rows == columns or digits(rss[k], float(truth.rss)) >= 14


def test_lstsq_of_exact_sides_and_offset_columns():
    rng = np.random.default_rng(0)
    a = np.c_[np.ones(40), rng.integers(-99, 99, (40, 2)) + 2.0**40]
    x = rng.integers(-3, 3, (3, 300))
    assert lw.lstsq(a, a @ x)[0].tolist() == x.tolist()
    b = rng.normal(size=(40, 300)).astype(np.float32)
    assert digits(lw.lstsq(a, b)[0][:, -1], exact.linear_fit(a, b[:, -1]).coef) >= 15
    whole = rng.integers(2**60, 2**61, (40, 20))
    assert digits(lw.lstsq(a, whole)[0][:, 0], lw.lstsq(a, whole[:, 0])[0]) >= 15


def check_quiet_series(seed):
    """Exact, rounded and nearly exact series, which all need a second pass."""
    rng = np.random.default_rng(seed)
    rows, degree = rng.choice([9, 70, 200]), int(rng.integers(1, 6))
    x = rng.permutation(rows) + rng.choice([0, -rows // 2, 1990, 2**30])
    x = x * rng.choice([1, 1, 0.1])
    w = [None, None, rng.uniform(0.1, 9, rows)][seed % 3]
    coef = rng.integers(-2, 3, (70, degree + 1)) * rng.choice([1, 1, 0.3, 2.0**-70], (70, 1))
    y = coef @ np.vander(x - x[0], degree + 1).T
    y *= 1 + rng.choice([0, 0, 1e-13, 1e-9], (70, 1)) * rng.normal(size=y.shape)
    model = lw.Polynomial(degree, intercept=seed % 4 > 0)
    fits = lw.fit_many(x, y, model, weights=w)
    for k in rng.integers(70, size=8):
        truth = exact.polynomial_fit(x, y[k], degree, w, model.intercept)
        alone = lw.fit(x, y[k], model, weights=w)
        true_digits = min(truth.coef_digits(fits.coef[k]), truth.curve_digits(fits[k](x)))
        assert min(alone.digits - 1, 14) <= fits[k].digits <= true_digits
        assert fits.coef[k][truth.coef == 0].tolist() == alone.coef[truth.coef == 0].tolist()
        assert fits.rss[k] == pytest.approx(float(truth.rss), 1e-12, 1e-45 * y[k] @ y[k])


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("seed", range(24))
def test_series_with_little_or_no_noise(seed):
    check_quiet_series(seed)


def test_lstsq_of_sides_that_the_columns_make_exactly():
    rng = np.random.default_rng(0)
    a, x = rng.integers(-99, 99, (150, 12)), rng.integers(-2, 3, (12, 300))
    found, rss, _, _ = lw.lstsq(a, a @ x / 4)
    assert (found.tolist(), rss.max()) == ((x / 4).tolist(), 0)


@pytest.mark.parametrize("seed", range(8))
def test_wide_systems(seed):
    rng = np.random.default_rng(seed)
    a = ill_conditioned(seed, 30, 6, 10.0**seed)[0].T
    a[:2] = np.full(30, 3.0), 1e6 + rng.normal(size=30)
    b = np.c_[rng.normal(size=(6, 2)) * [1, 1e200], np.zeros(6)]
    rows = exact.decimals(a)
    truth = exact.floats(rows.T @ exact.solve(rows @ rows.T, exact.decimals(b)))
    x, _, rank, _ = lw.lstsq(a, b)
    assert rank == 6
    assert digits(x, truth) >= 14


@pytest.mark.parametrize("weighted", [False, True])
def test_polyfit(weighted):
    x, _, w = sample(0, 60, "positive", "noisy", "mild" if weighted else "none")
    y = assorted(x, 40)
    coef, cov = lw.polyfit(x, y, 3, w=w, cov=True)
    rss = lw.polyfit(x, y, 3, w=w, full=True)[1]
    assert coef.flags.writeable
    for k in range(40):
        alone = lw.polyfit(x, y[:, k], 3, w=w, cov=True)
        assert digits(coef[:, k], alone[0]) >= 15
        assert digits(cov[..., k], alone[1]) >= 13
        assert digits(rss[k], lw.polyfit(x, y[:, k], 3, w=w, full=True)[1]) >= 14


@pytest.mark.parametrize("w", [None, np.linspace(1, 2, 60)])
@pytest.mark.parametrize("others", [2, 20])
def test_polyfit_warns_for_one_column_among_many(others, w):
    x, y, _ = sample(0, 60, "one_minute")
    with pytest.warns(lw.AccuracyWarning, match="cancel"):
        lw.polyfit(x, np.c_[np.tile(2 * x, (others, 1)).T, y], 2, w=w)


@pytest.mark.parametrize("weighting", [None, "weights", "sigma"])
@pytest.mark.parametrize(
    "model",
    [
        lw.Polynomial(13),
        lw.Polynomial(2, intercept=False),
        lw.Fourier(7000, 2) + lw.Polynomial(1),
        lw.Fourier(7000) + lw.Spline(1.7e9 + np.array([0, 3e4, 5e4, 86400])),
        lw.Functions(np.cos, lambda x: 2, np.sin),
    ],
)
def test_fit_many(model, weighting):
    x, _, w = sample(0, 90, "unix_times", "noisy", "mild")
    y, options = assorted(x, 300), {weighting: w} if weighting else {}
    y[5, 33] = np.nan
    fits = lw.fit_many(x, y, model, axis=0, threads=1, **options)
    assert (
        lw.fit_many(x, y.T.copy(), model, threads=7, **options).coef.tolist() == fits.coef.tolist()
    )
    for k in (0, 1, 2, 3, 4, 33, 255, 256, 298, 299):
        alone, fit = lw.fit(x, y[:, k], model, nan_policy="omit", **options), fits[k]
        assert digits(fits.coef[k], alone.coef) >= 15
        for found in (fits.stderr[k], lw.Fit.from_bytes(fit.to_bytes(), model).stderr):
            assert digits(found, alone.stderr) >= 13
        assert digits([fits.rss[k], fit.rss, fits.n[k]], [alone.rss, alone.rss, alone.n]) >= 14
        np.testing.assert_allclose([fits.r2[k], fit.r2], alone.r2, rtol=0, atol=1e-14)
        assert digits(fit.interval(x[:9]), np.array(alone.interval(x[:9]))) >= 12


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("period", [60, 100, 200])
def test_a_shared_design_counts_the_rounding_of_its_terms(period):
    x = np.linspace(0, 1, 40)
    model, noise = lw.Fourier(period, 3), np.random.default_rng(period).normal(size=40)
    y = lw.fit(x, noise, model).residuals(x, noise)  # all residual, so coefficients are small
    fit, truth = lw.fit_many(x, [y, y], model)[1], exact.linear_fit(exact.fourier(x, period, 3), y)
    assert fit.digits <= min(truth.curve_digits(fit(x)), truth.coef_digits(fit.coef))
    assert fit.digits <= lw.fit(x, y, model).digits + 0.3 < 15
