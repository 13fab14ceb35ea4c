"""Fits of chunks that can be read again."""

import numpy as np
import pandas as pd
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample

X, Y, _ = sample(0, 1500, "far_outlier")
CHUNKS = [(X[k : k + 400], Y[k : k + 400]) for k in range(0, 1500, 400)]


@pytest.mark.once
def test_hard_data_gets_every_digit_and_the_same_scores():
    fit = lw.fit_chunks(lambda: iter(CHUNKS), 6)
    assert digits(fit.coef, exact.polynomial_fit(X, Y, 6).coef) >= 14.5
    ours, whole = (
        s.scores.values() for s in (lw.select_chunks(CHUNKS, range(4)), lw.select(X, Y, range(4)))
    )
    assert digits([*ours], [*whole]) >= 10
    assert lw.select_chunks(CHUNKS, [1], criterion="kfold", folds=1400).scores[1] < np.inf


def test_a_polynomial_takes_one_read_and_may_reuse_its_buffers():
    reads = []

    def read():
        reads.append(1)
        x, y = np.empty((2, 100))
        for k in range(30):
            x[:] = np.arange(100) + 100 * k
            y[:] = np.cos(x)
            yield x, y

    x = np.arange(3000.0)
    assert digits(lw.fit_chunks(read, 2).coef, lw.fit(x, np.cos(x), 2).coef) >= 15
    assert len(reads) == 1


def test_columns_are_matched_by_name_and_times_keep_their_bits():
    k = np.arange(30)
    frame = pd.DataFrame({"t": (1_700_000_000_000_000_001 + k).astype("M8[ns]"), "a": k % 7})
    y = pd.Series(3.0 * k + 2 * (k % 7), name="level")
    chunks = [(frame[:0], y[:0]), (frame[:9], y[:9]), (frame[["a", "t"]][9:], y[9:])]
    fit = lw.fit_chunks(chunks, 1, time_unit="ns")
    assert (fit.names, fit.coef[1:].tolist()) == (("1", "t", "a"), [3, 2])


@pytest.mark.parametrize(
    ("chunks", "options", "message"),
    [
        (iter(CHUNKS), {}, "used up by one pass"),
        ([], {}, "0 rows"),
        ([X], {}, "chunk 0 must be a tuple"),
        ([(X, Y), (X, Y, X)], {}, "chunk 1 has weights, but the first has no weights"),
        ([(X, Y), (X, Y * np.nan)], {}, "at row 1500"),
        (CHUNKS, {"sigma": 1}, "give sigma in each chunk"),
        (CHUNKS, {"robust": "huber"}, "needs them in memory"),
    ],
)
def test_errors_name_the_cause(chunks, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lw.fit_chunks(chunks, 1, **options)


def test_a_source_that_changes_is_refused():
    used_up = iter(CHUNKS)
    with pytest.raises(ValueError, match="gave 1500 rows and then 0"):
        lw.fit_chunks(lambda: used_up, 6)


def test_a_ridge_is_scored_as_in_memory():
    options = {"ridge": 1e-3, "through": [(0.5, 0)]}
    ours, whole = lw.select_chunks(CHUNKS, [1, 2], **options), lw.select(X, Y, [1, 2], **options)
    assert digits([*ours.scores.values()], [*whole.scores.values()]) >= 10
