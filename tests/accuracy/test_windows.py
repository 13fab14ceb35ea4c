"""Windows of every kind, against separate fits of the rows that each should have."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

import leastwise as lw

ROWS = 240
MODELS = {
    "line": (1, 1),
    "cubic": (3, 1),
    "plane": (1, 3),
    "wide plane": (1, 11),
    "harmonics": (lw.Fourier(period=7.0, harmonics=1), 1),
}
WINDOWS = {
    "count": {"window": 25},
    "short count": {"window": 25, "min_rows": 16},
    "centred": {"window": 25, "center": True},
    "short centred": {"window": 25, "center": True, "min_rows": 15},
    "expanding": {"window": None},
    "expanding from 20": {"window": None, "min_rows": 20},
    "time": {"window": timedelta(seconds=200)},
    "time from 18": {"window": timedelta(seconds=200), "min_rows": 18},
}


def members(row, times, groups, window, center=False, min_rows=None):
    """The rows of a window, or None if an end cuts it short."""
    own = np.flatnonzero(groups == groups[row])
    place = np.searchsorted(own, row)
    if window is None:
        return own[: place + 1]
    if isinstance(window, timedelta):
        return own[(own <= row) & (times[own] > times[row] - np.timedelta64(window))]
    start = place - (window // 2 if center else window - 1)
    rows = own[max(start, 0) : start + window]
    return rows if min_rows or len(rows) == window else None


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("kind", WINDOWS)
@pytest.mark.parametrize("name", MODELS)
def test_each_window_equals_a_fit_of_its_rows(name, kind, has_groups):
    (model, inputs), options = MODELS[name], WINDOWS[kind]
    rng = np.random.default_rng(len(name + kind))
    x = 100 + rng.normal(size=(ROWS, inputs)).squeeze() * 3
    y = np.where(rng.random(ROWS) < 0.05, np.nan, rng.normal(size=ROWS) + 50)
    weights = rng.uniform(0.5, 2, ROWS) if inputs != 3 else np.ones(ROWS)
    times = rng.integers(0, 6, ROWS).cumsum().astype("M8[s]")
    groups = rng.integers(3, size=ROWS) if has_groups else np.zeros(ROWS)
    fits = lw.fit_rolling(
        x, y, model, on=times, by=groups if has_groups else None, weights=weights, **options
    )
    assert fits.ok.sum() > ROWS / 4
    for row in range(ROWS):
        rows = members(row, times, groups, **options)
        usable = 0 if rows is None else np.isfinite(y[rows]).sum()
        assert fits.ok[row] == (usable >= max(len(fits.names), options.get("min_rows", 0)))
        if not fits.ok[row] or usable < len(fits.names) + 2:
            continue
        own = lw.fit(x[rows], y[rows], model, weights=weights[rows], nan_policy="omit")
        assert fits.n[row] == own.n
        for figure in ("coef", "stderr", "rss", "residual_sd"):
            np.testing.assert_allclose(getattr(fits, figure)[row], getattr(own, figure), 1e-11)
        np.testing.assert_allclose(fits.p[row], own.p, 1e-9)
        if row % 20 == 0:
            np.testing.assert_allclose(fits[row].coef, own.coef, 1e-13)
            if np.isfinite(y[row]):
                np.testing.assert_allclose(fits.value[row], own(x[row]), 1e-12)


@pytest.mark.parametrize(("window", "degree"), [(5, 2), (11, 3), (51, 4)])
def test_centred_windows_on_even_spacing_are_savitzky_golay(window, degree):
    y = np.random.default_rng(0).normal(size=3000).cumsum()
    fits = lw.fit_rolling(np.arange(3000) / 4, y, degree, window=window, center=True)
    whole = slice(window // 2, -(window // 2))
    for ours, order in [(fits.value, 0), (fits.slope, 1)]:
        theirs = savgol_filter(y, window, degree, deriv=order, delta=0.25)
        np.testing.assert_allclose(ours[whole], theirs[whole], atol=1e-8)
    assert fits.ok.sum() == 3001 - window


@pytest.mark.parametrize("window", [60, "90s", None])
def test_many_rows_in_groups_agree_with_pandas(window):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(150_000, 2)), columns=["x", "y"])
    frame["when"] = pd.to_datetime(rng.integers(0, 200, len(frame)).cumsum(), unit="ms", utc=True)
    frame["site"] = rng.choice([*"abcdefg"], len(frame))
    extent = pd.Timedelta(window) if isinstance(window, str) else window
    fits = lw.fit_rolling(frame, "y", 1, window=extent, on="when", by="site", min_rows=10)
    for _, own in frame.groupby("site"):
        timed = own.set_index("when")
        moving = timed.x.expanding(10) if window is None else timed.x.rolling(window, 10)
        np.testing.assert_allclose(
            fits.slope[own.index], moving.cov(timed.y) / moving.var(), atol=1e-10
        )


@pytest.mark.parametrize("options", [{"robust": "huber"}, {"cov_type": "HC3"}])
def test_robust_windows_within_groups(options):
    rng = np.random.default_rng(2)
    x, y, by = rng.normal(size=90), rng.standard_t(2, 90), np.arange(90) % 2
    fits = lw.fit_rolling(x, y, 1, window=21, center=True, by=by, **options)
    own = lw.fit(x[20:61:2], y[20:61:2], 1, **options)
    np.testing.assert_allclose([fits.coef[40], fits.stderr[40]], [own.coef, own.stderr], 1e-10)


def test_a_window_between_ticks_holds_the_rows_that_are_less_than_it_earlier():
    days = np.arange(6).astype("M8[D]")
    for hours, count in [(48, 2), (49, 3), (72, 3)]:
        assert lw.fit_rolling(days, np.arange(6), 1, window=timedelta(hours=hours)).n[-1] == count


def test_times_default_to_the_index():
    x = pd.Series([1.0, 3, 2, 5], pd.date_range("2024", periods=4, tz="Asia/Tokyo"))
    assert lw.fit_rolling(x, 2 * x, 1, window=timedelta(3)).n.tolist() == [1, 2, 3, 3]
    assert lw.fit_rolling(x, 2 * x, 1, window=timedelta.max).n[-1] == 4


def test_a_row_without_a_key_or_a_time_is_in_no_window():
    days = np.array([0, 1, "NaT", 2, 3, 4], object).astype("M8[D]")
    by = ["a", "a", "a", "a", None, "a"]
    y = [0, 1, 99, 2, 99, 4]
    fits = lw.fit_rolling(days, y, 1, window=timedelta(9), by=by, time_unit="D")
    assert [*fits.status[[2, 4]]] == ["missing key or time"] * 2
    assert (fits.n[-1], fits.slope[-1]) == (4, 1)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        (
            {"window": timedelta(2), "on": np.array([0, 2, 1, 3], "M8[D]")},
            ValueError,
            "row 2 is bef",
        ),
        ({"window": timedelta(2)}, ValueError, "give on="),
        ({"window": timedelta(2), "on": [1, 2, 3, 4]}, TypeError, "on must be times"),
        ({"window": timedelta(0), "on": np.arange(4).astype("M8[D]")}, ValueError, "positive"),
        (
            {"window": timedelta(1), "on": np.arange(3).astype("M8[D]")},
            ValueError,
            "lengths differ",
        ),
        ({"window": "3D"}, TypeError, "timedelta"),
        ({"window": 4, "center": True}, ValueError, "odd count of rows, got 4"),
        ({"window": None, "center": True}, ValueError, "odd count"),
        ({"window": 3, "min_rows": 4}, ValueError, "min_rows is 4"),
        ({"window": 3, "min_rows": 0}, ValueError, "at least 1"),
        ({"window": 3, "by": [1, 2]}, ValueError, "lengths differ"),
    ],
)
def test_bad_windows_are_named(options, error, words):
    with pytest.raises(error, match=words):
        lw.fit_rolling([1, 2, 3, 4], [1, 3, 2, 5], 1, **options)
