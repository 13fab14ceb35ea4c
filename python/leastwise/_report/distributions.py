"""Student's t, which at infinite degrees of freedom is the normal distribution."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def critical_value(level: float, dof: float) -> float:
    """The half-width, in standard errors, of an interval at this level."""
    from scipy.special import stdtrit  # slow to import

    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does, got {level}")
    return float(-stdtrit(dof, (1 - level) / 2))


def p_values(t: ArrayLike, dof: float) -> Any:
    """Two-sided."""
    from scipy.special import stdtr

    return 2 * stdtr(dof, -np.abs(np.asarray(t, np.float64)))
