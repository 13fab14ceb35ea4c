"""Choosing a degree by leave-one-out."""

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
    assert [line.split()[:2] for line in marked] == [["Polynomial(2)", "3.10979"]]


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
