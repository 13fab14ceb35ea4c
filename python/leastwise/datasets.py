"""Data for examples."""

import numpy as np
from numpy.typing import NDArray


def census() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The years 1790 to 1990, and the United States' population at each census, in millions."""
    from importlib.resources import files  # slow to import, and seldom needed

    lines = files("leastwise").joinpath("census.csv").read_text(encoding="utf-8").splitlines()
    year, population = np.loadtxt(lines, delimiter=",", skiprows=1).T.copy()
    return year, population
