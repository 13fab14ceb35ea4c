"""Linear least squares that gets every digit right, at the speed of reading the data."""

from leastwise import datasets
from leastwise._core import RankError, build_info
from leastwise._fitting import fit
from leastwise._models import Polynomial
from leastwise._result import Fit
from leastwise._selection import Selection, select
from leastwise._warnings import AccuracyWarning

__version__: str = build_info()["version"]

__all__ = [
    "AccuracyWarning",
    "Fit",
    "Polynomial",
    "RankError",
    "Selection",
    "build_info",
    "datasets",
    "fit",
    "select",
]
