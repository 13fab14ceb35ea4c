from leastwise import datasets
from leastwise._api.accumulator import Accumulator
from leastwise._api.chunks import fit_chunks, select_chunks
from leastwise._api.fit import fit
from leastwise._api.many import fit_groups, fit_many, fit_rolling
from leastwise._api.select import Selection, select
from leastwise._cmake import get_cmake_dir
from leastwise._compat.lstsq import lstsq
from leastwise._compat.matlab import mldivide, mrdivide
from leastwise._compat.polyfit import polyfit
from leastwise._compat.polyval import polyval
from leastwise._core import ConvergenceError, RankError, build_info
from leastwise._models.terms import Fourier, Functions, Model, Polynomial, Spline, Sum
from leastwise._report.summary import Summary
from leastwise._report.warnings import AccuracyWarning, ExtrapolationWarning
from leastwise._results.curve import Curve
from leastwise._results.fit import Diagnostics, Fit, Harmonics, Omitted
from leastwise._results.fits import Fits, RollingFits

__version__: str

__all__ = [
    "Accumulator",
    "AccuracyWarning",
    "ConvergenceError",
    "Curve",
    "Diagnostics",
    "ExtrapolationWarning",
    "Fit",
    "Fits",
    "Fourier",
    "Functions",
    "Harmonics",
    "Model",
    "Omitted",
    "Polynomial",
    "RankError",
    "RollingFits",
    "Selection",
    "Spline",
    "Sum",
    "Summary",
    "build_info",
    "datasets",
    "fit",
    "fit_chunks",
    "fit_groups",
    "fit_many",
    "fit_rolling",
    "get_cmake_dir",
    "lstsq",
    "mldivide",
    "mrdivide",
    "polyfit",
    "polyval",
    "select",
    "select_chunks",
]
