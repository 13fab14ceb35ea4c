"""The options of a call, as the core takes them."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex

from leastwise import _core
from leastwise._data.columns import Column
from leastwise._data.times import TimeUnit, unit_length

Method = Literal["auto", "qr", "sums"]
NanPolicy = Literal["raise", "omit"]


class Settings(NamedTuple):
    weights: Column | None = None
    sigma: Column | None = None
    root_weights: Column | None = None
    omit_missing: bool = False
    method: Method = "auto"
    threads: int = 0
    time_unit: float | None = None
    input_names: Sequence[str] = ()
    response_name: str = ""
    input_units: Sequence[str] = ()
    response_unit: str = ""
    relay: _core.Relay | None = None
    sigma_x: Column | None = None
    clusters: Column | None = None
    coding: Any = None  # a Coding, for rows that have yet to be read


DEFAULTS = Settings()


def whole_number(value: object, name: str) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, SupportsIndex)):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    number = operator.index(value)
    if number.bit_length() > 31:
        raise ValueError(f"{name} is far out of range: {number}")
    return number


def thread_count(threads: int | None) -> int:
    """The core's setting, in which zero means every available processor."""
    if threads is None:
        return 0
    if whole_number(threads, "threads") < 1:
        raise ValueError(f"threads must be at least 1, got {threads}")
    return threads


def as_settings(
    nan_policy: NanPolicy, method: Method, time_unit: TimeUnit | None, threads: int | None
) -> Settings | None:
    """None stands for the defaults, which the core then need not read."""
    if time_unit is None and threads is None and nan_policy == "raise" and method == "auto":
        return None
    if nan_policy not in ("raise", "omit"):
        raise ValueError(f"nan_policy must be 'raise' or 'omit', got {nan_policy!r}")
    if method not in ("auto", "qr", "sums"):
        raise ValueError(f"method must be 'auto', 'qr' or 'sums', got {method!r}")
    return Settings(
        omit_missing=nan_policy == "omit",
        method=method,
        threads=thread_count(threads),
        time_unit=unit_length(time_unit),
    )
