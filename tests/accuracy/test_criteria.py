"""Scores by folds, by forecasts and by information criteria."""

import numpy as np
import pytest
import statsmodels.api as sm

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample

CRITERIA = ["loo", "kfold", "forecast", "aicc", "bic"]
KINDS = [
    ("uniform", "noisy", "mild"),
    ("unix_times", "precise", "wide"),
    ("skewed", "offset", "none"),
    ("far_outlier", "noisy", "none"),
    ("stray_zero", "noisy", "mild"),
    ("two_clusters", "tiny", "none"),
    ("repeated", "noisy", "one_pinned"),
]


def steps_ahead(x, first):
    order = np.argsort(x, kind="stable")
    return [(order[:k], order[k : k + 1]) for k in range(first, len(x))]


def test_census_forecasts_equal_real_refits():
    year, population = lw.datasets.census()
    choice = lw.select(year, population, range(12), criterion="forecast")
    for degree in range(11):
        refits = exact.held_out_error(exact.powers(year, degree), population, steps_ahead(year, 11))
        assert digits(choice.scores[degree], refits) >= 11
    assert choice.scores[11] == np.inf


@pytest.mark.parametrize("kinds", KINDS, ids="-".join)
def test_forecasts_equal_real_refits(kinds):
    x, y, w = sample(0, 50, *kinds)
    scores = lw.select(x, y, [0, 1, 3, 6], criterion="forecast", min_train=20, weights=w).scores
    for degree, score in scores.items():
        refits = exact.held_out_error(exact.powers(x, degree), y, steps_ahead(x, 20), w)
        assert digits(score, refits) >= 10, degree


def test_long_forecasts_equal_real_refits():
    x, y, _ = sample(0, 700, "unix_times")
    errors = []
    for k in range(12, 700):
        errors.append(lw.fit(x[:k], y[:k], 8).residuals(x[k : k + 1], y[k : k + 1])[0])
    score = lw.select(x, y, [2, 8], criterion="forecast", min_train=12).scores[8]
    assert digits(score, np.sqrt(np.mean(np.square(errors)))) >= 11


def test_a_spline_is_forecast_only_once_every_term_has_data():
    x = np.arange(40.0)
    y, knots = np.sin(x / 5), [0, 10, 25, 39]
    spline = lw.Spline(knots)
    assert lw.select(x, y, [1, spline], criterion="forecast").scores[spline] == np.inf
    score = lw.select(x, y, [1, spline], criterion="forecast", min_train=30).scores[spline]
    refits = exact.held_out_error(exact.b_splines(x, knots, 3), y, steps_ahead(x, 30))
    assert digits(score, refits) >= 10


@pytest.mark.parametrize("kinds", KINDS, ids="-".join)
def test_folds_equal_real_refits(kinds):
    x, y, w = sample(0, 50, *kinds)
    fold = np.random.default_rng(7).permutation(50) % 4
    splits = [(fold != k, fold == k) for k in range(4)]
    scores = lw.select(x, y, [0, 1, 3, 6], criterion="kfold", folds=4, seed=7, weights=w).scores
    for degree, score in scores.items():
        refits = exact.held_out_error(exact.powers(x, degree), y, splits, w)
        assert digits(score, refits) >= 10, degree


def test_one_fold_for_each_row_is_leave_one_out():
    x, y, w = sample(0, 30, weight_kind="mild")
    folds = lw.select(x, y, criterion="kfold", folds=30, weights=w).scores
    assert digits([*folds.values()], [*lw.select(x, y, weights=w).scores.values()]) >= 11


@pytest.mark.parametrize("weight_kind", ["none", "mild"])
@pytest.mark.parametrize("criterion", ["aicc", "bic"])
def test_information_criteria_agree_with_statsmodels(criterion, weight_kind):
    x, y, w = sample(0, 60, weight_kind=weight_kind)
    choice = lw.select(x, y, range(6), criterion=criterion, weights=w)
    for degree, score in choice.scores.items():
        theirs = sm.WLS(y, np.vander(x, degree + 1), 1 if w is None else w).fit()
        assert digits(score, theirs.info_criteria(criterion)) >= 11
        mean_square = theirs.ssr / (60 if w is None else w.sum())
        assert digits(choice.training_errors[degree], mean_square**0.5) >= 12


def test_known_sigma_enters_the_likelihood():
    x, y, s = sample(0, 60, weight_kind="mild")
    chi_square = float(exact.polynomial_fit(x, y, 2, 1 / exact.decimals(s) ** 2).rss)
    expected = chi_square + np.log(2 * np.pi * s**2).sum() + 3 * np.log(60)
    assert digits(lw.select(x, y, [2], criterion="bic", sigma=s).scores[2], expected) >= 12


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("degree", range(5))
def test_noise_free_data_picks_its_true_degree(degree, criterion):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-2, 3, 40) if seed % 2 else np.arange(20)
        y = np.polyval(rng.uniform(0.5, 2, degree + 1), x)
        assert lw.select(x, y, criterion=criterion).winner == degree, seed


@pytest.mark.parametrize("criterion", CRITERIA)
def test_rows_left_out_are_as_if_deleted(criterion):
    x, y, w = sample(0, 60, weight_kind="mild")
    gone = np.arange(60) % 4 == 1
    expected = lw.select(x[~gone], y[~gone], range(4), criterion=criterion, weights=w[~gone]).scores
    holes = np.where(gone, np.nan, y)
    for values, options in [
        (holes, {"weights": w * ~gone}),
        (holes, {"weights": w, "nan_policy": "omit"}),
        (np.ma.array(y, mask=gone), {"weights": w, "nan_policy": "omit"}),
    ]:
        scores = lw.select(x, values, range(4), criterion=criterion, **options).scores
        assert digits([*scores.values()], [*expected.values()]) >= 12
    with pytest.raises(ValueError, match=r"y is missing.*row 1;"):
        lw.select(x, holes, criterion=criterion)
    with pytest.raises(ValueError, match="weights is -1 at row 1;"):
        lw.select(x, y, criterion=criterion, weights=np.where(gone, -1, 1))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_dependent_terms_are_not_scored(criterion):
    month = np.arange(60)
    y = np.sin(month * np.pi / 6) + np.random.default_rng(0).normal(0, 0.1, 60)
    good, aliased = (lw.Polynomial(0) + lw.Fourier(12, harmonics) for harmonics in (1, 6))
    choice = lw.select(month, y, [aliased, good], criterion=criterion)
    assert (choice.winner, choice.scores[aliased]) == (good, np.inf)
    with pytest.raises(lw.RankError, match="sin 6"):
        lw.select(month, y, [aliased], criterion=criterion)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "aic"}, "criterion must be one of .* got 'aic'"),
        ({"criterion": "kfold", "folds": 1}, "folds must be from 2 .* got 1"),
        ({"criterion": "kfold", "folds": 22}, "number of rows, 21, got 22"),
        ({"criterion": "forecast", "min_train": 21}, "below the 21 rows, got 21"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        lw.select(*lw.datasets.census(), **options)
