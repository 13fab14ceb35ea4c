"""What a `Fit` and a model offer."""

import copy
import pickle
import weakref

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.samples import sample


@pytest.fixture
def parabola():
    return lw.fit([0, 1, 2, 3], [1, 2, 5, 10], 2)


def test_models_are_values():
    assert lw.Polynomial(np.int64(2)) == lw.Polynomial(2) != lw.Polynomial(2, intercept=False)
    assert len({lw.Polynomial(2), lw.Polynomial(2), lw.Polynomial(3)}) == 2
    assert pickle.loads(pickle.dumps(lw.Polynomial(2, False))) == lw.Polynomial(2, False)
    with pytest.raises(AttributeError):
        lw.Polynomial(2).degree = 3
    with pytest.raises(ValueError, match="no terms"):
        lw.Polynomial(0, intercept=False)


def test_description(parabola):
    assert parabola.model == lw.Polynomial(2)
    assert parabola.names == ("1", "x", "x^2")
    assert (parabola.n, parabola.dof, parabola.method) == (4, 1, "sums")
    assert "Polynomial(2)" in repr(parabola)


def test_evaluation_keeps_the_shape_of_x(parabola):
    for scalar in (4, 4.0, np.float32(4), np.array(4)):
        assert isinstance(parabola(scalar), float)
        assert parabola(scalar) == 17
    assert parabola([]).shape == (0,)
    grid = np.arange(24).reshape(2, 3, 4).T / 8
    assert np.array_equal(parabola(grid), 1 + grid**2)


@pytest.mark.parametrize("degree", [0, 2])
def test_missing_x_evaluates_to_nan(degree):
    fit = lw.fit([0, 1, 2, 3], [1, 2, 5, 10], degree)
    assert np.isnan(fit([1, np.nan])).tolist() == [False, True]
    assert np.isnan(fit(np.ma.masked_equal([1, 2], 2))).tolist() == [False, True]


def test_evaluation_is_correctly_rounded(method):
    x, y, _ = sample(0, 300, "positive")
    expected = exact.polynomial_fit(x, y, 10)
    new_x = np.linspace(0, 10, 77)
    truth = exact.floats(exact.powers(new_x, 10) @ expected.exact_coef)
    assert exact.digits(lw.fit(x, y, 10, method=method)(new_x), truth) >= 15.6


def test_a_fit_is_immutable_and_lets_go_of_the_data():
    x, y, _ = sample(0, 30)
    fit = lw.fit(x, y, 1)
    before = fit.coef.tolist()
    fit.coef[0] = 99
    with pytest.raises(AttributeError):
        fit.coef = [0, 0]
    assert copy.deepcopy(fit).coef.tolist() == before
    alive = weakref.ref(x)
    del x
    assert alive() is None


def test_no_degrees_of_freedom(method):
    fit = lw.fit([0, 1], [1, 3], 1, method=method)
    assert fit.rss == 0
    assert np.isnan([fit.residual_sd, *fit.stderr]).all()
    known = lw.fit([0, 1], [1, 3], 1, sigma=[3, 4], method=method)
    assert known.stderr == pytest.approx([3, 5], rel=1e-15)


def test_r2_is_centred_only_with_a_constant():
    x, y = [1, 2, 3], [2, 2, 5]
    assert lw.fit(x, y, 1).r2 == pytest.approx(3 / 4, rel=1e-15)
    assert lw.fit(x, y, lw.Polynomial(1, False)).r2 == pytest.approx(21**2 / 14 / 33, rel=1e-15)
    assert lw.fit(x, y, 0).r2 == 0
    assert np.isnan(lw.fit(x, [4, 4, 4], 1).r2)


def test_residuals_from_a_fit_to_zeros():
    assert lw.fit([0, 1, 2], [0, 0, 0], 1).residuals([1], [50]).tolist() == [50]


@pytest.mark.parametrize("model", [1, lw.Polynomial(1) + lw.Fourier(3)])
def test_residuals_of_values_far_larger_than_those_fitted(model):
    x = np.arange(5.0)
    fit = lw.fit(x, 1e-200 * x, model)
    assert fit.residuals([1.0, 2.0], [1e300, 0]).tolist() == pytest.approx([1e300, -2e-200], abs=0)
