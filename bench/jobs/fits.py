"""Single fits, and choosing among them."""

from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import scipy.interpolate
import scipy.optimize
import statsmodels.api as sm
import xarray as xr
from sklearn.linear_model import Ridge

import leastwise as lw
from bench.jobs.draw import against_design, against_polyfit, job, jobs
from bench.polynomials import scores_by_one_qr

jobs(
    {
        "fit": lambda d: against_polyfit(d.x, d.y, d.k),
        "fit, qr": lambda d: against_polyfit(d.x, d.y, d.k, method="qr"),
        "fit, weights": lambda d: against_polyfit(d.x, d.y, d.k, d.x + 2, weights=(d.x + 2) ** 2),
        "fit, sigma": lambda d: against_polyfit(d.x, d.y, d.k, 1 / (d.x + 2), sigma=d.x + 2),
        "fit, exact data": lambda d: against_polyfit(x := np.arange(float(d.n)), 2 * x + 1, d.k),
        "fit, rounded exact data": lambda d: against_polyfit(
            d.x, np.polyval(d.y[: d.k + 1], d.x), d.k
        ),
        "fit, integers": lambda d: against_polyfit(
            np.arange(d.n), (d.y * 999).astype(np.int16), d.k
        ),
        "fit, strided float32": lambda d: against_polyfit(*np.c_[d.x, d.y].astype("f4").T, d.k),
        "fit, skewed x": lambda d: against_polyfit(np.exp(2 * d.matrix(1)[:, 0]), d.y, d.k),
        "fit, pandas": lambda d: against_polyfit(pd.Series(d.x), pd.Series(d.y), d.k),
        "fit, polars": lambda d: against_polyfit(pl.Series(d.x), pl.Series(d.y), d.k),
    }
)

jobs(
    {
        "fit, lists": lambda d: against_polyfit(d.x.tolist(), d.y.tolist(), d.k),
    },
    most=10**6,
)


@job("fit, degree 20 + 3·k", 100, 10**6)
def high_degree(d):
    return against_polyfit(d.x, d.y, 20 + 3 * d.k)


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
    model = lw.Polynomial(0) + lw.Fourier(2, d.k)
    return against_design(d, d.x, model, lambda: np.c_[d.x**0, d.waves(d.x, 2)])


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


@job("fit, surface", 100)
def surface(d):
    xy, degree = d.matrix(2), min(d.k, 5)
    powers = partial(np.polynomial.polynomial.polyvander2d, *xy.T, [degree, 1])
    return against_design(d, xy, lw.Polynomial((degree, 1)), powers)


@job("fit, Dask", 100)
def lazy(d):
    x, y = (da.from_array(values, max(d.n // 8, 50)) for values in (d.x, d.y))
    powers = x[:, None] ** np.arange(d.k + 1)
    cube = xr.DataArray(y, {"x": d.x}, ["x"])
    peers = {
        "dask lstsq": lambda: da.linalg.lstsq(powers, y)[0].compute(),
        "xarray": lambda: cube.polyfit("x", d.k, skipna=False).compute(),
    }
    return partial(lw.fit, x, y, d.k), peers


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


@job("robust", 30, 10**6)
def robust(d):
    return partial(lw.fit, d.x, d.y, d.k, robust="huber"), {
        "RLM": lambda: sm.RLM(d.y, d.powers()).fit()
    }
