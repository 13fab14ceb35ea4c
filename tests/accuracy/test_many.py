"""Many fits in one call equal the separate fits, which other tests hold to exact arithmetic."""

import datetime as dt
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import X_KINDS, random_case, sample

K = np.arange(20)
WAVES = lw.Polynomial(1) + lw.Fourier(0.9)
MODELS = [
    lw.Polynomial(0),
    lw.Polynomial(1),
    lw.Polynomial(4),
    lw.Polynomial(2, intercept=False),
    WAVES,
    lw.Spline([-1, 0, 1], 2),
    lw.Functions(np.cos, np.sin, np.ones_like),
]


def assert_is_the_separate_fit(fits, index, x, y, **options):
    try:
        alone = lw.fit(x, y, fits.model, nan_policy="omit", **options)
    except ValueError:
        assert not fits.ok[index]
        assert np.isnan([*fits.coef[index], *fits.stderr[index], fits.rss[index]]).all()
        return None
    assert (fits.ok[index], fits.status[index], fits.n[index]) == (True, "ok", alone.n)
    for fit in (fits[index], None):
        for name in ("coef", "stderr", "rss"):
            ours = getattr(fits, name)[index] if fit is None else getattr(fit, name)
            # Where a coefficient is truly zero, a single fit leaves its rounding.
            zeros = 1e-28 * abs(alone.coef).max() * (ours == 0) if name == "coef" else 0
            assert np.isclose(ours, getattr(alone, name), 1e-13, zeros, equal_nan=True).all(), name
    np.testing.assert_allclose(fits.r2[index], alone.r2, atol=1e-13)
    return alone


@pytest.mark.parametrize("weighting", [None, "weights", "sigma"])
@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_series(model, shared, weighting):
    rng = np.random.default_rng(0)
    x, w = rng.uniform(-1, 1, (37, 150)), rng.uniform(0.5, 9, (37, 150))
    if shared:
        x[:], w[:] = x[0], w[0]
    y = np.sin(3 * x) + rng.normal(0, 0.1, x.shape)
    y[20:][rng.random((17, 150)) < 0.1] = np.nan
    for axis in (1, 0):
        lay = (lambda a: a) if axis else (lambda a: a.T.copy())
        given = (lambda a: a[0]) if shared else lay
        options = {weighting: given(w)} if weighting else {}
        fits = lw.fit_many(given(x), lay(y), model, axis=axis, **options)
        for i in range(37):
            options = {weighting: w[i]} if weighting else {}
            alone = assert_is_the_separate_fit(fits, i, x[i], y[i], **options)
            assert digits(fits([0.2, 0.5])[i], alone([0.2, 0.5])) >= 13


@pytest.mark.parametrize("seed", range(100))
def test_hard_data_through_all_three_calls(seed):
    kinds, degree, _ = random_case(seed)
    degree, n = degree % 11, kinds["n"]
    x, y, w = zip(*(sample([seed, i], **kinds) for i in range(9)), strict=True)
    x, y, w = np.array(x), np.array(y), np.ones((9, n)) if w[0] is None else np.array(w)
    weights = None if kinds["weight_kind"] == "none" else w
    flat = {"weights": None if weights is None else w.ravel()}
    with warnings.catch_warnings(action="ignore", category=lw.AccuracyWarning):
        many = lw.fit_many(x, y, degree, weights=weights)
        groups = lw.fit_groups(x.ravel(), y.ravel(), degree, by=np.arange(9).repeat(n), **flat)
        rolling = lw.fit_rolling(x.ravel(), y.ravel(), degree, window=n, **flat)
        for i in range(9):
            for fits in (many, groups):
                assert_is_the_separate_fit(
                    fits, i, x[i], y[i], weights=None if weights is None else w[i]
                )
        # Windows report the residuals of noise-free data as zero.
        if kinds["y_kind"] not in ("exact_line", "rounded_parabola"):
            for end in range(n, 9 * n, 1 + n // 4):
                rows = slice(end - n, end)
                own = None if weights is None else w.ravel()[rows]
                assert_is_the_separate_fit(
                    rolling, end - 1, x.ravel()[rows], y.ravel()[rows], weights=own
                )


@pytest.mark.parametrize("x_kind", X_KINDS)
def test_series_against_exact_arithmetic(x_kind):
    x, _, _ = sample(0, 40, x_kind)
    y = np.random.default_rng(0).normal(size=(16, 40))
    fits, truth = lw.fit_many(x, y, 3), exact.polynomial_fit(x, y[5], 3)
    assert digits(fits.coef[5], truth.coef) >= 14.5
    assert digits(fits.stderr[5], truth.stderr) >= 13


@pytest.mark.parametrize("axis", range(-1, 3))
@pytest.mark.parametrize("dtype", ["f8", "f4", ">i2"])
def test_any_axis_type_and_mask(dtype, axis):
    rng = np.random.default_rng(0)
    y = np.ma.array(
        rng.integers(99, size=(9, 10, 11)).astype(dtype), mask=rng.random((9, 10, 11)) < 0.1
    )
    x = np.datetime64("2024-01-01T00:00:00.000000001") + K[: y.shape[axis]] * np.timedelta64(1, "D")
    for values in (y, y.data):
        fits = lw.fit_many(x, values, 1, axis=axis, time_unit="D")
        series = np.moveaxis(values, axis, -1)
        assert fits.coef.shape == (*series.shape[:-1], 2) == fits(x[:2]).shape
        for index in np.ndindex(fits.shape):
            assert_is_the_separate_fit(fits, index, x, series[index], time_unit="D")


def test_several_inputs_shared_or_not():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(5, 30, 2)), rng.normal(size=(5, 30))
    for given, own in [(x, x[3]), (x[0], x[0]), (pd.DataFrame(x[0], columns=["a", "b"]), x[0])]:
        fits = lw.fit_many(given, y, 2)
        assert_is_the_separate_fit(fits, 3, own, y[3])
    assert fits.names == fits[0].names == ("1", "a", "b", "a^2", "a*b", "b^2")


def test_a_shared_design_is_made_once():
    calls = []

    def counted(x):
        calls.append(len(x))
        return x

    y = np.random.default_rng(0).normal(size=(200, 20))
    lw.fit_many(K, y, lw.Functions(counted))
    assert len(calls) < 12


@pytest.mark.parametrize(
    "model", [lw.Polynomial(1), lw.Polynomial(0) + lw.Functions(np.sqrt)], ids=repr
)
def test_a_series_that_cannot_be_fitted_spoils_no_other(model):
    rng = np.random.default_rng(0)
    x, y, w = np.tile(K + 1.0, (20, 1)), rng.normal(size=(20, 20)), np.ones((20, 20))
    before = lw.fit_many(x, y, model, weights=w)
    y[1], y[2, 1:], x[3], w[4], y[5] = np.nan, np.nan, 3, 0, 0.1
    fits = lw.fit_many(x, y, model, weights=w)
    assert fits.status[1:5].tolist() == [
        "no usable rows",
        "fewer rows than terms",
        "too few distinct x, or dependent terms",
        "no usable rows",
    ]
    assert fits.n[:5].tolist() == [20, 0, 1, 20, 0]
    assert np.isnan(fits.coef[1:5]).all()
    assert np.isnan(fits(2.0)).tolist() == (~fits.ok).tolist() == [fit is None for fit in fits]
    assert fits.coef[5].tolist() == [0.1, 0]
    assert fits.coef[6:].tolist() == before.coef[6:].tolist()
    with pytest.raises(ValueError, match="no fit at 2: fewer rows"):
        fits[2]
    with pytest.raises(IndexError):
        fits[20]


def test_nothing_to_fit():
    assert lw.fit_many(K, np.empty((0, 20)), 1).coef.shape == (0, 2)
    assert set(lw.fit_many([], np.empty((30, 0)), 1).status) == {"no usable rows"}
    assert lw.fit_groups([], [], 1, by=[]).coef.shape == (0, 2)
    assert not lw.fit_rolling(K, K, 1, window=21).ok.any()
    assert lw.fit_many(K, 2 * K, 1)[()].coef.tolist() == [0, 2]


def test_bad_input_is_an_error():
    y = np.ones((30, 20))
    spoilt = np.where(np.arange(600).reshape(30, 20) == 344, np.inf, y)
    flat = np.arange(600), spoilt.ravel()
    for call, message in [
        (lambda: lw.fit_many(K, spoilt, 1), "in series 17, y is inf at row 4"),
        (
            lambda: lw.fit_many(K, y, 1, weights=2 - np.minimum(spoilt, 3)),
            "series 17, weights is -1 at row 4",
        ),
        (lambda: lw.fit_many(K, y, 1, sigma=1.0 * (spoilt == 1)), "series 17, sigma is 0 at row 4"),
        (
            lambda: lw.fit_many(K, np.ma.masked_invalid(spoilt), 1, nan_policy="raise"),
            "17, y is missing",
        ),
        (lambda: lw.fit_many(K, y, 1, axis=0), "each of the 30 rows"),
        (lambda: lw.fit_many(K, y, 1, axis=2), "axis 2 is out of bounds"),
        (lambda: lw.fit_groups(*flat, 1, by=flat[0] % 9), "^y is inf at row 344"),
        (lambda: lw.fit_groups(K, K, 1, by=K[1:]), "by has 19 values"),
        (
            lambda: lw.fit_groups(K, K, 1, by=[None, *K[1:]], nan_policy="raise"),
            "by is missing at row 0",
        ),
        (lambda: lw.fit_groups(K, pd.Series(K), 1, by=pd.Series(K)[::-1]), "indexes of y and by"),
        (lambda: lw.fit_rolling(*flat, 1, window=5), "^y is inf at row 344"),
        (lambda: lw.fit_rolling(K, K, 2, window=2), "at least the model's 3 terms, got 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


NUMBERS = np.random.default_rng(0).integers(-100, 100, 6000) // 10 * 10
WORDS = [f"k{number + 500}" for number in NUMBERS]


@pytest.mark.parametrize(
    "by",
    [
        NUMBERS.astype(np.int8),
        NUMBERS * 10**15,
        NUMBERS / 4,
        NUMBERS.astype("M8[D]"),
        WORDS,
        pd.Series(WORDS),
        pd.Categorical(WORDS, [*sorted(set(WORDS))[::-1], "unused"]),
        pl.Series(WORDS),
        pl.Series(WORDS, dtype=pl.Categorical),
        pl.Series(NUMBERS.astype("M8[D]")),
    ],
    ids=lambda by: f"{type(by).__name__} {getattr(by, 'dtype', '')}",
)
def test_groups_by_any_key(by):
    x, y, w = sample(0, 6000, "unix_times", weight_kind="mild")
    fits = lw.fit_groups(x, y, 2, by=by, weights=w)
    few = lw.fit_groups(x[:500], y[:500], 0, by=by[:500])
    assert list(few.keys) == list(fits.keys)
    order = slice(None, None, -1 if isinstance(by, pd.Categorical) else 1)
    assert few.n.tolist() == np.unique(NUMBERS[:500], return_counts=True)[1].tolist()[order]
    assert list(fits.keys) == sorted(set(np.asarray(by)))[order]
    for i, number in enumerate(range(-100, 100, 10)[order]):
        rows = number == NUMBERS
        assert_is_the_separate_fit(fits, i, x[rows], y[rows], weights=w[rows])
    assert fits.of(fits.keys[3]).n == fits.n[3]


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series])
@pytest.mark.parametrize("keys", [("b", "a", "c"), (2, 1, 3)])
def test_missing_keys_and_one_bad_group(keys, wrap):
    b, a, c = keys
    fits = lw.fit_groups(K[:6], [0, 2, 99, 6, 8, 1], 1, by=wrap([b, a, None, b, a, c]))
    assert (fits.keys.tolist(), fits.ok.tolist()) == ([a, b, c], [True, True, False])
    for frame in (pd.DataFrame, pl.DataFrame):
        table = frame(fits.table())
        assert list(table["coef x"])[:2] == [2, 2]
        assert list(table["status"])[2] == "fewer rows than terms"


@pytest.mark.parametrize("model", [2, WAVES], ids=repr)
def test_very_uneven_groups(model):
    sizes = [150_000, 0, 1, 5, 2000, *range(3, 300, 7)]
    by = np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))
    x, y, _ = sample(0, len(by))
    y = np.ma.array(y, mask=np.arange(len(y)) % 11 == 0)
    fits = lw.fit_groups(x, y, model, by=by)
    for i, key in enumerate(fits.keys):
        assert_is_the_separate_fit(fits, i, x[by == key], y[by == key])


@pytest.mark.parametrize("weighting", [None, "weights", "sigma"])
@pytest.mark.parametrize("window", [7, 40, 300])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_windows(model, window, weighting):
    x, y, w = sample(0, 800, weight_kind="mild")
    y[np.arange(800) % 13 == 0], y[350] = np.nan, 1e20
    fits = lw.fit_rolling(x, y, model, window=window, **({weighting: w} if weighting else {}))
    assert set(fits.status[: window - 1]) == {"incomplete window"}
    at_zero = fits(0.0)
    for end in range(window, 801, 3):
        rows = slice(end - window, end)
        options = {weighting: w[rows]} if weighting else {}
        alone = assert_is_the_separate_fit(fits, end - 1, x[rows], y[rows], **options)
        with warnings.catch_warnings(action="ignore", category=lw.ExtrapolationWarning):
            if alone:
                assert digits([fits.value[end - 1], at_zero[end - 1]], alone([x[end - 1], 0])) >= 12


@pytest.mark.parametrize("window", [9, 60])
def test_the_slope_at_the_end_of_each_window(window):
    x, y, _ = sample(0, 200)
    cubic, waves = (lw.fit_rolling(x, y, model, window=window) for model in (3, WAVES))
    ends, speed = slice(window - 1, None), 2 * np.pi / 0.9
    _, b, c, d = cubic.coef.T
    np.testing.assert_allclose(cubic.slope[ends], (b + 2 * c * x + 3 * d * x**2)[ends], atol=1e-12)
    _, b, s, c = waves.coef.T
    expected = b + speed * (s * np.cos(speed * x) - c * np.sin(speed * x))
    np.testing.assert_allclose(waves.slope[ends], expected[ends], atol=1e-12)


@pytest.mark.parametrize("as_times", [False, True])
@pytest.mark.parametrize("outlier", [1e20, 1e200])
def test_a_rolling_line_on_times_forgets_an_outlier(outlier, as_times):
    x, y = 1.7e9 + K, 0.5 * K
    if as_times:
        x = [dt.datetime.fromtimestamp(t, dt.UTC) for t in x]
    y[7] = outlier
    fits = lw.fit_rolling(x, y, 1, window=5)
    clean = (K >= 4) & ((K < 7) | (K >= 12))
    assert set(fits.coef[clean, 1]) == set(fits.slope[clean]) == {0.5}
    assert fits.value[clean].tolist() == y[clean].tolist()
    assert fits.stderr[clean].max() < 1e-15


def test_a_far_row_does_not_hide_the_noise_of_its_window():
    x, y, _ = sample(0, 60)
    x[30] = y[30] = 1e15
    fits = lw.fit_rolling(x, y, 1, window=10)
    for end in range(10, 61):
        assert_is_the_separate_fit(fits, end - 1, x[end - 10 : end], y[end - 10 : end])


def test_results_outlive_the_data_and_do_not_depend_on_threads():
    x, y, _ = sample(0, 200_000, "unix_times")
    calls = [
        lambda **options: lw.fit_many(x.reshape(-1, 50), y.reshape(-1, 50), 2, **options),
        lambda **options: lw.fit_groups(x, y, 2, by=np.arange(200_000) % 999, **options),
        lambda **options: lw.fit_rolling(x, y, 2, window=77, **options),
    ]
    results = [[call(threads=threads) for threads in (1, 2, 7)] for call in calls]
    x[:] = y[:] = 0
    for fits in results:
        assert len({each.coef.tobytes() + each.stderr.tobytes() for each in fits}) == 1
        assert digits(fits[0][-1].coef, fits[0].coef[-1]) >= 14


@pytest.mark.once
def test_lazily_through_xarray():
    cube = xr.DataArray(
        da.from_array(np.outer(K, range(12)).reshape(20, 3, 4), (20, 2, 2)),
        {"time": K},
        ["time", "a", "b"],
    )
    slope = xr.apply_ufunc(
        lambda t, y: lw.fit_many(t, y, 1).coef[..., 1],
        cube.time,
        cube,
        input_core_dims=[["time"], ["time"]],
        dask="parallelized",
        output_dtypes=[float],
    )
    assert slope.chunks == ((2, 1), (2, 2))
    assert slope.to_numpy().ravel().tolist() == [*range(12)]


def test_windows_in_which_x_is_stuck():
    x = np.clip(np.arange(100), 20, 70)
    fits = lw.fit_rolling(x, np.sin(np.arange(100)), 1, window=10)
    assert np.flatnonzero(fits.ok).tolist() == [*range(21, 79)]
    assert fits.status[15] == "too few distinct x, or dependent terms"


@pytest.mark.parametrize(
    "model", [0, 3, lw.Polynomial(1) + lw.Fourier(7, 2), lw.Spline([0, 9, 99])]
)
@pytest.mark.parametrize("own_x", [False, True])
def test_all_curves_at_once_are_the_curves_one_by_one(model, own_x):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(5, 30, (60, 40) if own_x else 40), rng.normal(7, 1, (60, 40))
    y[3], y[9, 5], y[20], y[30:35] = np.nan, np.nan, 2, y[30:35] * 1e-90
    fits = lw.fit_many(x, y, model)
    for points in ([15, np.nan, 16], np.linspace(5, 30, 5000), [40.0, 6], []):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = fits(points)
            together = [str(warning.message) for warning in caught]
            expected = [fit(points) if fit else np.multiply(points, np.nan) for fit in fits]
        np.testing.assert_allclose(found, expected, rtol=3e-16)
        leverages = [float(str(warning.message).split()[-1][:-1]) for warning in caught]
        assert len(together) == bool(caught)
        assert not caught or leverages[0] == max(leverages)


def test_all_curves_at_once_over_times():
    days = np.datetime64("2024-01-01", "ns") + np.arange(400).astype("m8[D]").reshape(20, 20).T
    fits = lw.fit_many(days, np.random.default_rng(0).normal(size=(20, 20)), 1)
    assert fits(days[5, 3:9]).tolist() == [fit(days[5, 3:9]).tolist() for fit in fits]


@pytest.mark.parametrize("turn", [0, 1, 2048 * 24, 2048 * 49])
def test_groups_that_are_in_order_or_nearly(turn):
    x, y, _ = sample(0, 2048 * 98)
    by = np.roll(np.r_[np.arange(len(x) - 7) // 999, [np.nan] * 7], turn)
    fits = lw.fit_groups(x, y, 1, by=by)
    assert fits.n.tolist() == [999] * 200 + [897]
    for i in (0, 100, 151, 200):
        assert_is_the_separate_fit(fits, i, x[by == i], y[by == i])


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("window", [8, 13, 40])
def test_rolling_regression_on_several_inputs(window, offset):
    rng = np.random.default_rng(window)
    x, y = rng.normal([0, offset, 3], size=(150, 3)), rng.normal(offset, size=150)
    y[70], y[100], x[120, 0] = np.nan, 1e15, 1e9
    fits = lw.fit_rolling(x, y, 1, window=window)
    for end in range(window, 151, 3):
        rows = np.flatnonzero(~np.isnan(y[:end]) & (np.arange(end) >= end - window))
        truth = exact.linear_fit(np.c_[np.ones(len(rows)), x[rows]], y[rows])
        value = truth.exact_coef @ exact.decimals(np.r_[1, x[end - 1]])
        assert digits(fits.coef[end - 1], truth.coef) >= 14
        assert digits(fits.stderr[end - 1], truth.stderr) >= 12
        assert digits(fits.value[end - 1], float(value)) >= 14
