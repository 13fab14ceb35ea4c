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


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize(("step", "degree"), [(1e-11, 19), (1e-11, 9), (1e-8, 15), (1e-5, 21)])
def test_terms_that_a_nearly_exact_fit_drops_still_count(step, degree):
    x = np.r_[np.arange(12) * step, 1 + np.arange(12) * step]
    y = 1e6 + np.repeat([0, 1], 12)
    fit = lw.fit(x, y, degree)
    assert fit.digits <= exact.polynomial_fit(x, y, degree).coef_digits(fit.coef)


def test_a_fit_that_is_provably_exact_keeps_its_digits():
    x = 1.7e9 + 3 * np.arange(40.0) - 2
    fit = lw.fit(x, (x - 1.7e9 + 2) / 3, 6)
    assert fit.coef[1:].tolist() == [1 / 3, 0, 0, 0, 0, 0]
    assert fit.digits >= 15


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("step", [100, 10**6 + 1, 10**12 + 1, 10**15 + 1])
@pytest.mark.parametrize("degree", [1, 3])
def test_integers_that_no_origin_makes_exact(degree, step):
    x, y = np.r_[np.arange(10) * step, 10**17 + np.arange(10) * step], np.tile(np.arange(10.0), 2)
    truth, stream = exact.polynomial_fit(x, y, degree), lw.Accumulator(degree)
    stream.update(x, y)
    for fit in lw.fit(x, y, degree), stream.fit(), lw.fit_many(x, [y] * 9, degree)[8]:
        assert fit.digits <= min(truth.coef_digits(fit.coef), truth.curve_digits(fit(x)))
        assert degree > 1 or fit.digits > 13


def test_whole_seconds_over_decades_lose_nothing():
    x = np.datetime64("1990-01-01", "ns") + np.arange(0, 10**9, 9_999_991).astype("m8[s]")
    assert lw.fit(x, np.cos(np.arange(len(x))), 8).digits >= 15.5
