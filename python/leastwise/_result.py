"""Where pickles of release 0.1.0 look for this class."""

from leastwise._results.fit import Diagnostics

__all__ = ["Diagnostics"]
