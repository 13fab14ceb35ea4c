"""Where pickles of release 0.1.0 look for this class."""

from leastwise._report.summary import Summary

__all__ = ["Summary"]
