"""Rows of Dask collections stay paired through shuffles, or the call is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import leastwise as lw

pytestmark = pytest.mark.once


def merged(rows=200):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    left = pd.DataFrame({"id": range(rows), "x": x})
    right = pd.DataFrame({"id": range(rows), "y": 2 * x + 1}).sample(frac=1, random_state=0)
    return dd.from_pandas(left, 4).merge(dd.from_pandas(right.reset_index(drop=True), 4), on="id")


def test_the_columns_of_a_merged_frame_stay_together(scheduler):
    frame = merged()
    by_id = frame.set_index("id")
    kept = frame[frame.x > 0]
    for x, y in [
        (frame.x, frame.y),
        (frame[["x"]], frame.y),
        (kept.x, kept.y + 0 * kept.id),
        (by_id.x, by_id.y),
        (by_id.x, by_id[["y"]].shuffle("y").y),
        (frame.x.values, frame.x.values * 2 + 1),
    ]:
        assert lw.fit(x, y, 1).coef.tolist() == pytest.approx([1, 2])
    assert lw.fit(by_id.index, by_id.index + 1, 1).coef.tolist() == [1, 1]
    fit = lw.fit(frame.x, frame.y, 1, sigma=frame.y.std())
    assert abs(frame.y - fit(frame.x)).max().compute() < 1e-14
    assert lw.select(frame.x, frame.y, [0, 1], criterion="kfold").scores[1] < 1e-14


def test_rows_that_a_shuffle_has_parted_are_refused(scheduler):
    frame = merged()
    for x, y in [
        (frame.x.values, frame.y.values),
        (frame.x, np.zeros(200)),
        (frame.x, frame.shuffle("y").y),
    ]:
        for call in (lw.fit, lw.polyfit):
            with pytest.raises(ValueError, match=r"cannot be paired.* one .*frame"):
                call(x, y, 1)


def test_columns_from_files(tmp_path):
    x = np.arange(40.0)
    local = pd.DataFrame({"x": x, "y": 2 * x, "kind": pd.Categorical(x % 2)})
    dd.from_pandas(local, 8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    assert lw.fit(frame.x, frame.y, 1).coef.tolist() == [0, 2]
    assert lw.fit(frame[["x"]], dd.read_parquet(tmp_path, columns=["y"]).y, 1).coef.tolist() == [
        0,
        2,
    ]
    lazy = lw.fit(dd.from_pandas(local, 2)[["x", "kind", "y"]], "y", 1)
    assert lazy.names[-1].startswith("kind[")
    assert lazy.names == lw.fit(local[["x", "kind"]], local.y, 1).names
