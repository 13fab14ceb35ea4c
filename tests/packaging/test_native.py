"""The C++ tests, and host programs that take the library by each route."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import leastwise as lw
from tests import exact
from tests.exact import digits
from tests.samples import sample

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "host"
PACKAGES = sysconfig.get_path("platlib")
HOSTILE = [
    "-DCMAKE_BUILD_TYPE=Debug",
    "-DCMAKE_CXX_FLAGS_DEBUG=-O0 -ffast-math -ffp-contract=fast",
    f"-DOWN_EIGEN={PACKAGES}/cmeel.prefix/include/eigen3",
]
pytestmark = pytest.mark.once
elf_only = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")


def run(*command, text=None, **environment):
    # CMake and Ninja are installed beside this interpreter.
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    env = os.environ | {"PATH": path} | environment
    result = subprocess.run(
        command, env=env, input=text, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def built(source, folder, *options):
    run("cmake", "--fresh", "-GNinja", "-S", ROOT / source, "-B", folder, *options)
    run("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def from_source():
    """The library and its tests, built inside a host that has the worst flags for them."""
    options = ["-DLEASTWISE_TESTS=ON", "-DLEASTWISE_INSTALL=ON", f"-DCMAKE_PREFIX_PATH={PACKAGES}"]
    return built("tests/consumer", BUILD, f"-DSOURCE={ROOT}", *options, *HOSTILE)


@pytest.fixture(scope="module")
def prefix(from_source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", from_source, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def cpp_suite(from_source):
    if not (path := from_source / "leastwise/tests/cpp/leastwise_tests").exists():
        pytest.skip("doctest is not installed and cannot be downloaded")
    return path


@pytest.mark.parametrize("kernel", lw.build_info()["kernels"])
def test_cpp_suite(cpp_suite, kernel):
    report = run(cpp_suite, LEASTWISE_KERNEL=kernel)
    count = sum(
        file.read_text("utf-8").count("TEST_CASE(") for file in ROOT.glob("tests/cpp/*.cpp")
    )
    assert re.search(rf"test cases: +{count} \| +{count} passed", report)


def test_the_cpp_suite_fails_if_it_finds_no_test(cpp_suite):
    assert subprocess.run([cpp_suite, "--test-case=none such"], check=False).returncode == 1


@pytest.mark.parametrize("route", ["source", "installed", "wheel"])
def test_a_host_gets_the_same_digits_and_shares_bytes_with_python(
    route, from_source, prefix, tmp_path
):
    where = {
        "installed": f"-DCMAKE_PREFIX_PATH={prefix}",
        "wheel": f"-Dleastwise_DIR={lw.get_cmake_dir()}",
    }
    host = (
        built("tests/consumer", tmp_path, where[route], *HOSTILE) if route in where else from_source
    )
    x, y, _ = sample(0, 200, "unix_times")
    stream, saved = lw.Accumulator(5), tmp_path / "stream"
    stream.update(x[:100], y[:100])
    saved.write_bytes(stream.to_bytes())

    rows = "".join(f"{a} {b}\n" for a, b in zip(x[100:], y[100:], strict=True))
    *lines, complaint = run(host / "consumer", saved, text=rows).splitlines()
    streamed, *alone = (np.array(line.split(), float) for line in lines)
    assert digits(streamed, exact.polynomial_fit(x, y, 5).coef) == 16
    assert digits(alone, exact.polynomial_fit(x[100:], y[100:], 5).coef) >= 15.5
    assert "x is missing" in complaint
    stream.update(x[100:], y[100:])
    assert lw.Accumulator.from_bytes(saved.read_bytes()).to_bytes() == stream.to_bytes()


def test_the_example_builds_without_eigen(prefix, tmp_path):
    report = run(built("cpp/examples", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}") / "calibrate")
    assert "1024000 readings, residual sd 0.050 C" in report
    assert "count 2500 is  47.50 C" in report
    assert "138.5055 ohms is 100.00 C" in run(tmp_path / "thermometer")


def program_in(page, language):
    """The page's blocks are the body of one program."""
    code = "\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))
    includes = "".join(re.findall(r"#include .*\n", code))
    body = re.sub(r"#include .*\n", "", code)
    assert "assert(" in body
    return f"{includes}int main(void) {{\n{body}}}\n"


@pytest.mark.parametrize("route", ["installed", "wheel"])
@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_a_host_in_plain_c_runs_the_manual(route, tool, prefix, tmp_path):
    source = tmp_path / "main.c"
    source.write_text(program_in((ROOT / "docs" / "c.md").read_text("utf-8"), "c"))
    root = prefix if route == "installed" else Path(lw.get_cmake_dir()).parents[2]
    if tool == "cmake":
        (tmp_path / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.24)\nproject(app C)\n"
            "find_package(leastwise REQUIRED)\n"
            "add_executable(app main.c)\ntarget_link_libraries(app leastwise::c)\n"
        )
        run(built(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={root}") / "app")
        return
    if not shutil.which(tool):
        pytest.skip("pkg-config is not installed")
    folder = next(root.glob("**/pkgconfig"))
    flags = run(tool, "--cflags", "--libs", "leastwise", PKG_CONFIG_PATH=str(folder))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror", f"-Wl,-rpath,{folder.parent}"]
    run("cc", source, *strict, *shlex.split(flags), "-o", tmp_path / "app")
    run(tmp_path / "app")


def test_the_examples_in_the_manual(prefix, tmp_path):
    page = (ROOT / "docs" / "embedding.md").read_text("utf-8")
    (tmp_path / "main.cpp").write_text(program_in(page, "cpp"))
    (tmp_path / "CMakeLists.txt").write_text(re.findall(r"```cmake\n(.*?)```", page, re.DOTALL)[0])
    run(built(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}") / "app")


def symbols(*files):
    return [line.split()[-2:] for line in run("nm", "-A", *files).splitlines()]


@elf_only
def test_wide_kernels_share_no_code_with_other_instruction_sets(from_source):
    # The linker may use any one copy of a shared function, and a wide one crashes old processors.
    kernels = {
        isa: [*from_source.glob(f"**/leastwise_{isa}.dir/**/*.o")] for isa in ("avx2", "avx512")
    }
    if not kernels["avx2"]:
        pytest.skip("only the portable kernel is built here")
    for isa, objects in kernels.items():
        code = [name for kind, name in symbols(*objects) if kind in "TW"]
        assert code
        assert [n for n in code if isa not in n and n != "__clang_call_terminate"] == []


@elf_only
def test_the_library_never_prints_or_aborts_and_has_no_state():
    found = symbols(Path(lw.get_cmake_dir(), "../../libleastwise.a"))
    called = {name for kind, name in found if kind == "U"}
    assert "memcpy" in called
    forbidden = r".*printf.*|puts|f?write|_ZSt4c(out|err|log)|abort|_?exit|__assert_fail"
    assert [name for name in called if re.fullmatch(forbidden, name)] == []
    # Only the choice of kernel is ever written, and the route if a test forces one.
    assert {
        name for kind, name in found if kind in "bB" and not re.search("chosen|ioinit", name)
    } == set()
