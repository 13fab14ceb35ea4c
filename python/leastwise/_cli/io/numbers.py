"""Columns of text as numbers, with either decimal mark."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leastwise._cli.io.patterns import BadCell, grouping_marks, number

_FITS = {mark: re.compile(number(mark)).match for mark in ".,"}


def _proven_mark(cell: str) -> str | None:
    marks = [mark for mark, fits in _FITS.items() if fits(cell)]
    return marks[0] if len(marks) == 1 else None


def likely_mark(cells: Iterable[str], delimiter: str) -> str:
    """Spreadsheets separate by semicolons just where the comma is the decimal mark."""
    proven = {_proven_mark(cell) for cell in cells if "," in cell or "." in cell} - {None}
    if proven:
        return str(proven.pop()) if len(proven) == 1 else ""
    return "," if delimiter == ";" else "."


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern))


class Numbers:
    """Reads one column. The first cells that have a mark settle it for all the later ones."""

    def __init__(self, mark: str | None, likely: str) -> None:
        self._mark, self._likely = mark, likely
        self._has_thousands = mark is not None

    def read_quickly(self, text: pa.Array) -> NDArray[Any]:
        """Raises ArrowInvalid unless every cell is a plain number."""
        if self._mark != ".":
            *others, characters = text.buffers()
            raw = characters.to_pybytes()
            if b"." in raw or (b"," in raw and not self._mark):
                raise pa.ArrowInvalid("the decimal mark is in doubt")
            buffers = [*others, pa.py_buffer(raw.replace(b",", b"."))]
            text = pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)
        return _cast(text)

    def read(self, text: pa.Array) -> NDArray[Any]:
        has = {mark: np.asarray(pc.match_substring(text, mark)) for mark in ".,"}
        fits = {mark: matches(text, number(mark)) for mark in ".,"}
        proof = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}
        mark = self._mark or max(proof, key=lambda m: (proof[m].sum(), m == self._likely))
        other = has[".,".replace(mark, "")]
        # The other mark groups thousands only if some cell, such as 1,234.5, shows that it does.
        self._has_thousands |= bool((other & proof[mark]).any())
        is_known = self._mark or self._likely or proof[mark].any()
        is_doubtful = fits["."] & fits[","] & (other if is_known else has["."] | has[","])
        if (is_bad := ~fits[mark] | (is_doubtful & (not self._has_thousands))).any():
            position = int(is_bad.argmax())
            raise BadCell(position, _fault(text[position].as_py(), mark))
        if has["."].any() or has[","].any():
            self._mark = mark
        with suppress(pa.ArrowInvalid):
            return self.read_quickly(text)
        for old, new in ((grouping_marks(mark), ""), (",", "."), ("−", "-"), ("[dD]", "e")):
            if matches(text, old).any():
                text = pc.replace_substring_regex(text, old, new)
        return _cast(text)


def _fault(cell: str, mark: str) -> str:
    if _FITS[mark](cell):
        point, comma = cell.replace(",", ""), cell.replace(".", "").replace(",", ".")
        return f"is ambiguous: with --decimal . it is {point}, and with --decimal , it is {comma}"
    return "is not a number" + f" where the decimal mark is {mark!r}" * bool(_proven_mark(cell))


def _cast(text: pa.Array) -> NDArray[Any]:
    """Integers too large for float64, such as nanoseconds since 1970, keep all their bits."""
    values = np.asarray(text.cast(pa.float64()))
    is_large = len(values) > 0 and 2**53 <= abs(values[0]) < 2**63
    if is_large and abs(values).max() < 2**63 and matches(text, "^-?[0-9]+$").all():
        return np.asarray(text.cast(pa.int64()))
    return values
