"""Builds the core with plain CMake, and runs the C++ tests on every kernel."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import leastwise as lw

ROOT = Path(__file__).parent.parent
BUILD = ROOT / "build" / "native"
pytestmark = pytest.mark.once


def run(*command, **environment):
    # CMake and Ninja are installed beside this interpreter.
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    env = os.environ | {"PATH": path} | environment
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def build():
    packages = sysconfig.get_path("platlib")
    options = ["-GNinja", "-DLEASTWISE_TESTS=ON", f"-DCMAKE_PREFIX_PATH={packages}"]
    run("cmake", "--fresh", "-S", ROOT, "-B", BUILD, *options)
    run("cmake", "--build", BUILD)
    return BUILD


@pytest.mark.parametrize("kernel", lw.build_info()["kernels"])
def test_cpp_suite(build, kernel):
    report = run(build / "tests" / "cpp" / "leastwise_tests", LEASTWISE_KERNEL=kernel)
    assert report.endswith(" passed, 0 failed\n")


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_wide_kernels_share_no_code_with_other_instruction_sets(build):
    # The linker may use any one copy of a shared function, and a wide one crashes old processors.
    kernels = {isa: [*build.glob(f"**/leastwise_{isa}.dir/**/*.o")] for isa in ("avx2", "avx512")}
    if not kernels["avx2"]:
        pytest.skip("only the portable kernel is built here")
    for isa, objects in kernels.items():
        symbols = [line.split()[-2:] for line in run("nm", "-gA", *objects).splitlines()]
        code = [name for kind, name in symbols if kind in "TW"]
        assert code
        assert [n for n in code if isa not in n and n != "__clang_call_terminate"] == []
