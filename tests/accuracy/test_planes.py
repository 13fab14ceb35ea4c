"""Predictions from several inputs."""

import warnings

import numpy as np
import pytest

import leastwise as lw
from tests import exact


def layouts(x):
    wide = np.c_[x, x]
    return [x, np.asfortranarray(x), wide[:, : x.shape[1]], x[::-1].copy()[::-1], x.astype(">f8")]


@pytest.mark.parametrize("offset", [0, 1e3, 1e12])
@pytest.mark.parametrize(("rows", "intercept"), [(50, True), (50, False), (5000, True)])
def test_a_plane_is_evaluated_to_the_last_place(rows, intercept, offset):
    rng = np.random.default_rng(0)
    x, y = rng.normal([0, offset, 5], size=(rows, 3)), rng.normal(size=rows)
    fit = lw.fit(x, y, lw.Polynomial(1, intercept))
    truth = exact.linear_fit(np.c_[y**0, x][:, 1 - intercept :], y)
    expected = exact.floats([truth.fitted, truth.y - truth.fitted])
    x[7, 2] = expected[:, 7] = np.nan
    for points in (x, np.asfortranarray(x)):
        np.testing.assert_allclose([fit(points), fit.residuals(points, y)], expected, 3e-16, 1e-19)


@pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")
@pytest.mark.parametrize("width", [2, 3, 4, 7, 8, 9, 10, 11, 16, 21])
def test_values_and_residuals_are_rounded_once(width):
    rng = np.random.default_rng(width)
    units, intercept = 10.0 ** rng.integers(-9, 9, width), width % 3 != 0
    own, y = rng.normal(1, size=(60, width)) * units, rng.normal(size=60)
    fit = lw.fit(own, y, lw.Polynomial(1, intercept))
    coef = exact.linear_fit(np.c_[y**0, own][:, 1 - intercept :], y).exact_coef
    for rows, spread in [(1, 1), (7, 1), (37, 1), (83, 1), (40, 1e-25), (40, 1e25)]:
        x, y = rng.normal(size=(rows, width)) * units, rng.normal(size=rows)
        x[-1] *= spread
        truth = exact.decimals(np.c_[y**0, x][:, 1 - intercept :]) @ coef
        expected = exact.floats([truth, exact.decimals(y) - truth])
        for points in layouts(x):
            assert np.array_equal([fit(points), fit.residuals(points, y)], expected)


@pytest.mark.parametrize("dtype", ["f4", "i2", "u1", "i8"])
def test_any_type_in_any_layout(dtype):
    x = np.random.default_rng(0).integers(99, size=(5000, 5))
    expected = x @ [1, -2, 3, 4, 5] + 0.5
    fit = lw.fit(x, expected, 1)
    for points in layouts(x.astype(dtype)):
        assert np.array_equal(fit(points), expected)
    assert fit(x[7].astype(float)) == fit(x[7].tolist()) == expected[7]
    assert np.array_equal(fit(np.broadcast_to(x[7].astype(float), (20, 5))), [expected[7]] * 20)


def test_an_odd_row_is_served_wherever_it_stands():
    rng = np.random.default_rng(0)
    x = rng.integers(-99, 99, (9000, 3)).astype(float)
    fit = lw.fit(x, x @ [1, 2, 3] + 0.5, 1)
    x[5000], x[8500, 1] = 2.0**40, np.nan
    with pytest.warns(lw.ExtrapolationWarning, match="x = 1099511627776"):
        np.testing.assert_array_equal(fit(x), x @ [1, 2, 3] + 0.5)
    x[7000, 2] = np.inf
    with pytest.raises(ValueError, match="column 2 of x is inf at row 7000"):
        fit(x)
    with pytest.raises(ValueError, match="y is inf at row 3000"):
        fit.residuals(x[:4000], np.where(np.arange(4000) == 3000, np.inf, 0.5))


@pytest.mark.parametrize("seed", range(12))
def test_leverage_and_its_warning_follow_the_definition(seed):
    rng = np.random.default_rng(seed)
    width, weights = rng.integers(2, 12), rng.uniform(0.1, 50, 40)
    mixing = np.eye(width) + rng.choice([0, 1, 300]) * rng.normal(size=width)
    x = rng.normal(size=(40, width)) @ mixing + rng.choice([0, 1e3])
    fit = lw.fit(x, weights, 1, weights=weights)
    cov = exact.linear_fit(np.c_[weights**0, x], weights, weights).unscaled_cov
    steps = rng.normal(size=(30, width)) * np.geomspace(0.3, 30, 30)[:, None]
    points = x.mean(axis=0) + steps @ (mixing if seed % 2 else np.eye(width))
    rows = exact.decimals(np.c_[np.ones(30), points])
    expected = exact.floats((rows @ cov * rows).sum(axis=1)) * weights.mean()
    for each in (fit, lw.Fit.from_bytes(fit.to_bytes())):
        np.testing.assert_allclose(each.leverage(points), expected, 4e-15)
    for point, leverage in zip(points, expected, strict=True):
        with warnings.catch_warnings(record=True, action="always") as caught:
            fit(point[None])
        is_outside = any(point < x.min(axis=0)) or any(point > x.max(axis=0))
        assert len(caught) == (is_outside and leverage > 10)


def test_only_points_outside_the_data_can_be_the_worst():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1)) + 0.01 * rng.normal(size=(400, 30))
    fit = lw.fit(x, rng.normal(size=400), 1)
    points = np.tile(x, (9, 1))
    points[::7, 0] *= -0.5  # inside every range, and far from the data
    assert fit.leverage(points).max() > 100
    assert fit(points)[1] == fit(points[1])
    points[3000, 1], points[10, 2] = x[:, 1].max() + 0.1, np.nan
    with pytest.warns(lw.ExtrapolationWarning, match=f"x = {points[3000, 0]}, "):
        fit(points)


@pytest.mark.parametrize("correlation", [0, 1000])
def test_any_other_value_of_a_constant_input_is_outside(correlation):
    rng = np.random.default_rng(0)
    x = np.c_[np.full(50, 0.3), rng.normal(size=(50, 2)) + correlation * rng.normal(size=(50, 1))]
    x[:, 1:] += 1e5
    fit = lw.fit(x, rng.normal(size=50), lw.Polynomial(1, intercept=False))
    np.testing.assert_allclose(fit(x), x @ fit.coef, atol=1e-9)
    with pytest.warns(lw.ExtrapolationWarning):
        fit(x * [0.5, 1, 1])


def test_an_infinity_is_refused_even_beside_a_gap(route):
    x = np.random.default_rng(0).normal(size=(80, 2))
    fit = lw.fit(x, x[:, 0] ** 2, 1)
    x[50] = np.nan, np.inf
    with pytest.raises(ValueError, match="inf at row 50"):
        fit(x)
