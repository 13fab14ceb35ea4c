"""Smooths with knots, in sums and products. The table is made up."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.optimize import minimize

import leastwise as lw
from tests import exact
from tests.exact import decimals, floats
from tests.exact_smoothing import PenalizedFit, SmoothingSpline, spline_products

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")


def make_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "a": rng.uniform(0, 8, rows),
            "b": rng.uniform(1990, 2020, rows),
            "c": rng.normal(50, 1, rows),
            "g": rng.choice(["p", "q", "r"], rows),
            "w": rng.uniform(5, 20, rows),
        }
    )
    truth = np.sin(table.a) + ((table.b - 2000) / 15) ** 2 + 0.5 * table.c + (table.g == "q")
    return table.assign(truth=truth, y=truth + rng.normal(0, 0.2, rows))


TABLE = make_table(150)
A, B = np.array([0, 1, 2.5, 5, 8]), np.array([1990.0, 2000, 2004, 2020])
ON_A, ON_B = exact.b_splines(TABLE.a, A, 3), exact.b_splines(TABLE.b, B, 3)
BEND_A, BEND_B = spline_products(A, 2), spline_products(B, 2)
LEVELS = decimals(pd.get_dummies(TABLE.g).astype(int))
C = decimals(TABLE[["c"]])


def products(left, right):
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def none(size):
    return np.zeros((size, size), object)


def smooth_a(lam=2):
    return lw.Smooth(A, of="a", lam=lam)


def smooth_b(lam=300):
    return lw.Smooth(B, of="b", lam=lam)


def surface():
    penalty = 2 * np.kron(BEND_A, spline_products(B, 0)) + 300 * np.kron(
        spline_products(A, 0), BEND_B
    )
    return smooth_a() * smooth_b(), [products(ON_A, ON_B)], [penalty]


LEVEL = lw.Categorical("g", ["p", "q", "r"])
CASES = {
    "alone": lambda: (smooth_a(), [ON_A], [2 * BEND_A]),
    "stiff": lambda: (smooth_a(1e30), [ON_A], [int(1e30) * BEND_A]),
    "additive": lambda: (
        smooth_a() + smooth_b() + lw.Polynomial(2, of="c") + LEVEL,
        [ON_A, ON_B[:, 1:], C, C**2, LEVELS[:, 1:]],
        [2 * BEND_A, 300 * BEND_B[1:, 1:], none(4)],
    ),
    "with its own line": lambda: (lw.Polynomial(1, of="a") + smooth_a(), [ON_A], [2 * BEND_A]),
    "with only a slope": lambda: (
        smooth_b() + lw.Polynomial(1, False, of="b"),
        [ON_B],
        [300 * BEND_B],
    ),
    "for each level": lambda: (LEVEL * smooth_a(), [products(LEVELS, ON_A)], [2 * BEND_A] * 3),
    "beside its levels": lambda: (
        LEVEL * smooth_a() + LEVEL,
        [products(LEVELS, ON_A)],
        [2 * BEND_A] * 3,
    ),
    "varying slope": lambda: (
        smooth_a() * lw.Polynomial(1, of="c"),
        [ON_A, ON_A * C],
        [2 * BEND_A] * 2,
    ),
    "surface": surface,
}


@pytest.mark.parametrize("case", CASES)
def test_against_exact_arithmetic(case):
    model, columns, penalties = CASES[case]()
    expected = PenalizedFit(np.column_stack(columns), block_diag(*penalties), TABLE.y, TABLE.w)
    stream = lw.Accumulator(model)
    for part in (TABLE[:70], TABLE[70:]):
        stream.update(part, "y", weights="w")
    fits = [lw.fit(TABLE, "y", model, weights="w"), pickle.loads(pickle.dumps(stream)).fit()]
    for fit in [*fits, pickle.loads(pickle.dumps(fits[0]))]:
        np.testing.assert_allclose(fit(TABLE), expected.at_rows, rtol=1e-15)
        np.testing.assert_allclose([fit.edf, fit.rss], [expected.edf, expected.rss], rtol=1e-13)
        variances = expected.variances * expected.rss / (150 - expected.edf)
        np.testing.assert_allclose(fit.stderr_at(TABLE) ** 2, variances, rtol=1e-11)
        assert fit.digits > 12
    if case == "additive":
        np.testing.assert_allclose(fits[0].coef[-4:], floats(expected.coef[-4:]), rtol=1e-14)
        assert fits[0].names[-4:] == ("c", "c^2", "g[q]", "g[r]")


def test_every_route_gives_the_same_fit(route):
    model, columns, penalties = CASES["additive"]()
    expected = PenalizedFit(np.column_stack(columns), block_diag(*penalties), TABLE.y)
    np.testing.assert_allclose(lw.fit(TABLE, "y", model)(TABLE), expected.at_rows, rtol=1e-15)


@pytest.mark.parametrize("lam", [1e-12, 1e-3, 1e9])
def test_a_knot_at_each_x_gives_the_exact_spline(lam):
    x, y = np.geomspace(1e-4, 1e3, 120), TABLE.y[:120].to_numpy()
    fit, expected = lw.fit(x, y, lw.Smooth(x, lam=lam)), SmoothingSpline(x, y, lam)
    points = np.r_[-5, x, 2000]
    np.testing.assert_allclose(fit(points), expected(points), rtol=1e-13)


def test_rows_beyond_the_breakpoints_are_fitted_by_the_straight_ends(route):
    x = np.arange(-5.0, 15)
    fit = lw.fit(x, 3 - 2 * x, lw.Smooth([0, 3, 4, 9], lam=1))
    np.testing.assert_allclose(fit([-100, 3.5, 100]), [203, -4, -197], rtol=1e-15)


@pytest.mark.parametrize("case", ["sum", "surface"])
def test_several_strengths_have_the_greatest_restricted_likelihood(case):
    if case == "sum":
        model, design = smooth_a(None) + smooth_b(None), np.column_stack([ON_A, ON_B[:, 1:]])
        parts = [block_diag(BEND_A, none(5)), block_diag(none(7), BEND_B[1:, 1:])]
    else:
        model, design = smooth_a(None) * smooth_b(None), products(ON_A, ON_B)
        parts = [np.kron(BEND_A, spline_products(B, 0)), np.kron(spline_products(A, 0), BEND_B)]
    design, parts, y, free = floats(design), floats(parts), TABLE.y.to_numpy(), 3 + (case != "sum")

    def score(logs):
        penalty = np.tensordot(np.exp(logs), parts, 1)
        matrix = design.T @ design + penalty
        deviance = y @ y - y @ design @ np.linalg.solve(matrix, design.T @ y)
        prior = np.log(np.linalg.eigvalsh(penalty)[free:]).sum()
        return (150 - free) * np.log(deviance) + np.linalg.slogdet(matrix)[1] - prior

    found = np.log(lw.fit(TABLE, "y", model).lam)
    assert score(found) < minimize(score, [0, 5], method="Nelder-Mead").fun + 1e-6


@pytest.mark.once
def test_a_surface_of_many_rows_is_closer_to_the_truth_than_a_rougher_one():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(200_000, 2))
    truth = np.sin(6 * x[:, 0]) * np.cos(4 * x[:, 1])
    y = truth + rng.normal(0, 0.1, len(x))

    def fitted(first, second):
        return lw.fit(x, y, lw.Smooth(15, of=0, lam=first) * lw.Smooth(15, of=1, lam=second))

    fit = fitted(None, None)
    assert np.std(fit(x) - truth) < np.std(fitted(*fit.lam / 4)(x) - truth)


def test_one_strength_beside_other_terms_is_chosen_by_leave_one_out():
    def score(lam):
        model = smooth_a(lam) + lw.Polynomial(1, of=["b", "c"]) + LEVEL
        return lw.select(TABLE, "y", [model], weights="w").scores[model]

    model = smooth_a(None) + lw.Polynomial(1, of=["b", "c"]) + LEVEL
    (lam,) = lw.fit(TABLE, "y", model, weights="w").lam
    assert score(lam) <= min(map(score, [lam * 1.01, lam / 1.01, *np.geomspace(1e-4, 1e4, 9)]))


def test_an_additive_model_finds_the_truth_and_its_bands_cover_it():
    covered = []
    for seed in range(20):
        table = make_table(500, seed)
        fit = lw.regress("y ~ s(a) + s(b) + s(c) + g", table)
        low, high = fit.interval(table)
        covered.append(np.mean((low < table.truth) & (table.truth < high)))
        assert np.std(fit(table) - table.truth) < 0.06
    assert 0.93 < np.mean(covered) < 0.985
    assert [smooth.name for smooth in fit.smooths] == ["s(a)", "s(b)", "s(c)"]
    assert sum(smooth.edf for smooth in fit.smooths) == pytest.approx(fit.edf - 3)


@pytest.mark.parametrize(
    ("formula", "model", "penalties"),
    [
        ("y ~ s(a)", lw.Smooth(of="a"), 1),
        ("y ~ s(a, k=8, lam=2) + c", lw.Smooth(8, of="a", lam=2) + lw.Polynomial(1, of="c"), 1),
        ("y ~ s(a) + a", lw.Smooth(20, of="a"), 1),
        ("y ~ g + s(a, by=g)", lw.Categorical("g") * lw.Smooth(of="a"), 3),
        ("y ~ s(a, b, k=5)", lw.Smooth(5, of="a") * lw.Smooth(5, of="b"), 2),
    ],
)
def test_formulas(formula, model, penalties):
    fit = lw.regress(formula, TABLE)
    np.testing.assert_allclose(fit(TABLE), lw.fit(TABLE, "y", model)(TABLE), rtol=1e-6)
    assert fit.lam.shape == (penalties,)


def test_absorbed_effects_are_those_of_a_category():
    model = smooth_a(None) + smooth_b(None) + lw.Polynomial(1, of="c")
    fit, listed = lw.fit(TABLE, "y", model, absorb="g"), lw.fit(TABLE, "y", model + LEVEL)
    np.testing.assert_allclose(fit(TABLE), listed(TABLE), rtol=1e-8)
    assert fit.dof == pytest.approx(listed.dof, rel=1e-7)


def test_a_sandwich_has_the_penalised_bread():
    design = floats(np.column_stack([ON_A, C]))
    fit = lw.fit(TABLE, "y", smooth_a() + lw.Polynomial(1, of="c"), cov_type="HC0")
    pulls = np.linalg.solve(design.T @ design + floats(block_diag(2 * BEND_A, none(1))), design.T)
    expected = np.linalg.norm(pulls * fit.residuals(TABLE, "y"), axis=1)
    np.testing.assert_allclose(fit.stderr, expected, rtol=1e-9)


def test_terms_that_others_explain_are_refused_or_dropped():
    table = TABLE.assign(twice=2 * TABLE.c)
    model = smooth_a() + lw.Polynomial(1, of=["c", "twice"])
    with pytest.raises(lw.RankError, match="twice"):
        lw.fit(table, "y", model)
    fit = lw.fit(table, "y", model, dependent="drop")
    assert np.isnan(fit.coef).tolist() == [False] * 8 + [True]
    assert "dropped" in fit.summary()


@pytest.mark.once
@pytest.mark.parametrize(
    "formula", ["y ~ s(a)", "y ~ s(a) + s(b) + g", "y ~ s(a, b, k=5) + log(c)"]
)
def test_on_dask(formula):
    fit = lw.regress(formula, dd.from_pandas(TABLE, 3), weights="w")
    np.testing.assert_allclose(
        fit(TABLE), lw.regress(formula, TABLE, weights="w")(TABLE), rtol=1e-8
    )


@pytest.mark.parametrize("model", [lw.Smooth(), lw.Smooth(A), lw.Smooth(A, lam=1) + lw.Fourier(3)])
def test_many_fits_are_the_single_ones(model):
    x, y, points = TABLE.a.to_numpy(), TABLE.y.to_numpy(), np.arange(9.0)
    groups = lw.fit_groups(x, y, model, by=[*TABLE.g[:-1], "lone"])
    assert groups.ok.tolist() == [False, True, True, True]
    own = (TABLE.g == "q").to_numpy() & (np.arange(150) < 149)
    single = lw.fit(x[own], y[own], model)
    assert groups(points)[2].tolist() == single(points).tolist()
    assert (groups.edf[2], groups.lam[2], groups.residual_sd[2]) == (
        single.edf,
        single.lam,
        single.residual_sd,
    )
    assert len(groups.table()["n"]) == 4

    many = lw.fit_many(x, [y, 2 * y], model)
    assert many.coef[0].tolist() == lw.fit(x, y, model).coef.tolist()
    assert len(many.names) == many.stderr.shape[1]
    rolling, last = (
        lw.fit_rolling(x[:45], y[:45], model, window=40),
        lw.fit(x[5:45], y[5:45], model),
    )
    assert (rolling.value[-1], rolling.slope[-1]) == (last(x[44]), last.deriv()(x[44]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.regress("y ~ s(a, b, c)", TABLE), "10649 terms, above the limit of 2500"),
        (lambda: lw.regress("y ~ s(log(a))", TABLE), "plain columns"),
        (lambda: lw.fit(TABLE, "y", smooth_a() + smooth_a()), "twice"),
        (lambda: lw.fit(TABLE[:4], "y", LEVEL * smooth_a()), r"g\[.\]\*s\(a\) have too few"),
        (lambda: lw.select_terms(TABLE, "y", smooth_a()), "Smooth"),
    ],
)
def test_clear_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
