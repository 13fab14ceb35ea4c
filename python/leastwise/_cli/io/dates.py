"""Columns of text as times. Those without a zone count as UTC."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leastwise._cli.io.patterns import CLOCK, DATE, MONTHS, BadCell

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


def _days(year: Integers, month: Integers, day: Integers) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """And whether the calendar has each."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    return days, (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)


def compact_dates(numbers: NDArray[Any], years: range = range(1000, 10_000)) -> NDArray[Any]:
    """From YYYYMMDD, with or without HH, HHMM or HHMMSS after it."""
    _refuse(
        ~((numbers >= 1e7) & (numbers < 1e14)) | (numbers % 1 != 0), "is not a date as YYYYMMDD"
    )
    stamps = numbers.astype(np.int64) * 100 ** np.sum([numbers < 100**k for k in (4, 5, 6)], 0)
    month, day, hour, minute, second = (stamps // 100**k % 100 for k in range(4, -1, -1))
    days, is_real = _days(year := stamps // 100**5, month, day)
    is_real &= (
        (year >= years.start) & (year < years.stop) & (hour <= 24) & (minute < 60) & (second < 60)
    )
    _refuse(
        ~is_real, "is not a date in the calendar; --date-order none keeps such numbers as they are"
    )
    return np.asarray(days.astype("M8[us]") + (3600 * hour + 60 * minute + second).astype("m8[s]"))


class Clocks:
    """Reads times of day as durations since midnight. With a fraction, two fields are MM:SS."""

    def read_quickly(self, text: pa.Array) -> NDArray[Any]:
        raise pa.ArrowInvalid("Arrow has no cast for these")

    def read(self, text: pa.Array) -> NDArray[Any]:
        found = pc.extract_regex(text, CLOCK)
        _refuse(np.asarray(found.is_null()), "is not a time of day")
        hour, minute, second = (
            _each(found.field(name), _value) for name in ("hour", "minute", "second")
        )
        half = _each(found.field("half"), lambda word: ["", "am", "pm"].index(word.lower()))
        _refuse((half > 0) & (hour > 12), "is not a time of day")
        minutes = 60 * np.where(half, hour % 12 + 12 * (half - 1), hour) + minute
        lacks_hours = (_each(found.field("second"), len) == 0) & (
            _each(found.field("fraction"), len) > 0
        )
        fraction = np.asarray(pc.utf8_rpad(found.field("fraction"), 9, "0").cast(pa.int64()))
        return np.asarray(
            (np.where(lacks_hours, minutes, 60 * minutes + second) * 10**9 + fraction).astype(
                "m8[ns]"
            )
        )


class Dates:
    """Reads one column. Its first cells settle the order of day and month for the later ones."""

    def __init__(self, order: str | None, first_year: int | None) -> None:
        self.order, self._first_year = order, first_year
        self._short_years: set[int] = set()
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
        days, is_real = _days(year, month, day)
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
        year = self._with_century(year, digits == 2)
        day = np.where(has_no_day, 1, np.where(year_first, c, np.where(month_first, b, a)))
        return year, np.where(month_first, a, b), day

    def _with_century(self, year: Integers, is_short: NDArray[np.bool_]) -> Integers:
        first = self._first_year or 1969  # as POSIX has it
        year = np.where(is_short, first + (year - first) % 100, year)
        self._short_years.update(np.unique(year[is_short]).tolist())
        if not self._first_year and min(self._short_years.copy(), default=2000) < 2000:
            advice = (
                "has a year of two digits, and such years wrap: give the earliest with --first-year"
            )
            _refuse(
                is_short
                & (max(self._short_years.copy()) >= 2040)
                & ((year >= 2040) | (year.max() < 2040)),
                advice,
            )
        return year

    def _settle(self, is_open: NDArray[np.bool_], a: Integers, b: Integers, size: Integers) -> None:
        advice = "is ambiguous: say which comes first with --date-order dmy"
        _refuse(is_open & (size != 4), f"{advice}, mdy or ymd")
        proof = {"dmy": np.sum(is_open & (a > 12)), "mdy": np.sum(is_open & (b > 12))}
        if any(proof.values()):
            self.order = max(proof, key=proof.__getitem__)
        else:
            _refuse(is_open & (a != b), f"{advice} (the day) or mdy (the month)")
