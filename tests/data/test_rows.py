"""The rules for rows: types, weights, missing values and bad input."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample

K = np.arange(20.0)


def replaced(values, row, value):
    values = np.array(values, dtype=float)
    values[row] = value
    return values


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "g", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">f8", ">f4", ">i4"]
)
def test_every_real_dtype_is_read_as_float64(dtype):
    rng = np.random.default_rng(0)
    low = 0 if dtype.startswith("u") else -100
    x, y, w = (rng.uniform(start, 100, 5000).astype(dtype) for start in (low, low, 1))
    expected = lw.fit(x.astype(float), y.astype(float), 3, weights=w.astype(float))
    fit = lw.fit(x, y, 3, weights=w)
    assert np.array_equal(fit.coef, expected.coef)
    assert np.array_equal(fit(x), expected(x.astype(float)))


def test_strides_alignment_and_sequences_do_not_matter():
    x, y, _ = sample(0, 5000)
    expected = lw.fit(x, y, 2).coef
    records = np.zeros(5000, dtype=[("flag", "u1"), ("x", "f8")])
    records["x"] = x
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    forms = [np.repeat(x, 3)[::3], x[::-1].copy()[::-1], records["x"], unaligned]
    for form in [*forms, x.tolist(), tuple(x), x.astype(object)]:
        assert np.array_equal(lw.fit(form, y, 2).coef, expected)
    assert lw.fit(range(20), np.broadcast_to(2.5, 20), 1).coef.tolist() == [2.5, 0]


def test_callers_arrays_are_untouched(method):
    x, y, w = sample(0, 5000, weight_kind="mild")
    y[7], w[9] = np.nan, 0
    before = np.array([x, y, w])
    lw.fit(x, y, 3, weights=w, nan_policy="omit", method=method)
    assert np.array_equal([x, y, w], before, equal_nan=True)


def test_zero_weights_delete_their_rows(method):
    x, y, w = sample(1, 6000, weight_kind="mild")
    kept = (np.arange(6000) % 2 == 0) & (np.arange(6000) > 2500)
    x[~kept], y[~kept], w[~kept] = 1e300, np.nan, 0
    fit = lw.fit(x, y, 2, weights=w, method=method)
    expected = exact.polynomial_fit(x[kept], y[kept], 2, w[kept])
    assert (fit.n, fit.dof) == (kept.sum(), kept.sum() - 3)
    assert digits(fit.coef, expected.coef) >= 15
    assert digits(fit.stderr, expected.stderr) >= 14


def test_weights_that_grow_along_the_rows(method):
    x, y, _ = sample(1, 6000)
    w = np.geomspace(1e-30, 1e30, 6000)
    fit = lw.fit(x, y, 2, weights=w, method=method)
    assert digits(fit.coef, exact.polynomial_fit(x, y, 2, w).coef) >= 15


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_sigma_gives_the_same_curve_and_an_unscaled_covariance(unit, method):
    x, y, spread = sample(2, 3000, weight_kind="mild")
    sigma = np.sort(spread) * unit
    expected = exact.polynomial_fit(x, y * unit, 2, 1 / exact.decimals(sigma) ** 2)
    fit = lw.fit(x, y * unit, 2, sigma=sigma, method=method)
    assert digits(fit.coef, expected.coef) >= 15.5
    assert digits(fit.stderr, [float(v.sqrt()) for v in expected.unscaled_cov.diagonal()]) >= 14
    assert digits(fit.rss, float(expected.rss)) >= 15


@pytest.mark.parametrize(
    "y", [replaced(1.5 * K, 4, np.nan), np.ma.masked_equal(replaced(1.5 * K, 4, 999), 999)]
)
def test_missing_values_are_refused_or_left_out(y):
    with pytest.raises(ValueError, match=r"y is missing .* at row 4"):
        lw.fit(K, y, 1)
    for options in ({"nan_policy": "omit"}, {"weights": K != 4}):
        fit = lw.fit(K, y, 1, **options)
        assert (fit.coef.tolist(), fit.n) == ([0, 1.5], 19)


@pytest.mark.parametrize("threads", [1, 7])
def test_the_first_bad_row_is_the_one_named(threads):
    x, y, _ = sample(3, 1_000_000)
    y[[654_321, 900_000]] = np.nan
    x[654_322] = np.inf
    with pytest.raises(ValueError, match="row 654321"):
        lw.fit(x, y, 5, threads=threads)


BAD_ROWS = [
    ({"y": K[:19]}, ValueError, "x has 20 values and y has 19"),
    ({"weights": [1, 2]}, ValueError, "weights has 2 values and y has 20"),
    ({"x": [], "y": []}, ValueError, "empty"),
    ({"x": replaced(K, 3, np.nan)}, ValueError, r"x is missing \(NaN\) at row 3"),
    ({"x": replaced(K, 19, np.inf)}, ValueError, "x is inf at row 19"),
    ({"y": replaced(K, 0, -np.inf), "nan_policy": "omit"}, ValueError, "y is -inf at row 0"),
    ({"weights": replaced(K, 5, -1)}, ValueError, "weights is -1 at row 5.*negative"),
    ({"weights": replaced(K, 5, np.inf)}, ValueError, "weights is inf at row 5"),
    ({"weights": replaced(K, 5, np.nan)}, ValueError, "weights is missing"),
    ({"weights": 0 * K}, ValueError, "0 rows to fit"),
    ({"y": K * np.nan, "nan_policy": "omit"}, ValueError, "0 rows to fit"),
    ({"sigma": K}, ValueError, "sigma is 0 at row 0.*positive"),
    ({"sigma": K + 1, "weights": K}, ValueError, "not both"),
    ({"y": K + 1j}, TypeError, "y must hold real numbers.*complex"),
    ({"x": list("abcdefghijklmnopqrst")}, TypeError, "x must hold real numbers"),
    ({"y": K.reshape(4, 5)}, ValueError, r"y must be one-dimensional.*\(4, 5\)"),
    ({"nan_policy": "drop"}, ValueError, "nan_policy.*'drop'"),
    ({"threads": 0}, ValueError, "threads.*0"),
    ({"threads": 1.5}, TypeError, "threads.*1.5"),
]


@pytest.mark.parametrize(("changes", "error", "message"), BAD_ROWS)
def test_bad_rows_get_a_clear_error(changes, error, message):
    arguments = {"x": K, "y": K, **changes}
    with pytest.raises(error, match=message):
        lw.fit(**arguments, model=1)
    with pytest.raises(error, match=message):
        lw.select(**arguments)


@pytest.mark.parametrize("method", ["auto", "qr", "sums"])
@pytest.mark.parametrize(
    ("x", "model", "message"),
    [
        (np.full(20, 3), 1, "1 distinct value where a polynomial of degree 1 needs 2"),
        (np.arange(9000) % 3 * 0.1, 3, r"3 distinct values .* needs 4, so the term x\^3"),
        ([1, 2], 5, "2 distinct values .* needs 6"),
        ([0, 0, 2, 2], lw.Polynomial(2, intercept=False), "1 distinct nonzero value"),
        ([0, 0], lw.Polynomial(1, intercept=False), "0 distinct nonzero values"),
    ],
)
def test_too_few_distinct_x(x, model, message, method):
    with pytest.raises(lw.RankError, match=message):
        lw.fit(x, np.arange(len(x)), model, method=method)
    assert issubclass(lw.RankError, ValueError)


def test_neighbouring_floats_are_distinct(method):
    x = 1 + np.arange(4) * 2.0**-52
    assert lw.fit(x, [3, 1, 4, 1], 3, method=method)(x).tolist() == [3, 1, 4, 1]


@pytest.mark.parametrize(
    ("degree", "error", "message"),
    [
        (-1, ValueError, "negative, got -1"),
        (10**9, ValueError, "1000000000 is above the limit of 1000"),
        (10**30, ValueError, "out of range"),
        (2.5, TypeError, "integer, got 2.5"),
        ("2", TypeError, "integer, got '2'"),
        (True, TypeError, "integer, got True"),
    ],
)
def test_bad_degrees_are_refused_before_any_row_is_read(degree, error, message):
    endless = np.broadcast_to(1.0, 10**12)
    with pytest.raises(error, match=message):
        lw.fit(endless, endless, degree)


def test_bad_methods():
    with pytest.raises(ValueError, match=r"method.*'svd'"):
        lw.fit(K, K, 1, method="svd")
    with pytest.raises(ValueError, match="up to 50, got 60"):
        lw.fit(np.arange(99), np.arange(99), 60, method="sums")
