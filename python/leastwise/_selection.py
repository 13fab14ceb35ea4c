"""Where pickles of release 0.1.0 look for this class."""

from leastwise._api.select import Selection

__all__ = ["Selection"]
