"""NumPy's `polyval`."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from leastwise import _core
from leastwise._data.labelled import library_of
from leastwise._data.matrices import read_array, read_coefficients


@lru_cache(64)
def _give_float64(*dtypes: np.dtype[Any]) -> bool:
    return all(d.kind in "fiub" for d in dtypes) and np.result_type(*dtypes) == np.float64


def polyval(p: ArrayLike, x: ArrayLike) -> Any:
    """The polynomial with coefficients p, highest power first, at x, as in `numpy.polyval`.

    A float64 result is computed in twice that precision and rounded once.
    """
    coef = p if type(p) is np.ndarray else read_coefficients(p)
    is_numpys = isinstance(x, np.poly1d) or (isinstance(x, np.ndarray) and not library_of(x))
    points: Any = x if is_numpys else read_array(x, "x")
    if type(points) is np.ndarray and coef.ndim == 1 and _give_float64(coef.dtype, points.dtype):
        values = _core.polyval(coef, points if points.ndim == 1 else points.reshape(-1))
        if values is not None:
            return values if points.ndim == 1 else values.reshape(points.shape)[()]
    return np.polyval(coef, points)
