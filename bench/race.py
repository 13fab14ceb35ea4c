"""One comparison: the same job done by leastwise and by its peers."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Entry:
    name: str
    run: Callable
    digits: Callable | None = None  # the correct digits in what `run` returns, if that is known
    times_itself: bool = False  # `run` then returns its seconds and its result


@dataclass(frozen=True)
class Race:
    ours: Entry
    peers: list[Entry]
    data_bytes: int = 0  # that the job must read


@dataclass(frozen=True)
class Case:
    title: str
    target: float  # the least acceptable ratio to the fastest peer
    prepare: Callable[[], Race]


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    digits: float | None


@dataclass(frozen=True)
class Outcome:
    case: Case
    ours: Timing
    peer: Timing  # the fastest
    bare_read: Timing | None

    @property
    def ratio(self):
        return self.peer.seconds / self.ours.seconds


def measure(entry):
    """The best of several batches of calls."""
    # An idle BLAS thread spins for a while after a call, and would take a core from the next entry.
    time.sleep(0.15)
    if entry.times_itself:
        seconds, result = entry.run()
        return Timing(entry.name, seconds, entry.digits and entry.digits(result))
    start = time.perf_counter()
    result = entry.run()
    once = time.perf_counter() - start
    calls = max(1, int(0.02 / once))
    repeats = 1 if once > 2 else 2 if once > 0.3 else 7
    seconds = min(timeit.repeat(entry.run, number=calls, repeat=repeats)) / calls
    return Timing(entry.name, min(once, seconds), entry.digits and entry.digits(result))


def _fastest(timings):
    return min(timings, key=lambda timing: timing.seconds)


def run(case):
    race = case.prepare()
    own, others = [measure(race.ours)], [*map(measure, race.peers)]
    # A shared machine has slow spells, which should not decide a close race.
    if _fastest(others).seconds < 1.25 * case.target * own[0].seconds:
        own.append(measure(race.ours))
        others += map(measure, race.peers)
    values = np.ones(race.data_bytes // 8)
    bare_read = measure(Entry("read", lambda: values @ values)) if race.data_bytes else None
    return Outcome(case, _fastest(own), _fastest(others), bare_read)
