"""Terms by column, categories, formulas, sandwiches and absorbed effects. The table is made up."""

import pickle
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from sklearn.utils.estimator_checks import check_estimator
from statsmodels.datasets import grunfeld

import leastwise as lw
from leastwise.sklearn import Regressor
from tests import exact
from tests.exact import decimals, digits, floats

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")


def make_table(rows=600):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.uniform(1, 5, rows), "w": rng.uniform(0.5, 2, rows)}
    )
    table["site"] = rng.choice(["north", "east", "a much longer name"], rows)
    table["firm"], table["year"] = (
        rng.integers(30, size=rows) * 1001,
        rng.integers(2000, 2006, rows),
    )
    table["y"] = (
        3 + table.a * (table.site == "east") + np.sin(table.firm) + table.b * rng.normal(size=rows)
    )
    return table


TABLE = make_table()
LINE = lw.Polynomial(1, of=["a", "b"])


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a + b",
        "y ~ 1",
        "y ~ site",
        "y ~ a * site",
        "y ~ 0 + site + a",
        "y ~ site:a",
        "y ~ site / a + C(firm)",
        "y ~ C(firm) * a - 1",
        "y ~ C(year) * site",
        "y ~ (a + b + w) ** 2",
        "y ~ a:b",
        "y ~ b + I(b ** 2) + I(b ** 4)",
        "np.log(b) ~ np.sqrt(w) * a + I(a / b)",
        "y ~ 0 + C(firm) + C(year)",
        "y ~ C(year) + a:year",
    ],
)
def test_formulas_agree_with_statsmodels(formula):
    fit, theirs = (
        pickle.loads(pickle.dumps(lw.regress(formula, TABLE, weights="w"))),
        smf.wls(formula, TABLE, weights=TABLE.w).fit(),
    )
    for ours, other in [
        (fit.coef, theirs.params),
        (fit.stderr, theirs.bse),
        (fit.p, theirs.pvalues),
    ]:
        np.testing.assert_allclose(np.sort(ours), np.sort(other), rtol=1e-8, atol=1e-13)
    np.testing.assert_allclose(fit(TABLE), theirs.fittedvalues, atol=1e-11)
    np.testing.assert_allclose(
        [fit.aic, fit.bic, fit.adjusted_r2],
        [theirs.aic, theirs.bic, theirs.rsquared_adj],
        atol=1e-9,
    )
    assert fit.digits > 13
    assert fit.names[-1] in fit.summary()


def test_names_and_order():
    assert lw.fit(TABLE[["a", "site", "b", "y"]], "y", 1).names == (
        "1",
        "a",
        "site[east]",
        "site[north]",
        "b",
    )
    assert lw.regress("y ~ I(b^2):site", TABLE).names[-1] == "b^2*site[north]"
    ordered = TABLE.assign(
        site=pd.Categorical(TABLE.site, ["north", "unused", "east", "a much longer name"])
    )
    assert lw.regress("y ~ site", ordered).names == ("1", "site[east]", "site[a much longer name]")
    gappy = TABLE.assign(y=TABLE.y.where(TABLE.site != "east"), w=np.nan)
    assert lw.regress("y ~ site", gappy, nan_policy="omit").names == ("1", "site[north]")
    model = lw.Functions(root=lambda b: np.sqrt(b)) + lw.Spline(4, of="a") + lw.Spline(3, 1, of="w")
    fit = lw.fit(TABLE, "y", model)
    assert (fit.names[:2], len(fit.names)) == (("root", "B0(a)"), 9)
    assert lw.Fit.from_bytes(fit.to_bytes(), model)(TABLE).tolist() == fit(TABLE).tolist()
    matrix = np.c_[TABLE.a, TABLE.a * np.nan, TABLE.b]
    by_position = lw.fit(matrix, TABLE.y, lw.Polynomial(1, of=[0, 2]))
    assert digits(by_position(matrix), lw.fit(TABLE, "y", LINE)(TABLE)) >= 13


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.table,
        lambda t: t.astype({"site": object}),
        lambda t: pl.from_pandas(t).cast({"site": pl.Categorical}),
        lambda t: {name: np.array(t[name].tolist()) for name in t},
        lambda t: dd.from_pandas(t, 3),
    ],
)
def test_any_table(convert):
    for options in (
        {"cluster": "site"},
        {"cov_type": "HAC", "lags": 250},
        {"absorb": "year", "cov_type": "HC1"},
    ):
        truth, fit = (
            lw.regress("y ~ a * site + C(firm)", t, **options) for t in (TABLE, convert(TABLE))
        )
        assert fit.names == truth.names
        np.testing.assert_allclose(
            [fit.coef, fit.stderr], [truth.coef, truth.stderr], rtol=1e-11, atol=1e-13
        )
    np.testing.assert_allclose(np.asarray(truth(convert(TABLE))), truth(TABLE))


def exact_sandwich(design, y, w, kind, lags=0, keys=None):
    fit = exact.linear_fit(design, y, w)
    bread, (n, k) = fit.unscaled_cov, design.shape
    rest = 1 - (design @ bread * design).sum(axis=1) * fit.w
    scores = (
        design
        * (fit.w * (fit.y - fit.fitted) / rest ** {"HC2": Decimal("0.5"), "HC3": 1}.get(kind, 0))[
            :, None
        ]
    )
    factor = Decimal(n) / (n - k) if kind == "HC1" else 1
    if keys is not None:
        scores = np.array([scores[keys == key].sum(axis=0) for key in set(keys)])
        factor = Decimal(len(scores) * (n - 1)) / (len(scores) - 1) / (n - k)
    meat = scores.T @ scores
    for lag in range(1, lags + 1):
        cross = scores[lag:].T @ scores[:-lag]
        meat += (cross + cross.T) * (1 - Decimal(lag) / (lags + 1))
    return bread @ meat @ bread * factor


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "HAC", None])
@pytest.mark.parametrize("case", ["census", "spline", pytest.param("long", marks=pytest.mark.once)])
def test_sandwiches_against_exact_arithmetic(kind, case):
    x, y = lw.datasets.census()
    model, design, w = 6, exact.powers(x, 6), None
    if case != "census":
        table = make_table(200 if case == "spline" else 5000)
        x, y, w, knots = (
            table.b.to_numpy(),
            table.y.to_numpy(),
            table.w.to_numpy(),
            np.linspace(1, 5, 4),
        )
        model, design = (
            (lw.Spline(knots), exact.b_splines(x, knots, 3))
            if case == "spline"
            else (1, exact.powers(x, 1))
        )
    lags, keys = 5 * (kind == "HAC"), None if kind else np.arange(len(x)) // 2
    fit = pickle.loads(
        pickle.dumps(lw.fit(x, y, model, weights=w, cov_type=kind, lags=lags or None, cluster=keys))
    )
    cov = exact_sandwich(design, y, w, kind, lags, keys)
    np.testing.assert_allclose(fit.stderr**2, floats(cov.diagonal()), rtol=1e-12)
    np.testing.assert_allclose(
        fit.stderr_at(x[:9]) ** 2, floats((design[:9] @ cov * design[:9]).sum(axis=1)), rtol=1e-12
    )
    coef = exact.linear_fit(design, y, w).exact_coef[1:]
    joint = coef @ exact.solve(cov[1:, 1:], coef)[:, 0] / len(coef)
    assert fit.test([{name: 1} for name in fit.names[1:]]).f == pytest.approx(
        float(joint), rel=1e-10
    )


@pytest.mark.parametrize(
    "absorb", [["firm"], ["year", "firm"], ["site", "firm", "year"], ["firm", "half"]]
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_absorbed_effects_are_those_of_indicators(absorb, weights):
    table = TABLE.assign(half=TABLE.firm > 15000, y=TABLE.y + 1e6 * TABLE.firm)
    formula = "y ~ a + b + I(b^2)"
    for options in (
        {},
        {"cov_type": "HC1"},
        {"cov_type": "HAC", "lags": 3},
        {"cluster": table.index // 7},
    ):
        fit = pickle.loads(
            pickle.dumps(lw.regress(formula, table, absorb=absorb, weights=weights, **options))
        )
        whole = lw.regress(
            formula + "".join(f" + C({c})" for c in absorb),
            table,
            weights=weights,
            dependent="drop",
            **options,
        )
        assert (fit.names, fit.dof) == (whole.names[1:4], whole.dof)
        np.testing.assert_allclose(
            [fit.coef, fit.stderr], [whole.coef[1:4], whole.stderr[1:4]], rtol=1e-12
        )
    np.testing.assert_allclose(
        [fit.rss, fit.r2, fit.aic], [whole.rss, whole.r2, whole.aic], rtol=1e-12
    )
    np.testing.assert_allclose(fit(table), whole(table), atol=1e-5)


def test_effects_within_clusters_are_not_counted():
    fit = lw.fit(TABLE, "y", LINE, absorb=["firm", "year"], cluster="firm")
    whole = smf.ols("y ~ a + b + C(firm) + C(year)", TABLE).fit(
        cov_type="cluster", cov_kwds={"groups": TABLE.firm}
    )
    np.testing.assert_allclose(
        fit.stderr, whole.bse[["a", "b"]] * (whole.df_resid / (600 - 2 - 6)) ** 0.5
    )
    assert fit.test({"a": 1}).dof == 29


def test_dependent_terms_are_dropped_as_in_r():
    table = TABLE.assign(twice=2 * TABLE.a, zero=0.0, both=TABLE.a + TABLE.b)
    fit = lw.regress("y ~ a + twice + zero + both + b + w", table, dependent="drop")
    assert np.flatnonzero(np.isnan(pickle.loads(pickle.dumps(fit)).coef)).tolist() == [2, 3, 5]
    truth = lw.regress("y ~ a + both + w", table)
    np.testing.assert_allclose(fit.cov[np.ix_(*[[0, 1, 4, 6]] * 2)], truth.cov)
    assert "dropped" in fit.summary()
    assert np.isnan(lw.fit([1, 2], [3, 5], 3, dependent="drop").coef).tolist() == [
        False,
        False,
        True,
        True,
    ]


def test_wald_tests_and_comparisons():
    small, big = (lw.regress(formula, TABLE) for formula in ("y ~ a", "y ~ a + b + site"))
    theirs = smf.ols("y ~ a + b + site", TABLE).fit()
    np.testing.assert_allclose(
        lw.compare(small, big)[:3], theirs.compare_f_test(smf.ols("y ~ a", TABLE).fit())
    )
    found, other = big.test({"a": 1, "b": -1}, value=0.5), theirs.t_test("a - b = 0.5")
    np.testing.assert_allclose(
        [found.estimate, found.stderr, found.p],
        [other.effect.item(), other.sd.item(), other.pvalue],
    )
    assert pd.DataFrame(big.table()).p.tolist() == big.p.tolist()
    for pair in [
        (big, small),
        (lw.regress("w ~ a", TABLE), big),
        (lw.regress("y ~ a", TABLE[1:]), big),
    ]:
        with pytest.raises(ValueError, match=r"nested|different"):
            lw.compare(*pair)


@pytest.mark.parametrize(
    "model",
    [
        lw.Polynomial(3, of="year")
        * lw.Categorical("site", ["north", "east", "a much longer name"]),
        lw.Polynomial(2, of=["a", "b"])
        + lw.Categorical("firm", range(0, 30030, 1001))
        + lw.Functions(np.log, of="w"),
        lw.Spline([1, 2, 5], of="b")
        + lw.Polynomial(2, of="year")
        + lw.Fourier(3, of="a") * lw.Polynomial(1, False, of="w"),
    ],
)
def test_streams_chunks_and_many_fits(model):
    truth, parts = (
        lw.fit(TABLE, "y", model),
        [TABLE.sort_values("year")[k : k + 50] for k in range(0, 600, 50)],
    )
    streams = [lw.Accumulator(model) for _ in parts]
    for stream, part in zip(streams, parts, strict=True):
        stream.update(part, "y")
    twice = pd.concat([TABLE.assign(copy=0), TABLE.assign(copy=1)])
    for fit in (
        sum(pickle.loads(pickle.dumps(streams))).fit(),
        lw.fit_chunks([(part, "y") for part in parts], model),
        lw.fit_groups(twice, "y", model, by="copy")[1],
        lw.fit_rolling(TABLE, "y", model, window=599 + 1)[-1],
        lw.fit_many(TABLE, np.c_[TABLE.y, TABLE.a], model, axis=0)[0],
    ):
        np.testing.assert_allclose([fit.coef, fit.stderr], [truth.coef, truth.stderr], rtol=1e-10)
        np.testing.assert_allclose(fit(TABLE), truth(TABLE), atol=1e-12)


def test_the_census_by_formula_keeps_its_digits():
    year, people = lw.datasets.census()
    table = {"year": year, "people": people, "odd": np.arange(21) % 2}
    fit = lw.regress("people ~ poly(year, 6, raw=TRUE) + C(odd)", table)
    truth = exact.linear_fit(np.c_[exact.powers(year, 6), decimals(table["odd"])], people)
    assert min(digits(fit.coef, truth.coef), digits(fit.stderr, truth.stderr) + 1) >= 15


@pytest.mark.parametrize("groups", ["firm", "site"])
def test_whole_groups_are_held_out(groups):
    knots, rows = np.linspace(1, 5, 3), np.arange(600)
    splits = [
        (rows[TABLE[groups] != key], rows[TABLE[groups] == key]) for key in set(TABLE[groups])
    ]
    found = lw.select(
        TABLE.b, TABLE.y, [0, 1, 3, lw.Spline(knots)], groups=TABLE[groups], weights=TABLE.w
    )
    for model, score in found.scores.items():
        squares = 0
        for train, test in splits:
            fit = lw.fit(TABLE.b[train], TABLE.y[train], model, weights=TABLE.w[train])
            squares += TABLE.w[test] @ fit.residuals(TABLE.b[test], TABLE.y[test]) ** 2
        assert score == pytest.approx((squares / TABLE.w.sum()) ** 0.5, rel=1e-12)
    folds = lw.select(
        TABLE.b,
        TABLE.y,
        [1],
        criterion="kfold",
        folds=len(splits),
        groups=TABLE[groups],
        weights=TABLE.w,
    )
    assert folds.scores[1] == pytest.approx(found.scores[1], rel=1e-12)
    assert "cluster" not in found.best.summary()


def test_stepwise_selection():
    table = TABLE.drop(columns=["firm", "year"]).assign(
        y=TABLE.y / 50 + 2 * TABLE.b + (TABLE.site == "east")
    )
    table["y"] += np.random.default_rng(1).normal(0, 0.3, 600)
    found = lw.select_terms(table, "y", 2)
    assert found.best.names == ("1", "b", "site[east]", "site[north]")
    assert min(found.scores.values()) == pytest.approx(found.best.bic, rel=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.regress("y ~ site", TABLE)({"site": ["west"]}), "unseen level 'west'"),
        (lambda: lw.regress("y ~ a", TABLE, cluster=np.zeros(600)), "single cluster"),
        (
            lambda: lw.regress("y ~ a + size", TABLE.assign(size=TABLE.firm / 7), absorb="firm"),
            "explain the term size",
        ),
        (lambda: lw.regress("y ~ height", TABLE), "no 'height'"),
        (lambda: lw.regress("y ~ I(__import__('os').getpid())", TABLE), "cannot hold"),
        (lambda: lw.regress("y ~ a | firm", TABLE), "absorb="),
        (lambda: lw.regress("y ~ a", TABLE, cov_type="HAC"), "lags"),
        (lambda: lw.select(TABLE, "y", [LINE], absorb="firm"), "'bic' or 'aicc'"),
        (lambda: lw.Accumulator(lw.Categorical("site")), "needs the levels"),
        (lambda: lw.Accumulator(1).fit(cov_type="HC0"), "stream"),
    ],
)
def test_clear_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_column_may_be_both_numbers_and_keys():
    expected = smf.ols("y ~ a + a:year + C(year)", TABLE).fit().fittedvalues
    lazy = dd.from_pandas(TABLE, 3)
    fit = lw.regress("y ~ a + a:year + C(year)", TABLE)
    stream = lw.Accumulator(fit.model)
    stream.update(TABLE, "y")
    for each in [
        pickle.loads(pickle.dumps(fit)),
        lw.regress("y ~ a + a:year", TABLE, absorb="year"),
        lw.regress("y ~ a + a:year + C(year)", lazy),
        lw.fit(TABLE, "y", fit.model),
        stream.fit(),
    ]:
        for points in (TABLE, TABLE[["a", "year"]].to_numpy(), lazy):
            np.testing.assert_allclose(np.asarray(each(points)), expected, rtol=1e-8)
        np.testing.assert_allclose(each.residuals(TABLE, "y"), TABLE.y - expected, atol=1e-8)


def test_a_nested_term_brings_no_other_with_it():
    assert lw.regress("y ~ a %in% site", TABLE).names == lw.regress("y ~ a:site", TABLE).names


def test_a_choice_among_fits_with_absorbed_effects():
    found = lw.select(TABLE[["b", "firm", "y"]], "y", absorb="firm", criterion="bic")
    for degree in (1, 2, 3):
        terms = " + ".join(f"I(b ** {k})" for k in range(1, degree + 1))
        expected = smf.ols(f"y ~ C(firm) + {terms}", TABLE).fit().bic
        assert found.scores[degree] == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    ("formula", "options", "expected"),
    [
        ("log(invest) ~ firm + value * capital", {}, [0.0002179279272713, 4.894891961843e-08]),
        (
            "log(invest) ~ firm + value * capital",
            {"cov_type": "HC3"},
            [0.0002078172281862, 4.741742174681e-08],
        ),
        (
            "log(invest) ~ firm + value * capital",
            {"cov_type": "HAC", "lags": 4},
            [0.0002734193456404, 6.049497388967e-08],
        ),
        (
            "log(invest) ~ firm + value * capital",
            {"cluster": "year"},
            [0.0001890944123044, 4.541731089537e-08],
        ),
        (
            "invest ~ value + capital",
            {"absorb": ["firm", "year"], "cluster": "firm"},
            [0.01147547751653438, 0.047883727557029826],
        ),
        (
            "invest ~ value + year",
            {"absorb": "firm", "cluster": "year"},
            [0.04774986535446095, 1.0025065115214085],
        ),
    ],
)
def test_grunfelds_errors_are_those_of_r_and_pyfixest(formula, options, expected):
    """From R 4.2's lm and sandwich 3.0, and with absorbed effects from pyfixest."""
    fit = lw.regress(formula, grunfeld.load_pandas().data, **options)
    np.testing.assert_allclose(fit.stderr[-2:], expected, rtol=1e-10)


@pytest.mark.once
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator():
    check_estimator(Regressor())
    x = TABLE[["a", "site"]]
    assert Regressor().fit(x, TABLE.y).predict(x).tolist() == lw.fit(x, TABLE.y, 1)(x).tolist()
