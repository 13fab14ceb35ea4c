"""Choosing a model by leave-one-out."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample


def test_the_census_is_a_parabola():
    choice = lw.select(*lw.datasets.census())
    assert list(choice.scores) == list(range(11))
    assert choice.best.model == lw.Polynomial(2)
    assert round(choice.best(2021), 3) == 333.257
    marked = [line for line in str(choice).splitlines() if "best" in line]
    assert [line.split()[:3] for line in marked] == [["Polynomial(2)", "2.75188", "3.10979"]]


def test_census_scores_equal_real_refits():
    year, population = lw.datasets.census()
    scores = lw.select(year, population, range(22)).scores
    for degree in range(20):
        refits = exact.leave_one_out(exact.powers(year, degree), population)
        assert digits(scores[degree], refits) >= 11
    assert scores[20] == scores[21] == np.inf


@pytest.mark.parametrize(
    "kinds",
    [
        ("uniform", "noisy", "mild"),
        ("unix_times", "precise", "wide"),
        ("skewed", "offset", "none"),
        ("far_outlier", "noisy", "none"),
        ("stray_zero", "noisy", "mild"),
        ("two_clusters", "tiny", "none"),
        ("normal", "noisy", "one_pinned"),
        ("repeated", "noisy", "two_pinned"),
    ],
    ids="-".join,
)
def test_scores_equal_real_refits(kinds):
    x, y, w = sample(0, 40, *kinds)
    models = [lw.Polynomial(d, intercept) for d in (1, 2, 4, 7) for intercept in (True, False)]
    scores = lw.select(x, y, models, weights=w).scores
    for model in models:
        refits = exact.leave_one_out(exact.powers(x, model.degree, model.intercept), y, w)
        assert digits(scores[model], refits) >= 10, model


def test_rows_that_are_left_out_do_not_count():
    x, y, _ = sample(1, 3000, "far_outlier")
    gaps = np.arange(3000) % 7 == 0
    scores = lw.select(x, np.where(gaps, np.nan, y), range(4), nan_policy="omit").scores
    for degree, score in scores.items():
        assert digits(score, exact.leave_one_out(exact.powers(x[~gaps], degree), y[~gaps])) >= 10


@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize("n", [12, 20, 500])
def test_noise_free_data_picks_its_true_degree(degree, n):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-2, 3, n) if seed % 2 else np.arange(n)
        y = np.polyval(rng.uniform(0.5, 2, degree + 1) * rng.choice([-1, 1], degree + 1), x)
        assert lw.select(x, y).best.model.degree == degree, seed


def test_default_degrees_go_as_far_as_the_data_allow():
    assert list(lw.select([1, 2, 3, 4], [1, 3, 2, 5]).scores) == [0, 1, 2]
    assert list(lw.select([1, 1, 2, 2, 3], [1, 3, 2, 5, 4]).scores) == [0, 1]
    assert list(lw.select([5, 5, 5], [1, 3, 2]).scores) == [0]


def test_scores_are_keyed_by_the_candidates_as_given():
    candidates = [3, lw.Polynomial(2), np.int64(1)]
    assert list(lw.select(*lw.datasets.census(), iter(candidates)).scores) == candidates


def test_nothing_to_choose_from():
    with pytest.raises(ValueError, match="no candidate can be scored"):
        lw.select([1], [2])
    with pytest.raises(ValueError, match="candidates is empty"):
        lw.select([1, 2], [1, 2], [])


def test_unrelated_models_equal_real_refits():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 10, 50), [0, 10])
    y, w = np.sin(x) + 0.2 * x + rng.normal(0, 0.1, 52), rng.uniform(0.5, 2, 52)
    line, knots = exact.powers(x, 1), [0, 2, 5, 7, 9.5, 10]
    designs = {
        lw.Polynomial(1): line,
        lw.Polynomial(1) + lw.Fourier(6.25): np.hstack([line, exact.fourier(x, 6.25, 1)]),
        lw.Polynomial(1) + lw.Fourier(6.25, 3): np.hstack([line, exact.fourier(x, 6.25, 3)]),
        lw.Spline(knots): exact.b_splines(x, knots, 3),
        lw.Functions(np.sin): np.sin(x)[:, None],
        lw.Functions(np.sin, np.sqrt): np.column_stack([np.sin(x), np.sqrt(x)]),
    }
    scores = lw.select(x, y, designs, weights=w).scores
    for model, design in designs.items():
        assert digits(scores[model], exact.leave_one_out(design, y, w)) >= 11, model


def test_nested_functions_share_one_factorisation():
    x = np.linspace(1, 2, 50)
    calls = []

    def counted(x):
        calls.append(len(x))
        return x

    nested = [lw.Functions(counted, *[np.sin, np.cos, np.log][:k]) for k in range(4)]
    lw.select(x, np.sin(9 * x), nested[-1:])
    alone, calls[:] = len(calls), []
    lw.select(x, np.sin(9 * x), nested)
    assert len(calls) <= alone


def test_default_degrees_suit_several_inputs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 12))
    choice = lw.select(x, x[:, 0] * x[:, 1] + rng.normal(0, 0.1, 400))
    assert (list(choice.scores), choice.winner) == ([0, 1, 2], 2)


def test_parsimony_takes_the_fewest_terms_within_one_standard_error():
    rng = np.random.default_rng(3)
    x = np.linspace(-1, 1, 60)
    y = x + 0.5 * x**2 + rng.normal(0, 0.3, 60)
    squares = {d: lw.fit(x, y, d).diagnostics(x, y).held_out ** 2 for d in range(6)}
    winner = min(squares, key=lambda d: squares[d].mean())
    limit = squares[winner].mean() + squares[winner].std(ddof=1) / 60**0.5
    simplest = min(d for d in squares if squares[d].mean() <= limit)
    assert simplest < winner

    plain, frugal = (lw.select(x, y, range(6), parsimony=flag) for flag in (False, True))
    assert (plain.best.model.degree, frugal.best.model.degree) == (winner, simplest)
    rows = str(frugal).splitlines()[1:]
    assert rows[winner].endswith("<- best")
    assert rows[simplest].endswith("<- parsimonious")


def test_the_best_of_many_rows_is_the_ordinary_fit():
    x, y, w = sample(0, 30_000, "unix_times", weight_kind="mild")
    best = lw.select({"t": x}, y, sigma=w).best
    alone = lw.fit({"t": x}, y, best.model, sigma=w)
    assert 0 < best.model.degree < 10
    assert best.summary() == alone.summary()
    assert digits(best.coef, alone.coef) >= 15.5
