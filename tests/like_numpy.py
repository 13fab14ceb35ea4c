"""Compares a drop-in with the NumPy function that it replaces."""

import warnings

import numpy as np


def outcome(function, arguments, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return function(*arguments, **options), [w.category for w in caught]
        except Exception as error:
            return error, []


def assert_like_numpy(ours, numpys, *arguments, **options):
    """The same types, shapes, warnings and class of error, and close values."""
    actual, actual_warnings = outcome(ours, arguments, options)
    expected, expected_warnings = outcome(numpys, arguments, options)
    if isinstance(expected, Exception):
        kinds = (np.linalg.LinAlgError, TypeError, ValueError)
        assert isinstance(actual, next(kind for kind in kinds if isinstance(expected, kind)))
        return
    assert type(actual) is type(expected), actual
    assert actual_warnings == expected_warnings
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for got, wanted in zip(actual, expected, strict=True):
        assert type(got) is type(wanted)
        got, wanted = np.asarray(got), np.asarray(wanted)
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        tolerance = 1e-5 if wanted.dtype.char in "fF" else 1e-9
        size = abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=1e-3 * tolerance * size)
