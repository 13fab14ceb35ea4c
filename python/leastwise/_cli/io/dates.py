"""Columns of text as times. Those without a zone count as UTC."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leastwise._cli.io.patterns import DATE, MONTHS, BadCell

Integers = NDArray[np.int64]


def _refuse(is_bad: NDArray[np.bool_], reason: str) -> None:
    if is_bad.any():
        raise BadCell(int(is_bad.argmax()), reason)


def _each(field: pa.Array, convert: Callable[[str], int]) -> Integers:
    """Few of the values in a field differ."""
    coded = field.dictionary_encode()
    values = np.array([*map(convert, coded.dictionary.to_pylist())], np.int64)
    return np.asarray(values[np.asarray(coded.indices)])


def _value(field: str) -> int:
    """Zero for a word that names no month."""
    if not field.isalpha():
        return int(field or 0)
    names = enumerate(MONTHS.split(), 1)
    return next((month for month, name in names if name.startswith(field.lower())), 0)


class Dates:
    """Reads one column. Its first cells settle the order of day and month for the later ones."""

    def __init__(self, order: str | None) -> None:
        self.order = order
        self._has_zone: bool | None = None
        self._unit = ""

    def read_quickly(self, text: pa.Array) -> NDArray[Any]:
        """Raises ArrowInvalid unless every cell is in ISO 8601, as the earlier ones were."""
        if not self._unit:
            raise pa.ArrowInvalid("no cell has been read yet")
        return np.asarray(text.cast(pa.timestamp(self._unit, "UTC" if self._has_zone else None)))

    def read(self, text: pa.Array) -> NDArray[Any]:
        found = pc.extract_regex(text, DATE)
        _refuse(np.asarray(found.is_null()), "is not a date")
        year, month, day = self._calendar([found.field(name) for name in "abc"])
        hour, minute, second, zone_hour, zone_minute = (
            _each(found.field(name), _value)
            for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
        )
        half = _each(found.field("half"), lambda word: ["", "am", "pm"].index(word.lower()))
        sign = _each(found.field("zone"), lambda zone: -1 if "-" in zone else len(zone[:1]))
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
        is_real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
        _refuse(~is_real | (hour > np.where(half, 12, 23)), "is not a date in the calendar")
        if self._has_zone is None:
            self._has_zone = bool(sign[0])
        lack = "has no time zone" if self._has_zone else "has a time zone"
        _refuse((sign != 0) != self._has_zone, f"{lack}, unlike the first time")

        hour = np.where(half, hour % 12 + 12 * (half - 1), hour)
        minutes = 60 * hour + minute - sign * (60 * zone_hour + zone_minute)
        seconds = days.astype("M8[s]") + (60 * minutes + second).astype("m8[s]")
        fraction = np.asarray(pc.utf8_rpad(found.field("fraction"), 9, "0").cast(pa.int64()))
        # Nanoseconds reach only from 1678 to 2261.
        self._unit = "ns" if (fraction % 1000).any() and abs(year - 1970).max() < 292 else "us"
        ticks = fraction.astype("m8[ns]").astype(f"m8[{self._unit}]")
        return np.asarray(seconds + ticks)

    def _calendar(self, fields: list[pa.Array]) -> tuple[Integers, Integers, Integers]:
        a, b, c = (_each(field, _value) for field in fields)
        # The number of digits, or −1 for a word.
        size_a, size_b, size_c = (
            _each(field, lambda text: -1 if text.isalpha() else len(text)) for field in fields
        )
        has_no_day = size_c == 0
        _refuse(has_no_day & (size_a != 4) & (size_b != 4), "is not a date with a year")
        year_first = (size_a == 4) | ((self.order == "ymd") & (size_c != 4) & ~has_no_day)
        is_named = (size_a < 0) | (size_b < 0)
        is_open = ~(year_first | has_no_day | is_named)
        if is_open.any() and self.order not in ("dmy", "mdy"):
            self._settle(is_open, a, b, size_c)
        month_first = ~year_first & ((size_a < 0) | has_no_day | (is_open & (self.order == "mdy")))
        year = np.where(year_first, a, np.where(has_no_day, b, c))
        digits = np.where(year_first, size_a, np.where(has_no_day, size_b, size_c))
        _refuse((digits != 2) & (digits != 4), "is not a date")
        year += np.where(digits == 2, np.where(year < 69, 2000, 1900), 0)  # as POSIX has it
        day = np.where(has_no_day, 1, np.where(year_first, c, np.where(month_first, b, a)))
        return year, np.where(month_first, a, b), day

    def _settle(self, is_open: NDArray[np.bool_], a: Integers, b: Integers, size: Integers) -> None:
        advice = "is ambiguous: say which comes first with --date-order dmy"
        _refuse(is_open & (size != 4), f"{advice}, mdy or ymd")
        proof = {"dmy": np.sum(is_open & (a > 12)), "mdy": np.sum(is_open & (b > 12))}
        if any(proof.values()):
            self.order = max(proof, key=proof.__getitem__)
        else:
            _refuse(is_open & (a != b), f"{advice} (the day) or mdy (the month)")
