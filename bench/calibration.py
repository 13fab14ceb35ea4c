"""Robust fits, and ridge by leave-one-out."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import RidgeCV

import leastwise as lw
from bench.race import Case, Entry, Race

NORMS = {"bisquare": sm.robust.norms.TukeyBiweight, "huber": sm.robust.norms.HuberT}


def robust(rows, kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, rows)
    y = x**3 - x + rng.normal(0, 0.1, rows) + 3 * (rng.random(rows) < 0.05)
    peer = Entry("RLM", lambda: sm.RLM(y, np.vander(x, 4), NORMS[kind]()).fit())
    return Race(Entry("fit", lambda: lw.fit(x, y, 3, robust=kind)), [peer], 2 * x.nbytes)


def ridge(rows, inputs, degree):
    """RidgeCV tries its default of three strengths, and ours at least 19."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, inputs))
    y = np.sin(x.sum(axis=1)) + rng.normal(0, 0.1, rows)
    design = x if degree == 1 else np.vander(x[:, 0], degree + 1)[:, :-1].copy()
    ours = Entry("fit", lambda: lw.fit(x, y, degree, ridge="loo"))
    return Race(ours, [Entry("RidgeCV", lambda: RidgeCV().fit(design, y))], x.nbytes + y.nbytes)


CASES = [
    *(
        Case(f"robust, n = 1,000,000, cubic, {kind}", 20, partial(robust, 10**6, kind))
        for kind in NORMS
    ),
    *(
        Case(
            f"ridge, n = 1,000,000, {inputs} inputs, degree {degree}",
            5,
            partial(ridge, 10**6, inputs, degree),
        )
        for inputs, degree in [(1, 3), (1, 10), (10, 1)]
    ),
]
