"""A label beats a position, also where sizes agree by chance."""

import pickle
from collections import namedtuple
from pathlib import Path

import dask.array as da
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from numpy.testing import assert_allclose

import leastwise as lw
from tests.saved_cases import PEOPLE, reversed_parameters

pytestmark = pytest.mark.once

K = np.arange(12.0)
WAGE = 1 + 2 * PEOPLE.age + 3 * PEOPLE.educ
Person = namedtuple("Person", "educ other age")
ROWS = {
    "dict": {"educ": 17, "age": 32},
    "series": pd.Series({"educ": 17, "age": 32}),
    "series with more": pd.Series({"name": "x", "educ": 17, "age": 32}),
    "named tuple": Person(17, 0, 32),
    "record": np.rec.fromrecords([(17, 32)], names="educ,age")[0],
    "xarray": xr.DataArray([17, 32], {"input": ["educ", "age"]}),
    "numbered series": pd.Series([32, 17]),
}


@pytest.mark.parametrize("form", ROWS)
def test_a_row_is_matched_by_name(form):
    row, fit = ROWS[form], lw.fit(PEOPLE, WAGE, 1)
    assert fit(row) == 116
    assert fit.leverage(row) == fit.leverage([32, 17])
    assert fit.interval(row) == fit.interval([32, 17])
    assert fit.residuals(row, 120) == 4
    assert lw.fit_groups(PEOPLE, WAGE, 1, by=[0] * len(WAGE))(row).tolist() == [116]
    assert lw.fit(PEOPLE, WAGE, 1, through=[(row, 100)])([32, 17]) == pytest.approx(100)
    stream = lw.Accumulator(1)
    stream.update(PEOPLE, WAGE)
    stream.update(row, 116)
    assert_allclose(stream.fit().coef, [1, 2, 3])


def test_two_rows_of_two_inputs():
    fit = lw.fit(PEOPLE, WAGE, 1)
    square = xr.DataArray([[17, 10], [32, 40]], {"input": ["educ", "age"]}, ["input", "row"])
    frame = square.T.to_pandas()
    rows = [*frame.itertuples(index=False)]
    for points in (
        square,
        square.T,
        frame,
        rows,
        [frame.iloc[0], frame.iloc[1]],
        [frame.educ, frame.age],
    ):
        assert fit(points).tolist() == [116, 111]


def test_inputs_along_a_dimension_without_labels():
    x = xr.DataArray(PEOPLE.to_numpy().T, dims=["band", "row"])
    fit = lw.fit(x, xr.DataArray(WAGE.to_numpy(), dims="row"), 1)
    assert fit.names == ("1", "band[0]", "band[1]")
    assert fit(x[:, :2]).tolist() == fit(x[:, :2].T).tolist() == WAGE[:2].tolist()


def test_labels_that_do_not_match_are_named():
    fit, line = lw.fit(PEOPLE, WAGE, 1), lw.fit(PEOPLE[["age"]], 2 * PEOPLE.age, 1)
    assert line(PEOPLE.iloc[0]) == 2 * PEOPLE.age[0]
    for call, message in [
        (lambda: fit(pd.Series({"educ": 17, "height": 2})), r"\['age', 'educ'\], but has"),
        (lambda: line(PEOPLE[["educ"]]), r"\['age'\], but has \['educ'\]"),
        (lambda: fit(PEOPLE[["educ", "age", "age"]]), "several columns are named age"),
        (lambda: lw.fit(PEOPLE, WAGE, 1, bounds=({"agee": 0}, None)), "name agee, but the terms"),
        (lambda: fit({"age": PEOPLE.age[:1], "educ": PEOPLE.educ}), r"age has shape \(1,\)"),
        (lambda: lw.polyval(xr.DataArray([1, 2], {"degree": [0, 1]}), 3), "from the highest"),
        (lambda: lw.fit(PEOPLE, PEOPLE, 1), "one column.*fit_many"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_bounds_are_matched_by_name():
    expected = lw.fit(PEOPLE, WAGE, 1, bounds=(None, [None, 1, 9])).coef.tolist()
    for upper in ({"educ": 9, "age": 1}, pd.Series({"educ": 9, "1": np.inf, "age": 1})):
        assert lw.fit(PEOPLE, WAGE, 1, bounds=(None, upper)).coef.tolist() == expected


def test_a_stream_keeps_the_first_names_that_it_gets():
    stream, named = lw.Accumulator(1), lw.Accumulator(1)
    stream.update(PEOPLE.to_numpy(), WAGE.to_numpy())
    named.update(PEOPLE, WAGE)
    merged = stream + named
    stream.update(PEOPLE, WAGE)
    for total in (stream, merged):
        total.update(PEOPLE[["educ", "age"]], WAGE)
        assert total.fit().names == ("1", "age", "educ")
        assert_allclose(total.fit().coef, [1, 2, 3])


def test_functions_get_the_columns_that_they_name():
    y = 5 * PEOPLE.educ
    for function in (
        lambda educ, age: educ,
        lambda educ: educ,
        lambda educ, power=1: educ**power,
        lambda *, educ: educ,
        lambda first, second: second,
        lambda *columns: columns[1],
    ):
        model = lw.Functions(function)
        stream = lw.Accumulator(model)
        stream.update(PEOPLE, y)
        stream = lw.Accumulator.from_bytes(stream.to_bytes(), model)
        stream.update(PEOPLE[["educ", "age"]], y)
        for fit in (
            lw.Fit.from_bytes(lw.fit(PEOPLE, y, model).to_bytes(), model),
            lw.fit(PEOPLE, y, model, bounds=(0, None)),
            lw.select(PEOPLE, y, [model, 0]).best,
            lw.fit_many(PEOPLE, [y, y], model)[1],
            lw.fit_groups(PEOPLE, y, model, by=PEOPLE.age % 2)[0],
            lw.fit_rolling(PEOPLE, y, model, window=3)[4],
            stream.fit(),
        ):
            assert_allclose([fit.coef[0], fit([30, 7])], [5, 35])
        assert_allclose(lw.fit_rolling(PEOPLE, y, model, window=3).value[2:], y[2:])


def test_a_parameter_never_gets_another_column_than_its_own():
    with pytest.raises(
        ValueError, match=r"column age as its parameter educ.*no column is named agee"
    ):
        lw.fit(PEOPLE, WAGE, lw.Functions(lambda educ, agee: educ))
    stream = lw.Accumulator(lw.Functions(reversed_parameters))
    stream.update(PEOPLE.to_numpy(), WAGE.to_numpy())
    with pytest.raises(ValueError, match="by name and others' by position"):
        stream.update(PEOPLE, WAGE)


def test_a_fit_of_version_1_keeps_its_columns_by_position():
    fit, stream = pickle.loads(
        (Path(__file__).parents[1] / "saved/v1-parameters.pickle").read_bytes()
    )
    stream.update(PEOPLE, 5 * PEOPLE.age)
    for old in (fit, pickle.loads(pickle.dumps(fit)), stream.fit()):
        assert old({"age": 30, "educ": 7}) == pytest.approx(150)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([10, 20, 30] * 4, dtype="category", name="dose"),
        pd.Categorical([10, 20, 30] * 4),
        pd.CategoricalIndex([10, 20, 30] * 4),
        pa.array([10, 20, 30] * 4).dictionary_encode(),
        pd.DataFrame({"k": K, "dose": pd.Categorical([10, 20, 30] * 4)}),
        xr.DataArray(pd.Series([10, 20, 30] * 4, dtype="category")),
    ],
    ids=lambda column: type(column).__name__,
)
def test_categories_are_never_read_as_numbers(column):
    refused = [
        lambda: lw.Accumulator(1).update(column, K),
        lambda: lw.polyfit(column, K, 1),
        lambda: lw.lstsq(column, K),
    ]
    if isinstance(column, xr.DataArray):
        refused.append(lambda: lw.fit(column, K, 1))
    else:
        y = [5, 1, 7] * 4  # which no line in the dose goes through
        np.testing.assert_allclose(np.ravel(lw.fit(column, y, 1)(column)), y, rtol=1e-14)
    for call in refused:
        with pytest.raises((TypeError, ValueError), match=r"holds categories|needs the levels"):
            call()


def test_masks_inside_lists_and_files(tmp_path):
    x, a = np.arange(5), np.ma.masked_equal([1, 2, -999, 4, 5], -999)
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("row", 5)
        variable = file.createVariable("a", "f8", "row", fill_value=-999)
        variable[:] = a
        for y in (variable, list(a), pa.array(a.tolist()), pl.Series(a.tolist(), dtype=float)):
            assert lw.fit(x, y, 1, nan_policy="omit").coef.tolist() == [1, 1]
            assert lw.fit_many(x, [y, y], 1).coef.tolist() == [[1, 1]] * 2
            assert lw.fit_groups(x, x, 0, by=y).keys.tolist() == [1, 2, 4, 5]
            assert lw.polyfit(x, y, 1).tolist() == [1, 1]
            assert lw.lstsq(np.c_[x + 1], y)[0].tolist() == [1]
            assert np.isnan(lw.fit(x, x, 1)(y)).tolist() == a.mask.tolist()
            assert np.ma.getmaskarray(lw.polyval([1, 0], y)).tolist() == a.mask.tolist()
            with pytest.raises(ValueError, match="no masked values"):
                lw.mrdivide(y, x)
    rows = [np.ma.masked_equal([k, v], -999) for k, v in enumerate([3, 1, -999, 7, 2])]
    assert lw.fit(rows, x, 1, nan_policy="omit").n == 4


def test_grids():
    rng = np.random.default_rng(0)
    u, v = rng.normal(size=(2, 9))
    x0, x1 = np.meshgrid(u, v, indexing="ij")
    z, w = x0 - 2 * x1**2 + rng.normal(size=(9, 9)), rng.uniform(1, 2, (9, 9))
    expected = lw.fit(np.c_[x0.ravel(), x1.ravel()], z.ravel(), 2, weights=w.ravel())
    cube = xr.DataArray(z, {"u": u, "v": v})
    for x, y, weights in [
        (np.dstack([x0, x1]), z, w),
        ((x0, x1), z, w),
        ({"u": u[:, None], "v": v}, z, w),
        ({"u": cube.u, "v": cube.v}, cube, cube.copy(data=w).T),
        (cube.coords, cube.T, cube.copy(data=w)),
        ({"u": cube.u, "v": cube.v}, cube.T.chunk(4), cube.copy(data=w)),
        ((da.from_array(x0, 5), x1), da.from_array(z, 4), w),
    ]:
        stream = lw.Accumulator(2)
        stream.update(x, y, weights=weights)
        for fit in (stream.fit(), lw.fit(x, y, 2, weights=weights)):
            assert_allclose(fit.coef, expected.coef, 1e-11)
        assert_allclose(fit(x), expected((x0, x1)), 1e-11)
        residuals = fit.diagnostics(x, y, weights=weights).residuals
        assert_allclose(
            residuals.T if getattr(y, "dims", "") == ("v", "u") else residuals, z - fit((x0, x1))
        )
    by_u = lw.fit_groups(cube.v, cube.T, 1, by=cube.u)
    assert_allclose(by_u.coef, lw.fit_many(v, z[np.argsort(u)], 1).coef)


def test_shapes_that_could_mean_two_things_are_errors():
    square = np.ones((12, 12))
    frame = pd.DataFrame({"a": K})
    for call, message in [
        (lambda: lw.fit(square, square, 1), "call fit_many"),
        (lambda: lw.fit(K, square, 1), "call fit_many"),
        (lambda: lw.fit(frame, square, 1), "call fit_many"),
        (lambda: lw.fit({"a": K}, K[:, None], 1), r"a has shape \(12,\), which does not broadcast"),
        (lambda: lw.fit({"a": xr.DataArray(K, dims="t")}, square, 1), "along which axis"),
        (lambda: lw.fit([K, K**2], K, 4), "x has 2 rows.*tuple"),
        (lambda: lw.fit_rolling({"a": K}, square, 1, window=3), "one order"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    for call in (lw.fit, lw.fit_many, lw.polyfit):
        with pytest.raises(TypeError, match=r"sparse matrix.*toarray"):
            call(scipy.sparse.csr_array(square), K, 1)


@pytest.mark.parametrize("lazily", [lambda a: a, lambda a: a.chunk(5)], ids=["memory", "dask"])
def test_dimensions_and_coordinates_must_agree(lazily):
    x = lazily(xr.DataArray(K**2, {"time": K}))
    bare = x.drop_indexes("time").rename(time="row").assign_coords(when=("row", K))
    fit = lw.fit(x, 2 * x, 1, weights=1)
    for own, other, message in [
        (x, x[::-1], "indexes along time of . and .* differ: position 0 is labelled"),
        (x, x.rename(time="lon"), r"dimensions \['.*'\], which are not among"),
        (bare, bare[::-1], "coordinates (when|row) of . and .* differ"),
    ]:
        for call in (
            lambda a, b: lw.fit(a, b, 1),
            lambda a, b: lw.select(a, a, sigma=b + 1),
            lambda a, b: lw.fit_many(a, b, 1),
            lambda a, b: lw.fit_groups(a, a, 1, by=b),
            lambda a, b: lw.fit_rolling(a, b, 1, window=3),
            lambda a, b: lw.Accumulator(1).update(a, b),
            lambda a, b: lw.polyfit(a, b, 1),
            lambda a, b: lw.mldivide(a, b),
            lambda a, b: fit.residuals(a, b),
            lambda a, b: fit.interval(a, kind="prediction", weights=b + 1),
            lambda a, b: fit.inverse_interval(a, weights=b + 1),
        ):
            with pytest.raises(ValueError, match=message):
                call(own, other)


def test_indexes_are_compared_across_libraries_and_when_given_as_data():
    series = pd.Series(K, pd.date_range("2024-01-01", periods=12, name="day"))
    for x, y in [(series, series[::-1].to_xarray()), (series.index, series[::-1])]:
        with pytest.raises(ValueError, match=r"indexes .*of x and y differ"):
            lw.fit(x, y, 1)
    assert lw.fit(series.index.day, series, 1).coef.tolist() == [-1, 1]


def test_the_drop_ins_follow_labels():
    a = xr.DataArray([[1.0, 2], [3, 5]], dims=["unknown", "row"])
    b = xr.DataArray([7.0, 12], dims="row")
    assert (
        lw.lstsq(a, b)[0].tolist()
        == lw.mldivide(a, b).tolist()
        == lw.mrdivide(b, a.T).tolist()
        == [1, 2]
    )
    frame = pd.DataFrame(a.values, columns=["p", "q"])
    assert lw.mrdivide(pd.DataFrame({"q": [12], "p": [7]}), frame).tolist() == [[1, 2]]
    for call in (lw.lstsq, lw.mldivide):
        with pytest.raises(ValueError, match=r"indexes of . and . differ"):
            call(frame, pd.Series([12, 7], [1, 0]))


def test_forecasts_follow_time_or_else_the_rows():
    rng = np.random.default_rng(0)
    a, b, y = rng.normal(size=(3, 30))
    day = np.datetime64("2024-01-01") + np.arange(30)

    def by_refits(x):
        design = np.column_stack([np.ones(30), *x])
        errors = [y[k] - design[k] @ np.linalg.lstsq(design[:k], y[:k])[0] for k in range(15, 30)]
        return pytest.approx(np.sqrt(np.mean(np.square(errors))), 1e-9)

    def score(x, y):
        return lw.select(x, y, [1], criterion="forecast").scores[1]

    assert score({"a": a, "b": b}, y) == by_refits([a, b])
    assert score(np.c_[b, a], y) == by_refits([a, b])
    order = rng.permutation(30)
    assert score({"a": a[order], "day": day[order]}, y[order]) == by_refits([a, np.arange(30)])


@pytest.mark.parametrize("model", [lw.Polynomial(1), lw.Polynomial(0) + lw.Fourier(7)], ids=repr)
def test_the_summary_counts_the_rows_left_out(model):
    rng = np.random.default_rng(0)
    x, y, w = np.arange(20_000.0), rng.normal(size=20_000), np.ones(20_000)
    x[0], y[[1, 9000, 19_000]], w[[2, 19_000]] = np.nan, np.nan, 0
    options = {"weights": w, "nan_policy": "omit"}
    streams = [lw.Accumulator(model, nan_policy="omit") for _ in range(3)]
    for stream, rows in zip([0, 1, 1, 2], np.split(np.arange(20_000), [1, 3, 9001]), strict=True):
        streams[stream].update(x[rows], y[rows], weights=w[rows])
    for fit in (
        lw.fit(x, y, model, **options),
        lw.fit(x, y, model, method="qr", **options),
        lw.fit(x, y, model, ridge=1, **options),
        lw.fit(x, y, model, through=[(0, 0)], **options),
        lw.fit(x, y, model, robust="bisquare", **options),
        lw.fit(da.from_array(x, 7000), y, model, **options),
        lw.select(x, y, [model], **options).best,
        lw.select(x, y, [model], criterion="forecast", **options).best,
        lw.fit_many(x, [y] * 20, model, weights=w)[7],
        lw.fit_groups(x, y, model, by=np.zeros(20_000), weights=w)[0],
        sum(pickle.loads(pickle.dumps(streams))).fit(),
    ):
        again = lw.Fit.from_bytes(fit.to_bytes())
        assert (again.n, again.omitted) == (19_995, (3, 2))
        assert (
            "5 rows were left out: 3 with a missing value and 2 with a zero weight."
            in again.summary()
        )
    groups = lw.fit_groups(x[:400], y[:400], model, by=np.arange(400) // 20, weights=w[:400])
    assert [fit.omitted for fit in groups][:2] == [(2, 1), (0, 0)]
    assert "left out" not in groups[1].summary()
