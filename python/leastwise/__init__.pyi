from leastwise import datasets
from leastwise._api.accumulator import Accumulator
from leastwise._api.chunks import fit_chunks, select_chunks
from leastwise._api.fit import fit
from leastwise._api.many import fit_groups, fit_many, fit_rolling
from leastwise._api.regress import formula_columns, regress
from leastwise._api.select import Selection, select
from leastwise._api.select_terms import select_terms
from leastwise._cmake import get_cmake_dir
from leastwise._compat.lstsq import lstsq
from leastwise._compat.matlab import mldivide, mrdivide
from leastwise._compat.polyfit import polyfit
from leastwise._compat.polyval import polyval
from leastwise._core import ConvergenceError, RankError, build_info
from leastwise._models.expressions import Expression
from leastwise._models.terms import (
    Categorical,
    Fourier,
    Functions,
    Model,
    Polynomial,
    Product,
    Smooth,
    Spline,
    Sum,
    Without,
)
from leastwise._report.summary import Summary
from leastwise._report.warnings import AccuracyWarning, ExtrapolationWarning
from leastwise._results.curve import Curve
from leastwise._results.fit import Diagnostics, Fit, Harmonics, Omitted, SmoothTerm
from leastwise._results.fits import Fits
from leastwise._results.inference import Comparison, Wald, compare
from leastwise._results.rolling_fits import RollingFits

__version__: str

__all__ = [
    "Accumulator",
    "AccuracyWarning",
    "Categorical",
    "Comparison",
    "ConvergenceError",
    "Curve",
    "Diagnostics",
    "Expression",
    "ExtrapolationWarning",
    "Fit",
    "Fits",
    "Fourier",
    "Functions",
    "Harmonics",
    "Model",
    "Omitted",
    "Polynomial",
    "Product",
    "RankError",
    "RollingFits",
    "Selection",
    "Smooth",
    "SmoothTerm",
    "Spline",
    "Sum",
    "Summary",
    "Wald",
    "Without",
    "build_info",
    "compare",
    "datasets",
    "fit",
    "fit_chunks",
    "fit_groups",
    "fit_many",
    "fit_rolling",
    "formula_columns",
    "get_cmake_dir",
    "lstsq",
    "mldivide",
    "mrdivide",
    "polyfit",
    "polyval",
    "regress",
    "select",
    "select_chunks",
    "select_terms",
]
