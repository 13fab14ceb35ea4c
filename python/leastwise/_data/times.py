"""Times and durations, which the core reads as counts of ticks."""

import datetime
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leastwise import _core

TimeUnit = Literal["ns", "us", "ms", "s", "m", "h", "D", "W", "Y"]

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 6e10, "h": 36e11, "D": 864e11}
NANOSECONDS["W"] = 7 * NANOSECONDS["D"]
NANOSECONDS["Y"] = 31_556_952e9  # 365.2425 days; the core adapts it to other calendars
_WORDS = "nanoseconds microseconds milliseconds seconds minutes hours days weeks years"
_UNIT_WORDS = dict(zip(NANOSECONDS.values(), _WORDS.split(), strict=True))
_TICKS = NANOSECONDS | {"ps": 1e-3, "fs": 1e-6, "as": 1e-9, "generic": 1}

_TIME_TYPES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_SINCE_EPOCH = "microseconds since 1970-01-01"
# The dates of these cftime calendars are the instants that NumPy and pandas mean.
_REAL_CALENDARS = ("standard", "proleptic_gregorian")
DAYS_IN_YEAR = {"noleap": 365, "all_leap": 366, "360_day": 360, "julian": 365.25}


def is_time_type(kind: type) -> bool:
    is_period = kind.__name__ == "Period" and hasattr(kind, "to_timestamp")
    return issubclass(kind, _TIME_TYPES) or is_period or kind.__module__.startswith("cftime")


def unit_words(length: float) -> str:
    if length not in _UNIT_WORDS and 360 <= (days := length / NANOSECONDS["D"]) <= 366:
        return f"years of {days:g} days"
    return _UNIT_WORDS.get(length, f"units of {length:g} ns")


def unit_length(time_unit: TimeUnit | None) -> float | None:
    if time_unit is None:
        return None
    if time_unit not in NANOSECONDS:
        raise ValueError(f"time_unit must be one of {', '.join(NANOSECONDS)}; got {time_unit!r}")
    return NANOSECONDS[time_unit]


@cache
def tick_of(dtype: np.dtype[Any]) -> float:
    """The length of one count, in nanoseconds."""
    unit, count = np.datetime_data(dtype)
    return _TICKS[unit] * count


_core.connect_numpy(tick_of)


def with_fixed_tick(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Months and years, which vary in length, as the days on which they start."""
    if np.datetime_data(array.dtype)[0] not in ("Y", "M"):
        return array
    if array.dtype.kind == "m":
        raise ValueError(f"{name} counts months or years, which have no fixed length; use days")
    return array.astype("datetime64[D]")


def coarsest(array: NDArray[Any]) -> NDArray[Any]:
    """The same times in the coarsest unit that holds them, so that equal ones hash alike."""
    rounded = (array.astype(f"{array.dtype.kind}8[{unit}]") for unit in ("D", "h", "s", "ms", "us"))
    return next((times for times in rounded if (times == array).all()), array)


def from_nanoseconds(counts: list[int], kind: str) -> NDArray[Any]:
    unit = next(u for u in ("s", "us", "ns") if not any(n % int(NANOSECONDS[u]) for n in counts))
    return np.array([count // int(NANOSECONDS[unit]) for count in counts], f"{kind}8[{unit}]")


def from_counts(counts: NDArray[np.float64], kind: str, unit: float) -> NDArray[Any]:
    """Times to the microsecond, or durations to the nanosecond if they fit. Infinity gives NaT."""
    known = np.isfinite(counts)
    is_short = kind == "m" and np.abs(counts[known]).max(initial=0) * unit < 2.0**62
    tick = "ns" if is_short else "us"
    ticks = np.where(known, np.round(counts * (unit / NANOSECONDS[tick])), np.nan)
    return ticks.astype(f"{kind}8[{tick}]")


def in_calendar(times: NDArray[Any], calendar: str) -> NDArray[Any]:
    """The cftime dates that `from_objects` gave these times for. NaT gives None."""
    if not calendar:
        return times
    import cftime

    dates, known = np.full(times.shape, None), ~np.isnat(times)
    dates[known] = cftime.num2date(times[known].astype("M8[us]").view("i8"), _SINCE_EPOCH, calendar)
    return dates


def from_objects(values: list[Any], name: str) -> tuple[NDArray[Any], str]:
    """Times of Python, pandas, NumPy or cftime as one array, and their calendar if it is special.

    Those without a zone count as UTC. Those of a special calendar count from its own 1970.
    """
    calendars = {getattr(value, "calendar", None) for value in values}
    if len(calendars) > 1:
        listed = " and ".join(sorted(calendar or "ordinary" for calendar in calendars))
        raise ValueError(f"{name} mixes the calendars {listed}; convert them to one")
    if calendar := calendars.pop():
        import cftime

        counts = np.asarray(cftime.date2num(values, _SINCE_EPOCH, calendar), np.int64)
        return counts.view("M8[us]"), "" if calendar in _REAL_CALENDARS else calendar
    if len({getattr(value, "tzinfo", None) is None for value in values}) > 1:
        raise ValueError(f"{name} mixes times that have a zone with times that have none")
    scalars = [*map(_as_scalar, values)]
    if len({type(scalar) for scalar in scalars}) > 1:
        raise TypeError(f"{name} mixes times and durations")
    return np.array(scalars), ""


def _as_scalar(value: Any) -> Any:
    if hasattr(value, "to_timestamp"):  # a period counts from its start
        value = value.to_timestamp()
    if hasattr(value, "to_numpy"):  # pandas keeps nanoseconds
        return value.to_numpy()
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return np.timedelta64(value)
    if getattr(value, "tzinfo", None) is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(value)
