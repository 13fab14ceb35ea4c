"""NumPy's and MATLAB's names."""

from functools import partial

import numpy as np

import leastwise as lw
from bench.jobs.draw import against_lstsq, job, jobs, same_call

jobs(
    {
        "polyfit": lambda d: same_call("polyfit", d.x, d.y, d.k),
        "polyfit, w": lambda d: same_call("polyfit", d.x, d.y, d.k, w=d.x + 2),
        "polyfit, cov": lambda d: same_call("polyfit", d.x, d.y, d.k, cov=True),
        "polyfit, full": lambda d: same_call("polyfit", d.x, d.y, d.k, full=True),
        "polyfit, complex y": lambda d: same_call("polyfit", d.x, d.y + 1j * d.y[::-1], d.k),
        "polyval": lambda d: same_call("polyval", d.y[: d.k + 1], d.x),
        "lstsq": lambda d: against_lstsq(d.matrix(d.k + 1), d.y),
        "lstsq, float32": lambda d: against_lstsq(d.matrix(d.k + 1).astype("f4"), d.y.astype("f4")),
        "mldivide": lambda d: against_lstsq(d.matrix(d.k + 1), d.y, lw.mldivide),
        "mrdivide": lambda d: against_lstsq(
            d.matrix(d.k + 1), d.y, lambda a, b: lw.mrdivide(b, a.T)
        ),
    }
)

jobs(
    {
        "polyfit, 10·k columns": lambda d: same_call("polyfit", d.x, d.matrix(10 * d.k), d.k),
        "lstsq, 10·k sides": lambda d: against_lstsq(d.matrix(d.k + 1), d.matrix(10 * d.k)),
        "lstsq, complex": lambda d: against_lstsq(d.matrix(2 * d.k).view(complex), d.y + 1j),
        "lstsq, deficient": lambda d: against_lstsq(d.matrix(d.k)[:, [*range(d.k), 0]], d.y),
        "lstsq, wide": lambda d: against_lstsq(d.matrix(d.k + 1).T, d.y[: d.k + 1]),
        "lstsq, 10·k exact sides": lambda d: against_lstsq(
            a := d.matrix(d.k + 1), a @ d.matrix(10 * d.k, d.k + 1)
        ),
        "lstsq, rank k of 3·k": lambda d: against_lstsq(
            d.matrix(d.k) @ d.matrix(3 * d.k, d.k), d.y
        ),
        "lstsq, 3 sides": lambda d: against_lstsq(d.matrix(d.k + 1), d.matrix(3)),
        "lstsq, ill-conditioned": lambda d: against_lstsq(np.vander(d.x + 3, d.k + 1), d.y),
        "mldivide, wide": lambda d: against_lstsq(d.matrix(d.k + 1).T, d.y[: d.k + 1], lw.mldivide),
    },
    most=10**6,
)


@job("lstsq, 20·k columns and sides", 300, 10**5)
def many_sides(d):
    return against_lstsq(d.matrix(20 * d.k), d.matrix(20 * d.k))


@job("lstsq, square", 10, 1500)
def square(d):
    return against_lstsq(d.matrix(d.n), d.y)


@job("mldivide, square", 10, 1500)
def square_division(d):
    a = d.matrix(d.n)
    return partial(lw.mldivide, a, d.y), {"numpy.solve": partial(np.linalg.solve, a, d.y)}
