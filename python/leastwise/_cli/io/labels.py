"""Columns of labels: groups, clusters and categories."""

from collections.abc import Sequence
from threading import Lock
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leastwise._cli.io.patterns import BadCell

_DOUBTFUL = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null")


def _cleaned(cells: pa.Array) -> list[str]:
    return [
        normalize("NFC", key.strip().replace("\xa0", " "))
        for key in cells.cast(pa.string()).to_pylist()
    ]


class Labels:
    """Gives each label a number. Only an empty one is surely missing: NA may well be Namibia."""

    holds_clocks = False

    def __init__(self, name: str, markers: Sequence[str]) -> None:
        """A label that looks like a gap is refused, unless `markers` has it or has "none"."""
        self.name, self._markers = name, markers
        self.numbers: dict[str, int] = {}
        self._lock = Lock()
        self._sorted: tuple[NDArray[np.int32], pa.Array] | None = None

    def read(self, cells: pa.Array) -> tuple[NDArray[Any], Any]:
        """The numbers, masked where a label is missing, and which of those the markers mark."""
        coded = cells.dictionary_encode()
        keys, gaps = _cleaned(coded.dictionary), {"": -1}
        gaps |= {marker: -2 for marker in self._markers if marker != "none"}
        places = np.asarray(coded.indices.cast(pa.int32()).fill_null(-1))
        unsettled = () if "none" in self._markers else {*_DOUBTFUL} - {*self._markers}
        doubtful = [k for k, key in enumerate(keys) if key in unsettled]
        if doubtful and (is_doubtful := np.isin(places, doubtful)).any():
            row = int(is_doubtful.argmax())
            remedy = f"give --missing {keys[places[row]]}, or --missing none"
            raise BadCell(row, f"may be a label or a gap; {remedy}")
        with self._lock:
            known = self.numbers
            numbers = [gaps.get(key) or known.setdefault(key, len(known)) for key in keys]
        found = np.array([*numbers, -1], np.int32)[places]
        return (found, False) if found.min() >= 0 else (np.ma.masked_less(found, 0), found == -2)

    def read_typed(self, text: pa.Array, kind: str) -> NDArray[Any]:
        return np.array(_cleaned(text))

    def decoded(self, numbers: NDArray[Any]) -> pa.ChunkedArray:
        """As categories in sorted order, whichever thread met them first."""
        if self._sorted is None or len(self._sorted[0]) < len(self.numbers):
            keys = [*self.numbers]
            order = sorted(range(len(keys)), key=keys.__getitem__)
            categories = pa.array([keys[k] for k in order], pa.string())
            self._sorted = np.argsort(order).astype(np.int32), categories
        ranks, categories = self._sorted
        return pa.chunked_array([pa.DictionaryArray.from_arrays(ranks[numbers], categories)])
