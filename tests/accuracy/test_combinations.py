"""Known points, bounds and a ridge, in streams, in `select` and in many fits."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits

RNG = np.random.default_rng(0)
X = np.sort(RNG.uniform(2, 9, 40))
Y = np.sin(X) + RNG.normal(0, 0.1, 40)
W = RNG.uniform(0.5, 2, 40)
TABLE = np.c_[X, RNG.normal(size=40)]

MODELS = {
    "cubic": (X, lw.Polynomial(3)),
    "no intercept": (X, lw.Polynomial(3, intercept=False)),
    "unix times": (1.7e9 + X, lw.Polynomial(4)),
    "degree 21": (np.linspace(2, 9, 40), lw.Polynomial(21)),
    "spline": (X, lw.Spline([2, 4, 6, 9])),
    "waves": (X, lw.Polynomial(1) + lw.Fourier(5.0) + lw.Functions(np.log)),
    "surface": (TABLE, lw.Polynomial(2)),
}


def options_for(kind, x, model):
    through = {"through": [(*np.atleast_1d(x[5]), 0.25)]}
    plain = lw.fit(x, Y, model, weights=W).coef
    lower = np.where(np.arange(len(plain)) == 1, plain + abs(plain) / 8, -np.inf)
    bounds, ridge = {"bounds": (lower, None)}, {"ridge": 0.3}
    return {"through": through, "bounds": bounds, "ridge": ridge, "two": through | ridge}[kind]


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("kind", ["through", "bounds", "ridge", "two"])
@pytest.mark.parametrize("name", MODELS)
def test_every_call_gives_the_fit_in_memory(name, kind, route):
    x, model = MODELS[name]
    options = options_for(kind, x, model)
    expected = lw.fit(x, Y, model, weights=W, **options)
    stream = lw.Accumulator(model)
    chunks = [(x[rows], Y[rows], W[rows]) for rows in (slice(0, 9), slice(9, 40))]
    for part_x, part_y, part_w in chunks:
        stream.update(part_x, part_y, weights=part_w)
    twice, both = (np.r_[x, x], np.r_[-Y, Y], model), {"weights": np.r_[W, W], **options}
    many = [
        lw.fit_many(x, [-Y] * 9 + [Y], model, weights=W, **options),
        lw.fit_groups(*twice, by=np.repeat([0, 1], 40), **both),
        lw.fit_rolling(
            twice[0][38:], twice[1][38:], model, window=40, weights=both["weights"][38:], **options
        ),
    ]
    for fits in many[:2]:
        assert np.array_equal(fits.coef[-1], expected.coef)
    # Windows may merge sums, as streams do, so their last bit is their own.
    assert digits(many[2].coef[-1], expected.coef) >= min(14, expected.digits - 1)
    for fit in stream.fit(**options), lw.fit_chunks(chunks, model, **options), many[2][-1]:
        np.testing.assert_allclose(fit(x), expected(x), rtol=0, atol=1e-13)
        assert digits(fit.coef, expected.coef) >= min(12, expected.digits - 1)
        assert digits(fit.rss, expected.rss) >= 12
        assert (fit.dof, fit.ridge) == (expected.dof, expected.ridge)


def test_a_stream_through_a_point_is_exact_at_a_lower_degree():
    stream = lw.Accumulator(5)
    stream.update(X, Y)
    truth = exact.constrained_fit(exact.powers(X, 2), Y, exact.powers([1], 2), [3])[0]
    assert digits(stream.fit(2, through=[(1, 3)]).coef, exact.floats(truth)) >= 15
    assert stream.fit(1, bounds=({"x": 1}, None)).coef[1] == 1


def refit_error(x, degree, splits, through, ridge):
    """Of real refits, with the penalty of all the rows."""
    middle = exact.decimals(x.min() / 2 + x.max() / 2)
    design = exact.powers(exact.decimals(x) - middle, degree)
    at, values = np.reshape(through or [], (-1, 2)).T
    rows = exact.powers(exact.decimals(at) - middle, degree)
    penalty = exact.ridge_penalty(design, W) * exact.decimals(ridge or 0)
    squares = total = 0
    for train, test in splits:
        coef = exact.constrained_fit(design[train], Y[train], rows, values, W[train], penalty)[0]
        squares += W[test] * float(exact.decimals(Y[test]) - design[test] @ coef) ** 2
        total += W[test]
    return (squares / total) ** 0.5


@pytest.mark.parametrize("far", [9.5, 300])
@pytest.mark.parametrize("criterion", ["loo", "kfold", "forecast"])
@pytest.mark.parametrize(("through", "ridge"), [([(3, 1)], None), (None, 0.01), ([(3, 1)], 2.0)])
def test_scores_are_those_of_real_refits(through, ridge, criterion, far, route):
    x, rows = np.r_[X[:-1], far], np.arange(40)
    options = {"through": through, "ridge": ridge, "weights": W}
    choice = lw.select(x, Y, [1, 3], criterion=criterion, folds=40, **options)
    splits = (
        [(rows < i, i) for i in rows[20:]]
        if criterion == "forecast"
        else [(rows != i, i) for i in rows]
    )
    for degree, score in choice.scores.items():
        assert digits(score, refit_error(x, degree, splits, through, ridge)) >= 10
    assert np.array_equal(choice.best.coef, lw.fit(x, Y, choice.winner, **options).coef)


def test_information_criteria_count_effective_parameters():
    design = exact.floats(exact.powers(X - (X[0] / 2 + X[-1] / 2), 3))
    gram = design.T @ design
    trace = np.trace(np.linalg.solve(gram + 5 * exact.floats(exact.ridge_penalty(design)), gram))
    for options, parameters in ({"ridge": 5}, trace), ({"through": [(3, 1)]}, 3):
        rss = lw.fit(X, Y, 3, **options).rss
        bic = 40 * (np.log(2 * np.pi * rss / 40) + 1) + parameters * np.log(40)
        assert digits(lw.select(X, Y, [3], criterion="bic", **options).scores[3], bic) >= 12


def test_each_candidate_and_each_series_chooses_its_own_ridge():
    choice = lw.select(X, Y, [2, 9], ridge="loo")
    assert choice.best.ridge == lw.fit(X, Y, choice.winner, ridge="loo").ridge
    assert choice.scores[9] <= lw.select(X, Y, [9], ridge=2 * choice.best.ridge).scores[9]
    fits = lw.fit_many(X, [Y, np.where(X[0] < X, np.nan, Y)], 5, ridge="loo")
    assert fits[0].ridge == lw.fit(X, Y, 5, ridge="loo").ridge
    assert fits.ok.tolist() == [True, False]


def test_a_candidate_that_cannot_meet_the_points_is_out():
    points = [(2, 0), (3, 1), (4, 0)]
    scores = lw.select(X, Y, range(4), through=points).scores
    assert [score < np.inf for score in scores.values()] == [False, False, True, True]
    with pytest.raises(ValueError, match="constraints are impossible"):
        lw.select(X, Y, [0, 1], through=points)


def test_constraints_let_a_window_be_shorter_than_the_model():
    fits = lw.fit_rolling([1, 2], [3, 8], 1, window=1, through=[(0, 0)])
    assert fits.coef.tolist() == [[0, 3], [0, 4]]


def test_what_cannot_be_combined_says_why():
    with pytest.raises(ValueError, match=r"bounds .* leave-one-out formula does not hold"):
        lw.select(X, Y, bounds=([0, 0], None))
    stream = lw.Accumulator(1)
    with pytest.raises(ValueError, match="empty"):
        stream.fit(through=[(0, 0)])
    stream.update(X, Y)
    with pytest.raises(ValueError, match="ridge='loo' needs each row"):
        stream.fit(ridge="loo")
    with pytest.raises(ValueError, match="ridge must be from 0"):
        lw.fit_many(X, [Y], 1, ridge=-1)
