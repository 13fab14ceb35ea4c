"""Along which axis `fit_many` runs, and what the keys of groups mean."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import leastwise as lw

pytestmark = pytest.mark.once

N = 5  # along every axis


def draws(count, *shape):
    return np.random.default_rng(count).uniform(1, 2, (count, *shape))


@pytest.mark.parametrize("lazily", [lambda a: a, lambda a: a.chunk(2)], ids=["memory", "dask"])
@pytest.mark.parametrize("seed", range(6))
def test_a_cube_is_fitted_along_the_dimension_of_x(seed, lazily):
    rng = np.random.default_rng(seed)
    coords = {name: rng.permutation(N) * 1.0 for name in ("time", "lat", "lon")}
    cube, other, weights = (xr.DataArray(values, coords) for values in draws(3, N, N, N))

    def turned(array):
        return lazily(array.transpose(*rng.permutation(array.dims)))

    y = turned(cube)
    rest = [dim for dim in y.dims if dim != "time"]

    def plain(array):
        return array.broadcast_like(cube).transpose(*rest, "time").values

    by_xarray = cube.polyfit("time", 1).polyfit_coefficients.transpose(*rest, ...)[..., ::-1]
    assert_allclose(lw.fit_many(y.time, y, 1).coef, by_xarray)
    assert_allclose(lw.fit_many(y.indexes["time"], y, 1).coef, by_xarray)
    assert_allclose(lw.fit_many(y.time.values, y, 1, dim="time").coef, by_xarray)
    for w in (
        weights,
        weights.isel(lon=0),
        weights.isel(lon=0, time=0),
        weights.isel(lon=0, lat=0),
    ):
        for x, options, own in [
            (other, {"dim": "time"}, plain(other)),
            (other.isel(lat=0), {"dim": "time"}, plain(other.isel(lat=0))),
        ]:
            found = lw.fit_many(turned(x), y, 1, sigma=turned(w), **options)
            expected = lw.fit_many(own, plain(cube), 1, sigma=plain(w))
            assert_allclose([found.coef, found.stderr], [expected.coef, expected.stderr])
    both = lw.fit_many({"t": y.time, "other": turned(other)}, y, 1)
    assert_allclose(
        both.coef, lw.fit_many(np.stack([plain(y.time), plain(other)], -1), plain(cube), 1).coef
    )
    assert_allclose(lw.fit_many(turned(cube), 2 * y, 1).coef[..., 1], 2)
    assert_allclose(
        lw.fit_many(y.time, xr.Dataset({"a": y, "b": turned(cube)}), 1).coef[:, :, 1], by_xarray
    )


def test_axes_that_the_labels_contradict_or_leave_open():
    cube = xr.DataArray(draws(N, N, N), {name: range(N) for name in ("time", "lat", "lon")})
    frame = pd.DataFrame(draws(N, N))
    named = frame.add_prefix("s")
    for call, message in [
        (lambda: lw.fit_many(cube.time, cube, 1, axis=-1), "along another axis"),
        (lambda: lw.fit_many(cube.time, cube, 1, dim="lon"), "along another axis"),
        (lambda: lw.fit_many(cube.time, cube, 1, dim="day"), "no dimension 'day'"),
        (lambda: lw.fit_many(cube.time, cube, 1, dim="time", axis=1), "is axis 0, not 1"),
        (lambda: lw.fit_many(cube.isel(lon=0), cube, 1), "say with dim= or axis="),
        (lambda: lw.fit_many(named.s0[::-1], cube.drop_vars("lon"), 1), "say with dim= or axis="),
        (lambda: lw.fit_many(named.index + 7, named, 1), "say with dim= or axis="),
        (lambda: lw.fit_many(frame[0], frame, 1), "say with dim= or axis="),
        (lambda: lw.fit_many(named.s0[::-1], named, 1), "indexes of y and x differ"),
        (lambda: lw.fit_many(named.s0, named, 1, weights=named[::-1]), "y and weights differ"),
        (lambda: lw.fit_many(named.s0, named, 1, weights=frame), "weights needs the columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("options", [{}, {"axis": 0}])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_the_columns_of_frames(frame, options):
    p, q = draws(2, N)
    y = frame({"sum": p + q, "difference": p - q})
    fits = lw.fit_many(frame({"p": p, "q": q}), y, 1, **options)
    assert_allclose(fits.coef, [[0, 1, 1], [0, 1, -1]], atol=1e-13)

    x, y, w = draws(3, N, N)
    names, order = np.array([*"abcde"]), [3, 0, 4, 2, 1]
    own, weights = (
        frame(dict(zip(names[order].tolist(), values[order], strict=True))) for values in (x, w)
    )
    series = frame(dict(zip(names.tolist(), y, strict=True)))
    assert_allclose(
        lw.fit_many(own, series, 1, weights=weights, **options).coef,
        lw.fit_many(x, y, 1, weights=w).coef,
    )
    assert_allclose(lw.fit_many(own["a"], series, 1, **options).coef, lw.fit_many(x[0], y, 1).coef)


def test_a_series_runs_along_the_labels_that_it_shares():
    y = pd.DataFrame(draws(N, N), [5, 3, 9, 1, 7], [*"abcde"])
    x, sigma = draws(2, N)
    across = pd.Series(x, y.columns)[::-1]
    assert_allclose(lw.fit_many(across, y, 1).coef, lw.fit_many(x, y.to_numpy(), 1).coef)
    assert_allclose(
        lw.fit_many(pd.Series(x), y, 1, axis=1).coef, lw.fit_many(x, y.to_numpy(), 1).coef
    )
    down = lw.fit_many(y.index, y, 1, sigma=pd.Series(sigma, y.columns)[::-1])
    expected = lw.fit_many([5, 3, 9, 1, 7], y.to_numpy().T, 1, sigma=sigma[:, None])
    assert_allclose([down.coef, down.stderr], [expected.coef, expected.stderr])


BIG = 2**60
WITH_GAPS = {
    "nan among text": ["a", "a", np.nan, np.nan, "b"],
    "tuple": ("a", "a", None, pd.NA, "b"),
    "numpy text": np.array(
        ["a", "a", np.nan, np.nan, "b"], np.dtypes.StringDType(na_object=np.nan)
    ),
    "arrow dictionaries": pa.chunked_array(
        [
            pa.array(part, pa.string()).dictionary_encode()
            for part in (["a", "a", None], [None, "b"])
        ]
    ),
    "arrow null category": pa.array(["a", "a", None, None, "b"]).dictionary_encode("encode"),
    "arrow number dictionaries": pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in ([BIG + 1, BIG + 1, None], [None, BIG + 2])]
    ),
    "enum": pl.Series(["a", "a", None, None, "b"], dtype=pl.Enum(["b", "c", "a"])),
    "one column": pd.DataFrame({"site": ["a", "a", None, None, "b"]}),
    "big beside nan": [BIG + 1, BIG + 1, np.nan, np.nan, BIG + 2],
    **{
        f"big in {name}": wrap([BIG + 1, BIG + 1, None, None, BIG + 2])
        for name, wrap in {
            "list": list,
            "arrow": pa.array,
            "polars": pl.Series,
            "polars 128": lambda keys: pl.Series(keys, dtype=pl.Int128),
            "pandas": lambda keys: pd.Series(keys, dtype="Int64"),
            "category": lambda keys: pd.Series(keys, dtype="Int64").astype("category"),
            "table": lambda keys: pa.table({"id": keys}),
        }.items()
    },
}


@pytest.mark.parametrize("form", WITH_GAPS)
def test_missing_keys_join_no_group_and_merge_none(form):
    fits = lw.fit_groups(range(5), [1, 3, 99, 99, 7], 0, by=WITH_GAPS[form])
    keys = fits.keys.tolist()[:: -1 if form == "enum" else 1]
    assert keys in (["a", "b"], [BIG + 1, BIG + 2])
    assert [fits.of(key).coef[0] for key in keys] == [2, 7]
    assert "rows left out for a missing key=2" in repr(fits)
    with pytest.raises(KeyError):
        fits.of(float(BIG))


def test_keys_of_two_types_are_an_error():
    for by in ([1, "1", 1], pd.Series([1, "1", 1])):
        with pytest.raises(TypeError, match=r"mix \[1, '1'\]; give them all one type"):
            lw.fit_groups(range(3), range(3), 0, by=by)


DAYS = pd.date_range("2024-01-01", periods=2).repeat(2)
ZONED = DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")


@pytest.mark.parametrize(
    "by",
    [
        DAYS,
        ZONED,
        DAYS.to_period("D"),
        list(ZONED),
        list(DAYS.date),
        pl.Series(ZONED),
        pa.array(DAYS.date),
    ],
    ids=lambda by: type(by).__name__,
)
def test_a_group_is_found_by_a_time_in_any_form(by):
    fits = lw.fit_groups(range(4), [0, 0, 5, 5], 0, by=by)
    for key in (
        DAYS[2],
        ZONED[2],
        pd.Period("2024-01-02"),
        dt.date(2024, 1, 2),
        np.datetime64("2024-01-02"),
    ):
        assert fits.of(key).coef.tolist() == [5]
    for key in (0, DAYS[2] + pd.Timedelta(1, "h")):
        with pytest.raises(KeyError):
            fits.of(key)
