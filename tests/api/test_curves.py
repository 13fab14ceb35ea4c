"""Derivatives, integrals, roots and inverses."""

import pickle
from decimal import Decimal

import numpy as np
import pytest
from numpy.polynomial import polynomial
from scipy import stats
from scipy.interpolate import BSpline, PPoly

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample


def assert_close(actual, expected, tolerance=1e-15):
    expected = exact.floats(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * abs(expected).max())


@pytest.mark.parametrize("x_kind", ["uniform", "skewed", "one_minute", "tiny", "two_clusters"])
@pytest.mark.parametrize(
    ("degree", "intercept"), [(0, True), (1, False), (4, True), (4, False), (12, True)]
)
def test_calculus_of_polynomials(x_kind, degree, intercept, method):
    x, y, _ = sample(degree, 50, x_kind)
    fit = lw.fit(x, y, lw.Polynomial(degree, intercept), method=method)
    coef = exact.polynomial_fit(x, y, degree, intercept=intercept).exact_coef
    coef = coef if intercept else np.r_[Decimal(0), coef]
    orders = np.arange(degree + 1).astype(object)
    assert_close(fit.deriv(0)(x), fit(x), 0)
    assert_close(fit.deriv()(x), exact.powers(x, degree) @ np.roll(coef * orders, -1))
    second = np.roll(coef * orders * (orders - 1), -2)
    assert_close(fit.deriv(2)(x), exact.powers(x, degree) @ second, 1e-14)
    area = exact.powers(x, degree + 1, False) @ (coef / (orders + 1))
    assert_close(fit.integ()(x), area - area[x.argmin()])
    if x_kind != "two_clusters":  # between which the area is 1e20 times the curve
        assert_close(fit.integ().integ().deriv(2)(x), fit(x))
    assert not fit.deriv(degree + 1)(x).any()


@pytest.mark.parametrize("x_kind", ["far_outlier", "stray_zero"])
def test_a_far_x_spoils_no_slope(x_kind):
    x, y, _ = sample(0, 50, x_kind)
    coef = exact.polynomial_fit(x, y, 9).exact_coef * np.arange(10).astype(object)
    assert digits(lw.fit(x, y, 9).deriv()(x), exact.floats(exact.powers(x, 8) @ coef[1:])) >= 14


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_calculus_and_roots_of_splines(degree):
    x, y, _ = sample(degree, 300, "positive", "pure_noise")
    knots = np.r_[-1, 2, 2.5, 4, 7, 9, 11]
    fit = lw.fit(x, y, lw.Spline(knots, degree))
    theirs = BSpline(np.pad(knots, degree, mode="edge"), fit.coef, degree)
    for m in (1, 2, 4):
        assert_close(fit.deriv(m)(x), theirs(x, m), 1e-14)
    assert_close(fit.integ()(x), [theirs.integrate(x.min(), end) for end in x], 1e-14)
    roots = PPoly.from_spline(theirs).roots(discontinuity=False, extrapolate=False)
    np.testing.assert_allclose(fit.roots(), roots[(roots > x.min()) & (roots < x.max())])


def test_calculus_and_roots_of_waves_on_times():
    hours = np.arange(2000)
    times = np.datetime64("2024-03-01T00") + hours.astype("m8[h]")
    rate = 2 * np.pi / 24
    wave, days = np.sin(rate * (hours % 24) + 1), hours / 24
    daily = lw.Fourier(np.timedelta64(1, "D"), 2)
    fit = lw.fit(times, 3 * days + wave, daily + lw.Polynomial(1), time_unit="D")
    assert_close(fit.deriv()(times), 3 + 2 * np.pi * np.cos(rate * (hours % 24) + 1), 1e-14)
    fit = lw.fit(times, wave, daily, time_unit="h")
    assert_close(fit.integ()(times), (np.cos(1) - np.cos(rate * (hours % 24) + 1)) / rate, 1e-14)
    roots = (fit.roots() - times[0]) / np.timedelta64(1, "h")
    np.testing.assert_allclose(roots, 12 * np.arange(1, 167) - 1 / rate, atol=1e-9)


@pytest.mark.parametrize("shift", [0, 1.7e9])
@pytest.mark.parametrize(
    "roots", [[], [3], [0, 8], [1, 2, 5, 7], [4, 4], [2, 2, 2, 6], [3, 3 + 2**-20], [1, 5, 30]]
)
def test_roots(roots, shift, method):
    x = np.arange(33) / 4
    y = polynomial.polyvalfromroots(x, roots) * (1 + x * x)
    found = lw.fit(x + shift, y, len(roots) + 2, method=method).roots()
    np.testing.assert_allclose(found - shift, sorted({r for r in roots if r <= 8}), atol=1e-9)


@pytest.mark.filterwarnings("ignore:only .* digits of the coefficients")
@pytest.mark.parametrize("x_kind", ["uniform", "unix_times", "tiny"])
@pytest.mark.parametrize("degree", [1, 2, 3, 6, 11])
def test_each_root_is_the_nearest_float(degree, x_kind, method):
    x, y, _ = sample(degree, 40, x_kind, "pure_noise")
    y -= y.mean()
    roots = lw.fit(x, y, degree, method=method).roots()
    coef = exact.polynomial_fit(x, y, degree).exact_coef

    def is_positive(points):
        return polynomial.polyval(exact.decimals(points), coef) > 0

    half = exact.decimals(np.spacing(roots)) * Decimal("0.501")
    assert all(
        is_positive(exact.decimals(roots) - half) != is_positive(exact.decimals(roots) + half)
    )
    signs = is_positive(np.linspace(x.min(), x.max(), 400))
    assert len(roots) == np.count_nonzero(signs[1:] != signs[:-1]) > 0


@pytest.mark.filterwarnings("ignore:only .* digits of the coefficients")
def test_roots_of_a_high_degree_and_of_flat_curves():
    x = np.cos(np.linspace(0, np.pi, 400))
    fit = lw.fit(x, np.cos(60 * np.arccos(x)), 60)
    np.testing.assert_allclose(fit.roots(), np.polynomial.chebyshev.chebpts1(60), atol=1e-14)
    np.testing.assert_allclose(
        fit.deriv().roots(), -np.cos(np.arange(1, 60) * np.pi / 60), atol=1e-14
    )
    assert lw.fit(x, x, 1).deriv(2).roots().size == 0
    assert lw.fit(x, (x - 0.3) ** 2, 2).roots() == pytest.approx([0.3])


@pytest.mark.parametrize("x_kind", ["uniform", "unix_times", "tiny"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_inverse_is_right_to_the_last_place(x_kind, sign):
    x, y, _ = sample(0, 3000, x_kind, "precise")
    fit, truth = lw.fit(x, sign * y, 5), exact.polynomial_fit(x, sign * y, 5)
    levels = fit(x).reshape(3, -1)
    found = fit.inverse(levels)
    assert found.shape == levels.shape
    inner = (x > x.min()) & (x < x.max())
    below, above = (
        exact.powers(np.nextafter(found.ravel(), way), 5) @ truth.exact_coef
        - exact.decimals(levels.ravel())
        for way in (-np.inf, np.inf)
    )
    assert (below * above < 0)[inner].all()
    assert found.ravel()[~inner].tolist() == x[~inner].tolist()
    assert fit.inverse(float(levels[0, 0])) == found[0, 0]


def test_inverses_of_other_kinds():
    x = np.linspace(1, 9, 40)
    logarithm = lw.fit(x, 2 + np.log(x), lw.Functions(lambda x: 1, np.log))
    np.testing.assert_allclose(logarithm.inverse([3, None, 4]), [np.e, np.nan, np.e**2], 1e-14)
    assert lw.fit(x, x**3, lw.Spline([1, 4, 9])).inverse(125) == pytest.approx(5, 1e-15)
    assert lw.fit(x, x**3, 3).deriv().inverse(48) == pytest.approx(4, 1e-15)
    days = np.datetime64("2024-01-01") + np.arange(40).astype("m8[D]")
    assert lw.fit(days, np.arange(40), 1).inverse(2.5) == np.datetime64("2024-01-03T12")
    assert lw.fit(np.arange(40), days, 1).inverse(days[7]) == 7
    assert logarithm.inverse([]).shape == (0,)


def test_no_solution_or_several_is_an_error():
    x = np.arange(-4.0, 6)
    fit = lw.fit(x, x * x, 2)
    assert fit.inverse([0, 20.25]).tolist() == [0, 4.5]
    with pytest.raises(ValueError, match=r"several x .* y = 9 \(row 1\): -3 and 3"):
        fit.inverse([25, 9])
    assert fit.inverse(26) == 26**0.5
    with pytest.raises(ValueError, match="several x give y = 100: -10 and 10"):
        fit.inverse(100)
    for y in (-1, np.inf):
        with pytest.raises(ValueError, match=r"no x .* from x = -4 to 5 .* from 0 to 25"):
            fit.inverse_interval(y)
    with pytest.raises(ValueError, match="several x"):
        lw.fit(x, x * 0 + 2, 0).inverse(2)
    with pytest.raises(ValueError, match="no x"):
        lw.fit(x, x >= 0, lw.Spline([-4, 0, 5], 0)).inverse(0.5)


def test_the_interval_of_a_line_is_fiellers():
    x, _, _ = sample(0, 12)
    y = 1 - 2 * x + np.random.default_rng(0).normal(0, 0.3, 12)
    fit, levels = lw.fit(x, y, 1), np.array([-0.5, 1, 2.5])
    slope, spread = fit.coef[1], np.sum((x - x.mean()) ** 2)
    limit = (stats.t.ppf(0.95, 10) * fit.residual_sd) ** 2
    for count in (1, 4):
        expected = [
            np.sort(
                np.roots(
                    [
                        slope**2 - limit / spread,
                        -2 * slope * d,
                        d * d - limit * (1 / count + 1 / 12),
                    ]
                )
            )
            for d in levels - y.mean()
        ]
        ends = fit.inverse_interval(levels, level=0.9, weights=count)
        assert digits(np.transpose(ends), np.array(expected) + x.mean()) >= 12


def test_an_interval_that_the_fit_cannot_bound():
    fit = lw.fit([0, 1, 2, 3], [0, 5, -4, 2], 1)
    assert fit.inverse_interval(fit(1.0)) == (-np.inf, np.inf)
    x, y, _ = sample(0, 200, "positive")
    spline = lw.fit(x, y, lw.Spline([0, 5, 10], 1))
    lower, upper = spline.inverse_interval([spline(0.1), np.nan])
    assert lower[0] == -np.inf
    assert spline.interval(upper[0], kind="prediction")[0] == pytest.approx(spline(0.1))
    assert np.isnan([lower[1], upper[1]]).all()


@pytest.mark.parametrize("options", [{}, {"sigma": 0.05}])
def test_inverse_intervals_cover(options):
    rng, x = np.random.default_rng(0), np.linspace(0, 2, 8)
    covered = 0
    for truth in rng.uniform(0.3, 1.7, 2000):
        *y, measured = polynomial.polyval(np.r_[x, truth], [1, 2, 0.5]) + rng.normal(0, 0.05, 9)
        lower, upper = lw.fit(x, y, 2, **options).inverse_interval(measured, level=0.9, **options)
        covered += lower < truth < upper
    assert covered / 2000 == pytest.approx(0.9, abs=0.02)


def test_curves_are_values_that_warn_as_fits_do():
    slope = lw.fit(*lw.datasets.census(), 8).deriv()
    assert pickle.loads(pickle.dumps(slope.integ()))(1900) == slope.integ()(1900)
    assert repr(slope).endswith(").deriv(1)")
    with pytest.warns(lw.ExtrapolationWarning):
        slope(2021)


def test_refusals():
    x, y, _ = sample(0, 20)
    with pytest.raises(ValueError, match="one input, but the fit has 2"):
        lw.fit(np.c_[x, x * x], y, 1).roots()
    with pytest.raises(ValueError, match="cannot differentiate the term exp"):
        lw.fit(x, y, lw.Functions(np.exp)).deriv()
    with pytest.raises(ValueError, match="must not be negative"):
        lw.fit(x, y, 1).deriv(-1)
    with pytest.raises(ValueError, match="at most a million"):
        lw.fit(x, y, lw.Fourier(1e-7)).roots()
    with pytest.raises(ValueError, match="needs the new point's weights"):
        lw.fit(x, y, 1, weights=x * x).inverse_interval(0)
