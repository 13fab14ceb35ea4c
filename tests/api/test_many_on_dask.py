"""Groups and chunked series on Dask, against the same calls in memory."""

import pickle
import signal
import subprocess
import sys
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import leastwise as lw


def assert_same(ours, theirs):
    pd.testing.assert_frame_equal(
        pd.DataFrame(ours.table()), pd.DataFrame(theirs.table()), rtol=1e-11, check_dtype=False
    )


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(900, 3)), columns=["x", "z", "y"])
    rows["when"] = pd.date_range("2024", periods=900, freq="h")
    rows["size"] = pd.Categorical(rng.choice([*"SML"], 900), [*"SML"], ordered=True)
    rows["shop"] = np.sort(rng.choice([*"abcd"], 900))
    rows.loc[5, "shop"], rows.loc[7, "y"], rows.loc[899, "shop"] = None, np.nan, "lone"
    return rows


@pytest.mark.parametrize(
    ("columns", "model", "by", "options"),
    [
        (["x"], 2, "shop", {}),
        (["when"], 1, "shop", {"time_unit": "D"}),
        (["x", "z"], 1, ["size", "shop"], {}),
        (["x", "size"], 1, "shop", {}),
        (["x"], 1, "size", {"ridge": 2.0}),
        (["x"], 1, "size", {"through": (0, 1)}),
        (["x"], 1, "size", {"robust": "huber"}),
        (["x"], 1, "size", {"cov_type": "HC3"}),
        (["x"], 1, "size", {"dependent": "drop"}),
        (["x"], lw.Smooth([-5, 0, 1, 5]), "size", {}),
    ],
)
def test_groups_of_partitions_equal_those_in_memory(frame, columns, model, by, options):
    def fits(rows):
        return lw.fit_groups(rows[columns], rows.y, model, by=rows[by], **options)

    assert_same(fits(dd.from_pandas(frame, 19)), fits(frame))


def test_groups_by_name_and_of_arrays(frame):
    rows = frame[["x", "y", "size", "shop"]]
    whole = lw.fit_groups(rows, "y", 1, by=["shop", "size"])
    parted = lw.fit_groups(dd.from_pandas(rows, 4), "y", 1, by=["shop", "size"])
    assert_same(parted, whole)
    assert repr(parted) == repr(whole)
    x, y, by = frame[["x", "z"]].to_numpy(), frame.y.to_numpy(), np.arange(900) % 7
    sigma = 1 + by / 3
    ours = lw.fit_groups(da.from_array(x, (200, 1)), da.from_array(y, 130), 1, by=by, sigma=sigma)
    assert_same(ours, lw.fit_groups(x, y, 1, by=by, sigma=sigma))


def test_keys_in_memory_are_matched_by_their_index(frame):
    rows = dd.from_pandas(frame, 4)
    whole = lw.fit_groups(frame.x, frame.y, 1, by=frame.shop)
    assert_same(lw.fit_groups(rows.x, rows.y, 1, by=frame.shop), whole)
    with pytest.raises(ValueError, match="indexes of y and by differ"):
        lw.fit_groups(rows.x, rows.y, 1, by=frame.shop[::-1])


def refuse(*_, **__):
    raise AssertionError("it was computed")


@pytest.mark.parametrize("chunks", [{"lat": 2, "lon": 3}, {"time": 7, "lon": 2}])
@pytest.mark.parametrize("options", [{}, {"robust": "huber"}, {"cov_type": "HC1"}])
def test_chunked_series_stay_lazy(chunks, options):
    values = np.random.default_rng(0).normal(size=(5, 20, 4))
    values[0, :, 0] = np.nan
    coords = {"lat": np.arange(5), "time": pd.date_range("2020", periods=20), "lon": [1, 2, 3, 4]}
    cube = xr.DataArray(values, coords, [*coords])
    weights = (1 + cube.lat + cube.time.dt.day).astype(float)
    whole = lw.fit_many(cube.time, cube, 1, weights=weights, **options)
    with dask.config.set(scheduler=refuse):
        fits = lw.fit_many(cube.time, cube.chunk(chunks), 1, weights=weights, **options)
        dataset, curves = fits.to_xarray(), fits(cube.time[:3])
        assert "(5, 4)" in repr(fits)
    xr.testing.assert_allclose(dataset.compute(), whole.to_xarray(), 1e-12)
    np.testing.assert_allclose(curves, whole(cube.time[:3]), 1e-12)
    np.testing.assert_allclose(fits[4, -1].cov, whole[4, -1].cov, 1e-12)
    assert [fit is None for fit in fits] == [True] + [False] * 19
    assert_same(fits, whole)
    done = pickle.loads(pickle.dumps(fits.compute()))
    assert type(done.coef) is np.ndarray
    assert_same(done, whole)


def test_chunked_series_with_their_own_x():
    x, y = np.random.default_rng(0).normal(size=(2, 6, 30))
    fits = lw.fit_many(da.from_array(x, 4), da.from_array(y, (5, 30)), 2)
    assert_same(fits, lw.fit_many(x, y, 2))


def noisy_lines(number):
    rng = np.random.default_rng(number)
    x, by = rng.random(500_000), rng.integers(50, size=500_000)
    return pd.DataFrame({"x": x, "y": by * x + rng.random(len(x)) - 0.5, "by": by})


def test_data_larger_than_the_memory_of_the_workers():
    """Two workers of 500 MB read 1.2 GB of groups, and 1.3 GB of series."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="500MB",
            host="127.0.0.1",
            silence_logs=60,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as workers,
        Client(workers),
    ):
        rows = dd.from_map(noisy_lines, range(100), meta=noisy_lines(0).iloc[:0])
        fits = lw.fit_groups(rows, "y", 1, by="by")
        assert fits.n.sum() == 50_000_000
        np.testing.assert_allclose(fits.coef[:, 1], np.arange(50), atol=0.006)
        t = np.arange(2000.0)
        slopes = da.arange(80_000, chunks=500)
        trend = lw.fit_many(t, slopes[:, None] * t, 1).coef[:, 1].compute()
        np.testing.assert_allclose(trend, np.arange(80_000), 1e-14)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal of POSIX")
@pytest.mark.parametrize(
    "call",
    [
        "lw.fit_rolling(x, y, 3, window=20_001, center=True, by=x > 0, robust='bisquare')",
        "lw.fit_groups(x, y, 9, by=np.arange(len(x)) // 50, robust='bisquare')",
    ],
)
def test_ctrl_c_stops_a_long_call(call):
    program = (
        "import signal, numpy as np, leastwise as lw\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "x, y = np.random.default_rng(0).standard_t(3, (2, 5_000_000))\n"
        f"lw.fit_groups, print(flush=True)\n{call}"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            child.kill()
