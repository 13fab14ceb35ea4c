"""Times and durations, which the core reads as counts of ticks."""

import datetime
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leastwise import _core

TimeUnit = Literal["ns", "us", "ms", "s", "m", "h", "D", "W"]

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 6e10, "h": 36e11, "D": 864e11}
NANOSECONDS["W"] = 7 * NANOSECONDS["D"]
_WORDS = "nanoseconds microseconds milliseconds seconds minutes hours days weeks"
UNIT_WORDS = dict(zip(NANOSECONDS.values(), _WORDS.split(), strict=True))
_TICKS = NANOSECONDS | {"ps": 1e-3, "fs": 1e-6, "as": 1e-9, "generic": 1}

TIME_TYPES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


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


def from_objects(values: list[Any], name: str) -> NDArray[Any]:
    """Python's, pandas' or NumPy's times as one array. Those without a zone count as UTC."""
    if len({getattr(value, "tzinfo", None) is None for value in values}) > 1:
        raise ValueError(f"{name} mixes times that have a zone with times that have none")
    scalars = [*map(_as_scalar, values)]
    if len({type(scalar) for scalar in scalars}) > 1:
        raise TypeError(f"{name} mixes times and durations")
    return np.array(scalars)


def _as_scalar(value: Any) -> Any:
    if hasattr(value, "to_numpy"):  # pandas keeps nanoseconds
        return value.to_numpy()
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return np.timedelta64(value)
    if getattr(value, "tzinfo", None) is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(value)
