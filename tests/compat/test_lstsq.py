"""`lstsq`, `mldivide` and `mrdivide`."""

import numpy as np
import pytest
import scipy.linalg

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.like_numpy import assert_like_numpy
from tests.samples import ill_conditioned

K = np.arange(20.0)
ONES = np.ones(20)


def random(*shape, dtype=float, seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).normal(0, 9, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def test_every_nist_matrix(nist):
    for data in nist.values():
        x = np.array(data["x"])
        a = np.c_[np.ones(len(x)), x] if x.ndim == 2 else np.vander(x, data["degree"] + 1, True)
        a = a[:, 0 if data["intercept"] else 1 :]
        solution, _, rank, _ = lw.lstsq(a, data["y"])
        assert rank == a.shape[1]
        assert digits(solution, exact.linear_fit(a, data["y"]).coef) >= 15, data["name"]


@pytest.mark.parametrize("condition", [1, 1e4, 1e8, 1e10, 1e11])
@pytest.mark.parametrize(("rows", "columns"), [(12, 3), (60, 9), (700, 6), (3000, 4), (90, 21)])
def test_ill_conditioned_systems_with_large_residuals(rows, columns, condition):
    for seed in range(3):
        a, b = ill_conditioned(seed, rows, columns, condition)
        expected = exact.linear_fit(a, b)
        x, rss, rank, _ = lw.lstsq(a if seed % 2 else np.asfortranarray(a), b)
        assert rank == columns
        assert digits(x, expected.coef) >= 14.5
        assert digits(rss, float(expected.rss)) >= 14.5


def test_a_large_residual_does_not_leak_into_a_small_solution():
    half, x = ill_conditioned(0, 30, 5, 1e11)[0], np.zeros(5)
    x[1] = 0.5
    a, noise = np.vstack([half, half[::-1]]), 2.0 ** np.ceil(np.log2(abs(half[:, 1])))
    b = a @ x + np.r_[noise, -noise[::-1]]
    assert exact.linear_fit(a, b).coef_digits(lw.lstsq(a, b)[0]) >= 15


def test_every_right_hand_side_is_as_accurate_as_the_first():
    a, b = ill_conditioned(0, 50, 5, 1e9)
    sides = np.c_[b, 1e200 * random(50), np.zeros(50), a[:, 2]]
    x = lw.lstsq(a, sides)[0]
    for k in range(4):
        assert digits(x[:, k], exact.linear_fit(a, sides[:, k]).coef) >= 14.5


@pytest.mark.parametrize(("rows", "columns"), [(40_000, 5), (2600, 150), (330, 300)])
def test_large_systems_with_a_known_solution(rows, columns):
    half, x, noise = (np.round(random(*s)) for s in [(rows, columns), (columns,), (rows,)])
    a = np.vstack([half, half])
    solution, rss, _, singular = lw.lstsq(a, a @ (x + 0.5) + np.r_[noise, -noise])
    assert np.array_equal(solution, x + 0.5)
    assert rss == 2 * noise @ noise
    assert digits(singular, np.linalg.svd(a, compute_uv=False)) >= 12


@pytest.mark.parametrize(("offset", "step"), [(1.7e9, 60), (1e15, 4), (1.7e18, 2**20)])
def test_large_offsets(offset, step):
    x, _, rank, singular = lw.lstsq(np.c_[offset + step * K, 2 * ONES], 5 + 1.5 * K)
    assert rank == 2
    assert digits(x, [1.5 / step, (5 - 1.5 * offset / step) / 2]) >= 15
    assert digits(singular.prod(), 2 * step * 20 * K.std()) >= 4


def test_raw_years():
    year, population = lw.datasets.census()
    x, _, rank, _ = lw.lstsq(np.vander(year, 5), population)
    assert rank == 5
    assert round(lw.polyval(x, 2021), 2) == 345.45


@pytest.mark.parametrize("scale", [2.0**-530, 2.0**-1040, 2.0**1000])
def test_extreme_scales(scale):
    x, _, rank, singular = lw.lstsq(np.c_[K * scale], 3 * K * scale)
    assert (x.tolist(), rank) == ([3], 1)
    assert digits(singular, np.linalg.norm(K) * scale) >= 11


@pytest.mark.parametrize("columns", range(1, 19))
def test_singular_values(columns):
    for seed, sizes in enumerate(
        [1, np.geomspace(1, 1e-6, columns), np.geomspace(1, 1e6, columns)]
    ):
        a = random(25, columns, seed=seed) * sizes
        assert digits(lw.lstsq(a, a[:, 0])[3], np.linalg.svd(a, compute_uv=False)) >= 9
    assert digits(lw.lstsq(np.eye(columns) * 3, np.ones(columns))[3], 3) >= 15


@pytest.mark.parametrize("sides", [(), (1,), (3,), (0,)])
@pytest.mark.parametrize("shape", [(9, 4), (4, 4), (3, 7), (1, 1), (0, 3), (3, 0), (0, 0)])
@pytest.mark.parametrize(
    "dtypes", ["dd", "ff", "fd", "ii", "if", "DD", "dD", "Dd", "FF", "fF", "d?"]
)
def test_shapes_and_types_are_numpys(dtypes, shape, sides):
    a, b = random(*shape, dtype=dtypes[0]), random(shape[0], *sides, dtype=dtypes[1], seed=1)
    assert_like_numpy(lw.lstsq, np.linalg.lstsq, a, b)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize(("rows", "columns", "rank"), [(9, 5, 3), (5, 5, 4), (4, 9, 2), (6, 3, 0)])
def test_deficient_systems_get_the_shortest_solution(rows, columns, rank, dtype):
    a = random(rows, rank, dtype=dtype) @ random(rank, columns, dtype=dtype)
    assert_like_numpy(lw.lstsq, np.linalg.lstsq, a, random(rows, 2))


def test_a_deficient_system_keeps_its_small_columns():
    t = 1.7e9 + 60 * K
    x, rss, rank, _ = lw.lstsq(np.c_[ONES, t, 2 * t, 0 * t], 5 + 1.5 * K)
    assert (rank, rss.shape) == (2, (0,))
    assert digits(x, [-42499995, 0.005, 0.01, 0]) >= 14.5


def test_a_wide_system_is_exact():
    a, b = ill_conditioned(0, 9, 4, 1e6)[0].T, random(4)
    rows = exact.decimals(a)
    expected = rows.T @ exact.solve(rows @ rows.T, exact.decimals(b))[:, 0]
    assert digits(lw.lstsq(a, b)[0], exact.floats(expected)) >= 13


def test_a_complex_system_is_exact():
    a, x = np.round(random(8, 3, dtype=complex)), np.round(random(3, dtype=complex))
    a[:, 2] = a[:, 1] * 2**25 + a[:, 2]
    assert np.array_equal(lw.lstsq(a, a @ x)[0], x)


@pytest.mark.parametrize("rcond", [1e-3, 1e-9, 0, -1, 2])
def test_a_cut_off_is_numpys(rcond):
    a = random(9, 3) * [1, 1e-2, 1e-6]
    assert_like_numpy(lw.lstsq, np.linalg.lstsq, a, random(9), rcond=rcond)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_lists_and_matrices():
    assert_like_numpy(lw.lstsq, np.linalg.lstsq, [[1, 0], [1, 1], [1, 2]], (1, 2, 4))
    assert_like_numpy(lw.lstsq, np.linalg.lstsq, np.matrix(random(5, 2)), np.matrix(random(5, 3)))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("shape", [(9, 3), (3, 9)])
def test_values_that_are_not_finite(bad, shape):
    a, b = random(*shape), random(shape[0], 2)
    clean = lw.lstsq(a, b)[0]
    b[1, 0] = bad
    x = lw.lstsq(a, b)[0]
    assert np.isnan(x[:, 0]).all()
    assert digits(x[:, 1], clean[:, 1]) >= 15
    assert np.isnan(lw.lstsq(a, b[:, 0])[0]).all()
    a[2, 1] = bad
    with pytest.raises(np.linalg.LinAlgError, match=rf"a\[2, 1\] is {bad}"):
        lw.lstsq(a, b[:, 1])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (K, K),
        (np.ones((2, 2, 2)), np.ones(2)),
        (np.ones((3, 2)), np.ones(4)),
        (np.ones((3, 2)), np.ones((3, 1, 1))),
        (np.ones((3, 2)), 1),
        (np.ones((3, 2), "f2"), np.ones(3)),
        (np.ones((3, 2), "g"), np.ones(3)),
        (np.ones((3, 2), object), np.ones(3)),
    ],
)
def test_errors_are_numpys(a, b):
    assert_like_numpy(lw.lstsq, np.linalg.lstsq, a, b)


def test_masked_values_are_left_out():
    a = np.ma.array(np.c_[ONES, K])
    b = np.ma.array(np.c_[1.5 * K, 2 + K])
    a[3, 1], b[4, 0] = 777, 999
    a[3, 1] = b[4, 0] = np.ma.masked
    assert lw.lstsq(a, b)[0].tolist() == [[0, 2], [1.5, 1]]


def test_the_callers_arrays_are_untouched():
    a, b = np.asfortranarray(random(9, 2) @ random(2, 4)), random(9)
    before = a.copy(), b.copy()
    lw.lstsq(a, b)
    assert np.array_equal(a, before[0])
    assert np.array_equal(b, before[1])


def test_division_of_a_tall_system():
    a, b = random(9, 3, dtype=complex), random(9, 2)
    assert np.array_equal(lw.mldivide(a, b), lw.lstsq(a, b)[0])
    assert np.array_equal(lw.mrdivide(b.T, a.T), lw.lstsq(a, b)[0].T)
    assert lw.mldivide(a, b[:, 0]).shape == lw.mrdivide(b[:, 0], a.T).shape == (3,)
    assert lw.mldivide(K, 3 * K).tolist() == lw.mrdivide(3 * K, K).tolist() == [3]
    assert lw.mldivide(2, [4, 6]).tolist() == [2, 3]


def test_division_of_a_wide_system_gives_a_basic_solution():
    assert lw.mldivide([[2, 3]], [8]).tolist() == lw.mldivide([2, 3], 8).tolist() == [0, 8 / 3]
    # The example in MATLAB's manual.
    assert lw.mldivide([[1, 2, 0], [0, 4, 3]], [8, 18]).tolist() == [0, 4, 2 / 3]


def test_division_warns_of_deficiency():
    with pytest.warns(np.exceptions.RankWarning, match="rank = 2") as caught:
        x = lw.mldivide(np.c_[ONES, K, 2 * K], 1 + K)
    assert x.tolist() == [1, 0, 0.5]
    assert caught[0].filename == __file__


def test_division_checks_its_shapes():
    with pytest.raises(ValueError, match=r"\(3, 2\) and \(4,\)"):
        lw.mldivide(np.ones((3, 2)), np.ones(4))


@pytest.mark.parametrize("kind", [float, complex, np.float32])
@pytest.mark.parametrize("shape", [(1, 2), (2, 7), (5, 33), (12, 13), (40, 300)])
def test_a_basic_solution_takes_the_columns_that_lapack_does(shape, kind):
    rng = np.random.default_rng(shape)
    a = (rng.normal(size=shape) * rng.uniform(0.1, 9, shape[1])).astype(kind)
    a += 1j * rng.normal(size=shape) if kind is complex else 0
    b = rng.normal(size=shape[0])
    order = scipy.linalg.qr(a.astype(complex), pivoting=True)[2]
    for scale in (1, 2.0**-90, 2.0**90):
        x = lw.mldivide(a * scale, b) * scale
        assert set(np.flatnonzero(x)) == set(order[: shape[0]])
        np.testing.assert_allclose(a @ x, b, atol=1e-13)
    a[-1, -1] = np.inf
    with pytest.raises(np.linalg.LinAlgError, match=rf"a\[{shape[0] - 1}, {shape[1] - 1}\] is"):
        lw.mldivide(a, b)


def test_rows_of_very_different_sizes():
    x, _, rank, _ = lw.lstsq([[1e13, 1e13], [1, -1]], [3e13, -1])
    assert (x.tolist(), rank) == ([1, 2], 2)
    assert lw.mldivide([[1e13, 1e13], [1, -1]], [3e13, -1]).tolist() == [1, 2]


def test_hilberts_matrix():
    a, b = scipy.linalg.hilbert(10), np.eye(10)[0]
    assert digits(lw.lstsq(a, b)[0], exact.linear_fit(a, b).coef) >= 15


@pytest.mark.parametrize("seed", range(60))
def test_full_rank_wherever_numpy_finds_it(seed):
    rng = np.random.default_rng(seed)
    columns = rng.integers(2, 9)
    rows = columns + rng.choice([0, 1, 20])
    left, right = (np.linalg.qr(rng.normal(size=(n, columns))).Q for n in (rows, columns))
    least = rows * 2.0**-52 * 10 ** rng.uniform(0.2, 3)
    a, b = left * np.geomspace(1, least, columns) @ right, rng.normal(size=rows)
    truth = exact.linear_fit(a, b).coef
    (ours, _, rank, _), (theirs, _, their_rank, _) = lw.lstsq(a, b), np.linalg.lstsq(a, b)
    assert rank == their_rank == columns
    assert np.linalg.norm(ours - truth) <= np.linalg.norm(theirs - truth)
