"""Polynomial fits against exact arithmetic."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import WEIGHT_KINDS, X_KINDS, sample

NIST_POLYNOMIALS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip"]
NIST_POLYNOMIALS += [f"Wampler{i}" for i in range(1, 6)]


@pytest.mark.parametrize("name", NIST_POLYNOMIALS)
def test_nist(nist, name, method):
    data = nist[name]
    model = lw.Polynomial(data["degree"], intercept=data["intercept"])
    fit = lw.fit(data["x"], data["y"], model, method=method)
    assert digits(fit.coef, data["exact_coef"]) >= 15
    assert digits(fit.stderr, data["exact_stderr"]) >= 14
    assert digits(fit.residual_sd, data["exact_residual_sd"]) >= 14
    assert digits(fit.r2, data["exact_r_squared"]) >= 14.5
    assert fit.digits >= 14


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("degree", [1, 3, 8])
@pytest.mark.parametrize("x_kind", X_KINDS)
def test_every_coefficient_on_hard_x(x_kind, degree, intercept):
    x, y, _ = sample(degree, 150, x_kind)
    expected = exact.polynomial_fit(x, y, degree, intercept=intercept)
    for method in ("auto", "qr"):
        fit = lw.fit(x, y, lw.Polynomial(degree, intercept), method=method)
        assert digits(fit.coef, expected.coef) >= 14.5
        assert digits(fit.stderr, expected.stderr) >= 13
        assert digits(fit.rss, float(expected.rss)) >= 14
        assert expected.curve_digits(fit(x)) >= 14.5


@pytest.mark.parametrize("x_kind", ["uniform", "skewed", "unix_times"])
@pytest.mark.parametrize("weight_kind", WEIGHT_KINDS)
def test_every_coefficient_with_weights(weight_kind, x_kind, method):
    x, y, w = sample(1, 120, x_kind, weight_kind=weight_kind)
    expected = exact.polynomial_fit(x, y, 4, w)
    fit = lw.fit(x, y, 4, weights=w, method=method)
    assert digits(fit.coef, expected.coef) >= 14.5
    assert digits(fit.stderr, expected.stderr) >= 13
    assert digits(fit.r2, float(1 - expected.rss / expected.spread**2)) >= 13


@pytest.mark.parametrize("y_kind", ["pure_noise", "precise", "offset", "tiny"])
def test_every_coefficient_on_hard_y(y_kind, method):
    x, y, _ = sample(2, 200, "years", y_kind)
    expected = exact.polynomial_fit(x, y, 7)
    fit = lw.fit(x, y, 7, method=method)
    assert digits(fit.coef, expected.coef) >= 14.5
    assert digits(fit.rss, float(expected.rss)) >= 14
    assert digits(fit.cov, exact.floats(expected.cov)) >= 12


@pytest.mark.parametrize("order", ["shuffled", "rising", "falling"])
@pytest.mark.parametrize("x_kind", ["positive", "skewed", "unix_times", "repeated", "far_outlier"])
def test_many_rows_in_any_order(x_kind, order):
    rng = np.random.default_rng(3)
    levels, curve, _ = sample(3, 300, x_kind)
    choice = rng.integers(len(levels), size=200_003)
    if order != "shuffled":
        choice = choice[np.argsort(levels[choice] * (1 if order == "rising" else -1))]
    y = curve[choice] + rng.normal(size=len(choice))
    expected = exact.polynomial_fit_of_levels(levels, choice, y, 6)
    for method in ("auto", "qr"):
        fit = lw.fit(levels[choice], y, 6, method=method)
        assert digits(fit.coef, expected.coef) >= 14.5
        assert fit.digits >= 14


@pytest.mark.filterwarnings("ignore:.*digits of the coefficients:leastwise.AccuracyWarning")
@pytest.mark.parametrize("x_kind", ["uniform", "years", "skewed", "far_outlier", "stray_zero"])
def test_curve_at_degree_40(x_kind):
    x, y, _ = sample(4, 200, x_kind)
    fit = lw.fit(x, y, 40)
    assert fit.method == "qr"
    assert exact.polynomial_fit(x, y, 40).curve_digits(fit(x)) >= 14


@pytest.mark.parametrize("distance", [1e3, 1e9, -1e15])
@pytest.mark.parametrize("y_follows", [False, True])
def test_one_x_far_from_the_rest(distance, y_follows, method):
    x, y, _ = sample(5, 100)
    x[0] = distance
    y += x * y_follows
    expected = exact.polynomial_fit(x, y, 5)
    fit = lw.fit(x, y, 5, method=method)
    assert digits(fit.coef, expected.coef) >= 14.5
    assert digits(fit(x), exact.floats(expected.fitted)) >= 14


@pytest.mark.parametrize(
    ("x_scale", "y_scale"),
    [(2.0**-530, 2.0**-530), (1e-300, 1e-10), (1e300, 1e290), (1e308, 1e307), (1, 1e-300)],
)
def test_extreme_scales(x_scale, y_scale, method):
    x, y, _ = sample(6, 50)
    x, y = x * x_scale, y * y_scale
    expected = exact.polynomial_fit(x, y, 1)
    fit = lw.fit(x, y, 1, method=method)
    assert digits(fit.coef, expected.coef) >= 15
    assert digits(fit.stderr, expected.stderr) >= 14
    assert expected.curve_digits(fit(x)) >= 15


def test_auto_keeps_ordinary_fits_on_the_sums():
    for x_kind in ("uniform", "positive", "normal", "unix_times"):
        x, y, _ = sample(7, 5000, x_kind)
        assert lw.fit(x, y, 10).method == "sums"
    x, y, _ = sample(7, 5000, "far_outlier")
    assert lw.fit(x, y, 10).method == "qr"


K = np.arange(20)


def test_integer_powers_do_not_overflow(method):
    x = (2015 + K).astype(np.int32)
    fit = lw.fit(x, (x - 2024) ** 3, 3, method=method)
    assert fit.coef.tolist() == [-8291469824, 12289728, -6072, 1]


@pytest.mark.parametrize(
    ("x", "y", "model", "coef"),
    [
        (K, 2 + K**2, 2, [2, 0, 1]),
        (K, 2 + K**2, 6, [2, 0, 1, 0, 0, 0, 0]),
        (K, np.full(20, 0.1), 2, [0.1, 0, 0]),
        (K, np.zeros(20), 1, [0, 0]),
        (1 + K, 3 + 3 * K, lw.Polynomial(1, intercept=False), [3]),
        (K * 2.0**-530, 3 * K * 2.0**-530, 1, [0, 3]),
        (1.7e9 + 60 * K, 5 + 1.5 * K, 5, [-42499995, 0.025, 0, 0, 0, 0]),
        ([1, 2, 4], [1, 4, 16], 2, [0, 0, 1]),
        ([7], [3], 0, [3]),
    ],
)
def test_exact_data_gives_exact_coefficients(x, y, model, coef, method):
    fit = lw.fit(x, y, model, method=method)
    assert fit.coef.tolist() == coef
    assert fit.rss == 0
    assert fit.digits >= 15


def test_curve_does_not_go_through_the_coefficients(method):
    x = 1.7e9 + np.arange(60.0)
    y = ((x - x[30]) / 30) ** 2
    fit = lw.fit(x, y, 2, method=method)
    assert abs(fit(x) - y).max() < 1e-15
    assert abs(np.polyval(fit.coef[::-1], x) - y).max() > 0.01
