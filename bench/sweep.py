"""Every public call beside its common peers, at sizes and degrees drawn at random."""

from functools import partial

import numpy as np

from bench import command
from bench.jobs import JOBS, Draw
from bench.race import Case, Entry, Race

BANDS = [(10, 100), (100, 10**4), (10**4, 10**6), (10**6, 10**7)]


def _race(job, seed, rows, degree):
    ours, peers = job(Draw(seed, rows, degree))
    return Race(Entry("ours", ours), [Entry(name, run) for name, run in peers.items()])


def cases(seed):
    rng = np.random.default_rng(seed)
    for low, high in BANDS:
        for title, (job, least, most) in JOBS.items():
            if low >= most or high <= least:
                continue
            rows = int(np.exp(rng.uniform(*np.log([max(low, least), min(high, most)]))))
            degree = int(rng.integers(1, min(10, rows // 3)))
            yield Case(
                f"{title}, n = {rows:,}, k = {degree}", 1, partial(_race, job, seed, rows, degree)
            )
        rows = int(np.exp(rng.uniform(*np.log([low, high]))))
        yield Case(f"command, n = {rows:,}", 1, partial(command.fitting_a_file, rows, 6))
