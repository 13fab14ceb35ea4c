"""Regressions on tables: absorbed effects, sandwich covariances, and keys of every kind."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import statsmodels.api as sm

import leastwise as lw
from bench.race import Case, Entry, Race

ROWS = 10**6
FORMULA = "y ~ x0 + x1 + x2 + x3 + x4"
CONTAINERS = {"pandas": lambda table: table, "Polars": pl.from_pandas, "Arrow": pa.table}
KEYS = {
    "integer": lambda firms: firms,
    "text": lambda firms: "firm no. " + firms.astype(str),
    "category": lambda firms: ("firm no. " + firms.astype(str)).astype("category"),
}


def make_panel(firms):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"x{j}": rng.normal(size=ROWS) for j in range(5)})
    table["y"] = table.sum(axis=1) + rng.normal(size=ROWS)
    table["firm"], table["year"] = rng.integers(firms, size=ROWS), rng.integers(25, size=ROWS)
    return table.assign(y=table.y + np.sin(table.firm) + table.year / 10)


def panel(firms, absorb, kind="integer", container="pandas"):
    import pyfixest  # slow to import

    table = make_panel(firms)
    table["firm"] = KEYS[kind](table.firm)
    own, formula = CONTAINERS[container](table), f"{FORMULA} | {' + '.join(absorb)}"
    return Race(
        Entry("regress", lambda: lw.regress(FORMULA, own, absorb=absorb, cluster="firm").stderr),
        [
            Entry(
                "pyfixest",
                lambda: pyfixest.feols(formula, table, vcov={"CRV1": "firm"}, lean=True).se(),
            )
        ],
        ROWS * 8 * (6 + len(absorb)),
    )


def sandwich(cov_type, lags):
    table = make_panel(10)
    x, y = table.filter(like="x").to_numpy(), table.y.to_numpy()
    design, given = sm.add_constant(x), {"maxlags": lags} if lags else None
    return Race(
        Entry("fit", lambda: lw.fit(x, y, 1, cov_type=cov_type, lags=lags).stderr),
        [
            Entry(
                "statsmodels", lambda: sm.OLS(y, design).fit(cov_type=cov_type, cov_kwds=given).bse
            )
        ],
        x.nbytes + y.nbytes,
    )


CASES = [
    Case(
        "panel, 20,000 firms and 25 years, clustered", 4, partial(panel, 20_000, ["firm", "year"])
    ),
    Case("sandwich, HC3, 1,000,000 x 5", 15, partial(sandwich, "HC3", None)),
    Case("sandwich, HAC of 10 lags, 1,000,000 x 5", 8, partial(sandwich, "HAC", 10)),
    *(
        Case(
            f"keys, {levels:,} of {kind}, {container}",
            1,
            partial(panel, levels, ["firm"], kind, container),
        )
        for levels in (10, 10**6)
        for kind in KEYS
        for container in CONTAINERS
    ),
]
