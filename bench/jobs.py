"""The jobs of the sweep. Each gives our call and its peers' calls, on data that all hold ready."""

import pickle
from functools import cached_property, partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import scipy.interpolate
import scipy.optimize
import statsmodels.api as sm
from numpy.polynomial import Polynomial
from scipy.optimize.elementwise import find_root
from sklearn.linear_model import Ridge, RidgeCV

import leastwise as lw
from bench.polynomials import scores_by_one_qr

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


for title, make in {
    "fit": lambda d: against_polyfit(d.x, d.y, d.k),
    "fit, qr": lambda d: against_polyfit(d.x, d.y, d.k, method="qr"),
    "fit, weights": lambda d: against_polyfit(d.x, d.y, d.k, d.x + 2, weights=(d.x + 2) ** 2),
    "fit, sigma": lambda d: against_polyfit(d.x, d.y, d.k, 1 / (d.x + 2), sigma=d.x + 2),
    "fit, exact data": lambda d: against_polyfit(x := np.arange(float(d.n)), 2 * x + 1, d.k),
    "fit, rounded exact data": lambda d: against_polyfit(d.x, np.polyval(d.y[: d.k + 1], d.x), d.k),
    "fit, integers": lambda d: against_polyfit(np.arange(d.n), (d.y * 999).astype(np.int16), d.k),
    "fit, strided float32": lambda d: against_polyfit(*np.c_[d.x, d.y].astype("f4").T, d.k),
    "fit, skewed x": lambda d: against_polyfit(np.exp(2 * d.matrix(1)[:, 0]), d.y, d.k),
    "fit, pandas": lambda d: against_polyfit(pd.Series(d.x), pd.Series(d.y), d.k),
    "fit, polars": lambda d: against_polyfit(pl.Series(d.x), pl.Series(d.y), d.k),
    "polyfit": lambda d: same_call("polyfit", d.x, d.y, d.k),
    "polyfit, w": lambda d: same_call("polyfit", d.x, d.y, d.k, w=d.x + 2),
    "polyfit, cov": lambda d: same_call("polyfit", d.x, d.y, d.k, cov=True),
    "polyfit, full": lambda d: same_call("polyfit", d.x, d.y, d.k, full=True),
    "polyfit, complex y": lambda d: same_call("polyfit", d.x, d.y + 1j * d.y[::-1], d.k),
    "polyval": lambda d: same_call("polyval", d.y[: d.k + 1], d.x),
    "lstsq": lambda d: against_lstsq(d.matrix(d.k + 1), d.y),
    "lstsq, float32": lambda d: against_lstsq(d.matrix(d.k + 1).astype("f4"), d.y.astype("f4")),
    "mldivide": lambda d: against_lstsq(d.matrix(d.k + 1), d.y, lw.mldivide),
    "fit, k inputs": lambda d: against_design(d, x := d.matrix(d.k), 1, lambda: np.c_[d.y**0, x]),
}.items():
    job(title)(make)

for title, make in {
    "fit, lists": lambda d: against_polyfit(d.x.tolist(), d.y.tolist(), d.k),
    "polyfit, 10·k columns": lambda d: same_call("polyfit", d.x, d.matrix(10 * d.k), d.k),
    "lstsq, 10·k sides": lambda d: against_lstsq(d.matrix(d.k + 1), d.matrix(10 * d.k)),
    "lstsq, complex": lambda d: against_lstsq(d.matrix(2 * d.k).view(complex), d.y + 1j),
    "lstsq, deficient": lambda d: against_lstsq(d.matrix(d.k)[:, [*range(d.k), 0]], d.y),
    "lstsq, wide": lambda d: against_lstsq(d.matrix(d.k + 1).T, d.y[: d.k + 1]),
}.items():
    job(title, most=10**6)(make)


@job("fit, degree 20 + 3·k", 100, 10**6)
def high_degree(d):
    return against_polyfit(d.x, d.y, 20 + 3 * d.k)


@job("lstsq, 20·k columns and sides", 300, 10**5)
def many_sides(d):
    return against_lstsq(d.matrix(20 * d.k), d.matrix(20 * d.k))


@job("lstsq, square", 10, 1500)
def square(d):
    return against_lstsq(d.matrix(d.n), d.y)


@job("fit, gaps")
def gaps(d):
    d.y[d.rng.random(d.n) < 0.1] = np.nan
    peer = {"polyfit": lambda: np.polyfit(d.x[kept := ~np.isnan(d.y)], d.y[kept], d.k)}
    return partial(lw.fit, d.x, d.y, d.k, nan_policy="omit"), peer


@job("fit, dates")
def dates(d):
    times = np.datetime64("2024-01-01", "ns") + np.arange(d.n) * np.timedelta64(1, "s")
    peer = {"polyfit": lambda: np.polyfit((times - times[0]).astype(float), d.y, d.k)}
    return partial(lw.fit, times, d.y, d.k), peer


@job("fit, Fourier", 30)
def waves(d):
    def design():
        angles = np.outer(d.x, np.pi * np.arange(1, d.k + 1))
        return np.c_[d.x**0, np.sin(angles), np.cos(angles)]

    return against_design(d, d.x, lw.Polynomial(0) + lw.Fourier(2, d.k), design)


@job("fit, Functions")
def functions(d):
    terms = np.sin, np.cos, np.exp
    return against_design(
        d, d.x, lw.Functions(*terms), lambda: np.column_stack([f(d.x) for f in terms])
    )


@job("fit, Spline", 30)
def spline(d):
    x, knots = np.linspace(-1, 1, d.n), np.linspace(-1, 1, d.k + 1)
    peer = partial(scipy.interpolate.make_lsq_spline, x, d.y, np.pad(knots, 3, mode="edge"))
    peers = {"scipy": peer, "scipy, norm-eq": partial(peer, method="norm-eq")}
    return partial(lw.fit, x, d.y, lw.Spline(knots)), peers


@job("fit(x)")
def evaluate(d):
    return partial(d.fit, d.x), {"polyval": partial(np.polyval, d.fit.coef[::-1], d.x)}


@job("fit(one x)", most=100)
def evaluate_one(d):
    return partial(d.fit, 0.1), {"polyval": partial(np.polyval, d.fit.coef[::-1], 0.1)}


@job("fit(x), Spline")
def evaluate_spline(d):
    knots, x = np.linspace(-1, 1, 5 * d.k), np.linspace(-1, 1, 999)
    fit = lw.fit(x, np.sin(x), lw.Spline(knots))
    theirs = scipy.interpolate.BSpline(np.pad(knots, 3, mode="edge"), fit.coef, 3)
    return partial(fit, d.x), {"BSpline": partial(theirs, d.x)}


@job("fit(x), k + 1 inputs")
def evaluate_plane(d):
    x, fit = d.matrix(d.k + 1), lw.fit(3 * d.matrix(d.k + 1, 999), d.matrix(1, 999)[:, 0], 1)
    coef = fit.coef
    return partial(fit, x), {"x @ coef": lambda: x @ coef[1:] + coef[0]}


@job("residuals")
def residuals(d):
    coef = d.fit.coef[::-1]
    return partial(d.fit.residuals, d.x, d.y), {"polyval": lambda: d.y - np.polyval(coef, d.x)}


@job("interval", most=10**6)
def interval(d):
    return partial(d.fit.interval, d.x), {
        "statsmodels": lambda: d.ols.get_prediction(d.powers()).conf_int()
    }


@job("diagnostics", most=10**6)
def diagnostics(d):
    peer = {"statsmodels": lambda: d.ols.get_influence().cooks_distance}
    return partial(d.fit.diagnostics, d.x, d.y), peer


@job("summary", most=100)
def summary(d):
    return d.fit.summary, {"statsmodels": lambda: str(d.ols.summary())}


@job("pickle", most=100)
def saving(d):
    theirs = Polynomial.fit(d.x, d.y, d.k)
    return lambda: pickle.loads(pickle.dumps(d.fit)), {
        "Polynomial": lambda: pickle.loads(pickle.dumps(theirs))
    }


@job("select")
def select(d):
    return partial(lw.select, d.x, d.y, range(d.k + 1)), {
        "one QR": partial(scores_by_one_qr, d.x, d.y, d.k)
    }


@job("select, kfold", 30, 10**6)
def folds(d):
    def with_numpy():
        labels = d.rng.permutation(d.n) % 10
        for fold in range(10):
            out = labels == fold
            for degree in range(d.k + 1):
                np.polyval(np.polyfit(d.x[~out], d.y[~out], degree), d.x[out]) - d.y[out]

    return partial(lw.select, d.x, d.y, range(d.k + 1), criterion="kfold"), {"polyfit": with_numpy}


@job("select, bic", most=10**6)
def information(d):
    peer = {"polyfit": lambda: [np.polyfit(d.x, d.y, k, full=True) for k in range(d.k + 1)]}
    return partial(lw.select, d.x, d.y, range(d.k + 1), criterion="bic"), peer


@job("select, forecast", 30, 10**4)
def forecast(d):
    peer = {"statsmodels": lambda: sm.RecursiveLS(d.y, d.powers()).fit().resid_recursive}
    return partial(lw.select, d.x, d.y, [d.k], criterion="forecast"), peer


@job("Accumulator")
def stream(d):
    def ours():
        total = lw.Accumulator(d.k)
        for start in range(0, d.n, 5000):
            total.update(d.x[start : start + 5000], d.y[start : start + 5000])
        return total.fit()

    return ours, against_polyfit(d.x, d.y, d.k)[1]


@job("fit_many, 30 rows each", 60)
def many(d):
    y = d.matrix(d.n // 30, 30)
    peer = {"polyfit": partial(np.polyfit, d.x[:30], y, d.k)}
    return partial(lw.fit_many, d.x[:30], y, d.k, axis=0), peer


@job("fit_many, Fourier", 60)
def many_waves(d):
    x, y = np.arange(30.0), d.matrix(d.n // 30, 30)
    angles = np.outer(x, np.pi / 15 * np.arange(1, d.k + 1))
    peer = against_lstsq(np.c_[np.sin(angles), np.cos(angles)], y)[1]
    return partial(lw.fit_many, x, y, lw.Fourier(30, d.k), axis=0), peer


@job("fit_groups", 100)
def groups(d):
    by = d.rng.integers(d.n // 50, size=d.n)
    frame = pl.DataFrame(d.powers()[:, :-1]).with_columns(y=d.y, by=by)
    solve = polars_ds.lin_reg(*frame.columns[:-2], target="y", add_bias=True)
    return partial(lw.fit_groups, d.x, d.y, d.k, by=by), {
        "polars-ds": lambda: frame.group_by("by").agg(solve)
    }


@job("fit_groups, string keys", 100, 10**6)
def named_groups(d):
    by = d.rng.integers(d.n // 50, size=d.n).astype(str)
    frame = pl.DataFrame({"x": d.x, "y": d.y, "by": by})
    solve = polars_ds.lin_reg("x", target="y", add_bias=True)
    return partial(lw.fit_groups, d.x, d.y, 1, by=frame["by"]), {
        "polars-ds": lambda: frame.group_by("by").agg(solve)
    }


@job("fit_rolling, window 5·k", 50)
def rolling(d):
    x, y = pd.Series(d.x).rolling(5 * d.k), pd.Series(d.y)
    peer = {"pandas cov/var": lambda: x.cov(y) / x.var()}
    return lambda: lw.fit_rolling(d.x, d.y, 1, window=5 * d.k).slope, peer


@job("through")
def through(d):
    return against_design(d, d.x, d.k, lambda: d.powers()[:, :-1], through=[(0, 0)])


@job("bounds")
def bounds(d):
    peers = {
        "nnls": lambda: scipy.optimize.nnls(d.powers(), d.y),
        "lsq_linear": lambda: scipy.optimize.lsq_linear(d.powers(), d.y, (0, np.inf), "bvls"),
    }
    return partial(lw.fit, d.x, d.y, d.k, bounds=(0, None)), peers


@job("ridge")
def ridge(d):
    return partial(lw.fit, d.x, d.y, d.k, ridge=1), {"Ridge": lambda: Ridge().fit(d.powers(), d.y)}


@job("ridge, loo, 10·k inputs", most=10**6)
def wide_ridge(d):
    x = d.matrix(10 * d.k)
    return partial(lw.fit, x, d.y, 1, ridge="loo"), {"RidgeCV": lambda: RidgeCV().fit(x, d.y)}


@job("robust", 30, 10**6)
def robust(d):
    return partial(lw.fit, d.x, d.y, d.k, robust="huber"), {
        "RLM": lambda: sm.RLM(d.y, d.powers()).fit()
    }


@job("deriv and integ", most=10**4)
def calculus(d):
    theirs = d.fit.to_numpy()
    peer = {"Polynomial": lambda: (theirs.deriv()(d.x), theirs.integ()(d.x))}
    return lambda: (d.fit.deriv()(d.x), d.fit.integ()(d.x)), peer


@job("roots", most=10**4)
def roots(d):
    return d.fit.roots, {"Polynomial": d.fit.to_numpy().roots}


@job("inverse", most=10**6)
def inverse(d):
    x = np.linspace(-1, 1, 99)
    fit, levels = lw.fit(x, np.sin(x), d.k), d.x / 2
    curve = fit.to_numpy()
    peer = {"find_root": lambda: find_root(lambda x, y: curve(x) - y, (-1, 1), args=(levels,))}
    return partial(fit.inverse, levels), peer
