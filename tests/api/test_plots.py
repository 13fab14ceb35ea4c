"""What the pictures show."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot

import leastwise as lw

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def every_figure_renders():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(io.BytesIO(), dpi=30)
    pyplot.close("all")


def lines(ax):
    return {line.get_label(): line.get_xydata().T for line in ax.lines}


def test_data_curve_band_residuals_and_extrapolation():
    year, population = lw.datasets.census()
    fit = lw.fit(year, population, 8)
    given = pyplot.figure().add_subplot()
    assert fit.plot(year, population, ax=given, xlim=(1790, 2021)) is given
    drawn = lines(given)
    np.testing.assert_array_equal(drawn["data"], [year, population])
    np.testing.assert_array_equal(drawn["fit"][1], fit(drawn["fit"][0]))
    np.testing.assert_allclose(drawn["extrapolation"][0, [0, -1]], [1990, 2021])
    assert round(drawn["extrapolation"][1, -1], 3) == -46.838
    with pytest.warns(lw.ExtrapolationWarning):
        lowest = fit.interval(2021)[0]
    assert given.collections[0].get_paths()[0].vertices[:, 1].min() == lowest
    below = given.figure.axes[1]
    np.testing.assert_array_equal(below.lines[0].get_ydata(), fit.residuals(year, population))


def test_thinning_keeps_an_outlier():
    x = np.linspace(0, 1, 10**6)
    y = x + np.random.default_rng(0).normal(0, 0.01, 10**6)
    y[123_456] = 5
    shown = lines(lw.fit(x, y, 1).plot(x, y))["data"]
    assert shown.shape[1] < 10**4
    assert shown[1].max() == 5


def test_times_are_drawn_as_times():
    x = pd.Series(pd.date_range("2024-01-01 00:00:00.000000001", periods=30, freq="1001111111ns"))
    y = np.where(np.arange(30) == 4, np.nan, np.sin(np.arange(30)))
    drawn = lines(lw.fit(x, y, lw.Spline(x[[0, 9, 29]]), nan_policy="omit").plot(x, y))
    np.testing.assert_allclose(drawn["data"][0], dates.date2num(x.drop(4)), rtol=1e-14)
    assert "extrapolation" not in drawn


def test_a_model_that_ends_with_its_data():
    x = np.linspace(0.001, 1, 30)
    drawn = lines(lw.fit(x, np.log(x), lw.Functions(np.log)).plot())
    np.testing.assert_allclose(drawn["fit"][0, [0, -1]], [0.001, 1])


def test_several_inputs():
    x = np.random.default_rng(0).random((50, 3))
    y = x.sum(axis=1)
    surface = lw.fit(x[:, :2], y, 2)
    assert surface.plot(x[:, :2], y).name == "3d"
    flat = pyplot.figure().add_subplot()
    assert surface.plot(x[:, :2], y, ax=flat).get_ylabel() == "x1"
    np.testing.assert_allclose(lines(lw.fit(x, y, 1).plot(x, y))["data"], [y, y])


def test_names_stay_text():
    name = r"cost in $\bad{ and $"
    x, y = pd.Series([1, 2, 3], name=name), pd.Series([1, 3, 4], name=name)
    assert lw.fit(x, y, 1).plot(x, y).get_ylabel() == name


@pytest.mark.parametrize("criterion", ["loo", "bic"])
def test_a_selection(criterion):
    choice = lw.select(*lw.datasets.census(), [1, 2, 30, lw.Fourier(9)], criterion=criterion)
    drawn = {k: v for ax in choice.plot().figure.axes for k, v in lines(ax).items()}
    assert drawn["training error"][1].tolist() == [*choice.training_errors.values()]
    assert drawn["best"].ravel().tolist() == [1, choice.scores[2]]


def test_error_bars_where_uncertainties_are_known():
    x, sigma = np.arange(5.0), np.arange(1, 6) / 10

    def half_lengths(ax):
        (bars,) = ax.containers
        return [np.ptp(each.get_segments(), axis=1).sum(axis=1) / 2 for each in bars[2]]

    fit = lw.fit(x, x * x, 1, sigma=0.5)
    np.testing.assert_allclose(half_lengths(fit.plot(x, x * x)), [[0.5] * 5])
    np.testing.assert_allclose(half_lengths(fit.plot(x, x, cov_y=np.diag(sigma**2))), [sigma])
    ax = fit.plot(x, x, sigma=sigma, sigma_x=0.2)
    np.testing.assert_allclose(half_lengths(ax), [[0.2] * 5, sigma])
    days = np.datetime64("2020-01-01") + np.arange(5)
    ax = lw.fit(days, x, 1).plot(days, x, sigma_x=np.timedelta64(6, "h"))
    np.testing.assert_allclose(half_lengths(ax), [[0.25] * 5])
    assert not lw.fit(x, x * x, 1).plot(x, x * x).containers
