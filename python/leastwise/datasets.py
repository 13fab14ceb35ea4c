"""Data for examples."""

import numpy as np
from numpy.typing import NDArray


def census() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The years 1790 to 1990, and the United States' population at each census, in millions."""
    from importlib.resources import files  # slow to import, and seldom needed

    lines = files("leastwise").joinpath("census.csv").read_text(encoding="utf-8").splitlines()
    year, population = np.loadtxt(lines, delimiter=",", skiprows=1).T.copy()
    return year, population


def peaks(points: int = 49, seed: int = 0) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """MATLAB's peaks surface on a square grid over [−3, 3]², with simulated unit normal noise.

    Returns the grid, with one column for each input, and the heights. The surface is
    3·`hill` − 10·`ridge` − `pit`/3.
    """
    axis = np.linspace(-3, 3, points)
    x, y = (values.ravel() for values in np.meshgrid(axis, axis))
    noise = np.random.default_rng(seed).normal(size=len(x))
    return np.column_stack([x, y]), 3 * hill(x, y) - 10 * ridge(x, y) - pit(x, y) / 3 + noise


def hill(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    return (1 - x) ** 2 * np.exp(-(x**2) - (y + 1) ** 2)


def ridge(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    return (x / 5 - x**3 - y**5) * np.exp(-(x**2) - y**2)


def pit(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-((x + 1) ** 2) - y**2)
