from leastwise import datasets
from leastwise._accumulator import Accumulator
from leastwise._core import ConvergenceError, RankError, build_info
from leastwise._curves import Curve
from leastwise._fits import Fits, RollingFits
from leastwise._fitting import fit
from leastwise._lstsq import lstsq
from leastwise._many import fit_groups, fit_many, fit_rolling
from leastwise._matlab import mldivide, mrdivide
from leastwise._models import Fourier, Functions, Model, Polynomial, Spline, Sum
from leastwise._native import get_cmake_dir
from leastwise._polyfit import polyfit
from leastwise._polyval import polyval
from leastwise._result import Diagnostics, Fit
from leastwise._selection import Selection, select
from leastwise._warnings import AccuracyWarning, ExtrapolationWarning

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
    "Model",
    "Polynomial",
    "RankError",
    "RollingFits",
    "Selection",
    "Spline",
    "Sum",
    "build_info",
    "datasets",
    "fit",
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
]
