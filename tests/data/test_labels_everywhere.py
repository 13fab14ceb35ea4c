"""Every container through every call gives what plain arrays give."""

import zlib

import dask
import numpy as np
import pytest

import leastwise as lw
from tests.containers import IN_DASK, IN_MEMORY, Held

pytestmark = [
    pytest.mark.once,
    pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning"),
]

ROWS = 24
OMIT = {"nan_policy": "omit"}


class Data:
    """The arguments of a call. Labelled inputs come in another order each time."""

    def __init__(self, held, rng):
        self.held, self._rng = held, rng
        self.a, self.b, self.y, self.w, self.key = (held[n] for n in ("a", "b", "y", "w", "key"))
        self.x = held.pick(["a", "b"])

    def shuffled(self):
        return self.held.pick(["b", "a"]) if self._rng else self.x

    def fit(self, model=1, **options):
        return lw.fit(self.x, self.y, model, **OMIT, **options)

    def line(self):
        return lw.fit(self.a, self.y, 1, weights=self.w, **OMIT)

    def by_row(self, *results):
        values = np.array(dask.compute(*results), float)
        return values if self.held.is_in_order else np.sort(values)

    def bare(self, column):
        """The drop-ins keep no units."""
        return (
            getattr(column, "magnitude", None)
            if hasattr(column, "m_as")
            else getattr(column, "value", column)
        )


def figures(fit):
    return np.r_[fit.coef, fit.stderr, fit.n, fit.omitted]


def streamed(d):
    stream = lw.Accumulator(1, **OMIT)
    stream.update(d.x, d.y, weights=d.w)
    stream.update(d.shuffled(), d.y)
    return figures(stream.fit())


def by_parameter(d):
    model = lw.Functions(lambda b, a: a * b**2, lambda b: b) if d._rng else None
    return figures(d.fit(model or lw.Functions(lambda a, b: a * b**2, lambda a, b: b)))


def scores(d, criterion):
    return [
        *lw.select(d.x, d.y, [0, 1, 2], criterion=criterion, weights=d.w, **OMIT).scores.values()
    ]


def groups(d):
    fits = lw.fit_groups(d.x, d.y, 1, by=d.key, sigma=d.w)
    return np.r_[fits.coef.ravel(), fits.keys.astype(float), d.by_row(*fits(d.shuffled())).ravel()]


CALLS = {
    "fit": lambda d: figures(d.fit(2, weights=d.w)),
    "fit, functions": by_parameter,
    "fit, ridge": lambda d: d.fit(ridge=0.5, sigma=d.w).coef,
    "select": lambda d: scores(d, "loo"),
    "select, bic": lambda d: scores(d, "bic"),
    "accumulator": streamed,
    "fit_many": lambda d: (
        lw.fit_many(
            d.x if type(d.x) is not tuple else dict(enumerate(d.x)), d.y, 1, weights=d.w
        ).coef
    ),
    "fit_groups": groups,
    "fit_rolling": lambda d: (
        lw.fit_rolling(d.x, d.y, 1, window=8 if d.held.is_in_order else ROWS).coef
    ),
    "predict": lambda d: d.by_row(d.fit()(d.shuffled()), d.line().deriv()(d.a)),
    "interval": lambda d: d.by_row(
        *d.fit(weights=d.w).interval(d.shuffled(), kind="prediction", weights=d.w)
    ),
    "diagnostics": lambda d: d.by_row(
        *(fit := d.fit(weights=d.w)).diagnostics(d.shuffled(), d.y, weights=d.w),
        fit.residuals(d.shuffled(), d.y),
        fit.leverage(d.shuffled()),
    ),
    "inverse": lambda d: d.by_row(
        (fit := lw.fit([-9, 0, 1, 9], [-30, 0, 2, 29], 1, sigma=0.1)).inverse(d.y),
        *fit.inverse_interval(d.y, sigma=d.w),
    ),
    "drop-ins": lambda d: np.r_[
        lw.polyfit(d.bare(d.a), d.key, 2, w=d.w),
        lw.lstsq({"a": d.bare(d.a), "w": d.w} if d._rng else np.c_[d.a, d.w], d.key)[0],
        lw.mldivide(d.w, d.key),
        d.by_row(lw.polyval([1, 2, 3], d.w))[0],
    ],
}
ONLY_IN_MEMORY = {
    "select, forecast": lambda d: scores(d, "forecast"),
    "robust": lambda d: d.fit(robust="huber").robust_weights(d.shuffled(), d.y),
}


def check(container, make, call):
    rng = np.random.default_rng(zlib.crc32(container.encode()))
    a, b, w = rng.uniform(0.5, 2, (3, ROWS))
    y = 1 + 2 * a - 3 * b + rng.normal(0, 0.1, ROWS)
    y[rng.integers(ROWS)] = b[rng.integers(ROWS)] = np.nan
    columns = {"a": a, "b": b, "y": y, "w": w, "key": rng.permutation(np.arange(ROWS) % 2) * 5.0}
    held = make(columns, rng)
    plain = Held(
        columns, lambda names: np.column_stack([columns[n] for n in names]), held.is_in_order
    )
    np.testing.assert_allclose(
        call(Data(held, rng)), call(Data(plain, None)), rtol=1e-9, atol=1e-11
    )


@pytest.mark.parametrize("call", CALLS | ONLY_IN_MEMORY)
@pytest.mark.parametrize("container", IN_MEMORY)
def test_in_memory(container, call):
    check(container, IN_MEMORY[container], (CALLS | ONLY_IN_MEMORY)[call])


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("container", IN_DASK)
def test_on_dask(container, call):
    check(container, IN_DASK[container], CALLS[call])


@pytest.mark.parametrize("container", IN_DASK)
def test_on_a_cluster(container, on_cluster):
    """A cluster takes a second for each call, so the containers share the calls among them."""
    first = [*IN_DASK].index(container) % 5
    for call in dict.fromkeys(["fit", *[*CALLS][first::5]]):
        check(container, IN_DASK[container], CALLS[call])
