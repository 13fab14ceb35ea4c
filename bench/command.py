"""Whole processes: the command beside a script, and the import beside NumPy's."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import polars as pl

from bench.race import Case, Entry, Race

SCRIPT = "import sys, numpy, pandas; t = pandas.read_csv(sys.argv[1]); numpy.polyfit(t.x, t.y, 3)"


def python(*words):
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def fitting_a_file(rows, decimals, *options):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, rows)
    file = tempfile.NamedTemporaryFile(suffix=".csv")  # noqa: SIM115 - it lives as long as the race
    table = pl.DataFrame({"x": x, "y": np.sin(x) + rng.normal(0, 0.1, rows)})
    table.write_csv(file.name, float_precision=decimals)
    ours = Entry("leastwise", lambda: python("-m", "leastwise", "fit", file.name, *options))
    return Race(ours, [Entry("pandas, polyfit", lambda: python("-c", SCRIPT, file.name))])


def importing():
    script = partial(python, "-c", "import numpy, time; time.sleep(0.03)")
    return Race(
        Entry("import", partial(python, "-c", "from leastwise import *")),
        [Entry("NumPy + 30 ms", script)],
    )


CASES = [
    *(
        Case(
            f"command, 10,000,000 rows, {label}{' '.join(['', *options])}",
            2,
            partial(fitting_a_file, 10**7, decimals, *options),
        )
        for label, decimals in [("17 digits", None), ("4 decimals", 4)]
        for options in [(), ("--degree", "3")]
    ),
    Case("command, 100 rows", 1, partial(fitting_a_file, 100, 4)),
    Case("import of every name", 1, importing),
]
