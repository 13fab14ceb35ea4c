"""The C interface as another language sees it, through ctypes."""

import ctypes as c
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leastwise as lw
from tests import exact
from tests.samples import sample

PREFIX = Path(lw.get_cmake_dir()).parents[2]
LIBRARY = PREFIX / "lib" / ("libleastwise_c" + (".dylib" if sys.platform == "darwin" else ".so"))
HEADER = (PREFIX / "include/leastwise/leastwise.h").read_text("utf-8")
CODE = {name: int(value) for name, value in re.findall(r"LEASTWISE_(\w+) = (\d+)", HEADER)}
PARAMETERS = {
    name: [" ".join(parameter.split()) for parameter in listed.split(",")]
    for name, listed in re.findall(r"leastwise_status\s+leastwise_(\w+)\((.*?)\);", HEADER, re.S)
}
pytestmark = pytest.mark.once
SCALARS = {"int": c.c_int, "double": c.c_double, "size_t": c.c_size_t}


class Rows(c.Structure):
    _fields_ = (
        ("count", c.c_size_t),
        *((name, c.c_void_p) for name in ("x", "y", "weights", "sigma")),
        ("inputs", c.c_size_t),
        ("is_column_major", c.c_int),
    )


def rows(x, y=None, weights=None, sigma=None):
    arrays = [None if a is None else np.asarray(a, float) for a in (x, y, weights, sigma)]
    x = arrays[0]
    addresses = [None if a is None else a.ctypes.data for a in arrays]
    found = Rows(len(x), *addresses, x.shape[1] if x.ndim > 1 else 0, not x.flags.c_contiguous)
    found.arrays = arrays
    return c.pointer(found)


class Failure(Exception):
    pass


class Library:
    """Calls by the header's own signatures. One that makes a handle returns it."""

    def __init__(self):
        self.native, self.handles = c.CDLL(str(LIBRARY)), []

    def __getattr__(self, name):
        function, parameters = getattr(self.native, f"leastwise_{name}"), PARAMETERS[name]
        function.argtypes = [c.c_void_p if "*" in p else SCALARS[p.split()[0]] for p in parameters]

        def call(*given):
            handle, error = c.c_void_p(1), c.create_string_buffer(b"stale", 512)
            given = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in given]
            makes = len(given) < len(parameters) - 1
            if status := function(*given, *[c.byref(handle)] * makes, error):
                assert not makes or handle.value is None
                raise Failure(f"{status}: {error.value.decode()}")
            assert error.value == b""
            self.handles += [handle] * makes
            return handle

        return call

    def array(self, name, *given, size, after=()):
        values = np.full(size + 1, 7.0)
        getattr(self, name)(*given, values, size, *after)
        assert values[-1] == 7
        return values[:-1]

    def figure(self, fit, name):
        self.fit_figure(fit, CODE[name], value := np.empty(1))
        return value[0]

    def coef(self, fit):
        return self.array("fit_coef", fit, size=int(self.figure(fit, "TERMS")))

    def options(self, **values):
        options = self.options_new()
        for name, value in values.items():
            self.options_set(options, CODE[name], value)
        return options

    def saved(self, kind, handle):
        save, size = getattr(self, f"{kind}_save"), c.c_size_t()
        save(handle, None, 0, c.byref(size))
        save(handle, buffer := c.create_string_buffer(size.value), size, c.byref(size))
        return buffer.raw


@pytest.fixture
def lib():
    library = Library()
    yield library
    for handle in [*library.handles, None]:
        library.native.leastwise_free(handle)


def test_a_hard_fit_has_every_digit(lib):
    x, y, _ = sample(0, 200, "unix_times")
    fit = lib.fit_rows(rows(x, y), lib.polynomial(5, 1), None)
    assert exact.digits(lib.coef(fit), exact.polynomial_fit(x, y, 5).coef) >= 15.5
    assert lib.figure(fit, "ROWS") == 200


RNG = np.random.default_rng(0)
X, Y, SIGMA = RNG.uniform(0, 4, (60, 2)), RNG.normal(size=60), RNG.uniform(1, 2, 60)
LINE, KNOTS = X[:, 0].copy(), np.array([0.0, 1, 3, 4])


@pytest.mark.parametrize("order", ["C", "F"])
def test_figures_and_uncertainties_are_those_of_python(lib, order):
    x, own = np.asarray(X, order=order), lw.fit(X, Y, 2, sigma=SIGMA)
    fit = lib.fit_rows(rows(x, Y, sigma=SIGMA), lib.polynomial(2, 1), None)
    for name in ("rss", "residual_sd", "r2", "edf", "chi2", "chi2_p", "digits"):
        assert lib.figure(fit, name.upper()) == pytest.approx(getattr(own, name), 1e-14)
    leverage = np.ones(1)
    for ours, theirs in [
        (lib.array("fit_stderr", fit, size=6), own.stderr),
        (lib.array("fit_cov", fit, size=36), own.cov.ravel()),
        (lib.array("fit_predict", fit, rows(x), None, size=60, after=[leverage]), own(X)),
        (lib.array("fit_stderr_at", fit, rows(x), None, size=60), own.stderr_at(X)),
    ]:
        np.testing.assert_allclose(ours, theirs, 1e-14)
    assert leverage == 0
    lib.array("fit_predict", fit, rows([[99, 99]]), None, size=1, after=[leverage])
    assert leverage > 10
    lib.fit_critical_value(fit, 0.95, width := np.empty(1))
    assert width[0] == pytest.approx(1.959963984540054)


def test_models_and_options(lib):
    line, wave = lib.polynomial(1, 1), lib.fourier(3.0, 2)
    for model, theirs in [
        (lib.polynomial(2, 0), lw.Polynomial(2, intercept=False)),
        (lib.model_sum(line, wave), lw.Polynomial(1) + lw.Fourier(3.0, 2)),
        (lib.model_product(line, wave), lw.Polynomial(1) * lw.Fourier(3.0, 2)),
        (lib.spline(KNOTS, 4, 2), lw.Spline(KNOTS, 2)),
        (lib.smooth(KNOTS, 4, np.array([0.5])), lw.Smooth(KNOTS, lam=0.5)),
        (lib.smooth(None, 0, None), lw.Smooth()),
    ]:
        fit = lib.fit_rows(rows(LINE, Y, SIGMA), model, None)
        np.testing.assert_allclose(
            lib.coef(fit), lw.fit(LINE, Y, theirs, weights=SIGMA).coef, 1e-13
        )
    second = lib.fit_rows(rows(X, Y), lib.model_of_inputs(line, np.array([1], np.uintp), 1), None)
    np.testing.assert_allclose(lib.coef(second), np.polyfit(X[:, 1], Y, 1)[::-1], 1e-12)
    gappy = np.where(np.arange(60) == 3, np.nan, Y)
    for ours, theirs in [
        ({"RIDGE": 2, "THREADS": 0}, {"ridge": 2}),
        ({"CHOOSE_RIDGE": 1}, {"ridge": "loo"}),
        ({"ROBUST": CODE["HUBER"]}, {"robust": "huber"}),
        ({"COV_TYPE": 5, "LAGS": 3}, {"cov_type": "HAC", "lags": 3}),
    ]:
        fit = lib.fit_rows(rows(LINE, gappy), line, lib.options(OMIT_MISSING=1, **ours))
        assert (
            lib.saved("fit", fit) == lw.fit(LINE, gappy, 1, nan_policy="omit", **theirs).to_bytes()
        )


def test_streams_pass_to_and_from_python(lib):
    begun = lw.Accumulator(3, nan_policy="omit")
    begun.update(LINE[:20], Y[:20])
    stream = lib.accumulator_open(saved := begun.to_bytes(), len(saved))
    lib.accumulator_update(stream, rows([*LINE[20:40], 1], [*Y[20:40], np.nan]))
    other = lib.accumulator_new(lib.polynomial(3, 1), None)
    lib.accumulator_update(other, rows(LINE[40:], Y[40:]))
    with pytest.raises(Failure, match="missing"):
        lib.accumulator_update(other, rows([1, 2], [1, np.nan]))
    lib.accumulator_merge(stream, other)
    expected = exact.polynomial_fit(LINE, Y, 3).coef
    assert exact.digits(lib.coef(lib.accumulator_fit(stream, None)), expected) >= 15.5
    assert lw.Accumulator.from_bytes(lib.saved("accumulator", stream)).n == 60


def test_the_levels_of_a_saved_table_survive(lib):
    table = pd.DataFrame({"x": LINE, "site": ["b", "a"] * 30})
    saved = lw.fit(table, Y, 1).to_bytes()
    assert lib.saved("fit", lib.fit_open(saved, len(saved))) == saved


def test_failures_have_a_status_and_a_cause(lib):
    line, options = lib.polynomial(1, 1), lib.options()
    fit = lib.fit_rows(rows(LINE, Y), line, None)
    endless = rows(LINE, Y)
    endless.contents.count = -1
    for call, words in [
        (lambda: lib.fit_rows(rows([1, 1, 1], [1, 2, 3]), line, None), "2: "),
        (lambda: lib.fit_rows(rows(LINE), line, None), "1: y is null"),
        (lambda: lib.fit_rows(endless, line, None), "1: . cannot have"),
        (lambda: lib.fit_rows(rows(LINE, Y), fit, None), "model is a handle of another kind"),
        (lambda: lib.fit_open(b"LSTWISE", 7), "4: "),
        (lambda: lib.fit_coef(fit, np.empty(1), 1), "room for 1, but needs 2"),
        (lambda: lib.fit_figure(fit, 99, np.empty(1)), "no figure 99"),
        (lambda: lib.fit_critical_value(fit, 95, np.empty(1)), "95"),
        (lambda: lib.array("fit_predict", fit, rows(X), None, size=60, after=[None]), "inputs?"),
        (lambda: lib.fit_save(fit, np.empty(1), 8, np.empty(1)), "room for 8"),
        (lambda: lib.options_set(options, CODE["ROBUST"], 3), "from 0 to 2, got 3"),
        (lambda: lib.options_set(options, CODE["THREADS"], np.nan), "got nan"),
        (lambda: lib.polynomial(-1, 1), "1: .*-1"),
    ]:
        with pytest.raises(Failure, match=words):
            call()


@pytest.mark.parametrize("name", PARAMETERS)
def test_null_pointers_are_refused(lib, name):
    given = [None if "*" in parameter else 1 for parameter in PARAMETERS[name]]
    with pytest.raises(Failure, match=r"1: .* is null"):
        getattr(lib, name)(*given[:-1])
    assert getattr(lib.native, f"leastwise_{name}")(*given) == CODE["BAD_INPUT"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_only_its_own_calls_are_exported(lib):
    listed = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    names = {line.split()[-1] for line in listed.splitlines()}
    assert names == {f"leastwise_{name}" for name in [*PARAMETERS, "free", "version"]}
    lib.native.leastwise_version.restype = c.c_char_p
    assert lib.native.leastwise_version().decode() == lw.__version__
