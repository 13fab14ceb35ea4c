"""Many fits in one call. Digits are those of one fit among them."""

from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import polars_ols  # noqa: F401 (it adds least_squares to expressions)
import pyarrow as pa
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


def keyed_lines(kind):
    rng, rows, count = np.random.default_rng(0), 2_000_000, 20_000
    x, numbers = rng.normal(size=rows), rng.integers(count, size=rows)
    y = x + rng.normal(size=rows)
    keys = {
        "dense": np.arange(count),
        "sparse": np.sort(rng.integers(2**60, size=count)),
        "text": pa.array([f"key{k:05d}" for k in range(count)]),
    }[kind]
    by, digits = keys.take(numbers), judge(x[numbers == 0], y[numbers == 0], 1)
    database = duckdb.connect()
    database.from_arrow(pa.table({"x": x, "y": y, "k": by})).create("lines")
    query = "select k, regr_intercept(y, x), regr_slope(y, x) from lines group by k"
    peer = Entry(
        "DuckDB",
        lambda: database.sql(query).to_arrow_table(),
        lambda table: digits(pl.DataFrame(table).sort("k").row(0)[1:]),
    )
    ours = Entry("fit_groups", lambda: lw.fit_groups(x, y, 1, by=by), lambda f: digits(f.coef[0]))
    return Race(ours, [peer], 3 * x.nbytes)


def moving_line(kind):
    rng, rows = np.random.default_rng(0), 10**6
    x, by = rng.normal(size=rows), rng.integers(5000, size=rows)
    y = x + rng.normal(size=rows)
    times = rng.integers(1, 2000, rows).cumsum().astype("M8[ms]")
    frame, timed = pl.DataFrame({"x": x, "y": y, "by": by}), pd.DataFrame({"x": x, "y": y}, times)
    slope = pl.rolling_cov("x", "y", window_size=100) / pl.col("x").rolling_var(100)
    length = pd.Timedelta(seconds=100)
    options, last, name, peer = {
        "rows": ({}, slice(-100, None), "Polars", lambda: frame.select(slope)),
        "groups": (
            {"by": by},
            np.flatnonzero(by == by[-1])[-100:],
            "Polars",
            lambda: frame.select(slope.over("by")),
        ),
        "time": (
            {"window": length, "on": times},
            times > times[-1] - length,
            "pandas",
            lambda: timed.x.rolling(length).cov(timed.y) / timed.x.rolling(length).var(),
        ),
    }[kind]
    expected = exact.polynomial_fit(x[last], y[last], 1).coef[1]

    def digits(slopes):
        return exact.digits(np.ravel(slopes)[-1], expected)

    def ours():
        return lw.fit_rolling(x, y, 1, **{"window": 100, **options}).slope

    return Race(Entry("fit_rolling", ours, digits), [Entry(name, peer, digits)], 2 * x.nbytes)


def moving_plane():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200_000, 5))
    y = x.sum(axis=1) + rng.normal(size=len(x))
    frame = pl.DataFrame(x).with_columns(y=y)
    fits = pl.col("y").least_squares.rolling_ols(
        *map(pl.col, frame.columns[:5]), window_size=100, add_intercept=True, mode="coefficients"
    )
    digits = partial(exact.digits, expected=lw.fit(x[-100:], y[-100:], 1).coef)
    ours = Entry(
        "fit_rolling", lambda: lw.fit_rolling(x, y, 1, window=100), lambda f: digits(f.coef[-1])
    )
    peer = Entry(
        "polars-ols",
        lambda: frame.select(fits),
        lambda found: digits(np.roll([*found.item(-1, 0).values()], 1)),
    )
    return Race(ours, [peer], x.nbytes + y.nbytes)


CASES = [
    *(
        Case(f"many, 20,000 lines by {kind} keys", target, partial(keyed_lines, kind))
        for kind, target in [("dense", 2), ("sparse", 2), ("text", 1)]
    ),
    *(
        Case(f"many, 1,000,000 moving lines by {kind}", target, partial(moving_line, kind))
        for kind, target in [("rows", 1.2), ("groups", 2), ("time", 1)]
    ),
    Case("many, 200,000 moving planes of 5 inputs", 4, moving_plane),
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
