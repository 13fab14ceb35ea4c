"""Physical units, calendars, and what a fit on times may be asked."""

import datetime as dt
import pickle

import astropy.table
import astropy.units as u
import cftime
import dask.array as da
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose

import leastwise as lw

pytestmark = pytest.mark.once

K = np.arange(20.0)
NM = 400 + 20 * K
VOLTS = 3 + 0.01 * NM + np.sin(K) / 100
DAYS = np.datetime64("2024-01-01") + np.arange(20)
PINT = pint.UnitRegistry()
either_package = pytest.mark.parametrize("q", [u.Quantity, PINT.Quantity], ids=["astropy", "pint"])


@either_package
def test_quantities_are_converted_to_the_units_of_the_fit(q):
    x, y, sigma = q(NM, "nm"), q(VOLTS, "V"), q(10.0, "mV")
    bare = lw.fit(NM, VOLTS, 1, sigma=0.01)
    stream = lw.Accumulator(1)
    stream.update(x[:9], y[:9], sigma=sigma)
    stream = pickle.loads(pickle.dumps(stream))
    stream.update(x[9:-1].to("um"), y[9:-1].to("mV"), sigma=sigma)
    stream.update(x[-1].to("m"), y[-1], sigma=sigma)
    for fit in (
        lw.Fit.from_bytes(lw.fit(x, y, 1, sigma=sigma).to_bytes()),
        lw.fit([x[0], *x[1:].to("um")], y, 1, sigma=sigma),
        lw.fit(
            x,
            da.from_array(VOLTS, 7) if q is u.Quantity else q(da.from_array(VOLTS, 7), "V"),
            1,
            sigma=0.01,
        ),
        lw.select(x, y, [1], sigma=sigma).best,
        lw.fit_many(x, [y, y.to("mV")], 1, sigma=sigma)[1],
        lw.fit_groups(x, y, 1, by=K * 0, sigma=sigma)[0],
        lw.fit_rolling(x, y, 1, window=20, sigma=sigma)[19],
        stream.fit(),
    ):
        assert_allclose([fit.coef, fit.stderr], [bare.coef, bare.stderr], 1e-9)
        assert_allclose(
            [fit(q(0.55, "um")), *fit([q(0.55, "um"), q(550, "nm")]), fit(550)], bare(550)
        )
    assert_allclose(fit.deriv()(q(0.55, "um")), bare.coef[1])
    assert_allclose(fit.inverse(q(8000, "mV")), bare.inverse(8))
    assert_allclose(fit.residuals(x.to("um"), y.to("mV")), bare.residuals(NM, VOLTS), atol=1e-12)
    assert_allclose(
        fit.interval(q(0.55, "um"), kind="prediction", sigma=sigma),
        bare.interval(550, kind="prediction", sigma=0.01),
    )
    assert_allclose(lw.fit_many(x, [y], 1)(q(0.55, "um")), bare(550))
    assert_allclose(lw.fit(x, y, 1, through=[(q(0.5, "um"), q(8500, "mV"))])(500), 8.5)
    assert_allclose(lw.fit(x, y, 1, weights=sigma**-2).rss, bare.rss)
    assert lw.fit_groups(K, K, 0, by=x).of(q(420, "nm")).coef.tolist() == [1]
    assert f"x is in {x.unit if q is u.Quantity else x.units}." in fit.summary()


@either_package
def test_units_that_cannot_be_converted_are_refused(q):
    x, y = q(NM, "nm"), q(VOLTS, "V")
    fit, stream, in_um = lw.fit(x, y, 1), lw.Accumulator(1), lw.Accumulator(1)
    stream.update(x, y)
    in_um.update(x.to("um"), y)
    for call in (
        lambda: fit(y),
        lambda: fit.inverse(x),
        lambda: lw.fit(NM, VOLTS, 1)(x),
        lambda: lw.fit(DAYS, VOLTS, 1)(x),
        lambda: lw.fit(x, VOLTS, 1, sigma=x),
        lambda: lw.fit(x, y, 1, sigma=x),
        lambda: lw.fit(x, y, 1, weights=x),
        lambda: lw.fit([x[0], 5], [1, 2], 1),
        lambda: lw.fit(x, y, 1, bounds=(x[0], None)),
        lambda: lw.fit(x, y, lw.Functions(lambda t: q(t, "nm"))),
        lambda: lw.Fourier(x[0]),
        lambda: lw.Spline(x),
        lambda: lw.Accumulator(1, sigma=x[0]),
        lambda: stream.update(NM, VOLTS),
        lambda: stream.update(400, 7),
        lambda: stream + in_um,
        lambda: lw.lstsq(NM[:, None], x),
        lambda: lw.mldivide(x, VOLTS),
        lambda: lw.polyfit(x, VOLTS, 1),
        lambda: lw.polyval([1, 0], x),
    ):
        with pytest.raises(ValueError, match=r"nm|nanometer|mixes quantities"):
            call()
    assert stream.n == 20


def test_an_uncertainty_of_temperature_has_no_offset():
    expected = lw.fit(K, VOLTS, 1, sigma=0.5).stderr
    for unit, sigma in [("degC", "kelvin"), ("kelvin", "degC"), ("degC", "delta_degC")]:
        fit = lw.fit(K, PINT.Quantity(VOLTS, unit), 1, sigma=PINT.Quantity(0.5, sigma))
        assert_allclose(fit.stderr, expected)
    assert_allclose(lw.fit(PINT.Quantity(K, "degC"), K, 1)(PINT.Quantity(283.15, "kelvin")), 10)


def test_units_inside_other_containers():
    y = Masked(np.where(K == 3, -999, K) * u.V, K == 3)
    table = astropy.table.Table({"x": NM}, units={"x": u.nm})
    for x in (
        table,
        table["x"],
        astropy.table.QTable(table),
        xr.DataArray(PINT.Quantity(NM, "nm")),
    ):
        fit = lw.fit(x, y, 1, nan_policy="omit")
        assert (fit.n, fit(0.5 * u.um)) == (19, pytest.approx(5))
    fit = lw.fit({"length": NM * u.nm, "time": K**2 * u.s}, NM + K**2, 1)
    assert fit([0.5 * u.um, 1 * u.min]) == pytest.approx(560)


@pytest.mark.parametrize("x", [DAYS, DAYS - DAYS[0]], ids=["times", "durations"])
@pytest.mark.parametrize("time_unit", [None, "D"])
def test_a_fit_on_times_predicts_only_at_times(x, time_unit):
    options = {"time_unit": time_unit}
    fit, stream = lw.fit(x, VOLTS, 1, **options), lw.Accumulator(1, **options)
    stream.update(x, VOLTS)
    for call in (
        lambda: fit(2003),
        lambda: fit(2003.0),
        lambda: fit(K),
        lambda: fit(da.from_array(K)),
        lambda: fit.deriv()(2003),
        lambda: fit.interval(2003),
        lambda: fit.leverage(2003),
        lambda: fit.residuals(K, K),
        lambda: fit.plot(xlim=(2003, 2004)),
        lambda: lw.fit(x, K, 1, through=[(2003, 0)], **options),
        lambda: lw.fit({"t": x, "k": VOLTS}, K, 1, **options)(np.ones((2, 2))),
        lambda: lw.fit_many(x, [K], 1, **options)(2003),
        lambda: lw.fit_rolling(x, K, 1, window=3, **options)(2003),
        lambda: stream.update(2003, 1.0),
        lambda: stream.update(K, K),
        lambda: stream.update([2003], [1]),
    ):
        with pytest.raises(ValueError, match=r"(times|durations).* holds numbers"):
            call()
    assert np.isnan([fit(None), fit(np.nan), fit(pd.NaT), *fit([None])]).all()


def test_single_times_in_any_form():
    fit = lw.fit(DAYS, K, 1)
    for when in (
        pd.Period("2024-01-03"),
        pd.Timestamp("2024-01-03 09:00", tz="Asia/Tokyo"),
        cftime.datetime(2024, 1, 3, calendar="standard"),
        xr.DataArray(DAYS)[2],
    ):
        assert fit(when) == fit([when])[0] == 2
    gap = pd.Series([None, *DAYS[1:].tolist()], dtype="date32[pyarrow]")
    assert lw.fit(gap, K, 1, nan_policy="omit", time_unit="D").coef[1] == 1


def test_a_year_is_that_of_numpy():
    days = np.timedelta64(400, "Y").astype("m8[D]").astype(int) / 400
    fit = lw.fit(DAYS, K, 1, time_unit="Y")
    assert fit.coef[1] == pytest.approx(days, 1e-15)
    assert "x counts years since 1970-01-01 UTC." in fit.summary()


@pytest.mark.parametrize(
    ("calendar", "days"), [("noleap", 365), ("360_day", 360), ("all_leap", 366), ("julian", 365.25)]
)
def test_the_calendars_of_climate_models(calendar, days):
    index = xr.date_range("1850-01-01", periods=20, freq="100D", calendar=calendar, use_cftime=True)
    y = xr.DataArray(np.outer(100 * K, np.ones(20)), {"time": index}, ["time", "lon"])
    stream = lw.Accumulator(1, time_unit="Y")
    stream.update(index[:5], 100 * K[:5])
    stream.update(index[5], 500.0)
    for fit in (
        lw.fit(index, 100 * K, 1, time_unit="Y"),
        lw.fit(y.time, y[:, 0].chunk(7), 1, time_unit="Y"),
        lw.fit_many(y.time, y, 1, time_unit="Y")[3],
        pickle.loads(pickle.dumps(stream)).fit(),
    ):
        assert fit.coef[1] == pytest.approx(days, 1e-14)
        assert fit(index[2] + dt.timedelta(days=3)) == pytest.approx(203)
        assert fit.inverse(200) == index[2]
        assert f"years of {days} days since 1970-01-01 of the {calendar} calendar" in fit.summary()
    assert fit.plot().get_xlim() == pytest.approx((1850, 1851.4), abs=0.1)
    spline = lw.Spline(index[[0, 9, -1]], 1)
    assert lw.Fit.from_bytes(lw.fit(index, K, spline).to_bytes()).model == spline
    for call in (
        lambda: fit(DAYS),
        lambda: lw.fit(DAYS, K, 1)(index),
        lambda: lw.fit(DAYS, K, spline),
        lambda: lw.fit(index, K, lw.Spline(DAYS)),
        lambda: lw.fit([index[0], DAYS[0]], [1, 2], 1),
        lambda: stream.update(DAYS, K),
    ):
        with pytest.raises(ValueError, match=calendar):
            call()
