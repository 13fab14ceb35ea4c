"""Prints our ratio to each peer, and fails if the one to the fastest misses its target."""

import argparse
import sys

import numpy as np

import leastwise as lw
from bench import many, matrices, polynomials, streams
from bench.race import Entry, measure

CASES = [*polynomials.CASES, *matrices.CASES, *many.CASES, *streams.CASES]


def duration(seconds):
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def meets_target(case):
    race = case.prepare()
    ours = measure(race.ours)
    peers = sorted(map(measure, race.peers), key=lambda peer: peer.seconds)
    met = peers[0].seconds >= case.target * ours.seconds
    lead = f"{case.title:<42}{duration(ours.seconds):>10}{ours.digits:>7.1f}"
    verdict = f"{case.target:>7g}x{'' if met else '  MISSED'}"
    for peer in peers:
        figures = f"{duration(peer.seconds):>10}{peer.digits:>7.1f}"
        print(f"{lead:<59}  {peer.name:<15}{figures}{peer.seconds / ours.seconds:>7.3g}x{verdict}")
        lead = verdict = ""
    return met


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose title has one of these")
    words = parser.parse_args().words or [""]
    info = lw.build_info()
    print(f"leastwise {info['version']}, {info['kernel']}, {info['threads']} threads;", end=" ")
    print(f"NumPy {np.__version__}")
    x, y = np.random.default_rng(0).random((2, 10**7))
    read = measure(Entry("dot", lambda: x @ y, lambda _: 0))
    print(f"One bare read of 10,000,000 pairs: {duration(read.seconds)}\n")
    print(f"{'':<42}{'ours':>10} digits  {'peer':<15}{'time':>10} digits   ratio  target")
    met = [meets_target(case) for case in CASES if any(word in case.title for word in words)]
    if any(word in "stream" for word in words):
        met.append(streams.one_row_meets_target())
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
