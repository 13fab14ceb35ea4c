"""Every kind of model against exact arithmetic."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample

K = np.arange(20.0)


def assert_exact(fit, x, expected, coef_digits=14.5):
    assert digits(fit.coef, expected.coef) >= coef_digits
    assert digits(fit.stderr, expected.stderr) >= 12
    assert digits(fit.rss, float(expected.rss)) >= 14
    correlations = exact.floats(expected.cov) / np.outer(expected.stderr, expected.stderr)
    assert abs(fit.cov / np.outer(fit.stderr, fit.stderr) - correlations).max() < 1e-11
    truth = min(expected.curve_digits(fit(x)), expected.coef_digits(fit.coef))
    assert truth - 2.5 <= fit.digits <= truth or truth > 16 > fit.digits > 14


def exponents_of(fit, inputs):
    """Read back from names such as x0^2*x1."""
    rows = []
    for name in fit.names:
        powers = dict((f"{factor}^1".split("^")[:2]) for factor in name.split("*"))
        rows.append([int(powers.get(f"x{i}", 0)) for i in range(inputs)])
    return rows


def test_longley(nist):
    data = nist["Longley"]
    columns = [lambda *x: 1] + [lambda *x, i=i: x[i] for i in range(6)]
    for model in (1, lw.Functions(*columns)):
        fit = lw.fit(data["x"], data["y"], model)
        assert digits(fit.coef, data["exact_coef"]) >= 15
        assert digits(fit.stderr, data["exact_stderr"]) >= 13
        assert digits(fit.r2, data["exact_r_squared"]) >= 15


def test_names_and_order_of_terms():
    xy, z = np.random.default_rng(0).random((2, 40, 2))
    z = z[:, 0]
    assert lw.fit(xy, z, 2).names == ("1", "x0", "x1", "x0^2", "x0*x1", "x1^2")
    tensor = lw.Polynomial((2, 1), intercept=False)
    assert lw.fit(xy, z, tensor).names == ("x0", "x1", "x0^2", "x0*x1", "x0^2*x1")
    model = lw.Fourier(0.3, 2) + lw.Spline([0, 0.5, 1], 1) + lw.Functions(np.exp, lambda x: x**2)
    names = ("sin 1", "cos 1", "sin 2", "cos 2", "B0", "B1", "B2", "exp", "f2")
    assert lw.fit(xy[:, 0], z, model).names == names
    assert lw.fit(xy[:, 0], z, lw.Fourier(2) + lw.Fourier(0.5)).names[2] == "sin 1 (period 0.5)"


@pytest.mark.parametrize("weight_kind", ["none", "wide"])
@pytest.mark.parametrize(
    ("model", "x_kinds", "terms"),
    [
        (lw.Polynomial(0), ["uniform", "years"], 1),
        (lw.Polynomial(1), ["unix_times", "tiny", "huge", "skewed", "stray_zero"], 6),
        (lw.Polynomial(4), ["years", "skewed"], 15),
        (lw.Polynomial(3), ["unix_times", "one_minute", "uniform"], 20),
        (lw.Polynomial(2, intercept=False), ["positive", "normal"], 5),
        (lw.Polynomial((3, 0, 2)), ["years", "huge", "negative_offset"], 12),
        (lw.Polynomial((1, 2), intercept=False), ["tiny", "uniform"], 5),
    ],
    ids=str,
)
def test_polynomials_in_several_variables(model, x_kinds, terms, weight_kind):
    x = np.column_stack([sample(seed, 160, kind)[0] for seed, kind in enumerate(x_kinds)])
    _, y, w = sample(9, 160, weight_kind=weight_kind)
    fit = lw.fit(x, y, model, weights=w)
    assert len(set(fit.names)) == terms
    assert_exact(
        fit, x, exact.linear_fit(exact.monomials(x, exponents_of(fit, len(x_kinds))), y, w)
    )


@pytest.mark.parametrize("width", [8, 100])
def test_cubic_surface_in_pixel_coordinates(width):
    grid = np.stack(np.meshgrid(*2 * [4000 + np.linspace(0, width, 9, dtype=int)]), axis=-1)
    xy = grid.reshape(-1, 2)
    z = np.random.default_rng(0).normal(size=len(xy))
    fit = lw.fit(xy, z, 3)
    assert_exact(fit, xy, exact.linear_fit(exact.monomials(xy, exponents_of(fit, 2)), z), 15)
    assert np.array_equal(fit(grid), fit(xy).reshape(9, 9))
    assert fit(xy[3]) == fit(xy)[3]


def test_an_exact_plane_far_from_the_origin():
    xy = 1e9 + np.array([*itertools.product(range(6), repeat=2)])
    fit = lw.fit(xy, 7 + 2 * xy[:, 1], 3)
    assert fit.coef.tolist() == [7, 0, 2] + 7 * [0]


@pytest.mark.parametrize(
    ("x_kind", "period"), [("uniform", 0.7), ("unix_times", 0.02), ("years", 11.1), ("huge", 3e5)]
)
def test_trend_and_harmonics(x_kind, period):
    x, y, w = sample(0, 120, x_kind, weight_kind="mild")
    fit = lw.fit(x, y, lw.Polynomial(2) + lw.Fourier(period, 5), weights=w)
    design = np.hstack([exact.powers(x, 2), exact.fourier(x, period, 5)])
    assert_exact(fit, x, exact.linear_fit(design, y, w))


def test_harmonics_over_a_small_part_of_their_period():
    x, y, _ = sample(0, 80, "uniform")
    fit = lw.fit(x, y, lw.Fourier(40, 3) + lw.Polynomial(0))
    design = np.hstack([exact.fourier(x, 40, 3), exact.powers(x, 0)])
    assert digits(fit.coef, exact.linear_fit(design, y).coef) >= 14.5


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 7])
@pytest.mark.parametrize("x_kind", ["uniform", "unix_times", "skewed"])
def test_splines(x_kind, degree):
    x, y, w = sample(degree, 200, x_kind, "offset", "mild")
    knots = np.sort(x)[[0, 20, 70, 90, 150, 199]]
    fit = lw.fit(x, y, lw.Spline(knots, degree), weights=w)
    assert_exact(fit, x, exact.linear_fit(exact.b_splines(x, knots, degree), y, w))


def test_a_spline_among_other_terms():
    x, y, _ = sample(0, 300)
    knots = np.linspace(-1, 1, 8)
    model = lw.Fourier(0.1) + lw.Spline(knots, 2) + lw.Functions(lambda x: abs(x - 0.1))
    design = [exact.fourier(x, 0.1, 1), exact.b_splines(x, knots, 2), exact.decimals(abs(x - 0.1))]
    assert_exact(lw.fit(x, y, model), x, exact.linear_fit(np.column_stack(design), y))


def test_a_spline_of_one_interval_is_a_polynomial():
    x, y, _ = sample(0, 50)
    assert digits(lw.fit(x, y, lw.Spline([-1, 1]))(x), lw.fit(x, y, 3)(x)) >= 15


def test_a_spline_with_many_knots_and_rows():
    from scipy.interpolate import BSpline

    x, y, w = sample(0, 200_000, weight_kind="mild")
    knots = np.concatenate([np.linspace(-1, 0, 50), np.linspace(0.002, 1, 550)])
    fit = lw.fit(x, y, lw.Spline(knots) + lw.Fourier(0.001), weights=w)
    splines = BSpline.design_matrix(x, np.pad(knots, 3, mode="edge"), 3)
    waves = np.column_stack([np.sin(2000 * np.pi * x), np.cos(2000 * np.pi * x)])
    mixed = splines.T @ (waves * w[:, None])
    gram = np.block([[(splines.T * w @ splines).toarray(), mixed], [mixed.T, waves.T * w @ waves]])
    coef = np.linalg.solve(gram, np.concatenate([splines.T @ (w * y), waves.T @ (w * y)]))
    assert abs(fit.coef - coef).max() < 1e-12
    assert abs(fit.cov / fit.residual_sd**2 - np.linalg.inv(gram)).max() < 1e-13
    assert abs(fit(x) - (splines @ coef[:-2] + waves @ coef[-2:])).max() < 1e-12


def test_x_outside_a_splines_knots_is_an_error():
    with pytest.raises(ValueError, match=r"x is 19 at row 19, outside .* from 0 to 18\.5"):
        lw.fit(K, K, lw.Spline([0, 9, 18.5]))
    fit = lw.fit(K, K, lw.Spline([0, 9, 18.5]), weights=K < 19)
    assert fit([0, 18.5]) == pytest.approx([0, 18.5], rel=0, abs=1e-30)
    assert np.isnan(fit([1, np.nan])).tolist() == [False, True]
    with pytest.raises(ValueError, match="x is -1 at row 0, outside"):
        fit(-1)


@pytest.mark.parametrize(
    ("model", "centred"),
    [
        (lw.Spline([0, 5, 19]), True),
        (lw.Functions(np.sqrt, lambda x: 3), True),
        (lw.Functions(lambda x: x < 7, lambda x: x >= 7), True),
        (lw.Functions(np.sqrt, np.sin), False),
        (lw.Fourier(7), False),
    ],
    ids=str,
)
def test_r2_is_centred_when_the_terms_span_a_constant(model, centred):
    y = 5 + np.cos(K**2) + K / 4
    fit = lw.fit(K, y, model)
    assert fit.r2 == pytest.approx(1 - fit.rss / np.sum((y - centred * y.mean()) ** 2), rel=1e-12)


@pytest.mark.parametrize(
    "model", [lw.Polynomial(2) + lw.Fourier(0.3), lw.Spline(np.linspace(-1, 1, 50))], ids=str
)
def test_threads_and_gaps_change_nothing(model):
    x, y, w = sample(0, 400_000, weight_kind="mild")
    y[::11] = np.nan
    one, *more = (lw.fit(x, y, model, weights=w, nan_policy="omit", threads=t) for t in (1, 2, 7))
    for other in more:
        assert np.array_equal([one.coef, one.stderr], [other.coef, other.stderr])
    kept = ~np.isnan(y)
    assert digits(one.coef, lw.fit(x[kept], y[kept], model, weights=w[kept]).coef) >= 15


def test_any_layout_of_several_inputs_gives_the_same_fit():
    rng = np.random.default_rng(0)
    x, y = rng.integers(-999, 999, (3000, 11)), rng.normal(size=3000)
    expected = lw.fit(np.asfortranarray(x, float), y, 1).coef
    wider = np.hstack([x, x]).astype(float)
    for form in (x, x.tolist(), wider[:, :11], wider[::-1].copy()[::-1, 11:], np.ma.array(x)):
        assert np.array_equal(lw.fit(form, y, 1).coef, expected)
    masked = np.ma.array(x)
    masked[5, 2] = np.ma.masked
    with pytest.raises(ValueError, match=r"column 2 of x is missing .* at row 5"):
        lw.fit(masked, y, 1)


def test_models_are_values():
    def build():
        return lw.Polynomial((1,)) + (lw.Fourier(12, 2) + lw.Spline(K) + lw.Functions(np.exp))

    assert len({build(), build(), copy.deepcopy(build()), pickle.loads(pickle.dumps(build()))}) == 1
    assert lw.Fourier(12) + lw.Polynomial(1) != lw.Polynomial(1) + lw.Fourier(12)
    assert lw.Functions(np.exp) != lw.Functions(np.log)
    assert repr(build()) == (
        "Polynomial((1,)) + Fourier(12.0, harmonics=2) + "
        "Spline([0.0, 1.0, ... 17 more ..., 19.0], degree=3) + Functions(exp)"
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: lw.Polynomial((2, -1)), "negative, got -1"),
        (lambda: lw.Polynomial(()), "at least one degree"),
        (lambda: lw.Polynomial((200, 200)), "40401 terms, above the limit of 10000"),
        (lambda: lw.Fourier(0), "period must be positive and finite, got 0"),
        (lambda: lw.Fourier(1, 0), "harmonics must be at least 1, got 0"),
        (lambda: lw.Fourier(1, 10**9), "above the limit"),
        (lambda: lw.Spline([1]), "at least 2 knots, got 1"),
        (lambda: lw.Spline([0, 2, 2]), "knot 2 is 2 after 2"),
        (lambda: lw.Spline([0, np.inf]), "knot 1 is inf"),
        (lambda: lw.Spline(np.broadcast_to(1, 10**12)), "limit of 10000"),
        (lambda: lw.Spline([0, 1], 99), "above the limit of 20"),
        (lambda: lw.Functions(), "at least one term"),
        (lambda: lw.fit(np.ones((9, 50)), np.ones(9), 500), "terms, above the limit of 10000"),
        (lambda: lw.fit(np.ones((9, 2)), np.ones(9), lw.Fourier(1)), "one input, but x has 2"),
        (lambda: lw.fit(K, K, lw.Polynomial((1, 1))), "2 degrees, but x has 1 column"),
        (lambda: lw.fit(K, K, lw.Fourier(7), method="sums"), "only a polynomial in one variable"),
        (lambda: lw.fit(np.c_[K, K**2], K, 1)([1, 2, 3]), r"2 inputs on its last axis.*\(3,\)"),
        (lambda: lw.fit(np.c_[K, K**2], K, 1)(1.0), "fitted to 2 inputs"),
    ],
)
def test_bad_models(build, message):
    with pytest.raises(ValueError, match=message):
        build()
