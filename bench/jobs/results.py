"""What a fit can be asked."""

import io
import pickle
from functools import partial

import numpy as np
import scipy.interpolate
import scipy.optimize
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.polynomial import Polynomial
from scipy.optimize.elementwise import find_root

import leastwise as lw
from bench.jobs.draw import job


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


@job("fit(x), Functions")
def evaluate_functions(d):
    x = np.linspace(-0.99, 0.99, 99)
    fit = lw.fit(x, np.tan(x), lw.Functions(np.sin, np.cos, np.exp))
    a, b, c = fit.coef
    return partial(fit, d.x), {
        "by hand": lambda: a * np.sin(d.x) + b * np.cos(d.x) + c * np.exp(d.x)
    }


@job("fit(x), Fourier")
def evaluate_waves(d):
    x = np.linspace(-1, 1, 99)
    fit = lw.fit(x, np.sin(x), lw.Fourier(2, d.k))
    coef = fit.coef
    return partial(fit, d.x), {"design @ coef": lambda: d.waves(d.x, 2) @ coef}


@job("residuals")
def residuals(d):
    coef = d.fit.coef[::-1]
    return partial(d.fit.residuals, d.x, d.y), {"polyval": lambda: d.y - np.polyval(coef, d.x)}


@job("interval", most=10**6)
def interval(d):
    return partial(d.fit.interval, d.x), {
        "statsmodels": lambda: d.ols.get_prediction(d.powers()).conf_int()
    }


@job("coef_interval", most=100)
def coef_interval(d):
    return d.fit.coef_interval, {"statsmodels": d.ols.conf_int}


@job("leverage", most=10**6)
def leverage(d):
    cov = d.ols.normalized_cov_params
    peer = {"einsum": lambda: np.einsum("ij,ij->i", (powers := d.powers()) @ cov, powers)}
    return partial(d.fit.leverage, d.x), peer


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


@job("Accumulator, merge and save", 30, 10**4)
def merging(d):
    halves = np.array_split(np.arange(d.n), 2)
    first, second = parts = lw.Accumulator(d.k), lw.Accumulator(d.k)
    for part, rows in zip(parts, halves, strict=True):
        part.update(d.x[rows], d.y[rows])
    triangles = [np.linalg.qr(np.c_[d.powers(), d.y][rows], "r") for rows in halves]
    peer = {
        "qr, pickle": lambda: pickle.loads(pickle.dumps(np.linalg.qr(np.vstack(triangles), "r")))
    }
    return lambda: lw.Accumulator.from_bytes((first + second).to_bytes()), peer


@job("robust_weights", 30, 10**6)
def robust_weights(d):
    fit, norm = lw.fit(d.x, d.y, d.k, robust="huber"), sm.robust.norms.HuberT()
    coef, scale = fit.coef[::-1], fit.residual_sd
    peer = {"statsmodels": lambda: norm.weights((d.y - np.polyval(coef, d.x)) / scale)}
    return partial(fit.robust_weights, d.x, d.y), peer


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


@job("inverse_interval", most=10**5)
def inverse_interval(d):
    x = np.linspace(-1, 1, 99)
    y = np.sin(x) + d.rng.normal(0, 0.001, 99)
    fit, ols, levels = lw.fit(x, y, d.k), sm.OLS(y, d.powers(x)).fit(), d.x / 2

    def end(side):
        def miss(x, y):
            return ols.get_prediction(d.powers(x)).conf_int(obs=True)[:, side] - y

        return find_root(miss, (-1, 1), args=(levels,))

    return partial(fit.inverse_interval, levels), {"find_root": lambda: (end(0), end(1))}


@job("to_numpy and to_c", most=100)
def export(d):
    theirs = Polynomial.fit(d.x, d.y, d.k)
    return lambda: (d.fit.to_numpy(), d.fit.to_c("f")), {"convert": lambda: str(theirs.convert())}


@job("plot", most=10**6)
def plot(d):
    def rendered(draw):
        figure = Figure()
        draw(figure)
        figure.savefig(io.BytesIO(), format="raw")

    def by_hand(figure):
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
        grid = np.linspace(-1, 1, 1000)
        curve = d.ols.get_prediction(d.powers(grid))
        top.plot(d.x, d.y, "o", label="data")
        top.plot(grid, curve.predicted_mean, label="fit")
        top.fill_between(grid, *curve.conf_int().T, label="95% confidence")
        for ends in ([-1.1, -1], [1, 1.1]):
            top.plot(
                ends, d.ols.predict(d.powers(ends)), "--", label="extrapolation" * (ends[0] > 0)
            )
            top.axvspan(*ends, alpha=0.05)
        top.set(title="model", ylabel="y")
        top.legend(loc="best")
        bottom.plot(d.x, d.ols.resid, "o")
        bottom.axhline(0)
        bottom.set(xlabel="x", ylabel="residual")

    ours = partial(rendered, lambda figure: d.fit.plot(d.x, d.y, ax=figure.add_subplot()))
    return ours, {"Matplotlib": partial(rendered, by_hand)}
