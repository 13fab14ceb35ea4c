"""What a fit with smooths gives: calculus, export, saved bytes, its summary and its plots."""

import ctypes
import pickle
import subprocess

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.integrate import quad

import leastwise as lw
from tests.accuracy.test_additive import make_table
from tests.api.test_export import FLAGS

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")

RNG = np.random.default_rng(0)
X = 100 + np.sort(RNG.uniform(0, 10, 200))
Y = np.sin(X) + RNG.normal(0, 0.05, 200)
POINTS = np.r_[60, 99, X[0], np.linspace(100.3, 109.7, 30), X[-1], 111, 150]
MODELS = [lw.Smooth(), lw.Smooth(12), lw.Polynomial(1) + lw.Smooth(np.linspace(101, 109, 17))]


@pytest.fixture(params=MODELS, ids=repr)
def fit(request):
    return lw.fit(X, Y, request.param)


def test_it_is_straight_beyond_its_ends(fit):
    for end, far in [(X[0], 20), (X[-1], 500)]:
        assert fit(far) == pytest.approx(fit(end) + (far - end) * fit.deriv()(end), rel=1e-13)
        assert fit.deriv()(far) == pytest.approx(fit.deriv()(end), rel=1e-13)
        assert fit.deriv(2)(far) == fit.deriv(3)(far) == 0


def test_calculus(fit):
    differences = (fit(POINTS + 1e-6) - fit(POINTS - 1e-6)) / 2e-6
    np.testing.assert_allclose(fit.deriv()(POINTS), differences, atol=1e-6)
    for end in (95, 104, 113):
        area = quad(fit, 102, end, epsabs=1e-8, limit=500)[0]
        assert fit.integ(102)(end) == pytest.approx(area, abs=1e-6)
    np.testing.assert_allclose(fit.integ().integ().deriv(2)(POINTS), fit(POINTS), atol=1e-13)
    rises = fit(POINTS) - fit(103)
    np.testing.assert_allclose(fit.deriv().integ(103)(POINTS), rises, atol=1e-13)


def test_roots_and_inverses(fit):
    np.testing.assert_allclose(fit.roots(), np.pi * np.arange(32, 36)[: len(fit.roots())], atol=0.1)
    assert len(fit.roots()) >= 3
    np.testing.assert_allclose(fit.deriv().roots(), np.pi * np.arange(32.5, 35), atol=0.1)
    x = fit.inverse(0.3, within=(102.5, 105))
    assert fit(x) == pytest.approx(0.3, abs=1e-13)
    low, high = fit.inverse_interval(0.3, within=(102.5, 105), kind="confidence")
    assert fit.interval(low)[0] == pytest.approx(0.3) == fit.interval(high)[1]
    assert fit(fit.inverse(-1.5, within=(50, 101))) == pytest.approx(-1.5)


def test_scipy_and_c_give_the_curve(fit, tmp_path):
    mixed = lw.fit(X, Y, lw.Smooth(lam=1) + lw.Fourier(7))
    curves = [fit, fit.deriv(), fit.integ(), mixed]
    source = "".join(curve.to_c(f"f{k}") for k, curve in enumerate(curves))
    subprocess.run(
        ["cc", *FLAGS.split(), "-", "-o", tmp_path / "f.so", "-lm"],
        input=source,
        text=True,
        check=True,
    )
    for k, curve in enumerate(curves):
        function = getattr(ctypes.CDLL(str(tmp_path / "f.so")), f"f{k}")
        function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double]
        np.testing.assert_allclose([*map(function, POINTS)], curve(POINTS), rtol=1e-12, atol=1e-12)
        if curve is not mixed:
            np.testing.assert_allclose(
                curve.to_scipy()(POINTS), curve(POINTS), rtol=1e-13, atol=1e-13
            )
    with pytest.raises(ValueError, match="Fourier"):
        mixed.to_scipy()


@pytest.mark.parametrize("model", [3, lw.Spline(5), lw.Polynomial(0) + lw.Spline(5, 1)])
def test_polynomials_and_splines_go_to_scipy_too(model):
    fit = lw.fit(X, Y, model)
    np.testing.assert_allclose(fit.to_scipy()(X), fit(X), atol=1e-13)


def test_a_saved_fit_is_whole(fit):
    for other in (pickle.loads(pickle.dumps(fit)), lw.Fit.from_bytes(fit.to_bytes())):
        assert (other.model, other.smooths, other.summary()) == (
            fit.model,
            fit.smooths,
            fit.summary(),
        )
        assert np.array_equal(other.interval(POINTS), fit.interval(POINTS))
        assert np.array_equal(other.deriv().stderr_at(POINTS), fit.deriv().stderr_at(POINTS))
        assert np.array_equal(other.coef, fit.coef)


def test_the_summary_lists_smooths_and_not_their_terms(fit):
    lines = fit.summary().splitlines()
    assert len(lines) < 15
    assert any(line.split()[:2] == ["s(x)", f"{fit.smooths[0].edf:.2f}"] for line in lines)
    assert f"{fit.dof:.2f} degrees" in fit.summary()
    assert len(fit.names) == len(fit.coef) == len(fit.table()["p"])


def test_missing_points_give_nan(fit):
    for method in (fit, fit.stderr_at, fit.deriv().stderr_at, fit.integ().stderr_at):
        assert np.isnan(method([np.nan, 104])).tolist() == [True, False]


def test_each_term_is_drawn_with_mean_zero_and_a_band():
    table = make_table(2000)
    fit = lw.regress("y ~ s(a) + s(b) + c + g", table)
    panels = fit.plot(table, "y").figure.axes
    assert [ax.get_xlabel() for ax in panels] == ["a", "b", "c", "g"]
    for ax, truth in zip(
        panels, [np.sin, lambda b: ((b - 2000) / 15) ** 2, lambda c: c / 2], strict=False
    ):
        (x, drawn), column = ax.lines[-1].get_data(), table[ax.get_xlabel()]
        assert np.interp(column, x, drawn).mean() == pytest.approx(0, abs=1e-4)
        np.testing.assert_allclose(drawn, truth(x) - truth(column).mean(), atol=0.1)
    band = panels[2].collections[0].get_paths()[0].vertices
    half = np.ptp(band[band[:, 0] == x[0], 1]) / 2
    stderr = fit.stderr[fit.names.index("c")]
    assert half == pytest.approx(1.961 * stderr * (table.c.mean() - x[0]), rel=1e-3)
    pyplot.close("all")
