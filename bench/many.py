"""Many fits in one call. Digits are those of one fit among them."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import xarray as xr
from tests import exact

import leastwise as lw
from bench.race import Case, Entry, Race


def judge(x, y, degree):
    kept = ~np.isnan(y)
    return partial(exact.digits, expected=exact.polynomial_fit(x[kept], y[kept], degree).coef)


def series(count, axis, gaps):
    rng = np.random.default_rng(0)
    x = np.linspace(0, 10, 100)
    y = np.sin(x) + rng.normal(size=(count, 100))
    y[rng.random(y.shape) < gaps] = np.nan
    digits, by_columns = judge(x, y[-1], 2), y.T.copy()
    ours = partial(lw.fit_many, x, by_columns if axis == 0 else y, 2, axis=axis)
    if gaps:
        cube = xr.DataArray(by_columns, {"x": x}, ["x", "series"])
        peer = Entry(
            "xarray",
            lambda: cube.polyfit("x", 2),
            lambda r: digits(r.polyfit_coefficients.values[::-1, -1]),
        )
    else:
        peer = Entry("polyfit", lambda: np.polyfit(x, by_columns, 2), lambda c: digits(c[::-1, -1]))
    return Race(Entry("fit_many", ours, lambda fits: digits(fits.coef[-1])), [peer], y.nbytes)


def groups(count, rows):
    rng = np.random.default_rng(0)
    x, by = rng.uniform(0, 10, rows), rng.integers(count, size=rows)
    y = np.sin(x) + rng.normal(size=rows)
    digits = judge(x[by == 0], y[by == 0], 2)
    frame = pl.DataFrame({"x": x, "square": x * x, "y": y, "by": by})

    def with_polars():
        return frame.group_by("by").agg(polars_ds.lin_reg("x", "square", target="y", add_bias=True))

    def first_group(result):
        return digits(np.roll(result.sort("by").row(0)[1], 1))

    ours = Entry(
        "fit_groups", lambda: lw.fit_groups(x, y, 2, by=by), lambda fits: digits(fits.coef[0])
    )
    return Race(ours, [Entry("polars-ds", with_polars, first_group)], 3 * x.nbytes)


def rolling(rows, window):
    x, y = np.arange(rows, dtype=float), np.random.default_rng(0).normal(size=rows).cumsum()
    slope = exact.polynomial_fit(x[-window:], y[-window:], 1).coef[1]
    xs, ys = pd.Series(x), pd.Series(y)

    def with_pandas():
        return xs.rolling(window).cov(ys) / xs.rolling(window).var()

    ours = Entry(
        "fit_rolling",
        lambda: lw.fit_rolling(x, y, 1, window=window),
        lambda fits: exact.digits(fits.slope[-1], slope),
    )
    return Race(
        ours,
        [Entry("pandas cov/var", with_pandas, lambda s: exact.digits(s.iloc[-1], slope))],
        2 * x.nbytes,
    )


CASES = [
    *(
        Case(
            f"many, {count:,} x 100, {gaps:.0%} NaN, axis {axis}",
            target,
            partial(series, count, axis, gaps),
        )
        for count, gaps, target in [(100_000, 0, 8), (20_000, 0.1, 40)]
        for axis in (1, 0)
    ),
    Case("many, 20,000 groups in 2,000,000 rows", 8, partial(groups, 20_000, 2_000_000)),
    *(
        Case(f"many, 1,000,000 windows of {window:,}", 1, partial(rolling, 10**6, window))
        for window in (10, 100, 10_000)
    ),
]
