"""The streams and fits behind the files in tests/saved, which every later release must open."""

import numpy as np
import pandas as pd

import leastwise as lw

K = np.arange(40)
NOISE = (K * K % 11 - 5) / 8
TIMES = np.datetime64("2024-01-01T00:00:00.000000001") + K * np.timedelta64(7, "h")

# Each has a model, x, y and options.
CASES = {
    "sums": (lw.Polynomial(3), 1.7e9 + K, K * K / 4 + NOISE, {"weights": 1 + K % 3}),
    "times": (
        lw.Fourier(np.timedelta64(1, "D"), 2) + lw.Spline(TIMES[[0, 15, 39]], 2),
        {"when": TIMES},
        2**20 + K + NOISE,
        {"sigma": 0.5, "time_unit": "h"},
    ),
    "surface": (
        lw.Polynomial((2, 1)) + lw.Functions(np.maximum),
        np.column_stack([K, K * 7 % 40]),
        K + NOISE,
        {},
    ),
}


def stream_and_fit(name):
    model, x, y, options = CASES[name]
    stream = lw.Accumulator(model)
    stream.update(x, y, **options)
    return stream, lw.fit(x, y, model, **options)


PEOPLE = pd.DataFrame({"age": [30, 52, 41, 67, 25, 38], "educ": [12, 9, 16, 11, 18, 13]})


def reversed_parameters(educ, age):
    """Version 1 gave this the columns of PEOPLE by position, and so fitted age."""
    return educ
