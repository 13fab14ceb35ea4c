"""Fitting, evaluating and scoring polynomials in one variable."""

from functools import partial

import numpy as np
import scipy.linalg
from numpy.polynomial import Polynomial, chebyshev
from tests import exact

import leastwise as lw
from bench.race import Case, Entry, Race


def data(n, degree, kind="plain"):
    """x takes at most 2,000 values, so that the exact fit is affordable at any n."""
    rng = np.random.default_rng(n + degree)
    levels = rng.uniform(0, 10, min(n, 2000))
    if kind in ("integer x", "exact data"):
        levels = np.round(levels * 1000) / (1 if kind == "integer x" else 1024)
    levels = levels.astype(np.float32 if kind == "strided float32" else float)
    choice = rng.permutation(n) % len(levels)
    x = levels[choice]
    y = (np.sin(x) + rng.normal(0, 0.1, n)).astype(levels.dtype)
    if kind == "exact data":
        y = 3 + x * (x - 2)
    if kind == "gaps":
        y[rng.random(n) < 0.1] = np.nan
    kept = ~np.isnan(y)
    means, counts = exact.means_of_levels(len(levels), choice[kept], y[kept])
    weights = rng.integers(1, 9, len(levels)) ** 2 if kind == "weights" else 1
    truth = exact.polynomial_fit(levels, means, degree, counts * weights)
    if kind == "strided float32":
        x, y = np.column_stack([x, y]).T
    options = {
        "weights": lambda: {"weights": weights[choice].astype(float)},
        "gaps": lambda: {"nan_policy": "omit"},
        "qr": lambda: {"method": "qr"},
    }.get(kind, dict)()
    return x.astype(int) if kind == "integer x" else x, y, truth, options


def fitting(n, degree, kind="plain"):
    x, y, truth, options = data(n, degree, kind)
    digits = partial(exact.digits, expected=truth.coef)
    w = np.sqrt(options["weights"]) if kind == "weights" else None

    def with_numpy(fitter):
        kept = ~np.isnan(y) if kind == "gaps" else slice(None)
        return fitter(x[kept], y[kept], degree, w=w)

    peers = [
        Entry("polyfit", lambda: with_numpy(np.polyfit), lambda c: digits(c[::-1])),
        Entry(
            "Polynomial.fit", lambda: with_numpy(Polynomial.fit), lambda p: digits(p.convert().coef)
        ),
    ]
    if kind == "plain":  # small fits would show the cost of the wrappers
        peers[0] = Entry("polyfit", lambda: np.polyfit(x, y, degree), peers[0].digits)
    ours = Entry("fit", partial(lw.fit, x, y, degree, **options), lambda f: digits(f.coef))
    return Race(ours, peers, x.nbytes + y.nbytes + 8 * n * (kind == "weights"))


def evaluating(n, degree):
    x, y, truth, _ = data(n, degree)
    fit = lw.fit(x, y, degree)
    highest_first = truth.coef[::-1]
    expected = exact.floats(exact.powers(x[:500], degree) @ truth.exact_coef)

    def digits(values):
        return exact.digits(values[:500], expected)

    peer = Entry("polyval", lambda: np.polyval(highest_first, x), digits)
    return Race(Entry("fit(x)", lambda: fit(x), digits), [peer], 2 * x.nbytes)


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
    x, y, truth, _ = data(n, degree)
    digits = partial(exact.digits, expected=top_score(x, y, degree, truth))
    ours = Entry("select", lambda: lw.select(x, y), lambda s: digits(s.scores[degree]))
    peer = Entry("one QR", lambda: scores_by_one_qr(x, y, degree), lambda s: digits(s[degree]))
    return Race(ours, [peer], 2 * x.nbytes)


TARGETS = {20: 5, 10**3: 10, 10**4: 10, 10**5: 10, 10**6: 10, 10**7: 50}
KINDS = {
    "weights": 20,
    "gaps": 20,
    "integer x": 20,
    "exact data": 20,
    "strided float32": 10,
    "qr": 3,
}

CASES = [
    *(
        Case(f"fit, n = {n:,}, degree {degree}", target, partial(fitting, n, degree))
        for n, target in TARGETS.items()
        for degree in (1, 3, 10)
    ),
    *(
        Case(
            f"fit, n = 5,000,000, degree {degree}, {kind}",
            target,
            partial(fitting, 5 * 10**6, degree, kind),
        )
        for kind, target in KINDS.items()
        for degree in (2, 7)
    ),
    Case("fit, n = 1,000,000, degree 35", 2, partial(fitting, 10**6, 35)),
    Case("evaluate, n = 10,000,000, degree 10", 5, partial(evaluating, 10**7, 10)),
    Case("select, n = 1,000,000, degrees 0 to 10", 15, partial(scoring, 10**6, 10)),
]
