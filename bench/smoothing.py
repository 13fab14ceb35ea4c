"""Smoothing splines and additive models. The peers in R need Rscript and mgcv on the path.

Where a strength is chosen, the digits are −log₁₀ of the error against the true function.
"""

import subprocess
import tempfile
from functools import partial, reduce
from operator import add
from pathlib import Path

import numpy as np
from tests.exact_smoothing import SmoothingSpline

import leastwise as lw
from bench.race import Case, Entry, Race

ROWS = 10**6
_IN_R = """
suppressMessages(library(mgcv))
d <- as.data.frame(matrix(readBin("{folder}/in", "double", {size}), {rows}))
names(d) <- c("y", paste0("x", seq_len(ncol(d) - 1)))
seconds <- Inf
for (run in 1:2) seconds <- min(seconds, system.time(fit <- {call})[["elapsed"]])
values <- if (inherits(fit, "bam")) fitted(fit) else predict(fit, d$x1)$y
writeBin(c(seconds, as.vector(values)), "{folder}/out")
"""


def in_r(name, call, x, y, digits):
    """R's own clock leaves out its start and the copying of the rows."""

    def run():
        table = np.vstack([y, np.transpose(x)])
        with tempfile.TemporaryDirectory() as folder:
            table.tofile(Path(folder, "in"))
            script = _IN_R.format(folder=folder, size=table.size, rows=len(y), call=call)
            subprocess.run(
                ["Rscript", "-"], input=script, text=True, check=True, capture_output=True
            )
            found = np.fromfile(Path(folder, "out"))
        return found[0], found[1:]

    return Entry(name, run, digits, times_itself=True)


def closeness(truth):
    return lambda values: -np.log10(np.mean((np.asarray(values) - truth) ** 2)) / 2


def signal(rows, is_sorted=True):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=rows)
    x = np.sort(x) if is_sorted else x
    truth = np.sin(12 * x) + np.exp(-200 * (x - 0.4) ** 2)
    return x, truth + rng.normal(0, 0.3, rows), truth


def given_strength(is_sorted):
    from csaps import CubicSmoothingSpline

    (x, y, _), lam = signal(ROWS, is_sorted), 1e-3
    expected = SmoothingSpline(x, y, lam).at_rows

    def digits(curve):
        return max(0, -np.log10(abs(curve(x) - expected).max() / abs(expected).max()))

    def theirs():
        order = slice(None) if is_sorted else np.argsort(x)
        return CubicSmoothingSpline(x[order], y[order], smooth=1 / (1 + lam))

    ours = Entry("fit", lambda: lw.fit(x, y, lw.Smooth(lam=lam)), digits)
    return Race(ours, [Entry("csaps", theirs, digits)], x.nbytes + y.nbytes)


def chosen_strength(rows):
    from whittaker_eilers import WhittakerSmoother

    x, y, truth = signal(rows)
    ours = Entry("fit", lambda: lw.fit(x, y, lw.Smooth()), lambda fit: closeness(truth)(fit(x)))
    if rows == ROWS:
        peer = in_r("smooth.spline", "smooth.spline(d$x1, d$y, cv = TRUE)", x, y, closeness(truth))
    else:
        positions, values = (x * rows * 1e3).tolist(), y.tolist()
        peer = Entry(
            "whittaker-eilers",
            lambda: WhittakerSmoother(1, 2, rows, positions).smooth_optimal(values, False),
        )
    return Race(ours, [peer], x.nbytes + y.nbytes)


def additive(is_surface):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(ROWS, 2 if is_surface else 4))
    if is_surface:
        truth = np.sin(6 * x[:, 0]) * np.cos(4 * x[:, 1]) + np.exp(
            -30 * ((x - 0.4) ** 2).sum(axis=1)
        )
        model, terms = lw.Smooth(15, of=0) * lw.Smooth(15, of=1), "te(x1, x2, k = 15)"
    else:
        truth = 2 * np.sin(np.pi * x[:, 0]) + np.exp(2 * x[:, 1]) + np.sin(12 * x[:, 2]) + x[:, 3]
        model = reduce(add, (lw.Smooth(20, of=j) for j in range(4)))
        terms = " + ".join(f's(x{j}, k = 20, bs = "cr")' for j in range(1, 5))
    y, digits = truth + rng.normal(size=ROWS), closeness(truth)
    return Race(
        Entry("fit", lambda: lw.fit(x, y, model), lambda fit: digits(fit(x))),
        [in_r("bam", f"bam(y ~ {terms}, data = d, discrete = TRUE, nthreads = 2)", x, y, digits)],
        x.nbytes + y.nbytes,
    )


CASES = [
    Case("smooth, given lam, n = 1,000,000, sorted", 10, partial(given_strength, True)),
    Case("smooth, given lam, n = 1,000,000, unsorted", 10, partial(given_strength, False)),
    Case("smooth, choosing lam, n = 1,000,000", 4, partial(chosen_strength, ROWS)),
    Case("smooth, choosing lam, n = 10,000", 5, partial(chosen_strength, 10_000)),
    Case("smooths, four of 20 knots, n = 1,000,000", 4, partial(additive, False)),
    Case("smooth surface of 15 x 15, n = 1,000,000", 4, partial(additive, True)),
]
