"""Many fits in one call."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import statsmodels.api as sm
from statsmodels.regression.rolling import RollingOLS

import leastwise as lw
from bench.jobs.draw import job


@job("fit_many, 30 rows each", 60)
def many(d):
    y = d.matrix(d.n // 30, 30)
    peer = {"polyfit": partial(np.polyfit, d.x[:30], y, d.k)}
    return partial(lw.fit_many, d.x[:30], y, d.k, axis=0), peer


@job("fit_many, exact data", 60)
def many_exact(d):
    y = d.powers(d.x[:30]) @ d.matrix(d.n // 30, d.k + 1)
    peer = {"polyfit": partial(np.polyfit, d.x[:30], y, d.k)}
    return partial(lw.fit_many, d.x[:30], y, d.k, axis=0), peer


@job("fit_many, Fourier", 60)
def many_waves(d):
    x, y = np.arange(30.0), d.matrix(d.n // 30, 30)
    peer = {"numpy.lstsq": lambda: np.linalg.lstsq(d.waves(x, 30), y)}
    return partial(lw.fit_many, x, y, lw.Fourier(30, d.k), axis=0), peer


@job("fit_many, own x", 60, 10**6)
def own_x(d):
    x, y = d.matrix(30, d.n // 30), d.matrix(30, d.n // 30)

    def stacked():
        q, r = np.linalg.qr(np.polynomial.polynomial.polyvander(x, d.k))
        return np.linalg.solve(r, q.mT @ y[..., None])

    return partial(lw.fit_many, x, y, d.k), {"stacked qr": stacked}


@job("Fits(x)", 60)
def many_curves(d):
    x = d.x[:30]
    fits = lw.fit_many(x, d.matrix(30, d.n // 30), d.k)
    return partial(fits, x), {"polyval": partial(np.polynomial.polynomial.polyval, x, fits.coef.T)}


def against_polars(d, x, model, inputs, by):
    frame = pl.DataFrame(inputs).with_columns(y=d.y, by=by)
    solve = polars_ds.lin_reg(*frame.columns[:-2], target="y", add_bias=True)
    peer = {"polars-ds": lambda: frame.group_by("by").agg(solve)}
    return partial(lw.fit_groups, x, d.y, model, by=by), peer


def keys(d):
    return d.rng.integers(d.n // 50, size=d.n)


@job("fit_groups", 100)
def groups(d):
    return against_polars(d, d.x, d.k, d.powers()[:, :-1], keys(d))


@job("fit_groups, string keys", 100, 10**6)
def named_groups(d):
    return against_polars(d, d.x, 1, d.x[:, None], pl.Series(keys(d).astype(str)))


@job("fit_groups, k + 1 inputs", 100, 10**6)
def groups_of_planes(d):
    return against_polars(d, x := d.matrix(d.k + 1), 1, x, keys(d))


@job("fit_rolling, window 5·k", 50)
def rolling(d):
    x, y = pd.Series(d.x).rolling(5 * d.k), pd.Series(d.y)
    peer = {"pandas cov/var": lambda: x.cov(y) / x.var()}
    return lambda: lw.fit_rolling(d.x, d.y, 1, window=5 * d.k).slope, peer


@job("fit_rolling, k + 1 inputs", 100, 10**5)
def rolling_planes(d):
    x, window = d.matrix(d.k + 1), 20 + 5 * d.k
    frame = pl.DataFrame(x).with_columns(y=d.y)
    solve = polars_ds.rolling_lin_reg(
        *frame.columns[:-1], target="y", window_size=window, add_bias=True
    )
    peers = {
        "polars-ds": lambda: frame.select(solve),
        "RollingOLS": lambda: RollingOLS(d.y, sm.add_constant(x), window).fit().params,
    }
    return partial(lw.fit_rolling, x, d.y, 1, window=window), peers
