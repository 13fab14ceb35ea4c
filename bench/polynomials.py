"""Fitting, evaluating and scoring polynomials in one variable."""

from functools import partial

import numpy as np
import scipy.linalg
from numpy.polynomial import Polynomial, chebyshev
from tests import exact

import leastwise as lw
from bench.race import Case, Entry, Race


def data(n, degree):
    """x takes at most 2,000 values, so that the exact fit is affordable at any n."""
    rng = np.random.default_rng(n + degree)
    levels = rng.uniform(0, 10, min(n, 2000))
    choice = rng.permutation(n) % len(levels)
    x = levels[choice]
    y = np.sin(x) + rng.normal(0, 0.1, n)
    return x, y, exact.polynomial_fit_of_levels(levels, choice, y, degree)


def fitting(n, degree):
    x, y, truth = data(n, degree)
    digits = partial(exact.digits, expected=truth.coef)
    peers = [
        Entry("polyfit", lambda: np.polyfit(x, y, degree), lambda c: digits(c[::-1])),
        Entry(
            "Polynomial.fit",
            lambda: Polynomial.fit(x, y, degree),
            lambda p: digits(p.convert().coef),
        ),
    ]
    return Race(Entry("fit", lambda: lw.fit(x, y, degree), lambda f: digits(f.coef)), peers)


def evaluating(n, degree):
    x, y, truth = data(n, degree)
    fit = lw.fit(x, y, degree)
    highest_first = truth.coef[::-1]
    expected = exact.floats(exact.powers(x[:500], degree) @ truth.exact_coef)

    def digits(values):
        return exact.digits(values[:500], expected)

    peer = Entry("polyval", lambda: np.polyval(highest_first, x), digits)
    return Race(Entry("fit(x)", lambda: fit(x), digits), [peer])


def scores_by_one_qr(x, y, degree):
    t = (2 * x - x.min() - x.max()) / (x.max() - x.min())
    design = chebyshev.chebvander(t, degree)
    q, _ = scipy.linalg.qr(design, mode="economic", overwrite_a=True, check_finite=False)
    residual, slack, scores = y.copy(), np.ones(len(y)), []
    for column in q.T:
        residual -= column * (column @ y)
        slack -= column * column
        held_out = residual / slack
        scores.append(np.sqrt(held_out @ held_out / len(y)))
    return scores


def top_score(x, y, degree, truth):
    """The highest degree's score, from each level's exact fitted value and leverage."""
    levels, choice = np.unique(x, return_inverse=True)
    design = exact.powers(levels, degree)
    leverage = exact.floats((design @ truth.unscaled_cov * design).sum(axis=1))
    fitted = exact.floats(design @ truth.exact_coef)
    return np.sqrt(np.mean(((y - fitted[choice]) / (1 - leverage[choice])) ** 2))


def scoring(n, degree):
    x, y, truth = data(n, degree)
    digits = partial(exact.digits, expected=top_score(x, y, degree, truth))
    ours = Entry("select", lambda: lw.select(x, y), lambda s: digits(s.scores[degree]))
    peer = Entry("one QR", lambda: scores_by_one_qr(x, y, degree), lambda s: digits(s[degree]))
    return Race(ours, [peer])


TARGETS = {20: 6, 10**3: 10, 10**4: 10, 10**5: 10, 10**6: 10, 10**7: 50}

CASES = [
    *(
        Case(f"fit, n = {n:,}, degree {degree}", target, partial(fitting, n, degree))
        for n, target in TARGETS.items()
        for degree in (1, 3, 10)
    ),
    Case("evaluate, n = 10,000,000, degree 10", 5, partial(evaluating, 10**7, 10)),
    Case("select, n = 1,000,000, degrees 0 to 10", 15, partial(scoring, 10**6, 10)),
]
