"""The jobs of the sweep. Each gives our call and its peers' calls, on data that all hold ready."""

from bench.jobs import fits, inputs, many, matrices, results
from bench.jobs.draw import JOBS, Draw

__all__ = ["JOBS", "Draw", "fits", "inputs", "many", "matrices", "results"]
