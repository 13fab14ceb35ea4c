"""The uncertainty of a curve, of its derivatives, integrals and inverses, and of harmonics."""

import pickle
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

import leastwise as lw
from tests import exact
from tests.exact import decimals, digits, floats


def test_the_thermometer_of_the_gum():
    """JCGM 100:2008, H.3."""
    t = [21.521, 22.012, 22.512, 23.003, 23.507, 23.999, 24.513, 25.002, 25.503, 26.010, 26.511]
    b = np.array([171, 169, 166, 159, 164, 165, 156, 157, 159, 161, 160]) / -1000
    fit = lw.fit(t, b, 1)
    assert np.round([fit(30), fit.stderr_at(30), fit.stderr_at(20)], 4).tolist() == [
        -0.1494,
        0.0041,
        0.0029,
    ]


def test_the_example_of_din_32645():
    """As the manual of R's chemCal reports it: 0.1055 ± 0.0743 at 99%."""
    y = [3060, 3522, 3707, 4280, 5058, 5510, 5703, 6205, 7156, 7178]
    fit = lw.fit(np.arange(1, 11) / 20, y, 1)
    found = fit.inverse(3500), stats.t.ppf(0.995, 8) * fit.inverse_stderr(3500)
    assert np.round(found, 4).tolist() == [0.1055, 0.0743]


@pytest.mark.parametrize("method", ["auto", "qr"])
def test_wavelengths_far_from_zero(method):
    x = 1550 + np.linspace(-2, 2, 17)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.01, 17)
    fit, cov = lw.fit(x, y, 5, method=method), exact.polynomial_fit(x, y, 5).cov
    at, k = np.array([1548.5, 1550, 1551.25]), np.array([Decimal(j) for j in range(6)])
    powers = exact.powers(at, 6)
    area = (powers[:, 1:] - exact.powers([1549.0], 6)[:, 1:]) / (k + 1)
    slope = powers[:, :6] * k / decimals(at)[:, None]
    for made, rows in [(fit, powers[:, :6]), (fit.deriv(), slope), (fit.integ(start=1549), area)]:
        curve, truth = pickle.loads(pickle.dumps(made)), floats(rows @ cov @ rows.T)
        np.testing.assert_allclose(curve.cov_at(at), truth, atol=1e-13 * truth.max(), rtol=0)
        assert digits(curve.stderr_at(at), np.sqrt(truth.diagonal())) >= 13
        half = stats.t.ppf(0.975, 11) * curve.stderr_at(at)
        np.testing.assert_allclose(curve.interval(at), [curve(at) - half, curve(at) + half])
    assert fit.integ(1549)(1549) == pytest.approx(0, abs=1e-30)


@pytest.mark.parametrize("model", [lw.Spline([0, 3, 6, 10]), lw.Polynomial(1) + lw.Fourier(7, 2)])
def test_calculus_of_other_models_is_linear_in_y(model):
    x, at = np.linspace(0, 10, 20), [1.0, 4.5, 9.0]
    for change in (lambda f: f.deriv(2), lambda f: f.integ(2).integ(), lambda f: f):
        gains = np.array([change(lw.fit(x, y, model))(at) for y in np.eye(20)])
        found = change(lw.fit(x, x, model, sigma=0.5)).cov_at(at)
        np.testing.assert_allclose(found, 0.25 * gains.T @ gains, rtol=1e-10)


def test_several_inputs():
    x, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 7
    fit, rows = lw.fit(x, y, 1), np.c_[np.ones(4), x[:4]]
    np.testing.assert_allclose(fit.cov_at(x[:4]), rows @ fit.cov @ rows.T)
    assert fit.cov_at(x[0]) == pytest.approx(fit.stderr_at(x[0]) ** 2)
    with pytest.raises(ValueError, match="up to 10000 points"):
        fit.cov_at(np.zeros((10_001, 2)))


def test_readings_and_kinds():
    x = np.arange(1.0, 9)
    y = 2 * x + np.sin(7 * x) / 5
    for given, new in [({}, {}), ({"weights": x}, {"weights": 3}), ({"sigma": x}, {"sigma": 0.3})]:
        fit = lw.fit(x, y, 2, **given)
        at = fit.inverse(9.5)
        noise = new.get("sigma", fit.residual_sd / new.get("weights", 1) ** 0.5)
        truth = np.hypot(fit.stderr_at(at), noise / np.sqrt([1, 4])) / fit.deriv()(at)
        np.testing.assert_allclose(fit.inverse_stderr([9.5, 9.5], readings=[1, 4], **new), truth)
        assert fit.inverse_stderr(9.5, kind="confidence") == pytest.approx(
            fit.stderr_at(at) / fit.deriv()(at)
        )
        for options in ({"kind": "prediction", "readings": 4, **new}, {"kind": "confidence"}):
            lower, _ = fit.inverse_interval(9.5, level=0.5, **options)
            assert fit.interval(lower, level=0.5, **options)[1] == pytest.approx(9.5)
    for readings in (0, 2.5):
        with pytest.raises(ValueError, match="readings must be a whole number"):
            fit.inverse_stderr(9.5, sigma=1, readings=readings)


def test_the_place_of_a_peak():
    x = np.linspace(0, 4, 15)
    fit = lw.fit(x, np.cos(9 * x) / 20 - (x - 1.5) ** 2, 2)
    _, b, a = fit.coef
    gradient = np.array([0, -1 / (2 * a), b / (2 * a * a)])
    assert fit.deriv().inverse_stderr(0) == pytest.approx((gradient @ fit.cov @ gradient) ** 0.5)
    with pytest.raises(ValueError, match="no new measurements"):
        fit.deriv().interval(1, kind="prediction")


def test_inverses_beyond_the_standards():
    fit = lw.fit([1, 2, 3, 4, 5, 6], [3.3, 5.6, 7.1, 9.3, 10.7, 12.1], 1)
    assert round(fit.inverse(3.3), 4) == 0.8157
    with pytest.warns(lw.ExtrapolationWarning, match="y = 100"):
        assert fit.inverse(100) == pytest.approx((100 - fit.coef[0]) / fit.coef[1])
    with pytest.raises(ValueError, match="no x gives"):
        fit.inverse(3.3, within=(1, 6))
    sparse = lw.fit([0, 1, 8, 9], [0.2, 1.3, 6.9, 8.1], 2)
    assert sparse.inverse_interval(7)[0] == pytest.approx(1.387055508, abs=1e-9)


def test_within_picks_a_branch():
    x = np.arange(-4.0, 6)
    fit = lw.fit(x, x * x - 4, 2)
    assert [fit.inverse(5, within=ends) for ends in [(0, 5), (None, 0), (-np.inf, -1)]] == [
        3,
        -3,
        -3,
    ]
    assert fit.roots(within=(0, 100)).tolist() == [2]
    for ends in [(3, 1), (1, 2, 3)]:
        with pytest.raises(ValueError, match="within"):
            fit.roots(within=ends)
    days = np.datetime64("2020-01-05") + x.astype("m8[D]")
    dated = lw.fit(days, x * x, 2, time_unit="D")
    assert dated.inverse(9, within=(days[4], days[-1])) == np.datetime64("2020-01-08")
    assert dated.integ(start=days[4])(days[7]) == pytest.approx(9)


def test_functions_are_searched_where_the_data_are():
    x = np.logspace(1, 6, 60)
    model = lw.Functions(*(lambda x, k=k: np.log10(x) ** k for k in range(4)))
    y = (np.log10(x) - 1.3) * (np.log10(x) - 2) * (np.log10(x) - 5)
    stream = lw.Accumulator(model)
    stream.update(x, y)
    for fit in (lw.fit(x, y, model), lw.Accumulator.from_bytes(stream.to_bytes(), model).fit()):
        np.testing.assert_allclose(fit.roots(), [10**1.3, 100, 1e5])
    k = np.arange(1.0, 10)
    stepped = lw.fit(k, k + 10 * (k > 5), lw.Polynomial(1) + lw.Functions(lambda x: 1.0 * (x > 5)))
    with pytest.raises(ValueError, match="jumps over"):
        stepped.inverse(10)
    tiled = np.tile([1.0, 2, 5, 10], 25)
    with pytest.raises(ValueError, match="mixes rows"):
        lw.fit(tiled, 3 * tiled, lw.Functions(lambda x: x / x.max()))


def test_a_rolling_slope_is_the_derivative():
    x = np.logspace(7, 0, 40)
    assert lw.fit_rolling(x, np.log(x), lw.Functions(np.log), window=40).slope[-1] == pytest.approx(
        1, rel=1e-9
    )
    x, y = np.r_[0, 1.7e9 + np.arange(9)], np.r_[0, np.sin(np.arange(9) / 2)]
    assert round(lw.fit_rolling(x, y, 5, window=10).slope[-1], 5) == -0.27646


def test_a_curve_that_no_numpy_series_can_hold():
    fit = lw.fit(np.r_[np.arange(10), 9999], np.round(np.sin(np.arange(11) / 2), 2), 6)
    with pytest.raises(ValueError, match="call the fit itself"):
        fit.to_numpy()


def test_harmonics_of_several_periods():
    hours = np.arange(700)
    times = np.datetime64("2024-03-01T00") + hours.astype("m8[h]")
    since = times.astype(np.int64)
    periods, sizes, phases = np.array([12.5, 6.25, 24]), [2, 0.5, 1], [1, -2.5, 3]
    y = np.cos(2 * np.pi * since[:, None] / periods - phases) @ sizes
    y += np.random.default_rng(0).normal(0, 0.01, 700)
    tide, day = lw.Fourier(np.timedelta64(750, "m"), 2), lw.Fourier(np.timedelta64(1, "D"))
    fit = lw.fit(times, y, tide + lw.Polynomial(1) + day, time_unit="h")
    found = fit.harmonics()
    assert (found.period / found.order).tolist() == periods.tolist()
    np.testing.assert_allclose([found.amplitude, found.phase], [sizes, phases], atol=5e-3)
    for k, pair in enumerate([slice(0, 2), slice(2, 4), slice(6, 8)]):
        (a, b), size = fit.coef[pair], found.amplitude[k]
        gradients = np.array([[a / size, b / size], [b / size**2, -a / size**2]])
        truth = np.sqrt(np.diag(gradients @ fit.cov[pair, pair] @ gradients.T))
        np.testing.assert_allclose([found.amplitude_stderr[k], found.phase_stderr[k]], truth)
    with pytest.raises(ValueError, match="Fourier"):
        lw.fit(hours, y, 1).harmonics()
