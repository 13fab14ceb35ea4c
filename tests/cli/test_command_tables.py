"""The command's formulas, clusters and absorbed effects, against statsmodels."""

import json
import subprocess
import sys

import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.datasets import grunfeld

pytestmark = pytest.mark.once

TABLE = grunfeld.load_pandas().data
TEXT = TABLE.to_csv(index=False)
BY_FIRM = {"cov_type": "cluster", "cov_kwds": {"groups": TABLE.firm.factorize()[0]}}


@pytest.mark.parametrize(
    ("options", "formula", "given"),
    [
        (["--formula", "log(invest) ~ value * firm"], "np.log(invest) ~ value * firm", {}),
        (
            ["--formula", "invest ~ C(year)", "--cov-type", "HC3"],
            "invest ~ C(year)",
            {"cov_type": "HC3"},
        ),
        (
            ["--formula", "invest ~ .", "--cluster", "firm"],
            "invest ~ value + capital + year",
            BY_FIRM,
        ),
        (
            ["-x", "value", "-y", "invest", "--degree", 1, "--cluster", "firm"],
            "invest ~ value",
            BY_FIRM,
        ),
        (
            ["--formula", "invest ~ value", "--cov-type", "HAC", "--lags", 3],
            "invest ~ value",
            {"cov_type": "HAC", "cov_kwds": {"maxlags": 3}},
        ),
    ],
)
@pytest.mark.parametrize("is_parquet", [False, True])
def test_regressions_agree_with_statsmodels(command, options, formula, given, is_parquet):
    found = command.json(TABLE.to_parquet() if is_parquet else TEXT, *options)
    theirs = smf.ols(formula, TABLE).fit(use_t=True, **given)
    for name, other in {"coef": theirs.params, "stderr": theirs.bse, "p": theirs.pvalues}.items():
        np.testing.assert_allclose(np.sort(found[name]), np.sort(other), rtol=1e-7, atol=1e-14)


@pytest.mark.parametrize(
    "options",
    [
        ["--formula", "invest ~ value + firm"],
        ["--formula", "invest ~ value", "--absorb", "firm"],
        ["-x", "value", "-y", "invest", "--absorb", "firm"],
    ],
)
def test_a_prediction_names_its_level(command, options):
    options = [*options, "--predict", "500,IBM"]
    expected = (
        smf.ols("invest ~ value + firm", TABLE)
        .fit()
        .predict(TABLE[:1].assign(value=500, firm="IBM"))
    )
    (found,) = command.json(TEXT, *options)["predictions"]
    assert (found["x"], found["y"]) == ([500, "IBM"], pytest.approx(expected[0]))
    assert command.run(TEXT, *options) == 0
    assert "IBM" in command.output.splitlines()[-1]


def test_the_degree_is_chosen_by_leaving_clusters_out(command, tmp_path):
    options = "-x", "value", "-y", "invest", "--cluster", "firm", "--plot", tmp_path / "fit.png"
    found = command.json(TEXT, *options)
    errors = [own.invest - TABLE.invest.drop(own.index).mean() for _, own in TABLE.groupby("firm")]
    assert found["x"] == ["value"]
    assert found["candidates"][0]["score"] == pytest.approx(
        np.mean(np.concatenate(errors) ** 2) ** 0.5
    )


def test_a_label_that_may_be_a_gap_is_refused(command):
    text, options = TEXT.replace("IBM", "NA"), ("--formula", "invest ~ firm")
    assert "--missing NA" in command.error(text, *options)
    assert command.json(text, *options, "--missing", "NA")["n"] == 200
    assert command.json(text, *options, "--missing", "none")["n"] == 220


def test_a_formula_must_name_columns(command):
    assert "no 'worth'" in command.error(TEXT, "--formula", "invest ~ worth")


def test_a_formula_in_a_process_of_its_own():
    words = [sys.executable, "-m", "leastwise", "fit", "-", "--formula", "invest ~ value", "--json"]
    found = json.loads(subprocess.check_output(words, input=TEXT, text=True))
    np.testing.assert_allclose(found["coef"], smf.ols("invest ~ value", TABLE).fit().params)


def test_one_gap_marker_does_not_settle_a_doubtful_label(command):
    text = TEXT.replace("IBM", "NA")
    assert "--missing NA" in command.error(text, "--formula", "invest ~ firm", "--missing", -999)


@pytest.mark.parametrize("row", [0, 1, 219])
def test_a_line_break_in_a_label_loses_no_row(command, row):
    table = TABLE.assign(firm=TABLE.firm.mask(TABLE.index == row, "two\nlines"))
    assert command.json(table.to_csv(index=False), "--formula", "invest ~ value")["n"] == 220


def test_a_space_that_does_not_break_is_a_space(command):
    text = TEXT.replace("US Steel", "US\xa0Steel", 3)
    assert len(command.json(text, "--formula", "invest ~ firm")["names"]) == 11
