"""Windows on data that their first sums cannot resolve."""

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits

K = np.arange(260)
RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(260, 2))
BURSTS = K % 130 * 100 + K // 130 * 10**17

# x, y and the model.
CASES = {
    "jitter on a steep line": (K, 10**13 + K * 10**12 + RNG.integers(-3, 4, 260), 1),
    "rounding alone": (K, 0.1 * K, 1),
    "a rounded parabola": (K, 0.3 + 0.7 * K**2, 2),
    "two exact stretches": (K, abs(K - 117.0), 1),
    "two rounded stretches": (K, 0.1 * abs(K - 117.0), 1),
    "spare terms far from zero": (1.7e9 + K, 2.0 * K + 1, 3),
    "bursts of integers": (BURSTS, K % 130 + TABLE[:, 0], 1),
    "bursts in a table": (np.c_[BURSTS, K % 7], K % 130 + TABLE[:, 0], 1),
    "y outgrows a double": (K, K**8 // 8 + K % 3, 1),
    "a table without noise": (TABLE, TABLE @ [0.1, 0.3] + 0.7, 1),
    "an outlier in a table": (TABLE, np.where(K == 90, 1e30, np.cos(K)), 1),
    "an input that is zero for a while": (TABLE * np.c_[K >= 0, K > 150], np.cos(K), 1),
    "too few x for a while": (np.maximum(K - 140, K % 2), np.cos(K), 2),
}


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("window", [10, 50])
@pytest.mark.parametrize("name", CASES)
def test_each_window_is_the_fit_of_its_rows(name, window, route):
    x, y, model = CASES[name]
    rolling = lw.fit_rolling(x, y, model, window=window)
    for end in range(window, 261):
        rows = slice(end - window, end)
        try:
            fit = lw.fit(x[rows], y[rows], model)
        except lw.RankError:
            assert "dependent" in rolling.status[end - 1]
            assert rolling.n[end - 1] == window
            continue
        # A coefficient that is rounding noise itself is compared to a last place of y.
        noise = 1e-28 * abs(y[rows]).max()
        np.testing.assert_allclose(rolling.coef[end - 1], fit.coef, rtol=1e-13, atol=noise)
        tss = window * np.var(y[rows])
        np.testing.assert_allclose(rolling.rss[end - 1], fit.rss, rtol=1e-13, atol=1e-29 * tss)


def test_jitter_has_its_true_standard_errors():
    x, y, _ = CASES["jitter on a steep line"]
    truth = exact.polynomial_fit(x[-50:], y[-50:], 1)
    assert digits(lw.fit_rolling(x, y, 1, window=50).stderr[-1], truth.stderr) >= 13


@pytest.mark.parametrize("kind", ["no noise", "a zero input"])
def test_no_window_reads_all_its_rows_again(kind):
    evaluated = []

    def counted(x):
        evaluated.append(len(x))
        return x * (kind == "no noise")

    x = np.arange(4000.0)
    lw.fit_rolling(x, 0.1 * x, lw.Polynomial(0) + lw.Functions(counted), window=1000)
    assert sum(evaluated) < (30 + 50) * len(x)  # the steps for each slope take up to 50
