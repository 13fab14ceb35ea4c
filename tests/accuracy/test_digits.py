"""`digits` never overclaims, and a warning says when it is low."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.samples import random_case, sample


def true_digits(fit, expected, x):
    return min(expected.curve_digits(fit(x)), expected.coef_digits(fit.coef))


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("batch", range(8))
def test_digits_never_overclaims(batch):
    for seed in range(30 * batch, 30 * batch + 30):
        kinds, degree, intercept = random_case(seed)
        x, y, w = sample(seed, **kinds)
        expected = exact.polynomial_fit(x, y, degree, w, intercept)
        for method in ("auto", "qr", "sums"):
            fit = lw.fit(x, y, lw.Polynomial(degree, intercept), weights=w, method=method)
            assert 0 <= fit.digits <= min(16, true_digits(fit, expected, x)), (seed, method)


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("degree", [12, 18, 22, 26, 30, 45])
def test_digits_of_sums_near_their_limit(degree):
    # Repeated x makes rounding errors add up instead of cancelling.
    rng = np.random.default_rng(degree)
    levels = rng.uniform(0, 3, 60)
    choice = np.sort(rng.integers(60, size=30_000))
    y = rng.normal(size=60)[choice]
    expected = exact.polynomial_fit_of_levels(levels, choice, y, degree)
    fit = lw.fit(levels[choice], y, degree, method="sums")
    assert fit.method == "sums"
    assert fit.digits <= true_digits(fit, expected, levels)


def test_sums_that_cannot_hold_the_model_warn_at_the_callers_line():
    x, y, _ = sample(0, 100, "far_outlier")
    with pytest.warns(lw.AccuracyWarning, match="digits of the curve") as caught:
        fit = lw.fit(x, y, 8, method="sums")
    assert caught[0].filename == __file__
    assert fit.digits < 6
    assert np.isfinite(fit.coef).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_coefficients_out_of_range_warn_and_leave_the_curve_right(scale, method):
    x, y, _ = sample(0, 50)
    with pytest.warns(lw.AccuracyWarning, match=r"coefficients .* fit\(x\) does not use them"):
        fit = lw.fit(x * scale, y, 3, method=method)
    expected = exact.polynomial_fit(x * scale, y, 3)
    assert fit.digits <= expected.coef_digits(fit.coef) < 6
    assert expected.curve_digits(fit(x * scale)) >= 15


@pytest.mark.parametrize("x_kind", ["uniform", "years", "unix_times"])
@pytest.mark.parametrize("y_kind", ["rounded_parabola", "exact_line", "constant"])
def test_noise_free_data_at_too_high_a_degree_is_quiet(x_kind, y_kind, method):
    x, y, _ = sample(0, 60, x_kind, y_kind)
    assert lw.fit(x, y, 8, method=method).digits >= 10
