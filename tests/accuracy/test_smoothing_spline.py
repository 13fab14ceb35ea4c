"""The exact smoothing spline, against long arithmetic, refits and dense formulas."""

import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline
from statsmodels.datasets import co2

import leastwise as lw
from tests.exact_smoothing import SmoothingSpline

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")

SPACINGS = {
    "random": lambda u: u,
    "even": lambda u: np.arange(len(u), dtype=float),
    "log": lambda u: 10 ** (24 * u - 12),
    "unix": lambda u: 1.7e9 + 1e6 * u,
    "repeated": lambda u: np.round(u * len(u) / 4),
    "nearly repeated": lambda u: np.r_[u[::2], u[::2] + 1e-13],
    "gap": lambda u: np.where(u > 0.5, u + 1e3, u) - 0.25,
}


def signal(spacing="random", rows=300, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = SPACINGS[spacing](rng.uniform(size=rows))
    return x, np.sin(9 * (x - x.min()) / np.ptp(x)) + noise * rng.normal(size=rows)


def assert_digits(actual, expected, digits):
    np.testing.assert_allclose(actual, expected, 0, 10.0**-digits * np.abs(expected).max())


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_values_and_slopes_for_any_spacing_and_strength(spacing, is_weighted):
    x, y = signal(spacing)
    rng = np.random.default_rng(1)
    w = 10 ** rng.uniform(-4, 4, len(x)) if is_weighted else None
    points = x.min() + np.ptp(x) * rng.uniform(-0.1, 1.1, 50)
    for lam in np.array([0, 1e-30, 1e-16, 1e-8, 1e-3, 1e2, 1e20]) * np.ptp(x) ** 3:
        fit, expected = lw.fit(x, y, lw.Smooth(lam=lam), weights=w), SmoothingSpline(x, y, lam, w)
        assert_digits(fit(x), expected.at_rows, 14)
        assert_digits(fit.coef, expected(expected.knots), 14)
        assert_digits(fit(points), expected(points), 13.5)
        assert_digits(fit.deriv()(points), expected(points, 1), 12)
        squares = (y - expected.at_rows) ** 2 * (1 if w is None else w)
        assert fit.rss == pytest.approx(squares.sum(), rel=1e-7, abs=1e-18)
        assert fit.lam.tolist() == [lam]


@pytest.mark.once
@pytest.mark.parametrize("spacing", ["even", "random", "log"])
def test_roundings_do_not_add_up_over_many_knots(spacing):
    x, y = signal(spacing, 40_000)
    lam = 0.1 * np.ptp(x) ** 3
    fit, expected = lw.fit(x, y, lw.Smooth(lam=lam)), SmoothingSpline(x, y, lam)
    assert_digits(fit(x), expected.at_rows, 14.5)
    assert_digits(fit.deriv(2)(x[:500]), expected(x[:500], 2), 12)


def test_the_strength_is_scipys():
    x, y = signal("even", 60)
    w = np.linspace(1, 5, 60)
    fit = lw.fit(x, y, lw.Smooth(lam=30), weights=w)
    assert_digits(fit(x), make_smoothing_spline(x, y, w, lam=30)(x), 11)
    assert_digits(lw.fit(x, y, lw.Smooth(lam=30), sigma=w**-0.5)(x), fit(x), 14)


def test_times_count_in_their_unit():
    days, y = signal("even", 80)
    times = np.datetime64("2020-01-01", "ns") + days.astype("m8[D]")
    plain = lw.fit(days, y, lw.Smooth(lam=40))
    fit = lw.fit(times, y, lw.Smooth(lam=40), time_unit="D")
    assert_digits(fit(times), plain(days), 14)
    assert_digits(fit.deriv()(times), plain.deriv()(days), 13)
    for step in ("deriv", "integ"):
        assert_digits(
            getattr(fit, step)().stderr_at(times), getattr(plain, step)().stderr_at(days), 11
        )
    chosen = lw.fit(times, y, lw.Smooth(), time_unit="D").lam
    assert chosen == pytest.approx(lw.fit(days, y, lw.Smooth()).lam, rel=1e-3)


def posterior(x, w, lam, points):
    """Wahba's covariances of the values and the slopes, from the process at all the points."""
    grid = np.union1d(x, points)
    precision = np.zeros((2 * len(grid),) * 2)
    for k, h in enumerate(np.diff(grid)):
        change = np.array([[-1, -h, 1, 0], [0, -1, 0, 1]])
        noise = np.array([[h**3 / 3, h**2 / 2], [h**2 / 2, h]]) / lam
        precision[2 * k : 2 * k + 4, 2 * k : 2 * k + 4] += change.T @ np.linalg.solve(noise, change)
    rows, at = 2 * np.searchsorted(grid, x), 2 * np.searchsorted(grid, points)
    np.add.at(precision, (rows, rows), w)
    whole = np.linalg.inv(precision)
    return whole[np.ix_(at, at)], whole[np.ix_(at + 1, at + 1)]


def test_the_hat_matrix_and_the_bands():
    rng = np.random.default_rng(2)
    x, w = rng.integers(0, 40, 50) * 1.0, rng.uniform(0.5, 2, 50)
    y, model = np.sin(x / 6) + rng.normal(0, 0.1, 50), lw.Smooth(lam=25)
    fit = lw.fit(x, y, model, weights=w)
    hat = np.array([SmoothingSpline(x, row, 25, w).at_rows for row in np.eye(50)])
    assert fit.edf == pytest.approx(hat.trace(), rel=1e-13)
    assert fit.dof == pytest.approx(50 - hat.trace(), rel=1e-13)
    assert fit.residual_sd == pytest.approx((fit.rss / fit.dof) ** 0.5)
    assert_digits(fit.stderr_at(x) ** 2, fit.residual_sd**2 * hat.diagonal() / w, 13)
    assert_digits(fit.diagnostics(x, y, weights=w).leverage, hat.diagonal(), 13)
    assert_digits(fit.stderr**2, fit.cov.diagonal(), 12)

    points = np.arange(-3, 43, 0.25)
    values, slopes = (fit.residual_sd**2 * part for part in posterior(x, w, 25, points))
    order = rng.permutation(len(points))
    assert_digits(fit.cov_at(points[order]), values[np.ix_(order, order)], 7)
    assert_digits(fit.stderr_at(points) ** 2, values.diagonal(), 7)
    assert_digits(fit.deriv().cov_at(points), slopes, 7)
    assert_digits(fit.deriv().stderr_at(points) ** 2, slopes.diagonal(), 7)
    rises = values.diagonal() + values[40, 40] - 2 * values[40]
    assert_digits(fit.deriv().integ(points[40]).stderr_at(points) ** 2, rises, 7)
    simpson = np.r_[1, [4, 2] * 29, 4, 1] * 0.25 / 3
    area = simpson @ values[20:81, 20:81] @ simpson
    for start, end in [points[[20, 80]], points[[80, 20]]]:
        assert fit.integ(start).stderr_at(end) ** 2 == pytest.approx(area, rel=1e-4)
    with pytest.raises(ValueError, match="give it knots"):
        fit.deriv(2).stderr_at(3)


def held_out(x, y, w, lam, knots=None):
    """By real refits, without each x in turn."""
    total = 0
    for at in np.unique(x):
        out = x == at
        fit = lw.fit(x[~out], y[~out], lw.Smooth(knots, lam=lam), weights=w[~out])
        total += w[out].sum() * (np.average(y[out], weights=w[out]) - fit(at)) ** 2
    return total


@pytest.mark.parametrize("has_knots", [False, True])
@pytest.mark.parametrize("case", ["plain", "copies", "two minima", "the other minimum"])
def test_the_chosen_strength_has_the_least_error_of_real_refits(case, has_knots):
    rng = np.random.default_rng(3)
    x = np.sort(rng.uniform(size=40)) if case in ("plain", "copies") else np.linspace(0, 1, 60)
    ripple = {"two minima": 0.2, "the other minimum": 0.09}.get(case, 0)
    y = np.sin(5 * x) + ripple * np.sin(60 * x) + rng.normal(0, 0.1, len(x))
    w = rng.uniform(0.5, 2, len(x))
    if case == "copies":
        x, y, w = (np.tile(column, 3) for column in (x, y, w))
    knots = np.linspace(0, 1, 30) if has_knots else None
    (lam,) = lw.fit(x, y, lw.Smooth(knots), weights=w).lam
    others = [*np.geomspace(1e-9, 10, 21), lam * 1.01, lam / 1.01]
    assert held_out(x, y, w, lam, knots) <= min(held_out(x, y, w, other, knots) for other in others)


def test_a_line_is_left_straight_and_exact_data_are_met():
    x, y = signal(noise=0)
    assert lw.fit(x, 3 - 2 * x, lw.Smooth()).edf == pytest.approx(2, abs=1e-4)
    assert lw.fit(x, 0 * x + 7, lw.Smooth())(0.5) == 7
    np.testing.assert_allclose(lw.fit(x, y, lw.Smooth())(x), y, atol=1e-6)


def test_the_gap_in_the_co2_record():
    record = co2.load_pandas().data.co2
    fit = lw.fit(record.index, record, lw.Smooth(), nan_policy="omit", time_unit="Y")
    assert 320.5 < fit(np.datetime64("1964-03-28")) < 323
    assert fit.omitted.missing == 59


@pytest.mark.parametrize("spacing", ["random", "log", "gap"])
def test_neither_the_order_of_the_rows_nor_the_threads_matter(spacing):
    x, y = signal(spacing, 50_000)
    order = np.argsort(x)
    fits = [lw.fit(x, y, lw.Smooth(), threads=1), lw.fit(x[order], y[order], lw.Smooth())]
    assert lw.fit(x, y, lw.Smooth()).to_bytes() == fits[0].to_bytes()
    assert_digits(fits[0].coef, fits[1].coef, 8)


@pytest.mark.parametrize("criterion", ["loo", "forecast"])
@pytest.mark.parametrize("knots", [None, np.linspace(0, 12, 16)])
def test_scores_are_those_of_refits(criterion, knots):
    x, y = signal("repeated", 48)
    x, y, w = np.sort(x), y[np.argsort(x, kind="stable")], np.linspace(1, 2, 48)
    x[0], model, rows = -0.5, lw.Smooth(knots, lam=0.3), np.arange(48)
    tested = rows if criterion == "loo" else rows[24:]
    errors = []
    for i in tested:
        kept = rows != i if criterion == "loo" else rows < i
        errors.append(y[i] - lw.fit(x[kept], y[kept], model, weights=w[kept])(x[i]))
    found = lw.select(x, y, [1, model], criterion=criterion, weights=w)
    expected = np.average(np.square(errors), weights=w[tested]) ** 0.5
    assert found.scores[model] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("criterion", ["loo", "kfold", "bic", "aicc"])
def test_a_smooth_wins_only_where_the_curve_needs_it(criterion):
    x, y = signal()
    candidates = [1, 2, lw.Smooth(), lw.Smooth(12)]
    assert isinstance(lw.select(x, y, candidates, criterion=criterion).winner, lw.Smooth)
    line = x + np.random.default_rng(5).normal(0, 0.1, len(x))
    assert lw.select(x, line, candidates, criterion=criterion, parsimony=True).best.edf < 2.001


@pytest.mark.parametrize("kind", ["bisquare", "huber"])
@pytest.mark.parametrize("knots", [None, 20])
@pytest.mark.parametrize("size", [5, 1e6])
def test_outliers_do_not_bend_a_robust_smooth(kind, knots, size):
    x, y = signal(rows=400)
    truth, spoilt = signal(rows=400, noise=0)[1], y + size * (np.arange(400) % 14 == 0)
    fit = lw.fit(x, spoilt, lw.Smooth(knots), robust=kind)
    clean = lw.fit(x, y, lw.Smooth(knots))
    assert np.mean((fit(x) - truth) ** 2) ** 0.5 < 2 * np.mean((clean(x) - truth) ** 2) ** 0.5
    assert fit.edf == pytest.approx(clean.edf, rel=0.35)
    assert (fit.robust_weights(x, spoilt)[::14] < 0.05).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: lw.fit([1, 1, 2, 2], [1, 2, 3, 4], lw.Smooth(lam=1)),
            "3 distinct values of x, got 2",
        ),
        (lambda: lw.fit([1, 2, 3], [1, 2, 4], lw.Smooth()), "4 distinct"),
        (lambda: lw.fit([1, 1, 2, 2], [1, 2, 3, 4], lw.Smooth(5)), "too few distinct"),
        (lambda: lw.fit([1, 1, 1], [1, 2, 3], lw.Smooth([0, 1, 2])), "too few distinct"),
        (lambda: lw.Smooth(lam=-1), "not negative, got -1"),
        (lambda: lw.Smooth(lam=np.nan), "finite"),
        (lambda: lw.Smooth(10**6), "knots"),
        (lambda: lw.fit(np.ones((9, 2)), np.ones(9), lw.Smooth()), "one input"),
        (lambda: lw.Accumulator(lw.Smooth()), "breakpoints"),
        (lambda: lw.Accumulator(lw.Smooth(9) + lw.Fourier(1)), "breakpoints"),
        (lambda: lw.fit(*signal(), lw.Smooth(), ridge=1), "cannot be combined"),
        (lambda: lw.fit(*signal(), lw.Smooth(), cov_type="HC1"), "with knots"),
        (lambda: lw.fit(*signal(), lw.Smooth([0, 0.5, 1, 2, 3], lam=0)), "raise lam"),
    ],
)
def test_clear_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
