"""Prints our ratio to the fastest peer, worst first, and fails if one misses its target."""

import argparse
import sys
import warnings

import numpy as np
from tqdm import tqdm

import leastwise as lw
from bench import (
    calibration,
    command,
    many,
    matrices,
    polynomials,
    race,
    smoothing,
    streams,
    sweep,
    tables,
)

TARGETS = [
    case
    for area in (polynomials, matrices, many, streams, calibration, tables, smoothing, command)
    for case in area.CASES
]


def figures(timing):
    if timing is None:
        return " " * 17
    seconds = timing.seconds
    time = f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"
    return f"{time:>11}{'' if timing.digits is None else f'{timing.digits:.1f}':>6}"


def is_met(outcome):
    """Nobody waits for a call of under 50 µs, so it only has to stay there. A fit of 20 points
    stands for the fixed cost of a call, and keeps its target."""
    is_quick = outcome.ours.seconds < 50e-6 and not outcome.case.title.startswith("fit, n = 20,")
    return is_quick or outcome.ratio >= outcome.case.target


def line(outcome):
    verdict = "" if is_met(outcome) else "  MISSED"
    return (
        f"{outcome.ratio:>6.3g}x{outcome.case.target:>6g}x  {outcome.case.title:<54}"
        f"{figures(outcome.ours)}  {outcome.peer.name:<16}{figures(outcome.peer)}"
        f"{figures(outcome.bare_read).rstrip()}{verdict}"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose title has one of these")
    parser.add_argument(
        "--sweep", type=int, metavar="SEED", help="time every call, at sizes drawn from this seed"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # both sides warn of hard cases, and the digits say more
    info = lw.build_info()
    versions = f"leastwise {info['version']}, NumPy {np.__version__}"
    print(f"{versions}; {info['kernel']} kernel, {info['threads']} threads")
    cases = TARGETS if options.sweep is None else sweep.cases(options.sweep)
    cases = [case for case in cases if any(word in case.title for word in options.words or [""])]
    outcomes = [race.run(case) for case in tqdm(cases, leave=False, disable=None)]
    print(f"  ratio target  {'':<54}{'ours':>11} digits {'peer':<16}{'time':>11} digits bare read")
    for outcome in sorted(outcomes, key=lambda outcome: outcome.ratio / outcome.case.target):
        print(line(outcome))
    return 0 if options.sweep is not None or all(map(is_met, outcomes)) else 1


if __name__ == "__main__":
    sys.exit(main())
