"""Dependent terms are named, whatever their units, and independent ones are kept."""

import numpy as np
import pytest

import leastwise as lw
from tests.samples import ill_conditioned


def times(rows):
    rng = np.random.default_rng(rows)
    return 1.7e9 + rng.uniform(0, 86400, rows), rng.uniform(0, 900, rows), rng.normal(size=rows)


def one(x):
    return 1


def sin2(x):
    return np.sin(x) ** 2


def cos2(x):
    return np.cos(x) ** 2


@pytest.mark.parametrize("rows", [20, 300_000])
@pytest.mark.parametrize("unit", [1, 1e-9, 3e12])
def test_collinear_inputs(rows, unit):
    start, duration, other = times(rows)
    with pytest.raises(lw.RankError, match="terms x0, x2 and x3 cannot"):
        lw.fit(np.c_[start, other, duration * unit, start + duration], other, 1)
    with pytest.raises(lw.RankError, match="terms x0 and x2 cannot"):
        lw.fit(np.c_[start, other, start * unit / 86400], other, 1)
    with pytest.raises(lw.RankError, match="terms 1 and x1 cannot"):
        lw.fit(np.c_[start, np.full(rows, 0.1 * unit)], other, 1)
    assert lw.fit(np.c_[start, duration * unit], other, 2).n == rows


@pytest.mark.parametrize("rows", [20, 300_000])
def test_collinear_functions(rows):
    x, _, y = times(rows)
    with pytest.raises(lw.RankError, match="terms sin2, cos2 and one cannot"):
        lw.fit(x, y, lw.Functions(sin2, np.sin, cos2, one))
    with pytest.raises(lw.RankError, match="terms 1, sin2 and cos2 cannot"):
        lw.fit(x, y, lw.Polynomial(2) + lw.Functions(sin2, cos2))
    with pytest.raises(lw.RankError, match="term f2 is zero"):
        lw.fit(x, y, lw.Functions(one, lambda x: x < 0))


@pytest.mark.parametrize(
    ("x", "period"),
    [(np.arange(120), 12), (2000 + np.arange(120) / 12, 1)],
    ids=["months", "years"],
)
def test_an_aliased_harmonic(x, period):
    y = times(120)[2]
    with pytest.raises(lw.RankError, match="term sin 6 is zero"):
        lw.fit(x, y, lw.Polynomial(0) + lw.Fourier(period, harmonics=6))
    assert lw.fit(x, y, lw.Polynomial(0) + lw.Fourier(period, harmonics=5)).dof == 109


def test_too_few_distinct_values_of_one_input():
    x, _, y = times(30)
    with pytest.raises(lw.RankError, match=r"terms x1 and x1\^2 cannot"):
        lw.fit(np.c_[x, np.arange(30) % 2], y, 2)
    with pytest.raises(lw.RankError, match="5 rows cannot tell 6 terms apart"):
        lw.fit(np.c_[x, y][:5], y[:5], 2)


def test_splines_that_the_data_do_not_determine():
    x = np.concatenate([np.linspace(0, 1.9, 50), np.linspace(7.1, 9, 50)])
    with pytest.raises(lw.RankError, match="term B5 is zero"):
        lw.fit(x, x, lw.Spline(range(10)))
    with pytest.raises(lw.RankError, match="B1 and B2 cannot"):
        lw.fit(x, x, lw.Polynomial(1) + lw.Spline([0, 1, 9], 1))
    with pytest.raises(lw.RankError, match="cannot"):
        lw.fit(x, x, lw.Spline([0, 9]) + lw.Spline([0, 1, 9]))


@pytest.mark.parametrize("columns", [3, 30, 150])
def test_the_threshold_does_not_depend_on_the_size(columns):
    assert lw.lstsq(*ill_conditioned(0, 400, columns, 2e11))[2] == columns
    assert lw.lstsq(*ill_conditioned(0, 400, columns, 1e14))[2] < columns
