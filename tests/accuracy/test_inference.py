"""Intervals, diagnostics, summaries and the warning about extrapolation."""

import re

import mpmath
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import norm

import leastwise as lw
from leastwise import _core
from tests import exact
from tests.exact import digits
from tests.samples import sample

KNOTS = [-1, -0.5, 0, 0.2, 1]
DESIGNS = {
    lw.Polynomial(3): lambda x: exact.powers(x, 3),
    lw.Polynomial(2, intercept=False): lambda x: exact.powers(x, 2, False),
    lw.Spline(KNOTS): lambda x: exact.b_splines(x, KNOTS, 3),
    lw.Fourier(0.7) + lw.Spline(KNOTS, 1): lambda x: np.hstack(
        [exact.fourier(x, 0.7, 1), exact.b_splines(x, KNOTS, 1)]
    ),
    lw.Functions(np.sin, np.exp): lambda x: np.column_stack([np.sin(x), np.exp(x)]),
}


@pytest.mark.parametrize("weight_kind", ["none", "mild"])
@pytest.mark.parametrize("model", DESIGNS, ids=repr)
def test_agreement_with_statsmodels(model, weight_kind):
    x, y, w = sample(0, 80, weight_kind=weight_kind)
    fit = lw.fit(x, y, model, weights=w)
    design, root = exact.floats(DESIGNS[model](x)), np.sqrt(np.ones(80) if w is None else w)
    theirs = sm.WLS(y, design, root**2).fit()
    assert digits(fit.stderr, theirs.bse) >= 11

    new, new_weight = np.linspace(-0.9, 0.9, 6), None if w is None else np.linspace(1, 2, 6)
    prediction = theirs.get_prediction(exact.floats(DESIGNS[model](new)), weights=new_weight)
    assert digits(np.transpose(fit.interval(new)), prediction.conf_int()) >= 11
    ours = fit.interval(new, level=0.8, kind="prediction", weights=new_weight)
    assert digits(np.transpose(ours), prediction.conf_int(obs=True, alpha=0.2)) >= 11

    found = fit.diagnostics(x, y, weights=w)
    influence = sm.OLS(y * root, design * root[:, None]).fit().get_influence()
    assert digits(found.residuals, theirs.resid) >= 10
    assert digits(fit.residuals(x, y), theirs.resid) >= 10
    assert digits(found.leverage, influence.hat_matrix_diag) >= 11
    assert digits(found.held_out * root, influence.resid_press) >= 10
    assert digits(found.standardized, influence.resid_studentized_internal) >= 10
    assert digits(found.studentized, influence.resid_studentized_external) >= 10
    assert digits(found.cooks_distance, influence.cooks_distance[0]) >= 10


@pytest.mark.parametrize("x_kind", ["unix_times", "skewed", "far_outlier"])
def test_leverage_on_hard_data_is_exact(x_kind, method):
    x, y, _ = sample(0, 60, x_kind)
    truth = exact.polynomial_fit(x, y, 8)
    expected = exact.floats((truth.design @ truth.unscaled_cov * truth.design).sum(axis=1))
    assert digits(lw.fit(x, y, 8, method=method).leverage(x), expected) >= 12


def test_known_sigma_gives_normal_intervals():
    fit = lw.fit([0, 0, 1, 1], [1, 3, 4, 8], 1, sigma=2)
    z = norm.ppf(0.975)
    assert digits(fit.interval(0), [2 - z * 2**0.5, 2 + z * 2**0.5]) >= 14
    assert digits(fit.interval(1, kind="prediction", sigma=1)[1], 6 + z * 3**0.5) >= 14
    assert digits(fit.diagnostics([0, 0, 1, 1], [1, 3, 4, 8], sigma=2).studentized[3], 2**0.5) >= 14


def test_a_row_of_leverage_near_one_and_a_huge_outlier_are_really_refitted():
    x, y, _ = sample(0, 30, "far_outlier")
    y[3] = 1e9
    found = lw.fit(x, y, 2).diagnostics(x, y)
    for row in (3, 10):
        others = np.arange(30) != row
        truth, point = exact.polynomial_fit(x[others], y[others], 2), exact.powers(x, 2)[row]
        error = exact.decimals(y)[row] - point @ truth.exact_coef
        variance = truth.rss / 26 * (1 + point @ truth.unscaled_cov @ point)
        assert digits(found.held_out[row], float(error)) >= 11
        assert digits(found.studentized[row], float(error / variance.sqrt())) >= 11


def test_rows_that_were_left_out_keep_their_place():
    x, y, w = sample(0, 30, weight_kind="mild")
    y[4], w[9] = np.nan, 0
    kept = ~np.isin(np.arange(30), [4, 9])
    found = np.array(lw.fit(x, y, 2, weights=w, nan_policy="omit").diagnostics(x, y, weights=w))
    clean = x[kept], y[kept]
    assert np.isnan(found[:, ~kept]).all()
    expected = lw.fit(*clean, 2, weights=w[kept]).diagnostics(*clean, weights=w[kept])
    assert digits(found[:, kept], expected) >= 13


def test_a_row_that_the_model_cannot_do_without():
    found = lw.fit([0, 0, 0, 1], [1, 2, 4, 3], 1).diagnostics([0, 0, 0, 1], [1, 2, 4, 3])
    assert found.leverage[3] == 1
    assert np.isnan(found.held_out).tolist() == [False, False, False, True]


def test_intervals_have_the_shape_of_x():
    fit = lw.fit(*lw.datasets.census(), 2)
    assert isinstance(fit.interval(1900)[0], float)
    assert fit.interval(np.full((2, 3), 1900))[1].shape == (2, 3)
    assert np.isnan(fit.interval([np.nan, 1900])).tolist() == [[True, False]] * 2
    assert fit.interval([])[0].shape == (0,)
    assert np.isnan(lw.fit([0, 1], [1, 2], 1).interval(0.5)).all()


def test_misuse_is_named():
    x, y, w = sample(0, 30, weight_kind="mild")
    fit = lw.fit(x, y, 1, weights=w)
    for call, message in [
        (lambda: fit.interval(0, level=95), "level must lie between 0 and 1.*got 95"),
        (lambda: fit.interval(0, kind="band"), "kind must be .* got 'band'"),
        (lambda: fit.interval(0, kind="prediction"), "new point's weights="),
        (lambda: fit.interval(0, kind="prediction", sigma=1), "new point's weights="),
        (lambda: fit.interval(0, kind="prediction", weights=-1), "positive and finite, got -1"),
        (lambda: fit.interval(0, weights=1), "kind='prediction'"),
        (lambda: fit.diagnostics(x, y), "made with weights"),
        (lambda: fit.diagnostics(x[1:], y[1:], weights=w[1:]), "30 rows that were fitted.*got 29"),
        (lambda: fit.residuals(x, y[1:]), "lengths differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("weights", [None, 1e-30])
def test_the_census_warns_from_degree_four(weights):
    fits = [lw.fit(*lw.datasets.census(), degree, weights=weights) for degree in range(9)]
    leverages = [round(fit.leverage(2021), 1) for fit in fits]
    assert (leverages[1:5], round(leverages[8])) == ([0.3, 1.1, 4.2, 16.5], 6598)
    for fit in fits[:4]:
        fit(2021), fit([1800, 2021]), fit.interval(2021)
    for fit in fits[4:]:
        fit(np.linspace(1790, 1990, 999))
        for call in (fit, fit.interval):
            for x in (2021, [1900, np.nan, 2021, 2000]):
                with pytest.warns(lw.ExtrapolationWarning, match="x = 2021") as caught:
                    call(x)
                assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(lw.ExtrapolationWarning):
        assert round(fits[8](2021), 3) == -46.838


def test_extrapolation_in_other_models():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (50, 2))
    surface = lw.fit(x, rng.normal(size=50), 2)
    surface([[0.5, 0.5], [1.05, 0.5]])
    with pytest.warns(lw.ExtrapolationWarning, match="x = 0.5, -3"):
        surface([[0.5, 0.5], [0.5, -3], [2, 0.5]])
    seasons = lw.fit(x[:, 0], x[:, 1], lw.Fourier(0.1))
    assert abs(seasons(1e6)) < 1


def test_a_gap_inside_the_data_warns():
    x = np.r_[np.linspace(0, 1, 20), np.linspace(99, 100, 20)]
    fit, line = (lw.fit(x, np.sin(x), degree) for degree in (7, 1))
    many = lw.fit_many(x, np.tile(np.sin(x), (40, 1)), 7), lw.fit_groups(x, np.sin(x), 3, by=x * 0)
    for curve in (fit, fit.deriv(), fit.interval, lw.Fit.from_bytes(fit.to_bytes()), *many):
        curve(x)
        for points in (50, np.linspace(0, 100, 1001)):
            with pytest.warns(lw.ExtrapolationWarning, match="gap"):
                curve(points)
    assert abs(line(50)) < 1


def test_windows_warn_beyond_all_the_rows():
    x = np.arange(100.0)
    fits = lw.fit_rolling(x, np.sin(x), 2, window=10)
    assert fits([50, 100]).shape == (100, 2)
    with pytest.warns(lw.ExtrapolationWarning, match="x = 1000"):
        fits([50, 1000])


def equation_value(line, **variables):
    return eval(line.partition(" = ")[2].replace("^", "**"), variables)


def test_the_summary_agrees_with_statsmodels():
    x, y, _ = sample(0, 50)
    text = lw.fit(x, y, 2).summary()
    theirs = sm.OLS(y, np.vander(x, 3, increasing=True)).fit()
    lines = text.replace(" to ", " ").splitlines()
    rows = [line.split()[1:] for line in lines if re.match(r"(1|x|x\^2)  ", line)]
    expected = np.c_[theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int()]
    np.testing.assert_allclose(np.array(rows, float), expected, rtol=5e-3)
    assert f"R² {theirs.rsquared:.6g}" in text
    assert "correct digits" in text
    assert "cancel" not in text
    assert repr(text) == text


def test_the_printed_equation_gives_the_curve():
    fit = lw.fit(*lw.datasets.census(), 4)
    assert digits(equation_value(fit.summary().splitlines()[2], x=1955.0), fit(1955)) >= 5


def test_the_summary_centres_terms_that_cancel():
    x, y, _ = sample(0, 50, "one_minute")
    fit = lw.fit(x, y, 2)
    (centred,) = [line for line in fit.summary().splitlines() if line.startswith("Centred form")]
    assert "cancel" in fit.summary()
    assert digits(equation_value(centred, x=x), fit(x)) >= 12


def test_names_stay_text_in_a_notebook():
    fit = lw.fit({"<script>": [1, 2, 3]}, [1, 3, 4], 1)
    assert "<script>" not in fit._repr_html_()
    assert "&lt;script&gt;" in fit._repr_html_()


def test_rows_with_an_indicator_of_their_own_need_no_refit():
    calls = []

    def counted(*inputs):
        calls.append(1)
        return np.cos(inputs[0])

    rng = np.random.default_rng(0)
    x, y = np.c_[rng.normal(size=90), np.eye(90)[:, :30]], rng.normal(size=90)
    fit = lw.fit(x, y, lw.Polynomial(1) + lw.Functions(counted))
    calls.clear()
    found = fit.diagnostics(x, y)
    assert len(calls) < 5
    assert (found.leverage[:30] == 1).all()
    rest = lw.fit(x[30:, 0], y[30:], lw.Polynomial(1) + lw.Functions(np.cos))
    assert digits(found.held_out[30:], rest.diagnostics(x[30:, 0], y[30:]).held_out) >= 12


def test_a_refit_that_rounding_defeats_warns():
    k = np.arange(12.0)
    x = np.c_[k, k + 1e-13 * np.cos(k) + (k == 4)]
    with pytest.warns(lw.AccuracyWarning, match="without row 4 the terms are dependent"):
        lw.fit(x, np.sin(k), 1).diagnostics(x, np.sin(k))


@pytest.mark.parametrize("dof", [0.7, 1, 2, 3, 7.5, 19, 20, 61, 1e4, 1e9, np.inf])
def test_students_t_against_high_precision(dof):
    def tail(t):
        t, half = mpmath.mpf(t), mpmath.mpf(0.5)
        if dof == np.inf:
            return float(mpmath.erfc(t / mpmath.sqrt(2)))
        share = t * t / (dof + t * t)
        central = mpmath.hyp2f1(half, 1 - mpmath.mpf(dof) / 2, 1.5, share) * 2 * mpmath.sqrt(share)
        return float(1 - central / mpmath.beta(half, mpmath.mpf(dof) / 2))

    with mpmath.workdps(150):
        for t in (0, 1e-8, 0.3, 1, 1.01, 1.7, 1.75, 3, 15):
            assert _core.two_sided_p(-t, dof) == pytest.approx(tail(t), rel=1e-13, abs=0)
        for level in (1e-3, 0.5, 0.68, 0.95, 1 - 1e-12):
            assert tail(_core.critical_value(level, dof)) == pytest.approx(
                1 - level, rel=1e-13, abs=0
            )
