"""The accumulator: parts equal the whole, and a failure changes nothing."""

import copy
import datetime as dt
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import random_case, sample

K = np.arange(20)
KNOTS = [-1, -0.3, 0.1, 0.5, 1]


def one(*inputs):
    return 1


DESIGNS = {
    lw.Polynomial(3): lambda x: exact.powers(x, 3),
    lw.Polynomial(3, intercept=False): lambda x: exact.powers(x, 3, False),
    lw.Spline(KNOTS): lambda x: exact.b_splines(x, KNOTS, 3),
    lw.Polynomial(2) + lw.Fourier(0.7, 2): lambda x: np.hstack(
        [exact.powers(x, 2), exact.fourier(x, 0.7, 2)]
    ),
    lw.Polynomial(3, intercept=False) + lw.Spline(KNOTS, 0) + lw.Functions(np.exp): lambda x: (
        np.hstack([exact.powers(x, 3, False), exact.b_splines(x, KNOTS, 0), np.exp(x)[:, None]])
    ),
    lw.Functions(np.sin, one, np.cosh): lambda x: np.column_stack(
        [np.sin(x), x * 0 + 1, np.cosh(x)]
    ),
}
ENGINES = pytest.mark.parametrize(
    "model", [lw.Polynomial(1), lw.Polynomial(1) + lw.Fourier(2.5)], ids=repr
)


def parts_of(model, x, y, size, weights=None, **options):
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        part = lw.Accumulator(model, **options)
        part.update(x[rows], y[rows], weights=None if weights is None else weights[rows])
        yield part


def streamed(model, x, y, way, weights=None, **options):
    if way == "shuffled parts":
        parts = list(parts_of(model, x, y, 7, weights, **options))
        return sum(parts[i] for i in np.random.default_rng(0).permutation(len(parts)))
    total = lw.Accumulator(model, **options)
    size = {"rows": 1, "chunks": 37, "whole": len(y)}[way]
    for start in range(0, len(y), size):
        rows = start if size == 1 else slice(start, start + size)
        total.update(x[rows], y[rows], weights=None if weights is None else weights[rows])
    return total


WAYS = ["rows", "chunks", "whole", "shuffled parts"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("degree", [1, 3, 8])
@pytest.mark.parametrize("as_times", [False, True])
def test_sorted_unix_times(as_times, degree, way):
    x, y, _ = sample(0, 1500, "unix_times")
    seconds = x
    if as_times:
        ticks = (x * 1e9).astype(np.int64) + 1
        x, seconds = ticks.astype("M8[ns]"), exact.decimals(ticks) / 10**9
    truth, fit = exact.polynomial_fit(seconds, y, degree), streamed(degree, x, y, way).fit()
    assert digits(fit.coef, truth.coef) >= 15
    assert digits(fit.stderr, truth.stderr) >= 14
    assert truth.curve_digits(fit(x)) >= 15
    assert (fit.n, fit.method, fit.rss_resolved) == (1500, "sums", True)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("weight_kind", ["none", "mild"])
@pytest.mark.parametrize("model", DESIGNS, ids=repr)
def test_every_model(model, weight_kind, way):
    x, y, w = sample(1, 1200, weight_kind=weight_kind)
    x = np.sort(x)
    total = streamed(model, x, y, way, w)
    truth, fit = exact.linear_fit(DESIGNS[model](x), y, w), total.fit()
    assert fit.digits <= min(truth.coef_digits(fit.coef), truth.curve_digits(fit(x)))
    assert min(fit.digits, truth.coef_digits(fit.coef)) >= 15
    assert digits(fit.stderr, truth.stderr) >= 13
    assert digits(fit.rss, float(truth.rss)) >= 15
    assert abs(fit.r2 - lw.fit(x, y, model, weights=w).r2) < 1e-13
    matrix, right = total.normal_equations()
    np.testing.assert_allclose(matrix, exact.floats(truth.gram), rtol=1e-12, atol=1e-11)
    np.testing.assert_allclose(
        right, exact.floats(truth.design.T @ (truth.w * truth.y)), atol=1e-11
    )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("by_functions", [False, True])
def test_longley(nist, by_functions, way):
    data = nist["Longley"]
    x, y = np.array(data["x"], float), np.array(data["y"], float)
    columns = [lambda *inputs, j=j: inputs[j] for j in range(6)]
    model = lw.Functions(one, *columns) if by_functions else 1
    assert (
        digits(streamed(model, x, y, way).fit().coef, np.array(data["exact_coef"], float)) >= 14.5
    )


@pytest.mark.parametrize("way", WAYS)
def test_a_surface_far_from_the_origin(way):
    rng = np.random.default_rng(0)
    x = 4000 + np.sort(rng.uniform(0, 100, (1100, 2)), axis=0) + rng.uniform(0, 80, (1100, 2))
    y = np.sin(x[:, 0] / 40) * x[:, 1] + rng.normal(size=1100)
    total = streamed(3, x, y, way)
    for degree in (1, 3):
        exponents = [(t - j, j) for t in range(degree + 1) for j in range(t + 1)]
        truth = exact.linear_fit(exact.monomials(x, exponents), y)
        assert digits(total.fit(degree).coef, truth.coef) >= 15


@pytest.mark.parametrize("seed", range(150))
def test_digits_and_the_bound_on_rss_never_overclaim(seed):
    kinds, degree, intercept = random_case(seed)
    # A function or a high degree makes the stream keep a Gram matrix, and not power sums.
    extra = seed % 3 == 1
    if extra:
        degree = 1 + degree % 3
        kinds["x_kind"] = ["skewed", "unix_times", "normal", "tiny"][seed % 4]
        kinds["weight_kind"] = (
            kinds["weight_kind"].replace("two_pinned", "wide").replace("one_pinned", "mild")
        )
    elif seed % 9 == 2:
        degree = 21
    x, y, w = sample(seed, **kinds | {"n": max(kinds["n"], degree + 5)})
    model = lw.Polynomial(degree, intercept)
    design = exact.powers(x, degree, intercept)
    if extra:
        model, design = model + lw.Functions(scrambled), np.column_stack([design, scrambled(x)])
    total = streamed(model, x, y, WAYS[seed // 2 % 4], w)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = total.fit()
    assert bool(caught) == (fit.digits < 6)
    truth = exact.linear_fit(design, y, w)
    if fit.digits > 0:
        assert fit.digits <= min(truth.coef_digits(fit.coef), truth.curve_digits(fit(x)))
    assert fit._native.rss() >= 0
    assert (
        abs(fit._native.rss() - float(truth.rss))
        <= fit._native.rss_error() + 1e-15 * float(truth.rss) + 1e-300
    )


@pytest.mark.parametrize("model", [1, lw.Polynomial(1) + lw.Functions(np.exp)], ids=repr)
@pytest.mark.parametrize("weight", [1e17, 1e22, 1e26, 1e30])
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_one_dominant_weight(weight, model):
    for seed in range(6):
        x, y, _ = sample(seed, 40)
        w = np.where(np.arange(40) == 7 * seed, weight, 1)
        design = exact.powers(x, 1) if model == 1 else np.c_[exact.powers(x, 1), np.exp(x)]
        truth = exact.linear_fit(design, y, w)
        if model != 1 and weight > 1e22:  # the rank rule then sees only the heavy row
            continue
        fit = streamed(model, x, y, "chunks", w).fit()
        assert fit.digits <= min(truth.coef_digits(fit.coef), truth.curve_digits(fit(x)))
        assert not fit.rss_resolved or digits(fit.rss, float(truth.rss)) >= 6


@pytest.mark.parametrize("way", WAYS)
def test_a_regression_has_the_digits_of_a_fit_in_memory(way, route):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 5))
    y = x @ np.arange(5) + rng.normal(size=700)
    fit, truth = streamed(1, x, y, way).fit(), exact.linear_fit(np.c_[np.ones(700), x], y)
    assert fit.method == ("qr" if route == "qr" else "sums")
    assert fit.digits >= lw.fit(x, y, 1).digits - 0.01
    assert digits(fit.coef, truth.coef) >= 15.5
    assert digits(fit.stderr, truth.stderr) >= 14.5


def test_weights_that_span_many_orders_keep_their_digits():
    x = np.geomspace(1, 1e10, 300)
    y = x * (2 + np.cos(np.arange(300)) / 10)
    total = lw.Accumulator(lw.Functions(one, np.abs, np.sqrt))
    total.update(x, y, sigma=x)
    truth = exact.linear_fit(np.c_[x * 0 + 1, x, np.sqrt(x)], y, 1 / exact.decimals(x) ** 2)
    assert digits(total.fit().coef, truth.coef) >= 15


def scrambled(x):
    return np.frexp(x)[0] * 2**53 % 1021


def test_high_degree():
    x, y, _ = sample(0, 2000, "unix_times")
    total = streamed(30, x, y, "chunks")
    for degree in (30, 4):
        fit = total.fit(degree=degree)
        assert fit.model == lw.Polynomial(degree)
        assert np.abs(fit(x) - lw.fit(x, y, degree)(x)).max() < 1e-11


def test_any_lower_degree_at_any_time():
    total = lw.Accumulator(5)
    with pytest.raises(ValueError, match="0 rows"):
        total.fit()
    year, population = lw.datasets.census()
    for row in range(21):
        total.update(year[row], population[row])
        for degree in range(min(row, 5) + 1):
            truth = exact.polynomial_fit(year[: row + 1], population[: row + 1], degree)
            coef = total.fit(degree=degree).coef
            # Six rows have a quartic term of 1e-21, made only of the rounding of their decimals.
            is_rounding = abs(truth.coef) < 1e-20
            assert digits(coef[~is_rounding], truth.coef[~is_rounding]) >= 14
            assert (abs(coef - truth.coef)[is_rounding] < 1e-33).all()
    with pytest.raises(ValueError, match="degree 6 is above the accumulator's degree of 5"):
        total.fit(degree=6)
    with pytest.raises(ValueError, match="only a polynomial"):
        streamed(lw.Fourier(9), year, population, "whole").fit(degree=1)


def test_the_classic_matrix_of_power_sums():
    days, y = np.datetime64("2024-01-01") + K.astype("m8[D]"), K**2 + 1
    matrix, right = streamed(2, days, y, "shuffled parts", time_unit="D").normal_equations()
    powers = exact.powers(19723 + K, 2)
    assert matrix.tolist() == exact.floats(powers.T @ powers).tolist()
    assert right.tolist() == exact.floats(powers.T @ y).tolist()
    assert lw.Accumulator(1).normal_equations()[0].tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize("way", WAYS)
def test_periods_and_large_integers_across_origins(way):
    rng = np.random.default_rng(0)
    ticks = np.sort(1_700_000_000_123_456_789 + rng.integers(0, 10**15, 300))
    y = 2**60 + rng.integers(0, 10**12, 300)
    design = np.hstack(
        [
            exact.powers(exact.decimals(ticks) / Decimal(36 * 10**11), 2),
            exact.fourier(ticks, 864 * 10**11, 1),
        ]
    )
    truth, model = exact.linear_fit(design, y), lw.Polynomial(2) + lw.Fourier(dt.timedelta(days=1))
    total = streamed(model, ticks.astype("M8[ns]"), y, way, time_unit="h")
    assert digits(total.fit().coef, truth.coef) >= 12
    assert digits(total.normal_equations()[1][:3], exact.floats(design.T @ truth.y)[:3]) >= 14


@pytest.mark.parametrize("way", WAYS)
def test_inputs_that_break_other_libraries(way):
    cubic = streamed(3, (2015 + K).astype(np.int32), (K - 9) ** 3, way).fit()
    assert cubic.coef.tolist() == [-8291469824, 12289728, -6072, 1]
    assert digits(streamed(1, K * 2.0**-530, 3 * K * 2.0**-530, way).fit().coef[1], 3) == 16
    assert streamed(lw.Polynomial(1, False), 1 + K, 3 + 3 * K, way).fit().coef.tolist() == [3]
    assert digits(streamed(2, K, K * 0 + 0.1, way).fit().coef, [0.1, 0, 0]) == 16
    gap = np.where(K == 4, np.nan, 1.5 * K)
    for total in (
        streamed(1, K, gap, way, nan_policy="omit"),
        streamed(1, K, gap, way, weights=1.0 * (K != 4)),
        streamed(1, K, np.ma.array(1.5 * K, mask=K == 4), way, nan_policy="omit"),
    ):
        assert (total.n, total.fit().coef[1]) == (19, 1.5)
    with pytest.raises(lw.RankError, match=r"1 distinct value where .* needs 2"):
        streamed(1, K * 0 + 3, K, way).fit()
    with pytest.raises(lw.RankError, match="sin 6"):
        streamed(lw.Polynomial(0) + lw.Fourier(12, 6), K, K % 3, way).fit()
    with pytest.raises(lw.RankError, match="x0, x1 and x2"):
        streamed(1, np.column_stack([1.7e9 + K, K**2, 1.7e9 + K + K**2]), K % 3, way).fit()


def test_a_stream_says_what_it_cannot_resolve():
    fit = streamed(2, K, 2 + K**2, "chunks").fit()
    assert 0 <= fit.rss < 1e-20
    assert not fit.rss_resolved
    assert "unresolved" in fit.summary()
    assert "unresolved" in repr(fit)
    with pytest.warns(lw.AccuracyWarning, match="unresolved"):
        assert fit.stderr.max() < 1e-10

    x, y, _ = sample(0, 100, "far_outlier")
    with pytest.warns(lw.AccuracyWarning, match="digits of the curve") as caught:
        streamed(6, x, y, "chunks").fit()
    assert caught[0].filename == __file__


@ENGINES
def test_the_algebra(model):
    x, y, _ = sample(0, 50)
    a, b = parts_of(model, x, y, 25)
    before = a.to_bytes(), b.to_bytes()
    total = a + b
    for twin in (a.copy(), copy.copy(a), copy.deepcopy(a), sum([a])):
        assert twin.merge(b) is None
        assert twin.to_bytes() == total.to_bytes()
    assert (a.to_bytes(), b.to_bytes()) == before
    assert (
        (a + lw.Accumulator(model)).to_bytes()
        == (lw.Accumulator(model) + a).to_bytes()
        == before[0]
    )

    a.merge(a)
    assert a.n == 50
    b.update(x[:25], y[:25], weights=2)
    assert digits(b.fit().coef, (total + next(parts_of(model, x, y, 25))).fit().coef) >= 13
    b.update(x[:25], y[:25])
    assert digits(b.fit().coef, (total + a).fit().coef) >= 13


@ENGINES
def test_sigma_is_not_scaled(model):
    x, y, s = sample(0, 50, weight_kind="mild")
    total = lw.Accumulator(model, sigma=0.25)
    total.update(x[:30], y[:30], sigma=s[:30])
    total.update(x[30:], y[30:])
    s[30:] = 0.25
    assert digits(total.fit().cov, lw.fit(x, y, model, sigma=s).cov) >= 12


def test_things_that_cannot_merge():
    def filled(model=1, x=K, unit=None, **weighting):
        total = lw.Accumulator(model, time_unit=unit)
        total.update(x, K, **weighting)
        return total

    days = np.datetime64("2024-01-01") + K.astype("m8[D]")
    for a, b, message in [
        (filled(), filled(2), r"different models.*Polynomial\(2\)"),
        (filled(), filled(sigma=1), "kinds of weight differ"),
        (filled(sigma=1), filled(weights=1), "kinds of weight differ"),
        (filled(x=days), filled(x=days, unit="D"), "time units differ"),
        (lw.Accumulator(1, time_unit="h"), filled(x=days), "time units differ"),
        (filled(x=days), filled(), "times where the other holds numbers"),
        (filled(), filled(x=np.column_stack([K, K])), "1 and 2 inputs"),
        (filled(x={"a": K, "b": K}), filled(x={"b": K, "a": K}), "input 0 is a in one"),
    ]:
        before = a.to_bytes()
        with pytest.raises(ValueError, match=message):
            a.merge(b)
        assert a.to_bytes() == before


def test_frames_are_matched_by_name():
    frame = pd.DataFrame({"a": K, "b": K**2 % 7})
    y = 1 + 2 * frame.a + 3 * frame.b
    total = lw.Accumulator(1)
    total.update(frame[:10], y[:10])
    total.update(frame[10:19][["b", "a"]], y[10:19])
    total.update({"b": 4, "a": 19}, 51)
    assert total.fit().names == ("1", "a", "b")
    assert digits(total.fit().coef, [1, 2, 3]) >= 13


@pytest.mark.parametrize("rows", [5, 3000, 400_000])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("model", [3, lw.Spline([0, 0.5, 1]), lw.Functions(np.sqrt)], ids=repr)
def test_a_bad_last_row_changes_nothing(model, threads, rows):
    x, y = np.random.default_rng(0).random((2, rows))
    total = lw.Accumulator(model, threads=threads)
    for _ in range(2):
        before = total.to_bytes()
        bad = np.append(x[:-1], np.nan if model == 3 else -1)
        with np.errstate(invalid="ignore"), pytest.raises(ValueError, match=f"row {rows - 1}"):
            total.update(bad, y)
        assert total.to_bytes() == before
        total.update(x, y)
    assert total.n == 2 * rows


@ENGINES
def test_results_do_not_depend_on_threads(model):
    x, y, _ = sample(0, 300_007, "unix_times")
    saved = set()
    for threads in (1, 2, 7):
        total = lw.Accumulator(model, threads=threads)
        for _ in range(2):
            total.update(x, y)
        saved.add(total.to_bytes())
    assert len(saved) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
@pytest.mark.parametrize("threads", [1, 3])
@ENGINES
def test_an_interrupt_changes_nothing(model, threads):
    total = lw.Accumulator(model, threads=threads)
    total.update(K, K)
    before, endless = total.to_bytes(), np.broadcast_to(1.0, 10**13)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            total.update(endless, endless)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert total.to_bytes() == before


@pytest.mark.parametrize("model", [2, lw.Polynomial(1) + lw.Functions(np.square)], ids=repr)
def test_updates_from_several_threads_lose_no_row(model):
    x, y, _ = sample(0, 320_000)
    total = lw.Accumulator(model)

    def work(start):
        for row in range(start, start + 200):
            total.update(x[row], y[row])
        total.update(x[start + 200 : start + 20_000], y[start + 200 : start + 20_000])
        return total.fit().n

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(work, range(0, 320_000, 20_000))) == 320_000
    assert digits(total.fit().coef, lw.fit(x, y, 2).coef) >= 10


def test_a_function_cannot_mix_rows_or_use_its_own_stream():
    with pytest.raises(ValueError, match="mixes rows"):
        lw.Accumulator(lw.Functions(lambda x: x - x.mean())).update(K, K)
    total = lw.Accumulator(lw.Functions(lambda x: total.n))
    with pytest.raises(ValueError, match="inside its own update"):
        total.update(K, K)
