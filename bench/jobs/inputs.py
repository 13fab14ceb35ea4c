"""Regression on several inputs."""

from functools import partial

import numpy as np
import pandas as pd
import scipy.optimize
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV

import leastwise as lw
from bench.jobs.draw import against_design, job


def regression(d, rows=999):
    """A fit of k² + 1 inputs, and new points that spread as its own do."""
    x = d.matrix(d.k**2 + 1, rows)
    y = x.sum(axis=1) + d.rng.normal(size=rows)
    return lw.fit(x, y, 1), sm.OLS(y, with_ones(x)).fit(), d.matrix(d.k**2 + 1)


def with_ones(x):
    return np.c_[np.ones(len(x)), x]


@job("fit, k inputs")
def plane(d):
    return against_design(d, x := d.matrix(d.k), 1, partial(with_ones, x))


@job("fit, k² inputs, weights", 100, 10**6)
def weighted_plane(d):
    x, root = d.matrix(d.k**2), d.x + 2
    peer = {"numpy.lstsq": lambda: np.linalg.lstsq(with_ones(x) * root[:, None], d.y * root)}
    return partial(lw.fit, x, d.y, 1, weights=root**2), peer


@job("fit, frame of k inputs")
def frame(d):
    x = pd.DataFrame(d.matrix(d.k)).add_prefix("x")
    return against_design(d, x, 1, lambda: with_ones(x.to_numpy()))


@job("fit, frame of k inputs and a flag", 20)
def mixed_frame(d):
    x = pd.DataFrame(d.matrix(d.k)).add_prefix("x").assign(flag=d.x > np.median(d.x))
    return against_design(d, x, 1, lambda: with_ones(x.to_numpy(float)))


@job("Accumulator, k + 1 inputs", 20)
def stream(d):
    x = d.matrix(d.k + 1)

    def ours():
        total = lw.Accumulator(1)
        for start in range(0, d.n, 5000):
            total.update(x[start : start + 5000], d.y[start : start + 5000])
        return total.fit()

    return ours, against_design(d, x, 1, partial(with_ones, x))[1]


@job("bounds, 5·k inputs", 100, 10**6)
def bounded(d):
    x, model = d.matrix(5 * d.k), lw.Polynomial(1, intercept=False)
    peer = {"nnls": partial(scipy.optimize.nnls, x, d.y)}
    return partial(lw.fit, x, d.y, model, bounds=(0, None)), peer


@job("ridge, 10·k inputs", most=10**6)
def ridge(d):
    x = d.matrix(10 * d.k)
    return partial(lw.fit, x, d.y, 1, ridge=1), {"Ridge": lambda: Ridge().fit(x, d.y)}


@job("ridge, loo, 10·k inputs", most=10**6)
def chosen_ridge(d):
    x = d.matrix(10 * d.k)
    return partial(lw.fit, x, d.y, 1, ridge="loo"), {"RidgeCV": lambda: RidgeCV().fit(x, d.y)}


@job("robust, 3·k inputs", 100, 10**5)
def robust(d):
    x = d.matrix(3 * d.k)
    peer = {"RLM": lambda: sm.RLM(d.y, with_ones(x)).fit()}
    return partial(lw.fit, x, d.y, 1, robust="huber"), peer


@job("fit(x), k² + 1 inputs", most=10**6)
def evaluate(d):
    fit, _, x = regression(d)
    coef = fit.coef
    return partial(fit, x), {"x @ coef": lambda: x @ coef[1:] + coef[0]}


@job("fit(x), k + 1 correlated inputs")
def evaluate_correlated(d):
    own, x = (d.matrix(d.k + 1, rows) + 20 * d.matrix(1, rows) for rows in (999, d.n))
    fit = lw.fit(own, d.matrix(1, 999)[:, 0], 1)
    coef = fit.coef
    return partial(fit, x), {"x @ coef": lambda: x @ coef[1:] + coef[0]}


@job("fit(x), frame of k² + 1 inputs", most=10**6)
def evaluate_frame(d):
    own, x = (pd.DataFrame(d.matrix(d.k**2 + 1, rows)).add_prefix("x") for rows in (999, d.n))
    y = own.sum(axis=1)
    theirs = LinearRegression().fit(own, y)
    peers = {"predict": partial(theirs.predict, x), "x @ coef": lambda: x @ theirs.coef_ + 1}
    return partial(lw.fit(own, y, 1), x), peers


@job("fit(x), surface")
def evaluate_surface(d):
    degree, own, xy = min(d.k, 5), d.matrix(2, 9999), d.matrix(2) / 2
    fit = lw.fit(own, own[:, 0], lw.Polynomial((degree, degree)))
    square = fit.coef.reshape(degree + 1, -1)
    return partial(fit, xy), {
        "polyval2d": partial(np.polynomial.polynomial.polyval2d, *xy.T, square)
    }


@job("residuals, k² + 1 inputs", most=10**6)
def residuals(d):
    fit, _, x = regression(d)
    coef = fit.coef
    return partial(fit.residuals, x, d.y), {"x @ coef": lambda: d.y - (x @ coef[1:] + coef[0])}


@job("interval, k² + 1 inputs", most=10**5)
def interval(d):
    fit, ols, x = regression(d)
    return partial(fit.interval, x), {
        "statsmodels": lambda: ols.get_prediction(with_ones(x)).conf_int()
    }


@job("diagnostics, k² + 1 inputs", 100, 10**5)
def diagnostics(d):
    fit, ols, _ = regression(d, d.n)
    peer = {"statsmodels": lambda: ols.get_influence().cooks_distance}
    return partial(fit.diagnostics, ols.model.exog[:, 1:].copy(), ols.model.endog), peer
