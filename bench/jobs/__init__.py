"""The jobs of the sweep. Each gives our call and its peers' calls, on data that all hold ready."""

from bench.jobs import fits, many, matrices, results
from bench.jobs.draw import JOBS, Draw

__all__ = ["JOBS", "Draw", "fits", "many", "matrices", "results"]
