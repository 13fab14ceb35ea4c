"""`polyfit` and `polyval`."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.like_numpy import assert_like_numpy
from tests.samples import sample

K = np.arange(20.0)
X, Y, W = sample(0, 20, "normal", weight_kind="mild")
Y2 = np.c_[Y, np.cos(X), W]


def like_polyfit(*arguments, **options):
    assert_like_numpy(lw.polyfit, np.polyfit, *arguments, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"full": True}, {"cov": True}, {"cov": "unscaled"}, {"full": True, "cov": True}],
    ids=str,
)
@pytest.mark.parametrize("w", [None, W, -W], ids=["plain", "weighted", "negative"])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X, Y),
        (X, Y2),
        (X, Y2[:, :1]),
        (X, Y + 1j * W),
        (X, Y2 * (1 + 2j)),
        (K.astype(int).tolist(), (K % 7).astype(np.int8)),
        (K.astype("f4"), Y),
    ],
    ids=["vector", "columns", "column", "complex", "complex columns", "integers", "float32"],
)
def test_results_are_numpys(x, y, w, options):
    for degree in (0, 3):
        like_polyfit(x, y, degree, w=w, **options)


@pytest.mark.parametrize("full", [False, True])
def test_unusual_systems_are_numpys(full):
    like_polyfit(X + 1j * W, Y, 2, full=full, w=W)
    like_polyfit(X[:3], Y[:3], 2, full=full)
    like_polyfit(X[:3], Y2[:3], 5, full=full)
    like_polyfit(K % 2 + 1, Y, 2, full=full)
    like_polyfit(X, Y, 4, rcond=0.05, full=full)
    like_polyfit(X, Y, 4, rcond=1e-9, full=full)
    like_polyfit(X, Y2[:, :0], 2, full=full)
    like_polyfit(X.astype("f4"), Y.astype("f4"), 2.0, full=full)
    like_polyfit(X, np.where([False, True, False], np.nan, Y2), 2, full=full)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((X, Y, -1), {}),
        ((Y2, Y, 1), {}),
        (([], [], 1), {}),
        ((X, Y[:5], 1), {}),
        ((X, 1, 1), {}),
        ((X, np.ones((20, 1, 1)), 1), {}),
        ((X, Y, 1), {"w": Y2}),
        ((X, Y, 1), {"w": W[:5]}),
        ((X[:2], Y[:2], 1), {"cov": True}),
        ((["a"], [1], 0), {}),
    ],
)
def test_errors_are_numpys(arguments, options):
    like_polyfit(*arguments, **options)


def test_x_or_w_that_is_not_finite_is_an_error():
    bad = np.where(K == 4, np.nan, K)
    with pytest.raises(np.linalg.LinAlgError, match=r"x\[4\] is nan"):
        lw.polyfit(bad, Y, 1)
    with pytest.raises(np.linalg.LinAlgError, match=r"w\[4\] is nan"):
        lw.polyfit(X, Y, 1, w=bad)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_w_is_one_over_sigma_to_the_last_digit(unit):
    expected = exact.polynomial_fit(X, Y, 5, exact.decimals(W * unit) ** 2)
    assert digits(lw.polyfit(X, Y, 5, w=W * unit)[::-1], expected.coef) >= 15.5
    assert digits(lw.fit(X, Y, 5, sigma=1 / W).coef, expected.coef) >= 12


def test_masked_values_and_zero_weights_delete_their_rows():
    kept = K != 4
    expected = np.polyfit(X[kept], Y[kept], 2, cov=True)
    spoilt = np.where(kept, Y, np.nan)
    for result in (
        lw.polyfit(X, np.ma.masked_invalid(spoilt), 2, cov=True),
        lw.polyfit(np.ma.array(X, mask=~kept), spoilt, 2, cov=True),
        lw.polyfit(X, spoilt, 2, w=kept, cov=True),
    ):
        assert digits(np.vstack(result), np.vstack(expected)) >= 12
    both = lw.polyfit(X, np.ma.masked_invalid(np.c_[spoilt, Y]), 2)
    assert digits(both, np.c_[expected[0], np.polyfit(X, Y, 2)]) >= 12


def test_raw_years_keep_their_rank():
    year, population = lw.datasets.census()
    assert round(lw.polyval(lw.polyfit(year, population, 4), 2021), 2) == 345.45
    with pytest.warns(lw.AccuracyWarning):
        coef, _, rank, _, _ = lw.polyfit(year, population, 8, full=True)
    assert rank == 9
    assert digits(coef[::-1], exact.polynomial_fit(year, population, 8).coef) >= 15


def test_coefficients_that_cannot_describe_the_curve_warn():
    x = 1.7e9 + np.arange(60.0)
    with pytest.warns(lw.AccuracyWarning, match="leastwise.fit") as caught:
        lw.polyfit(x, ((x - x[30]) / 30) ** 2, 2)
    assert caught[0].filename == __file__
    assert lw.polyfit(x, x - x[30], 1).tolist() == [1, -x[30]]
    assert lw.polyfit(X, 1e15 + Y, 0) == pytest.approx(1e15)


@pytest.mark.parametrize(
    "p",
    [[1.5, -2, 3], [1, 2], [], [2.5], np.float32([1, 2]), [1j, 2], np.poly1d([1.0, 2])],
    ids=str,
)
@pytest.mark.parametrize(
    "x",
    [2, 0.5, [1, 2], Y2, X.astype("f4"), [], 1j, np.poly1d([2, 1]), np.ma.masked_less(X, 3)],
    ids=lambda x: type(x).__name__,
)
def test_polyval_is_numpys(p, x):
    assert_like_numpy(lw.polyval, np.polyval, p, x)


def test_polyval_of_several_polynomials_and_of_special_values():
    assert_like_numpy(lw.polyval, np.polyval, Y2[:4], X[:, None])
    assert np.isnan(lw.polyval([1.0, 2], [np.nan, np.inf])).all()
    assert lw.polyval([1.0, 0, 0], -1e200) == np.inf


def test_polyval_survives_cancellation():
    x = 1 + np.arange(-8, 9) / 1024
    assert digits(lw.polyval(np.poly(np.ones(5)), x), (x - 1) ** 5) >= 15.5
