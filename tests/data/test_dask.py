"""Dask arrays and dataframes, on worker processes that these tests start."""

import os
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample

pytestmark = [pytest.mark.once, pytest.mark.usefixtures("on_cluster")]


def lazy(values, chunks):
    return None if values is None else da.from_array(values, chunks)


@pytest.mark.parametrize(
    ("kinds", "degree", "method"),
    [
        (("unix_times", "noisy", "none"), 3, "sums"),
        (("positive", "rounded_parabola", "mild"), 2, "sums"),
        (("stray_zero", "noisy", "wide"), 6, "qr"),
    ],
)
def test_chunks_that_differ_give_the_exact_fit(kinds, degree, method):
    x, y, w = sample(0, 300, *kinds)
    truth = exact.polynomial_fit(x, y, degree, w)
    fit = lw.fit(lazy(x, 70), lazy(y, ((5, 0, 195, 100),)), degree, weights=w)
    assert (fit.method, fit.n) == (method, 300)
    assert digits(fit.coef, truth.coef) >= 14.5
    assert digits(fit.stderr, truth.stderr) >= 12


def test_any_model_and_several_inputs():
    xy, z = lw.datasets.peaks(20)
    wave = lw.Functions(lambda x, y: 1e6 + np.sin(x * y))
    for x, model in [(xy, lw.Polynomial(2) + wave), (xy[:, 0], lw.Spline([-3, 0, 1, 3]))]:
        spread = lazy(x, (150, 1)[: x.ndim])
        fit, expected = lw.fit(spread, lazy(z, 90), model), lw.fit(x, z, model)
        assert digits(fit.coef, expected.coef) >= 14
        values = fit(spread)
        assert isinstance(values, da.Array)
        assert values.compute().tolist() == fit(x).tolist()


def test_dataframes_with_names_times_and_gaps():
    _, y, w = sample(0, 200, weight_kind="mild")
    when = pd.date_range("2024-01-01", periods=200, freq="1000000007ns", tz="Asia/Tokyo")
    local = pd.DataFrame({"when": when, "w": w, "y": np.where(np.arange(200) == 123, np.nan, y)})
    frame = dd.from_pandas(local, npartitions=5)
    for columns in ("when", ["when", "w"]):
        expected = lw.fit(local[columns], local.y, 2, sigma=local.w, nan_policy="omit")
        for ys in (frame.y, frame.y.repartition(npartitions=3)):
            fit = lw.fit(frame[columns], ys, 2, sigma=frame.w, nan_policy="omit")
            assert fit.names == expected.names
            assert digits(fit.coef, expected.coef) >= 14
        assert fit(frame[columns]).compute().tolist() == fit(local[columns]).tolist()
    with pytest.raises(ValueError, match=r"y is missing.*at row 123;"):
        lw.fit(frame.when, frame.y, 1)
    with pytest.raises(ValueError, match="indexes of x and y differ"):
        lw.fit(frame.when, dd.from_pandas(local.w[::-1], npartitions=5, sort=False), 1)


def test_xarray_on_dask():
    k = xr.DataArray(np.arange(20), name="k").chunk(7)
    fit = lw.fit(k, 1 + 2 * k, 1)
    assert (fit.names, fit.coef.tolist()) == (("1", "k"), [1, 2])
    assert isinstance(fit(k), da.Array)


@pytest.mark.parametrize("criterion", ["loo", "aicc"])
def test_scores_are_those_in_memory(criterion):
    x, y, w = sample(0, 90, "far_outlier", weight_kind="mild")
    options = {"candidates": range(3), "criterion": criterion}
    choice = lw.select(lazy(x, 50), lazy(y, 45), weights=lazy(w, 90), **options)
    expected = lw.select(x, y, weights=w, **options)
    assert digits([*choice.scores.values()], [*expected.scores.values()]) >= 12
    assert choice.best.model == expected.best.model


def test_one_fold_for_each_row_is_leave_one_out():
    x, y, _ = sample(0, 8)
    scores = lw.select(lazy(x, 3), lazy(y, 5), range(3), criterion="kfold", folds=8).scores
    assert digits([*scores.values()], [*lw.select(x, y, range(3)).scores.values()]) >= 12


def test_an_accumulator_takes_dask_data():
    x, y, _ = sample(0, 300, "unix_times")
    total = lw.Accumulator(3, sigma=2)
    total.update(lazy(x, 9), lazy(y, 100))
    assert digits(total.fit().cov, lw.fit(x, y, 3, sigma=2).cov) >= 14


def test_errors_name_the_first_bad_row():
    y = np.where(np.isin(np.arange(100), [37, 80]), np.inf, 1.0)
    for call, message in [
        (lambda: lw.fit(da.arange(100, chunks=10), lazy(y, 7), 1), "y is inf at row 37"),
        (lambda: lw.fit(da.arange(99), lazy(y, 7), 1), "x has 99 values, y has 100"),
        (lambda: lw.fit(da.ones(9), da.ones(9), 1), "1 distinct value"),
        (lambda: lw.fit(da.ones(0), da.ones(0), 1), "0 rows"),
        (lambda: lw.select(da.ones(9), da.ones(9), criterion="forecast"), "in memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_rows_are_never_gathered():
    sizes = []

    def watch(graph, keys, **options):
        results = dask.get(graph, keys)
        sizes.append(len(repr(results)))
        return results

    def longest(x):
        assert len(x) <= 1000
        return x

    x = da.arange(50_000.0, chunks=1000)
    with dask.config.set(scheduler=watch):
        assert lw.fit(x, (2 * x).rechunk(50_000), lw.Functions(longest)).coef.tolist() == [2]
    assert 0 < max(sizes) < 5000


def dies_once(block, mark, block_id=None):
    if block_id == (13,) and not Path(mark).exists():
        Path(mark).touch()
        os._exit(1)
    return block


def test_the_same_answer_twice_and_after_losing_a_worker(tmp_path):
    x, y, _ = sample(0, 20_000, "far_outlier")
    x, y = lazy(x, 1000), lazy(y, 1000)
    saved = lw.fit(x, y, 4).to_bytes()
    assert lw.fit(x, y, 4).to_bytes() == saved
    mark = tmp_path / "died"
    assert lw.fit(x, y.map_blocks(dies_once, str(mark), meta=y._meta), 4).to_bytes() == saved
    assert mark.exists()
