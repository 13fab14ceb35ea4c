"""One comparison: the same job done by leastwise and by its peers."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    name: str
    run: Callable
    digits: Callable  # the correct digits in what `run` returns


@dataclass(frozen=True)
class Race:
    ours: Entry
    peers: list[Entry]


@dataclass(frozen=True)
class Case:
    title: str
    target: float  # the least acceptable ratio to the fastest peer
    prepare: Callable[[], Race]


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    digits: float


def measure(entry):
    """The best of several batches of calls."""
    # An idle BLAS thread spins for a while after a call, and would take a core from the next entry.
    time.sleep(0.15)
    start = time.perf_counter()
    result = entry.run()
    once = time.perf_counter() - start
    calls = max(1, int(0.02 / once))
    batches = timeit.repeat(entry.run, number=calls, repeat=2 if once > 0.3 else 7)
    return Timing(entry.name, min(batches) / calls, entry.digits(result))
