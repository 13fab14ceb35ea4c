"""The data of a job, and the peers that many jobs share."""

from functools import cached_property, partial

import numpy as np
import statsmodels.api as sm

import leastwise as lw

JOBS = {}


def job(title, least=10, most=10**7):
    def register(function):
        JOBS[title] = function, least, most
        return function

    return register


class Draw:
    """n rows, and a degree k that also sets the width of matrices."""

    def __init__(self, seed, n, k):
        self.rng, self.n, self.k = np.random.default_rng(seed), n, k
        self.x = self.rng.uniform(-1, 1, n)
        self.y = np.sin(self.x) + self.rng.normal(0, 0.01, n)

    def matrix(self, columns, rows=None):
        return self.rng.normal(size=(rows or self.n, columns))

    def powers(self, x=None):
        return np.vander(self.x if x is None else x, self.k + 1)

    def waves(self, x, period):
        angles = np.outer(x, 2 * np.pi / period * np.arange(1, self.k + 1))
        return np.c_[np.sin(angles), np.cos(angles)]

    @cached_property
    def fit(self):
        return lw.fit(self.x, self.y, self.k)

    @cached_property
    def ols(self):
        return sm.OLS(self.y, self.powers()).fit()


def against_polyfit(x, y, degree, w=None, **options):
    peers = {"polyfit": partial(np.polyfit, x, y, degree, w=w)}
    return partial(lw.fit, x, y, degree, **options), peers


def against_lstsq(a, b, ours=lw.lstsq):
    return partial(ours, a, b), {"numpy.lstsq": partial(np.linalg.lstsq, a, b)}


def against_design(d, x, model, design, **options):
    peer = {"numpy.lstsq": lambda: np.linalg.lstsq(design(), d.y)}
    return partial(lw.fit, x, d.y, model, **options), peer


def same_call(name, *arguments, **options):
    ours, theirs = (partial(getattr(library, name), *arguments, **options) for library in (lw, np))
    return ours, {name: theirs}


def jobs(table, **sizes):
    for title, make in table.items():
        job(title, **sizes)(make)
