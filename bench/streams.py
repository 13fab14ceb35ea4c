"""Accumulators, beside the same fit of rows in memory."""

import resource
import time

import numpy as np
from tests import exact

import leastwise as lw
from bench.race import Case, Entry, Race

CHUNK = 10**5
IN_MEMORY = 10**7
REPEATS = 100


def streaming(degree):
    """Streams the same rows REPEATS times over, which leaves their fit as it is."""
    rng = np.random.default_rng(0)
    levels, choice = rng.uniform(0, 10, 2000), rng.integers(2000, size=IN_MEMORY)
    x = levels[choice]
    y = np.sin(x) + rng.normal(0, 0.1, IN_MEMORY)
    truth = exact.polynomial_fit_of_levels(levels, choice, y, degree)

    def stream():
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        total = lw.Accumulator(degree)
        for start in range(0, REPEATS * IN_MEMORY, CHUNK):
            rows = slice(start % IN_MEMORY, start % IN_MEMORY + CHUNK)
            total.update(x[rows], y[rows])
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < peak + 1000
        return total.fit()

    def in_memory():
        return [lw.fit(x, y, degree) for _ in range(REPEATS)][-1]

    def digits(fit):
        return exact.digits(fit.coef, truth.coef)

    return Race(Entry("stream", stream, digits), [Entry("lw.fit", in_memory, digits)])


def one_row():
    """The target is 2 µs, so the peer is a wait that long."""
    total = lw.Accumulator(3)

    def update():
        for _ in range(10_000):
            total.update(0.3, 0.2)

    return Race(Entry("update", update), [Entry("2 µs each", lambda: time.sleep(0.02))])


CASES = [
    *(
        Case(f"stream, 1e9 rows by 1e5, degree {degree}", 0.8, lambda d=degree: streaming(d))
        for degree in (1, 3, 10)
    ),
    Case("stream, 10,000 single rows", 1, one_row),
]
