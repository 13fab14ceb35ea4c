"""The keys and labels of many fits, and their pickles."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import leastwise as lw


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 2)), columns=["x", "y"])
    rows["size"] = pd.Categorical(rng.choice([*"SML"], 200), [*"SMXL"], ordered=True)
    rows["day"] = pd.date_range("2024-03-30", periods=2, tz="Europe/Paris")[
        rng.integers(2, size=200)
    ]
    rows["shop"] = rng.choice(["b", "a"], 200)
    return rows


@pytest.mark.parametrize("form", ["frame", "dict", "list", "names", "polars", "arrow"])
def test_several_keys_keep_their_types_and_their_order(frame, form):
    names = ["size", "day", "shop"]
    frame.loc[3, "shop"] = None
    by = {
        "frame": frame[names],
        "dict": {name: frame[name] for name in names},
        "list": [frame[name] for name in names],
        "names": names,
        "polars": pl.from_pandas(frame[names]).cast({"size": pl.Enum([*"SMXL"])}),
        "arrow": pa.table(frame[names]),
    }[form]
    fits = lw.fit_groups(frame[["x", *names] if form == "names" else ["x"]], frame.y, 1, by=by)
    groups = [*frame.groupby(names, observed=True)]
    assert len(fits) == len(groups) == 12
    for coef, (key, own) in zip(fits.coef, groups, strict=True):
        np.testing.assert_allclose(coef, np.polyfit(own.x, own.y, 1)[::-1], 1e-11)
        np.testing.assert_allclose(fits.of(key).coef, coef, 1e-13)
    if form in ("polars", "arrow"):
        table = (pl.DataFrame if form == "polars" else pa.table)(fits.table()).to_pandas()
    else:
        table = pd.DataFrame(fits.table())
        assert [*fits.keys] == [key for key, _ in groups]
    assert [*table[names].itertuples(index=False, name=None)] == [key for key, _ in groups]
    assert (str(table.day.dt.tz), table["size"].cat.categories[0]) == ("Europe/Paris", "S")
    assert fits.to_xarray().coef.dims == ("group", "term")


def test_each_row_is_predicted_by_its_own_group(frame):
    fits = lw.fit_groups(frame[["x"]], frame.y, 2, by=frame[["shop", "day"]])
    new = frame.iloc[:40].copy()
    new.loc[7, "shop"] = None
    expected = [np.nan if k == 7 else fits.of((r.shop, r.day))(r.x) for k, r in new.iterrows()]
    for by in (["day", "shop"], new[["day", "shop"]]):
        np.testing.assert_allclose(fits(new, by=by), expected, 1e-12)
    with pytest.raises(ValueError, match="no group has"):
        fits(new, by=new[["shop", "day"]].assign(shop="c"))
    with pytest.raises(ValueError, match="needs the columns"):
        fits(new, by="shop")


def test_one_key_predicts_and_a_failed_group_gives_nan():
    fits = lw.fit_groups([0, 1, 0, 1, 0], [0, 1, 5, 3, 9], 1, by=[2**60, 2**60, 7, 7, 8])
    np.testing.assert_array_equal(fits([0.5] * 3, by=[7, 8, 2**60]), [4, np.nan, 0.5])


@pytest.mark.parametrize("groups", [7, 3000])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_lines_of_many_rows_equal_separate_fits(groups, is_sorted):
    rng = np.random.default_rng(groups)
    by = rng.integers(2**62, size=groups)[rng.integers(groups, size=300_000)]
    by = np.sort(by) if is_sorted else by
    x = 1.7e9 + rng.normal(size=len(by))
    y = np.where(
        rng.random(len(by)) < 0.01, np.nan, by % 5 * x + (by % 2) * rng.normal(size=len(by))
    )
    fits = lw.fit_groups(x, y, 1, by=by)
    np.testing.assert_array_equal(fits.keys, np.unique(by))
    for k in range(0, groups, groups // 7):
        own = lw.fit(x[by == fits.keys[k]], y[by == fits.keys[k]], 1, nan_policy="omit")
        np.testing.assert_allclose(fits.coef[k], own.coef, 1e-13, 1e-13 * own.stderr.min())
        assert fits.n[k] == own.n
    np.testing.assert_array_equal(lw.fit_groups(x, y, 1, by=by, threads=1).coef, fits.coef)


def cube():
    values = np.random.default_rng(0).normal(size=(3, 12, 2))
    coords = {"lat": [5, 3, 1], "year": np.arange(12), "lon": [7.5, 8.5]}
    heights = ("lat", "lon"), np.arange(6).reshape(3, 2)
    return xr.DataArray(values, coords, [*coords]).assign_coords(height=heights)


def test_results_keep_the_labels_of_y(frame):
    y = cube()
    fits = lw.fit_many(y.year, y, 1)
    own = lw.fit(y.year, y.sel(lat=3, lon=8.5), 1)
    pixel = fits.to_xarray().sel(lat=3, lon=8.5, term="year")
    np.testing.assert_allclose([pixel.coef, pixel.p, pixel.height], [own.coef[1], own.p[1], 3])
    row = pd.DataFrame(fits.table()).set_index(["lat", "lon"]).loc[3, 8.5]
    np.testing.assert_allclose([row["p year"], row.height], [own.p[1], 3])
    wide = lw.fit_many(np.arange(200), frame[["y", "x"]], 1, axis=0)
    assert [*wide.table()["series"]] == [*wide.to_xarray().series] == ["y", "x"]
    dated = frame.set_index("day")
    table = pd.DataFrame(lw.fit_rolling(dated.x, dated.y, 1, window=9).table())
    pd.testing.assert_series_equal(table.day, frame.day)


@pytest.mark.parametrize("model", [1, 12, lw.Fourier(period=9.0, harmonics=1), "x + shop"], ids=str)
@pytest.mark.parametrize("options", [{}, {"cov_type": "HC1"}], ids=str)
@pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")
def test_results_pickle_whole(frame, model, options):
    x = frame[["x", "shop"] if isinstance(model, str) else ["x"]]
    model = 1 if isinstance(model, str) else model
    times = np.arange(200).astype("M8[D]")
    for fits in (
        lw.fit_many(x, frame[["y"]].assign(gone=np.nan, z=frame.y**2), model, **options),
        lw.fit_groups(x, frame.y, model, by=frame[["size", "day"]], **options),
        lw.fit_rolling(x, frame.y, model, window=timedelta(60), on=times, by=frame.day, **options),
    ):
        saved = pickle.dumps(fits)
        opened = pickle.loads(saved)
        assert b"leastwise._" not in saved
        pd.testing.assert_frame_equal(
            pd.DataFrame(opened.table()), pd.DataFrame(fits.table()), check_exact=True
        )
        np.testing.assert_array_equal(opened(x[:2]), fits(x[:2]))
        np.testing.assert_array_equal(opened[-1].cov, fits[-1].cov)


@pytest.mark.parametrize("kind", [int, str])
def test_keys_that_first_come_late_are_numbered_alike_by_any_threads(kind):
    rng = np.random.default_rng(0)
    by = rng.integers(100, size=400_000)
    by[rng.integers(len(by), size=300)] = rng.integers(100, 200, 300)
    by[350_000:360_000] = np.arange(10_000) // 3 + 1000
    keys, counts = np.unique(by.astype(kind), return_counts=True)
    for threads in (1, 4):
        given = pa.array(by.astype(kind))
        fits = lw.fit_groups(by, by, 0, by=given, threads=threads)
        assert (fits.keys.tolist(), fits.n.tolist()) == (keys.tolist(), counts.tolist())
        np.testing.assert_array_equal(fits.coef[:, 0], keys.astype(int))
