"""Fits of rows that come in chunks, from a source that can be read again."""

from collections.abc import Iterable
from typing import Any

from leastwise._api.fit import fit
from leastwise._api.select import Selection, select
from leastwise._backends.chunks import Chunks, ChunkSource
from leastwise._models.terms import ModelLike
from leastwise._results.fit import Fit


def fit_chunks(chunks: ChunkSource, model: ModelLike, **options: Any) -> Fit:
    """As `fit` of all the chunks joined, with the same digits, but holding only a few at a time.

    Args:
        chunks: A function that returns an iterator over the same chunks each time, or a collection
            of them. Each is a tuple (x, y), (x, y, weights) or (x, y, None, sigma).
        options: Those of `fit`, apart from `weights`, `sigma` and `robust`.
    """
    return fit(Chunks(chunks, options), None, model, **options)


def select_chunks(
    chunks: ChunkSource, candidates: Iterable[ModelLike] | None = None, **options: Any
) -> Selection:
    """As `select` of all the chunks joined, by any criterion but "forecast". See `fit_chunks`."""
    return select(Chunks(chunks, options), None, candidates, **options)
