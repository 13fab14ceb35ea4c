"""The package's names, and what importing it loads."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import leastwise as lw

pytestmark = pytest.mark.once


def test_the_stub_lists_every_name():
    stub = ast.parse(Path(lw.__file__).with_suffix(".pyi").read_text("utf-8"))
    assert sorted(ast.literal_eval(stub.body[-1].value)) == sorted(lw.__all__)
    assert all(getattr(lw, name).__doc__ for name in lw.__all__)
    assert not hasattr(lw, "fitt")


def test_a_fit_loads_no_optional_library():
    script = "import sys; from leastwise import *; fit([0, 1], [1, 2], 1)(0.5); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {
        "scipy",
        "pandas",
        "matplotlib",
        "dask",
        "pyarrow",
        "narwhals",
        "xarray",
        "polars",
    } & set(loaded)
