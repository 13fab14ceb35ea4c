"""Fits as C functions and as NumPy polynomials."""

import ctypes
import subprocess

import numpy as np
import pytest

import leastwise as lw
from tests.exact import digits
from tests.samples import sample

DAY_STEP = 86400 * 10**9 // 2**16
FLAGS = "-O2 -Wall -Wextra -Wconversion -Wshadow -pedantic -Werror -shared -fPIC -x c -std=c99"


def assert_same_curve(values, expected):
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-12 * (np.ptp(expected) or 1))


def cases():
    for x_kind in ("unix_times", "one_minute", "skewed", "tiny", "far_outlier"):
        x, y, _ = sample(0, 200, x_kind)
        for model in (0, 1, 3, 10, 18, lw.Polynomial(5, intercept=False)):
            yield lw.fit(x, y, model), x
    x, y, _ = sample(0, 200, "unix_times")
    yield lw.fit(x, y, 40), x
    knots = np.percentile(x, [0, 20, 70, 100])
    mixed = lw.fit(x, y, lw.Fourier(1000.1, 3) + lw.Spline(knots))
    yield from ((curve, x) for curve in (mixed, mixed.deriv(), mixed.integ()))
    times = (x * 1e9).astype("M8[ns]")
    # A float holds these exactly as days.
    steps = np.sort(times)[3:-3].astype(np.int64) // DAY_STEP * DAY_STEP
    hourly = lw.Fourier(np.timedelta64(1, "h"))
    for model in (4, hourly + lw.Polynomial(2), lw.Spline(np.sort(times)[[0, 77, -1]], 2)):
        yield lw.fit({"*/ #error": times}, y, model, time_unit="D"), steps.astype("M8[ns]")


def test_the_compiled_function_gives_the_curve(tmp_path):
    curves = [*cases()]
    source = "".join(curve.to_c(f"curve_{k}") for k, (curve, _) in enumerate(curves))
    command = ["c++", *FLAGS.split(), "-", "-o", tmp_path / "curves.so", "-lm"]
    subprocess.run(command, input=source.encode(), check=True)
    library = ctypes.CDLL(tmp_path / "curves.so")
    for k, (curve, x) in enumerate(curves):
        function = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)((f"curve_{k}", library))
        numbers = x.astype(np.int64) // DAY_STEP / 2**16 if x.dtype.kind == "M" else x
        assert_same_curve([*map(function, numbers)], curve(x))
    assert np.isnan(function(0))
    assert "#include" not in curves[2][0].to_c("f")


@pytest.mark.parametrize(
    "name",
    ["", "2x", "a b", "f(){}", "é", "f\n", "f\0", "_f", "double", "class", "main", "sin", "expf"],
)
def test_the_name_is_checked(name):
    with pytest.raises(ValueError, match=r"C identifier|reserved"):
        lw.fit([0, 1], [0, 1], 1).to_c(name)


@pytest.mark.parametrize("x_kind", ["uniform", "years", "one_minute", "tiny"])
@pytest.mark.parametrize("degree", [0, 2, 7, 12])
def test_to_numpy(x_kind, degree, method):
    x, y, _ = sample(0, 200, x_kind)
    fit = lw.fit(x, y, degree, method=method)
    assert type(fit.to_numpy()) is np.polynomial.Polynomial
    assert_same_curve(fit.to_numpy()(x), fit(x))
    assert_same_curve(fit.deriv().to_numpy()(x), fit.deriv()(x))
    assert digits(fit.to_numpy().convert().coef, fit.coef) >= 10


@pytest.mark.parametrize(("x_kind", "degree"), [("uniform", 30), ("one_minute", 14)])
def test_to_numpy_at_a_high_degree(x_kind, degree):
    x, y, _ = sample(0, 500, x_kind)
    fit = lw.fit(x, y, degree)
    assert_same_curve(fit.to_numpy()(x), fit(x))


def test_what_cannot_be_exported():
    x, y, _ = sample(0, 20)
    with pytest.raises(ValueError, match="not a polynomial"):
        lw.fit(x, y, lw.Fourier(3)).to_numpy()
    with pytest.raises(ValueError, match="cannot export the term exp"):
        lw.fit(x, y, lw.Functions(np.exp)).to_c("f")
