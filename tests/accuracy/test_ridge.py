"""The ridge penalty, and its choice by leave-one-out."""

from decimal import Decimal

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample


def centred_powers(x, degree):
    return exact.powers(exact.decimals(x) - Decimal(x.min() / 2 + x.max() / 2), degree)


def exact_ridge(design, y, ridge, weights=None, has_constant=True, rows=(), values=()):
    penalty = exact.ridge_penalty(design, weights, has_constant) * Decimal(ridge)
    return exact.constrained_fit(design, y, rows, values, weights, penalty)


def refitted_error(design, y, w, penalty):
    errors = []
    for i in range(len(y)):
        others = np.arange(len(y)) != i
        stack = np.r_[design[others] * np.sqrt(w[others, None]), np.sqrt(penalty)]
        right = np.r_[(y * np.sqrt(w))[others], np.zeros(len(penalty))]
        errors.append(y[i] - design[i] @ np.linalg.lstsq(stack, right)[0])
    return w @ np.square(errors)


@pytest.mark.parametrize("x_kind", ["uniform", "skewed", "unix_times", "tiny"])
@pytest.mark.parametrize(("degree", "ridge"), [(1, 7), (3, 1e-3), (8, 0.5), (14, 1e-8), (4, 1e30)])
def test_polynomials(x_kind, degree, ridge):
    x, y, w = sample(degree, 40, x_kind, "noisy", "mild")
    design = centred_powers(x, degree)
    coef, _, rss = exact_ridge(design, y, ridge, w)
    fit = lw.fit(x, y, degree, weights=w, ridge=ridge)
    truth = exact.floats(design @ coef)
    error = np.sqrt(w @ (fit(x) - truth) ** 2 / (w @ (y - np.average(y, weights=w)) ** 2))
    assert error < 1e-15
    assert error <= 10**-fit.digits < 1e-12
    assert digits([fit.coef[-1], fit.rss], [float(coef[-1]), float(rss)]) >= 13
    assert fit.ridge == ridge


@pytest.mark.parametrize("rows", [5, 40])
def test_dependent_inputs_and_more_terms_than_rows(rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, 8)) * np.geomspace(1e-9, 1e9, 8) + [1e-3, 0, 0, 0, 1e6, 0, 0, 0]
    x, y = np.c_[x, 2 * x[:, 3]], rng.normal(size=rows)
    coef, _, rss = exact_ridge(np.c_[y**0, x], y, 1e-4)
    fit = lw.fit(x, y, 1, ridge=1e-4)
    assert digits(np.r_[fit.coef, fit.rss], exact.floats([*coef, rss])) >= 13
    assert fit.dof == max(0, rows - 9)
    assert lw.Fit.from_bytes(fit.to_bytes())(x).tolist() == fit(x).tolist()
    with_constant = lw.fit(np.c_[x, np.full(rows, 5.0)], y, 1, ridge=1e-4)
    assert digits(with_constant.coef, np.r_[fit.coef, 0]) >= 13


def test_other_models():
    x, y, _ = sample(0, 50, "positive")
    for model, design, has_constant in [
        (lw.Polynomial(3, intercept=False), exact.powers(x, 3, False), False),
        (lw.Polynomial(1) + lw.Fourier(4), np.c_[exact.powers(x, 1), exact.fourier(x, 4, 1)], True),
        (lw.Functions(np.exp, lambda x: 3), np.c_[np.exp(x), 3 * x**0], True),
    ]:
        coef = exact_ridge(design, y, 2, None, has_constant)[0]
        assert digits(lw.fit(x, y, model, ridge=2).coef, exact.floats(coef)) >= 14


def test_with_points_and_bounds():
    x, y, _ = sample(0, 30)
    design = centred_powers(x, 4)
    coef = exact_ridge(design, y, 3, rows=design[0], values=[2])[0]
    assert digits(lw.fit(x, y, 4, ridge=3, through=(x[0], 2))(x), exact.floats(design @ coef)) >= 13
    coef = exact_ridge(design, y, 3, rows=np.eye(5)[4], values=[1])[0]
    bounded = lw.fit(x, y, 4, ridge=3, bounds=([None] * 4 + [1], None))
    assert digits(bounded(x), exact.floats(design @ coef)) >= 13


@pytest.mark.parametrize("ridge", [0.7, "loo"])
@pytest.mark.parametrize("kind", ["polynomial", "spline"])
def test_the_constant_is_free_and_units_do_not_matter(kind, ridge):
    x, y, w = sample(3, 60, "positive", "noisy", "mild")

    def fitted(scale, shift, level, weights):
        knots = np.array([0, 3, 5, 10, 11, 12]) * scale + shift
        model = 6 if kind == "polynomial" else lw.Spline(knots)
        return (
            lw.fit(x * scale + shift, y + level, model, ridge=ridge, weights=weights)(
                x * scale + shift
            )
            - level
        )

    np.testing.assert_allclose(fitted(1e-7, 1e-5, 1000, w * 1e9), fitted(1, 0, 0, w), atol=1e-9)
    assert digits(lw.fit(x, y, 3, ridge=1e20)(x), y.mean()) >= 14
    assert lw.fit(x, y, 3, ridge=0).to_bytes() == lw.fit(x, y, 3).to_bytes()


@pytest.mark.parametrize(("rows", "inputs"), [(30, 1), (30, 6), (12, 25)])
@pytest.mark.parametrize("seed", range(3))
def test_leave_one_out_finds_the_least_error_of_real_refits(rows, inputs, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs)) + rng.normal(size=(rows, 1))
    y, w = np.sin(x[:, 0]) + rng.normal(0, 0.3, rows), rng.uniform(0.5, 2, rows)
    design = exact.floats(centred_powers(x[:, 0], 7)) if inputs == 1 else np.c_[y**0, x]
    penalty = abs(exact.tidy(exact.ridge_penalty(design, w)))
    fit = lw.fit(x, y, 7 if inputs == 1 else 1, weights=w, ridge="loo")
    others = [*np.geomspace(1e-3, 1e5, 33), fit.ridge * 0.98, fit.ridge * 1.02]
    least = min(refitted_error(design, y, w, ridge * penalty) for ridge in others)
    assert refitted_error(design, y, w, fit.ridge * penalty) <= least * (1 + 1e-5)
    assert fit.coef.tolist() == lw.fit(x, y, fit.model, weights=w, ridge=fit.ridge).coef.tolist()


def test_leave_one_out_through_a_point():
    x, y, _ = sample(0, 15)
    design = centred_powers(x, 5)
    penalty = exact.ridge_penalty(design)

    def error(ridge):
        def without(i):
            w = 1.0 * (np.arange(15) != i)
            return exact.constrained_fit(design, y, design[0], [0.5], w, penalty * Decimal(ridge))[
                0
            ]

        return sum((y[i] - float(design[i] @ without(i))) ** 2 for i in range(15))

    ridge = lw.fit(x, y, 5, through=(x[0], 0.5), ridge="loo").ridge
    assert error(ridge) < min(error(ridge * factor) for factor in (0.01, 0.9, 1.1, 100))


def test_it_has_no_standard_errors():
    x, y, _ = sample(0, 30)
    fit = lw.fit(x, y, 3, ridge=2)
    with pytest.warns(lw.AccuracyWarning, match="ridge biases"):
        assert np.isnan(fit.cov).all()
    for interval in (fit.interval, fit.inverse_interval):
        with pytest.raises(ValueError, match="ridge biases"):
            interval(0.0)
    assert "ridge 2" in fit.summary()
    assert "std error" not in fit.summary()


@pytest.mark.parametrize("ridge", [-1, np.nan, np.inf, "gcv", [1, 2], True])
def test_a_bad_strength_is_refused(ridge):
    with pytest.raises((TypeError, ValueError), match="ridge must be"):
        lw.fit([1, 2, 3], [1, 2, 4], 1, ridge=ridge)


def test_one_row_cannot_be_left_out():
    with pytest.raises(ValueError, match="cannot choose a ridge"):
        lw.fit([1], [2], 1, ridge="loo")


@pytest.mark.parametrize("noise", [0.3, 30])
def test_leave_one_out_on_many_rows(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 4))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = x.sum(axis=1) + rng.normal(0, noise, len(x))
    u, singular, _ = np.linalg.svd(x, full_matrices=False)

    def error(ridge):
        kept = singular**2 / (singular**2 + ridge)
        residuals = y - y.mean() - u @ (kept * (y @ u))
        return np.sum((residuals / (1 - 1 / len(y) - u**2 @ kept)) ** 2)

    ridge = lw.fit(x, y, 1, ridge="loo").ridge
    assert error(ridge) < min(error(ridge * factor) for factor in (0.01, 0.9, 1.1, 100))
