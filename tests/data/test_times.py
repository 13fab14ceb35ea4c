"""Times, durations and integers too large for float64."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import leastwise as lw
from tests import exact
from tests.exact import digits

K = np.arange(20)
DAYS = np.datetime64("2024-01-01") + K.astype("m8[D]")
INDEX = pd.DatetimeIndex(DAYS)
TOKYO = dt.timezone(dt.timedelta(hours=9))
FORMS = {
    "days": DAYS,
    "nanoseconds": DAYS.astype("M8[ns]"),
    "quarter hours": DAYS.astype("M8[15m]"),
    "big-endian": DAYS.astype(">M8[s]"),
    "scalars": list(DAYS),
    "dates": DAYS.tolist(),
    "datetimes": DAYS.astype("M8[us]").tolist(),
    "zoned datetimes": list(INDEX.tz_localize("UTC").tz_convert(TOKYO).to_pydatetime()),
    "timestamps": list(INDEX),
    "pandas index": INDEX,
    "pandas": pd.Series(INDEX),
    "pandas zoned": pd.Series(INDEX.tz_localize("UTC").tz_convert(TOKYO)),
    "pandas periods": INDEX.to_period("D"),
    "pandas arrow": pd.Series(INDEX.tz_localize("UTC")).astype("timestamp[us, +09:00][pyarrow]"),
    "pandas arrow dates": pd.Series(DAYS.tolist(), dtype="date32[pyarrow]"),
    "polars dates": pl.Series(DAYS),
    "polars zoned": pl.Series(INDEX.tz_localize("UTC")).dt.convert_time_zone("Asia/Tokyo"),
    "arrow": pa.array(DAYS),
    "xarray": xr.DataArray(INDEX),
}


@pytest.mark.parametrize("form", FORMS)
def test_dates_in_any_form(form):
    fit = lw.fit(FORMS[form], 1.5 * K, 1, time_unit="D")
    assert fit.coef.tolist() == [-1.5 * 19723, 1.5]
    assert digits([fit(DAYS), fit(FORMS[form])], 1.5 * K) == 16
    assert lw.select(FORMS[form], 1.5 * K, time_unit="D").best.coef.tolist() == fit.coef.tolist()


def test_a_fit_remembers_its_unit():
    fit = lw.fit(DAYS, 1.5 * K, 1, time_unit="h")
    noon = "2024-01-03T12:00"
    for when in (np.datetime64(noon), pd.Timestamp(noon), dt.datetime.fromisoformat(noon)):
        assert fit(when) == 3.75
    assert fit(dt.datetime(2024, 1, 3, 21, tzinfo=TOKYO)) == 3.75
    assert "x counts hours since 1970-01-01 UTC" in fit.summary()
    assert lw.fit(DAYS, 86400 * K, 1).coef[1] == 1


def test_months_are_the_days_on_which_they_start():
    months = np.datetime64("1500-01") + K.astype("m8[M]")
    days = months.astype("M8[D]").astype(int)
    assert lw.fit(months, days, 1, time_unit="D").coef.tolist() == [0, 1]


@pytest.mark.parametrize(
    "x",
    [
        K.astype("m8[m]"),
        [dt.timedelta(minutes=int(k)) for k in K],
        pl.Series(K * 60000).cast(pl.Duration("ms")),
    ],
    ids=["numpy", "python", "polars"],
)
def test_durations(x):
    assert lw.fit(x, 3 + 120 * K, 1).coef.tolist() == [3, 2]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("dtype", "start", "unit"),
    [
        ("M8[ns]", 1_700_000_000_123_456_789, 10**9),
        ("i8", -(2**62) + 1, 1),
        ("u8", 2**64 - 10**6, 1),
    ],
)
def test_ticks_are_shifted_before_they_are_rounded(dtype, start, unit, intercept, method):
    rng = np.random.default_rng(0)
    ticks = [start + int(step) for step in rng.integers(0, 5000, 40)]
    x, y = np.array(ticks, dtype), rng.normal(size=40)
    truth = exact.polynomial_fit([Decimal(t) / unit for t in ticks], y, 3, intercept=intercept)
    fit = lw.fit(x, y, lw.Polynomial(3, intercept), method=method)
    assert digits(fit.coef, truth.coef) >= 14.5
    assert digits(fit.stderr, truth.stderr) >= 13
    assert truth.curve_digits(fit(x)) >= 14.5
    assert fit(x[0]) == fit(x)[0]


def test_a_stray_time_costs_the_others_nothing():
    ticks = np.append(0, 1_700_000_000_000_000_001 + K * 7)
    y = np.cos(np.arange(21))
    fit = lw.fit(ticks.astype("M8[ns]"), y, 2, time_unit="ns")
    assert digits(fit.coef, exact.polynomial_fit(ticks, y, 2).coef) >= 14


def test_large_integers_in_y():
    y = 2**62 + 1 + 3 * K
    with pytest.warns(lw.AccuracyWarning, match="curve"):  # float64 cannot hold the fitted values
        fit = lw.fit(K, y, 1)
    assert fit.coef.tolist() == [2.0**62, 3]
    assert digits(fit.residuals(K, y), 0) == 16


def test_one_clock_against_another():
    seconds = np.datetime64("2024-01-01", "ns") + (K * 1000).astype("m8[s]")
    drifting = seconds + (K * 7 + K % 2).astype("m8[ns]")
    x, y = (exact.decimals(t.astype(np.int64)) / 10**9 for t in (seconds, drifting))
    truth = exact.polynomial_fit(x, y, 1)
    fit = lw.fit(seconds, drifting, 1, sigma=np.timedelta64(2, "ns"))
    assert digits(fit.coef[1], truth.coef[1]) >= 15
    assert digits(fit.rss, float(truth.rss) / 4e-18) >= 2
    assert digits(fit(seconds), exact.floats(truth.fitted)) >= 15


def test_periods_and_knots_as_times():
    rng = np.random.default_rng(0)
    ticks = np.sort(1_700_000_000_123_456_789 + rng.integers(0, 10**15, 200))
    x, y, knots = ticks.astype("M8[ns]"), rng.normal(size=200), ticks[[0, 70, 130, -1]]
    waves = exact.fourier(ticks, 86_400_000_000_007, 2)
    truth = exact.linear_fit(np.hstack([exact.b_splines(ticks, knots, 2), waves]), y)
    period = pd.Timedelta(days=1, nanoseconds=7)
    fit = lw.fit(x, y, lw.Spline(knots.astype("M8[ns]"), 2) + lw.Fourier(period, 2), time_unit="W")
    assert digits(fit.coef, truth.coef) >= 14.5
    with pytest.raises(ValueError, match=r"x is 2030-01-02T03:04:00 at row 0, outside"):
        fit(dt.datetime(2030, 1, 2, 3, 4))


def test_bare_numbers_need_an_explicit_unit():
    y = np.sin(K)
    for bare, timed in [
        (lw.Fourier(7.25), lw.Fourier(dt.timedelta(days=7.25))),
        (lw.Spline([19723, 19730, 19742]), lw.Spline(DAYS[[0, 7, -1]])),
    ]:
        expected = lw.fit(K + 19723, y, bare).coef
        assert digits(lw.fit(DAYS, y, bare, time_unit="D").coef, expected) >= 15
        assert digits(lw.fit(DAYS, y, timed).coef, expected) >= 15
        with pytest.raises(ValueError, match="time_unit"):
            lw.fit(DAYS, y, bare)
        with pytest.raises(ValueError, match="x holds numbers"):
            lw.fit(K, y, timed)


def test_functions_see_times_in_the_unit():
    model = lw.Functions(lambda t: (t - 19723) ** 2)
    assert lw.fit(DAYS, 2 * K**2, model, time_unit="D").coef.tolist() == [2]


def test_times_beside_numbers():
    frame = pd.DataFrame({"day": INDEX, "dose": K**2 % 7})
    fit = lw.fit(frame, 1.5 * K + 2 * frame.dose, 1, time_unit="D")
    assert fit.coef.tolist() == [-1.5 * 19723, 1.5, 2]
    assert fit([dt.date(2024, 1, 5), 3]) == 12


@pytest.mark.parametrize(
    "wrap", [np.array, np.ndarray.tolist, pd.Series, pl.Series, lambda x: list(pd.Series(x))]
)
def test_a_missing_time(wrap):
    x = wrap(np.where(K == 4, np.datetime64("NaT", "D"), DAYS))
    with pytest.raises(ValueError, match=r"missing.*row 4"):
        lw.fit(x, K, 1)
    fit = lw.fit(x, 1.5 * K, 1, nan_policy="omit", time_unit="D")
    assert (fit.n, fit.coef[1]) == (19, 1.5)
    assert np.isnan(fit(x)).tolist() == (K == 4).tolist()


def test_misuse_is_named():
    mixed = [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 2, tzinfo=TOKYO)]
    for call, message in [
        (lambda: lw.fit(DAYS, K, 1, time_unit="M"), "time_unit must be one of .* got 'M'"),
        (lambda: lw.fit(K.astype("m8[M]"), K, 1), "no fixed length"),
        (lambda: lw.fit(mixed, [1, 2], 1), "zone"),
        (lambda: lw.fit([mixed[0], 3], [1, 2], 1), "times throughout, but row 1 is 3"),
        (lambda: lw.fit(K, K, 1, weights=DAYS), "weights must be numbers, got times"),
        (lambda: lw.fit(K, K, 1)(DAYS), "fitted to numbers, but was given times"),
        (lambda: lw.fit(DAYS, K, 1)(DAYS - DAYS[0]), "fitted to times, but was given durations"),
        (lambda: lw.Fourier(DAYS[0]), "period must be a duration"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()
