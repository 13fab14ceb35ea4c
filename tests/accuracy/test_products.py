"""Models and matrices that one pass over the products of their terms can solve."""

import dask.array as da
import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import WEIGHT_KINDS, X_KINDS, Y_KINDS, ill_conditioned, sample

# Enough repeats of a few rows for the products to be tried. Repeats also make errors add up.
ROWS, REPEATS = 60, 70
SURFACE = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]


def repeated_case(seed):
    rng = np.random.default_rng([seed, 2])
    kinds = [rng.choice([*options]) for options in (X_KINDS, Y_KINDS)]
    x, y, w = sample(seed, ROWS, *kinds, rng.choice(["none"] * 4 + [*WEIGHT_KINDS]))
    period, other = np.ptp(x) * 10 ** rng.uniform(-1, 1), sample(seed + 1, ROWS, kinds[0])[0]
    if seed % 3 == 0:
        x = np.c_[x, rng.permutation(other)]
        return x, y, w, lw.Polynomial(2), exact.monomials(x, SURFACE)
    if seed % 3 == 1:
        design = np.c_[exact.powers(x, 1), exact.fourier(x, period, 2)]
        return x, y, w, lw.Polynomial(1) + lw.Fourier(period, 2), design
    return x, y, w, lw.Functions(np.abs, np.square, np.ones_like), np.c_[abs(x), x * x, x**0]


def check_digits(seed):
    x, y, w, model, design = repeated_case(seed)
    rows = np.tile(np.arange(ROWS), REPEATS)
    try:
        fit = lw.fit(x[rows], y[rows], model, weights=None if w is None else w[rows])
    except lw.RankError:
        with pytest.raises(lw.RankError):
            lw.fit(x[rows], y[rows], model, weights=None if w is None else w[rows], method="qr")
        return "neither"
    truth = exact.linear_fit(design, y, w)
    assert fit.digits <= min(truth.curve_digits(fit(x)), truth.coef_digits(fit.coef)), seed
    if fit.method == "sums" and truth.rss > 1e-25 * float(truth.norm(truth.y)) ** 2:
        assert truth.coef_digits(fit.coef) >= 15, seed
        assert digits(fit.rss, float(truth.rss * REPEATS)) >= 14, seed
        scale = np.sqrt((ROWS - len(fit.coef)) / fit.dof)
        assert digits(fit.stderr, truth.stderr * scale) >= 12, seed
    return fit.method


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("batch", range(4))
def test_digits_never_overclaims(batch):
    assert {*map(check_digits, range(30 * batch, 30 * batch + 30))} >= {"sums", "qr"}


@pytest.mark.parametrize(
    "model", [lw.Fourier(3, 2), lw.Functions(np.sin, lambda x: 1 - np.sin(x), np.sqrt)]
)
def test_both_engines_agree_on_whether_terms_span_a_constant(model):
    x, y, w = sample(0, 5000, "positive", "offset", "mild")
    w += 1
    fit, other = (lw.fit(x, y, model, sigma=w, method=method) for method in ("auto", "qr"))
    assert fit.method == "sums"
    assert digits(np.r_[fit.r2, fit.coef], np.r_[other.r2, other.coef]) >= 14
    assert digits(fit.diagnostics(x, y, sigma=w)[1], other.diagnostics(x, y, sigma=w)[1]) >= 12


def test_threads_dask_and_saving_change_nothing():
    xy = np.random.default_rng(0).normal(size=(100_001, 2))
    z = np.cos(xy.sum(axis=1))
    z[5] = np.nan
    fit = lw.fit(xy, z, 3, nan_policy="omit", threads=1)
    assert fit.method == "sums"
    assert lw.fit(xy, z, 3, nan_policy="omit", threads=5).to_bytes() == fit.to_bytes()
    assert lw.Fit.from_bytes(fit.to_bytes()).interval([1, 2]) == fit.interval([1, 2])
    lazy = lw.fit(da.from_array(xy, 50_000), da.from_array(z, 50_000), 3, nan_policy="omit")
    assert digits(lazy.coef, fit.coef) >= 15


@pytest.mark.parametrize("columns", range(1, 19))
def test_every_width_and_several_sides(columns):
    a = ill_conditioned(columns, 259, columns, 1e3)[0]
    b = np.random.default_rng(0).normal(size=(259, 4)) * [1, 1e-40, 1e250, 0]
    x, rss, _, singular = lw.lstsq(a, b)
    for k in range(4):
        assert digits(x[:, k], exact.linear_fit(a, b[:, k]).coef) >= 15
    assert digits(rss[1], float(exact.linear_fit(a, b[:, 1]).rss)) >= 14.5
    assert abs(singular - np.linalg.svd(a, compute_uv=False)).max() <= 1e-14 * singular[0]


@pytest.mark.parametrize("seed", range(20))
def test_dependent_columns_get_the_exact_shortest_solution(seed):
    rng = np.random.default_rng(seed)
    rank, extra = rng.integers(1, 7), rng.integers(1, 4)
    left = rng.integers(-999, 999, (40, rank)) * 1.0
    left[:, 0] = left[:, -1] * 2.0 ** (seed % 5 * 3) + rng.integers(1, 9, 40)
    right = np.c_[np.eye(rank), rng.integers(-3, 4, (rank, extra))]
    right = rng.permutation(right * 2.0 ** rng.integers(-4, 4, rank + extra), axis=1)
    b = rng.normal(size=(40, 2))
    x, rss, found, singular = lw.lstsq(left @ right, b)
    rows = exact.decimals(right)
    for k in range(2):
        truth = rows.T @ exact.solve(rows @ rows.T, exact.linear_fit(left, b[:, k]).exact_coef)
        assert abs(x[:, k] - exact.floats(truth[:, 0])).max() <= 1e-14 * abs(x[:, k]).max()
    assert (found, rss.shape) == (rank, (0,))
    assert abs(singular - np.linalg.svd(left @ right)[1]).max() <= 1e-14 * singular[0]


def test_dummy_variables_beside_a_constant():
    a = np.c_[np.ones(6), np.eye(3)[[0, 0, 1, 1, 2, 2]], np.zeros(6)]
    x, _, rank, _ = lw.lstsq(a, [1, 3, 4, 6, 8, 10])
    assert (x.tolist(), rank) == ([4, -2, 1, 5, 0], 3)


def test_a_plane_through_values_far_from_zero_keeps_its_digits():
    x = np.random.default_rng(0).normal(size=(3, 2))
    assert lw.fit(x, 1e10 + x[:, 0] ** 2, 1).digits > 14


@pytest.mark.parametrize("rows", [9, 700])
def test_a_complex_matrix_with_a_column_of_zeros(rows):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(rows, 8)).view(complex) * [1, 0, 2, 3], rng.normal(size=(rows, 12))
    x, _, rank, _ = lw.lstsq(a, b)
    assert rank == 3
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b)[0], atol=1e-14)
