"""Columns and frames of other libraries."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import leastwise as lw
from leastwise._data.dataset import read_dataset

K = np.arange(20)
WITH_GAP = [None if k == 4 else 3 * int(k) for k in K]
NULLABLE = {
    "list": WITH_GAP,
    "decimals": [None if v is None else Decimal(v) for v in WITH_GAP],
    "fractions": [np.nan if v is None else Fraction(v) for v in WITH_GAP],
    "pandas NA": [pd.NA if v is None else v for v in WITH_GAP],
    **{
        f"pandas {dtype}": pd.Series(WITH_GAP, dtype=dtype)
        for dtype in ["f4", "Int8", "Float64", "O", "int64[pyarrow]", "double[pyarrow]"]
    },
    **{
        f"polars {dtype}": pl.Series(WITH_GAP).cast(dtype)
        for dtype in [pl.UInt8, pl.Int64, pl.Float32, pl.Decimal(9, 2)]
    },
    "arrow": pa.chunked_array([WITH_GAP[:9], WITH_GAP[9:]]),
    "xarray": xr.DataArray(np.array(WITH_GAP, float)),
}


@pytest.mark.parametrize("form", NULLABLE)
def test_nulls_are_missing(form):
    column = NULLABLE[form]
    with pytest.raises(ValueError, match=r"missing.*row 4"):
        lw.fit(K, column, 1)
    for fit in (
        lw.fit(K, column, 1, nan_policy="omit"),
        lw.fit(K, column, 1, weights=K != 4),
        lw.fit(column, 9 * K, 1, nan_policy="omit"),
        lw.select(K, column, nan_policy="omit").best,
    ):
        assert (fit.n, fit.coef.tolist()) == (19, [0, 3])
    assert np.isnan(fit.residuals(K, column)).tolist() == (K == 4).tolist()


@pytest.mark.parametrize("wrap", [list, pl.Series, lambda v: pd.Series(v, dtype="Int64")])
def test_large_integers_beside_a_null_keep_their_bits(wrap):
    x = wrap([None if v is None else 2**62 + v for v in WITH_GAP])
    assert lw.fit(x, 6 * K, 1, nan_policy="omit").coef[1] == 2


def test_nullable_booleans():
    for flags in (
        pd.Series([True, False, None, True], dtype="boolean"),
        pl.Series([True, False, None, True]),
    ):
        assert lw.fit(flags, [5, 2, 9, 5], 1, nan_policy="omit").coef.tolist() == [2, 3]


def dataset(columns):
    return xr.Dataset({name: ("row", values) for name, values in columns.items()})


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table, dataset])
def test_frames_name_the_terms_and_are_matched_by_name(frame):
    a, b = K.astype(np.float32), K**2 % 7
    y = 1 + 2 * K + 3 * b
    fit = lw.fit(frame({"a": a, "b": b}), y, 2)
    assert fit.names == ("1", "a", "b", "a^2", "a*b", "b^2")
    shuffled = frame({"other": K, "b": b, "a": a})
    assert fit(shuffled).tolist() == fit(np.column_stack([a, b])).tolist() == y.tolist()
    assert abs(fit.residuals(shuffled, y)).max() < 1e-25
    with pytest.raises(ValueError, match=r"needs the columns \['a', 'b'\], but has \['a', 'c'\]"):
        fit(frame({"a": a, "c": b}))
    with pytest.raises(ValueError, match=r"^b is missing.*row 4"):
        lw.fit(frame({"a": a, "b": np.array(WITH_GAP, float)}), y, 1)


@pytest.mark.parametrize("series", [pd.Series, xr.DataArray, lambda v, name: pl.Series(name, v)])
def test_columns_name_the_equation(series):
    fit = lw.fit(series(K, name="dose"), series(1 + 2 * K, name="effect"), 1)
    assert "effect = 1 + 2*dose" in fit.summary()


def test_a_single_column_of_a_matrix_predicts_one_value_for_each_row():
    for x in (K[:, None], pd.DataFrame({"k": K})):
        assert lw.fit(x, 2 * K, 1)(x).tolist() == (2 * K).tolist()
    assert lw.fit(K, 2 * K, 1)(K[:, None]).shape == (20, 1)


def test_indexes_that_disagree_are_an_error():
    x = pd.Series(K * 1.0)
    fit = lw.fit(x, 2 * x, 1)
    other = x[::-1]
    for call in (
        lambda: lw.fit(x, other, 1),
        lambda: lw.fit(x.to_frame(), other, 1),
        lambda: lw.fit({"a": x, "b": other}, K, 1),
        lambda: lw.fit(K, x, 1, weights=other),
        lambda: lw.fit(x.to_xarray(), other.to_xarray(), 1),
        lambda: lw.select(x, x, sigma=other),
        lambda: fit.residuals(x, other),
        lambda: fit.diagnostics(x, other),
        lambda: fit.interval(x, kind="prediction", weights=other),
    ):
        with pytest.raises(ValueError, match=r"indexes .* differ: position 0 is labelled 0 and 19"):
            call()
    assert lw.fit(other.index, other, 1).coef.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.Series([1, 2, "n/a"]), "row 2 is 'n/a'"),
        (pd.Series(["1", "2", "3"]), "row 0 is '1'"),
        (pl.Series(["1", "2", "3"]), "row 0 is '1'"),
        ([1, None, 2j], "row 2 is 2j"),
        (np.array([1, 2, 3j]), "complex128"),
    ],
)
def test_text_and_complex_values_are_refused(column, message):
    with pytest.raises(TypeError, match=message):
        lw.fit([1, 2, 3], column, 1)


@pytest.mark.parametrize("rows", [30, 3000, 6000])
@pytest.mark.parametrize(
    "dtypes", ["f8 f8", "f4 f4", "i8 i8", "f8 i8", "f4 ?", "u8 i1", "f8 Int64"]
)
def test_a_frame_gives_what_its_columns_do(rows, dtypes):
    rng = np.random.default_rng(rows)
    first, second = dtypes.split()
    b = rng.integers(0, 2, rows) + (2**60 if second in ("i8", "Int64") else 0)
    columns = {
        "a": pd.Series(rng.integers(0, 99, rows), dtype=first),
        "b": pd.Series(b).astype(second),
    }
    y = pd.Series(rng.normal(size=rows))
    expected = lw.fit(columns, y, 1)
    for frame in (pd.DataFrame(columns), pd.DataFrame(columns, copy=False)):
        fit = lw.fit(frame, y, 1)
        assert (fit.names, fit.coef.tolist()) == (expected.names, expected.coef.tolist())
        for points in (frame, frame[["b", "a"]]):
            assert np.array_equal(fit(points), expected(columns))
        with pytest.raises(ValueError, match="indexes of a and y differ"):
            lw.fit(frame, y[::-1], 1)


@pytest.mark.parametrize("rows", [30, 6000])
@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", "Float64"])
def test_a_frame_of_one_column_with_a_null_far_down(dtype, rows):
    start = 0 if dtype == "Float64" else 2**60
    x = pd.DataFrame({"a": pd.array([*range(start, start + rows - 1), None], dtype)})
    fit = lw.fit(x, 3 * np.arange(rows), 1, nan_policy="omit")
    assert (fit.n, fit.coef[1], fit.names[1]) == (rows - 1, 3, "a")
    np.testing.assert_allclose(fit(x), np.r_[3 * np.arange(rows - 1), np.nan], atol=1e-20)


def test_a_lazy_frame_is_refused_without_being_run():
    with pytest.raises(ValueError, match="x must have shape"):
        lw.fit(pl.LazyFrame({"a": K}), K, 1)


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array, xr.DataArray])
def test_columns_are_read_in_place(wrap):
    column = wrap(np.arange(5000.0))
    (x,), y, settings = read_dataset({"x": column}, column, column, None, None)
    assert all(np.shares_memory(read, np.asarray(column)) for read in (x, y, settings.weights))


def test_categories_of_y_are_its_values():
    y = pd.Series(WITH_GAP, dtype="category")
    assert lw.fit(K, y, 1, nan_policy="omit").coef.tolist() == [0, 3]
