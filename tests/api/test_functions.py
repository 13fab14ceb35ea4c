"""The user's own basis functions."""

import threading

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import ill_conditioned, sample

K = np.arange(20.0)


def one(*inputs):
    return 1


def identity(x):
    return x


def test_the_fit_is_exact_for_the_values_returned():
    x, y, w = sample(0, 9000, "positive", weight_kind="mild")
    functions = [one, np.sqrt, lambda x: x * x, lambda x: x > 3]
    design = np.column_stack([f(x) + 0.0 * x for f in functions])
    expected = exact.linear_fit(design, y, w)
    fit = lw.fit(x, y, lw.Functions(*functions), weights=w)
    assert digits(fit.coef, expected.coef) >= 15
    assert digits(fit.stderr, expected.stderr) >= 13.5
    assert expected.curve_digits(fit(x)) >= fit.digits >= 15


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("condition", [1e2, 1e6, 1e9, 1e11])
def test_digits_never_overclaims(condition):
    for seed in range(10):
        a, b = ill_conditioned(seed, 40, 6, condition)
        fit = lw.fit(a, b, lw.Functions(*(lambda *x, i=i: x[i] for i in range(6))))
        expected = exact.linear_fit(a, b)
        assert (
            12 <= fit.digits <= min(expected.curve_digits(fit(a)), expected.coef_digits(fit.coef))
        )


@pytest.mark.parametrize("offset", [1.7e9, 1e15])
@pytest.mark.parametrize(
    "model", [lw.Functions(identity, one), lw.Functions(identity) + lw.Polynomial(0)], ids=str
)
def test_large_offsets(model, offset):
    fit = lw.fit(offset + 64 * K, 5 + 2 * K, model)
    assert fit.coef.tolist() == [1 / 32, 5 - offset / 32]
    assert fit(offset + 3200) == 105


@pytest.mark.parametrize("scale", [2.0**-530, 1e-300, 1e300])
def test_extreme_scales(scale):
    fit = lw.fit(K * scale, (K + 1) * scale, lw.Functions(one, identity))
    assert digits(fit.coef, [scale, 1]) >= 14.5


def test_functions_run_on_the_callers_thread_on_their_own_copy_of_usable_rows():
    threads, sizes = set(), []

    def spoiler(x):
        threads.add(threading.get_ident())
        sizes.append(len(x))
        assert np.isfinite(x).all()
        x *= 2
        return x

    x, y, _ = sample(0, 300_000)
    x[5] = np.nan
    before = x.copy()
    fit = lw.fit(x, y, lw.Functions(spoiler, np.square), nan_policy="omit", threads=4)
    assert np.isnan(fit(x)).sum() == 1
    assert threads == {threading.get_ident()}
    assert max(sizes) < 20_000
    assert np.array_equal(x, before, equal_nan=True)
    plain = lw.fit(x, y, lw.Polynomial(2, intercept=False), nan_policy="omit")
    assert digits(fit.coef * [2, 1], plain.coef) >= 12


def raises(x):
    raise KeyError("no such table")


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (raises, ValueError, "raises raised KeyError: 'no such table'"),
        (lambda x, y: x, ValueError, "f2 raised TypeError"),
        (lambda x: x[:, None], ValueError, r"f2 returned shape \(\d+, 1\)"),
        (lambda x: K[:3], ValueError, r"f2 returned shape \(3,\)"),
        (lambda x: None, TypeError, "f2 returned None"),
        (lambda x: x * 1j, TypeError, "f2 must hold real numbers"),
        (
            lambda x: np.where(x == 7, np.nan, x),
            ValueError,
            "f2 returned NaN at row 7, where x is 7",
        ),
        (lambda x: np.where(x > 17, np.inf, x), ValueError, "f2 returned inf at row 18"),
        (np.ma.log, ValueError, "log returned NaN at row 0"),
        (lambda x: x - x.mean(), ValueError, "f2 mixes rows"),
        (lambda x: x / x.max(), ValueError, "f2 mixes rows"),
        (lambda x: x - x[0], ValueError, "f2 mixes rows"),
        (np.cumsum, ValueError, "cumsum mixes rows"),
        (np.sort, ValueError, "sort mixes rows"),
    ],
)
def test_a_bad_function_is_named(function, error, message):
    with pytest.raises(error, match=f"basis function {message}"):
        lw.fit(K, K, lw.Functions(one, function))


def test_mixing_is_seen_when_the_first_rows_are_alike():
    x = np.repeat(K, 5000)
    with pytest.raises(ValueError, match="mixes rows"):
        lw.fit(x, x, lw.Functions(lambda x: x - x.mean()))


def test_an_interrupt_passes_through():
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lw.fit(K, K, lw.Functions(interrupted))


def test_only_callables_are_functions():
    with pytest.raises(TypeError, match="callable, got 1"):
        lw.Functions(1, np.sin)


def test_the_peaks_surface_is_recovered():
    xy, z = lw.datasets.peaks()
    terms = lw.datasets.hill, lw.datasets.ridge, lw.datasets.pit
    fit = lw.fit(xy, z, lw.Functions(*terms))
    truth = exact.linear_fit(np.column_stack([term(*xy.T) for term in terms]), z)
    assert digits(fit.coef, truth.coef) >= 15
    assert digits(fit.stderr, truth.stderr) >= 13
    assert (abs(fit.coef - [3, -10, -1 / 3]) < 3 * fit.stderr).all()


def test_mixing_rows_is_found_even_where_the_values_sum_to_infinity():
    with pytest.raises(ValueError, match="mixes rows"):
        lw.fit(np.arange(1.0, 21), np.ones(20), lw.Functions(lambda x: x / x.max() * 1.7e308))
