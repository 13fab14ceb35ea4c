"""Saved accumulators and fits."""

import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import leastwise as lw
from tests.exact import digits
from tests.saved_cases import CASES, stream_and_fit

FOLDER = Path(__file__).parents[1] / "saved"
every_case = pytest.mark.parametrize("name", CASES)


def figures(fit, name):
    _, x, y, options = CASES[name]
    weighting = {key: value for key, value in options.items() if key != "time_unit"}
    parts = [fit.coef, fit.stderr, fit.rss, fit.r2, fit.n, fit(x), *fit.interval(x)]
    return np.hstack([*parts, fit.diagnostics(x, y, **weighting).leverage])


def opened(kind, data, name):
    return kind.from_bytes(data, model=CASES[name][0] if name == "surface" else None)


@every_case
def test_a_fit_comes_back_to_the_bit(name):
    stream, fit = stream_and_fit(name)
    for original in (fit, stream.fit()):
        for again in (
            opened(lw.Fit, original.to_bytes(), name),
            pickle.loads(pickle.dumps(original)),
        ):
            assert figures(again, name).tolist() == figures(original, name).tolist()
            assert (again.summary(), again.to_bytes()) == (original.summary(), original.to_bytes())
            assert {again.model} == {original.model}


@every_case
def test_a_stream_comes_back_and_goes_on(name):
    stream, _ = stream_and_fit(name)
    _, x, y, options = CASES[name]
    for again in (
        opened(lw.Accumulator, stream.to_bytes(), name),
        pickle.loads(pickle.dumps(stream)),
    ):
        assert again.to_bytes() == stream.to_bytes()
        again.update(x, y, **options)
        assert again.n == 80
        assert digits(again.fit().coef, (stream + stream).fit().coef) >= 10


def test_an_empty_stream_keeps_its_options():
    stream = pickle.loads(
        pickle.dumps(lw.Accumulator(1, sigma=2, nan_policy="omit", time_unit="D"))
    )
    stream.update(np.array([0, 1, 2], "M8[D]"), [0, 3, np.nan])
    assert (stream.fit().coef[1], stream.fit().stderr[0]) == (3, 2)


@every_case
def test_version_1_opens(name):
    stream, fit = stream_and_fit(name)
    pickled = pickle.loads((FOLDER / f"v1-{name}.pickle").read_bytes())
    old_stream = opened(lw.Accumulator, (FOLDER / f"v1-{name}.accumulator").read_bytes(), name)
    old_fit = opened(lw.Fit, (FOLDER / f"v1-{name}.fit").read_bytes(), name)
    for old in (old_stream.fit(), old_fit, pickled[0].fit(), pickled[1]):
        assert (old.model, old.names) == (fit.model, fit.names)
        assert digits(figures(old, name), figures(fit, name)) >= 10
    assert digits((old_stream + stream).fit().coef, fit.coef) >= 10


def test_functions_must_be_given_again():
    for kind, saved in zip((lw.Accumulator, lw.Fit), stream_and_fit("surface"), strict=True):
        with pytest.raises(ValueError, match=r"give the model too.*maximum"):
            kind.from_bytes(saved.to_bytes())
        for other in (lw.Polynomial((2, 1)) + lw.Functions(np.minimum), 2):
            with pytest.raises(ValueError, match="differs from the saved one"):
                kind.from_bytes(saved.to_bytes(), model=other)


def test_the_envelope_is_as_documented():
    data = stream_and_fit("sums")[0].to_bytes()
    assert struct.unpack("<8sQ", data[:16]) == (b"LSTWISEA", 2)
    assert data[-4:] == struct.pack("<I", zlib.crc32(data[:-4]))
    newer = data[:8] + struct.pack("<Q", 3) + data[16:]
    with pytest.raises(ValueError, match=r"version 3, which is newer.*upgrade"):
        lw.Accumulator.from_bytes(newer)
    with pytest.raises(ValueError, match="an accumulator, not a fit"):
        lw.Fit.from_bytes(data)
    with pytest.raises(ValueError, match="not saved by leastwise"):
        lw.Fit.from_bytes(pickle.dumps(data))
    with pytest.raises(TypeError):
        lw.Fit.from_bytes(5)


@every_case
def test_every_truncation_and_altered_byte_is_refused(name):
    for saved in stream_and_fit(name):
        data = saved.to_bytes()
        damaged = [data + b"\0"]
        for i in range(len(data)):
            damaged += [data[:i], data[:i] + bytes([data[i] ^ 1 << i % 8]) + data[i + 1 :]]
        for bad in damaged:
            with pytest.raises(ValueError, match=r"truncated|altered|damaged|newer|not saved by"):
                opened(type(saved), bad, name)


def test_other_results_of_version_1_open():
    results = pickle.loads((FOLDER / "v1-results.pickle").read_bytes())
    for choice, found, summary, curve in (results, pickle.loads(pickle.dumps(results))):
        assert (choice.winner, round(choice.best(2021), 3)) == (2, 333.257)
        assert found.leverage.sum() == pytest.approx(3)
        assert repr(summary).startswith("Polynomial(2) on 21 rows")
        assert curve(1900) == pytest.approx(2 * choice.best.coef[2])
