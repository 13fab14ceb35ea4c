"""Curves through given points, and bounds on coefficients."""

import itertools
import pickle

import dask.array as da
import numpy as np
import pytest
from scipy.optimize import lsq_linear

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import random_case, sample


def assert_agrees(fit, design, y, rows, values, weights=None):
    coef, cov, rss = exact.constrained_fit(design, y, rows, values, weights)
    dof = len(y) - len(coef) + len(values)
    assert (fit.n, fit.dof) == (len(y), dof)
    assert digits(fit.coef, exact.tidy(coef)) >= 14.5
    assert digits(fit.rss, float(rss)) >= 14
    cov = exact.tidy(cov * rss / dof)
    stderr = np.sqrt(cov.diagonal())
    assert digits(fit.stderr, stderr) >= 12
    assert (abs(fit.cov - cov) <= 1e-12 * np.outer(stderr, stderr)).all()


@pytest.mark.parametrize("x_kind", ["uniform", "skewed", "years", "unix_times", "tiny"])
@pytest.mark.parametrize(("degree", "weight_kind"), [(2, "none"), (4, "mild"), (9, "none")])
def test_through_points(x_kind, degree, weight_kind):
    x, y, w = sample(degree, 60, x_kind, "noisy", weight_kind)
    at, values = np.percentile(x, [3, 71]), [0.25, -1.5]
    fit = lw.fit(x, y, degree, weights=w, through=[*zip(at, values, strict=True)])
    assert fit(at).tolist() == values
    assert_agrees(fit, exact.powers(x, degree), y, exact.powers(at, degree), values, w)
    assert np.ptp(fit.interval(at), axis=0).max() < 1e-13
    assert fit.digits > 14


@pytest.mark.parametrize("x_kind", ["uniform", "years", "unix_times"])
def test_through_the_origin_is_the_model_without_an_intercept(x_kind):
    x, y, _ = sample(1, 40, x_kind, "offset")
    fit, truth = lw.fit(x, y, 3, through=(0, 0)), exact.polynomial_fit(x, y, 3, intercept=False)
    assert (fit.coef[0], fit.stderr[0], fit.dof) == (0, 0, 37)
    assert digits(fit.coef[1:], truth.coef) >= 14.5
    assert digits(fit.stderr[1:], truth.stderr) >= 12
    assert "fixed" in fit.summary()
    assert "through 1 point" in repr(fit)


def check_constrained_digits(seed):
    kinds, degree, intercept = random_case(seed)
    x, y, w = sample(seed, **kinds)
    rng, design = np.random.default_rng(seed), exact.powers(x, degree, intercept)
    terms = design.shape[1]
    picked = rng.permutation(min(len(x), 23))[: rng.integers(min(terms, 3) + 1)]
    picked = picked[x[picked] != 0]
    at, values = x[picked] * rng.choice([1, 1 + 1e-9, 3]), y[picked] * rng.choice([1, -9])
    held = np.arange(terms) >= terms - rng.integers(min(terms - len(at), 2) + 1)
    options = {"weights": w, "through": [*zip(at, values, strict=True)]}
    options["bounds"] = np.where(held, 0, -np.inf), np.where(held, 0, np.inf)
    rows = np.r_[exact.powers(at, degree, intercept), exact.decimals(np.eye(terms)[held])]
    truth = exact.linear_fit(design, y, w)
    truth.exact_coef = exact.constrained_fit(design, y, rows, np.r_[values, [0] * held.sum()], w)[0]
    truth.fitted = design @ truth.exact_coef
    fit = lw.fit(x, y, lw.Polynomial(degree, intercept), **options)
    assert fit.digits <= min(truth.curve_digits(fit(x)), truth.coef_digits(fit.coef)), seed
    return fit.method


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("batch", range(4))
def test_digits_never_overclaims_under_constraints(batch):
    assert {*map(check_constrained_digits, range(30 * batch, 30 * batch + 30))} == {"sums", "qr"}


def test_through_with_other_models():
    x, y, _ = sample(2, 80, "positive")
    knots, at, values = np.linspace(0, 10, 6), np.array([0.0, 6.5]), [1.0, 2.0]
    for model, design in [
        (lw.Spline(knots), lambda x: exact.b_splines(x, knots, 3)),
        (
            lw.Fourier(3, 2) + lw.Spline(knots, 1),
            lambda x: np.c_[exact.fourier(x, 3, 2), exact.b_splines(x, knots, 1)],
        ),
        (lw.Functions(np.exp, lambda x: 1, np.sqrt), lambda x: np.c_[np.exp(x), x**0, np.sqrt(x)]),
    ]:
        fit = lw.fit(x, y, model, through=np.c_[at, values])
        assert_agrees(fit, design(x), y, design(at), values)
        again = lw.Fit.from_bytes(fit.to_bytes(), model)
        assert (again.summary(), again.interval(3.0)) == (fit.summary(), fit.interval(3.0))


def test_through_with_several_inputs_and_with_times():
    xy = np.random.default_rng(0).normal(size=(30, 2))
    z = np.cos(xy.sum(axis=1))
    for through in ([((1, 2), 5)], [(1, 2, 5)], ((1, 2), 5)):
        assert_agrees(lw.fit(xy, z, 1, through=through), np.c_[z**0, xy], z, [1, 1, 2], [5])
    days = np.datetime64("2024-01-01") + np.arange(30).astype("m8[D]")
    assert lw.fit(days, z, 2, through=[(days[3].item(), 7)])(days[3]) == 7


def test_points_may_stand_in_for_missing_data():
    fit = lw.fit([1e9, 1e9], [3, 5], 2, through=[(1e9 - 1, 1), (1e9 + 1, 9)])
    assert (fit(1e9), fit.dof, fit.rss) == (4, 1, 2)
    assert lw.fit([1, 2, 3], [0, 0, 0], 0, through=(0, 2)).rss == 12
    with pytest.raises(lw.RankError):
        lw.fit([1, 1, 1], [3, 4, 5], 2, through=[(0, 0)])


def test_points_that_add_nothing_cost_no_freedom():
    x, y, _ = sample(0, 20)
    assert lw.fit(x, y, 1, through=[(0.5, 1), (0.5, 1)]).dof == 19
    line = lw.fit(x, y, 1, through=[(0, 0), (0.1, 0.3), (0.3, 0.9)])
    assert (line.dof, line.stderr.tolist()) == (20, [0, 0])
    assert line.r2 < 0
    assert lw.fit(x, y, lw.Polynomial(2, intercept=False), through=(0, 0)).dof == 18
    assert lw.fit(x, y, 2, through=[]).dof == 17


def test_intervals_cover_under_constraints():
    rng, x = np.random.default_rng(0), np.linspace(1, 2, 5)
    fits = [lw.fit(x, x * x + rng.normal(0, 0.1, 5), 2, through=(3, 9)) for _ in range(1500)]
    lower, upper = np.transpose([fit.interval(1.0, level=0.8) for fit in fits])
    assert np.mean((lower < 1) & (upper > 1)) == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("seed", range(30))
def test_bounds_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(50, rng.integers(1, 12))) + rng.normal(size=(50, 1))
    design = np.c_[np.ones(50), x]
    y = design @ rng.normal(size=design.shape[1]) + rng.normal(size=50)
    lower = rng.choice([-np.inf, -0.5, 0], design.shape[1])
    upper = rng.choice([np.inf, 0.3, 1], design.shape[1])
    fit = lw.fit(x, y, 1, bounds=(lower, upper))
    theirs = lsq_linear(design, y, (lower, upper), "bvls", tol=1e-14)
    np.testing.assert_allclose(fit.coef, theirs.x, atol=1e-11)
    assert ((lower <= fit.coef) & (fit.coef <= upper)).all()
    np.testing.assert_allclose(fit(x), design @ theirs.x, atol=1e-11)


def test_many_active_bounds_agree_with_scipy():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 150)) + rng.normal(size=(400, 1)), rng.normal(size=400)
    fit = lw.fit(x, y, lw.Polynomial(1, intercept=False), bounds=(0, 0.03))
    np.testing.assert_allclose(fit.coef, lsq_linear(x, y, (0, 0.03), "bvls").x, atol=1e-12)


@pytest.mark.parametrize("x_kind", ["years", "unix_times", "skewed", "uniform"])
@pytest.mark.parametrize("seed", range(6))
def test_bounds_where_float64_cannot_tell(x_kind, seed):
    x, y, w = sample(seed, 25, x_kind, "noisy", "mild")
    design, signs = exact.powers(x, 3), np.random.default_rng(seed).choice([-1, 1], 4)
    trials = [
        exact.constrained_fit(design, y, np.eye(4)[[*held]], [0] * count, w)
        for count in range(5)
        for held in itertools.combinations(range(4), count)
    ]
    best = min((t for t in trials if (exact.tidy(t[0]) * signs >= 0).all()), key=lambda t: t[2])
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs > 0, np.inf, 0)
    assert digits(lw.fit(x, y, 3, weights=w, bounds=bounds).coef, exact.tidy(best[0])) >= 14


@pytest.mark.parametrize("degree", [16, 25])
def test_bounds_at_a_high_degree_meet_the_conditions_for_an_optimum(degree):
    x = np.linspace(0, 1, 100)
    y, design = np.sin(9 * x), exact.powers(x, degree)
    coef = lw.fit(x, y, degree, bounds=(-1000, 1000)).coef
    held = abs(coef) == 1000
    truth = exact.constrained_fit(design, y, np.eye(degree + 1)[held], coef[held])[0]
    pulls = design.T @ (exact.decimals(y) - design @ truth)
    assert digits(coef, exact.floats(truth)) >= 14
    assert (abs(coef) <= 1000).all()
    assert held.any()
    assert (exact.floats(pulls[held]) * coef[held] > 0).all()


def test_only_an_active_bound_voids_the_standard_errors():
    x, y, _ = sample(0, 40)
    assert lw.fit(x, y, 3, bounds=(-9, None)).stderr.tolist() == lw.fit(x, y, 3).stderr.tolist()
    held = lw.fit(x, y, 2, bounds=([None, 0.5, None], [None, 0.5, None]))
    assert_agrees(held, exact.powers(x, 2), y, [0, 1, 0], [0.5])
    fit = pickle.loads(pickle.dumps(lw.fit(x, y, 2, bounds=(None, 0.5))))
    assert fit.coef[1] == 0.5
    with pytest.warns(lw.AccuracyWarning, match="a bound is active"):
        assert np.isnan(fit.stderr).all()
    with pytest.raises(ValueError, match="no valid standard errors"):
        fit.interval(0.0)
    assert "no valid standard errors" in fit.summary()


def test_a_bound_is_met_exactly_however_little_its_term_matters():
    x = np.c_[np.arange(5.0), 1e-300 * np.arange(5.0) ** 2]
    fit = lw.fit(x, 1e70 * np.arange(5.0) ** 2, 1, bounds=(None, [None, None, 0.1]))
    assert fit.coef[2] == 0.1


def test_bounds_with_points():
    x, y, _ = sample(0, 40)
    fit = lw.fit(x, y, 2, through=(1, 3), bounds=(0, [np.inf, 1, np.inf]))
    coef = exact.constrained_fit(
        exact.powers(x, 2), y, [[1, 1, 1], [0, 1, 0], [1, 0, 0]], [3, 1, 0]
    )[0]
    assert fit.coef.tolist() == exact.tidy(coef).tolist() == [0, 1, 2]


def test_dask_and_threads_change_nothing():
    x, y, _ = sample(0, 200_000, "unix_times")
    for options in ({"through": (x[5], 1)}, {"bounds": (0, None)}, {"ridge": "loo"}):
        fit = lw.fit(x, y, 2, threads=1, **options)
        assert lw.fit(x, y, 2, threads=7, **options).to_bytes() == fit.to_bytes()
        lazy = lw.fit(da.from_array(x, 70_000), da.from_array(y, 90_000), 2, **options)
        np.testing.assert_allclose(lazy(x[::999]), fit(x[::999]), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"through": [(0, 0), (0, 1)]}, "impossible.*point 1"),
        ({"through": [(0, 0), (1, 1), (2, 3)]}, "impossible.*point 2"),
        ({"through": (0, -1), "bounds": (0, None)}, "impossible.*bounds"),
        ({"through": (1, 5), "bounds": (0, 1)}, "impossible.*bounds"),
        ({"through": [(0, np.nan)]}, "through: point 0 has a missing"),
        ({"through": [(np.inf, 0)]}, "through: x is inf"),
        ({"through": [(0, 1, 2)]}, "through: .*1 input"),
        ({"through": [(0, 1), (1, 2, 3)]}, "list of points"),
        ({"through": (0.5, 1e200)}, "times as far out"),
        ({"bounds": (1, 0)}, r"impossible: no coef\[0\]"),
        ({"bounds": (np.nan, 1)}, "impossible.*nan"),
        ({"bounds": ([0, 0, 0], 1)}, r"shape \(3,\).*2 terms"),
        ({"bounds": 3}, "pair"),
        ({"bounds": (0, 1), "robust": "huber"}, "bounds and robust cannot be combined"),
        ({"bounds": (0, 1), "ridge": "loo"}, "cannot be combined"),
        ({"through": (0, 0), "method": "sums"}, "cannot be combined"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        lw.fit(*sample(0, 20)[:2], 1, **options)


def test_too_many_terms_and_diagnostics_are_refused():
    x, y, _ = sample(0, 20)
    for options in ({"through": (0, 0)}, {"bounds": (0, 1)}):
        with pytest.raises(ValueError, match="up to 1000 terms"):
            lw.fit(x, y, lw.Fourier(9, 600), **options)
    with pytest.raises(ValueError, match="only for plain least squares"):
        lw.fit(x, y, 1, through=(0, 0)).diagnostics(x, y)
