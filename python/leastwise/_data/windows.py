"""Which rows the window of each row has."""

import datetime
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise._data.columns import Column, Data, each_column, values_of
from leastwise._data.containers import read_real
from leastwise._data.dataset import Dataset, flattened, single_column
from leastwise._data.grid import Grid
from leastwise._data.group_keys import check_complete, read_keys
from leastwise._data.settings import DEFAULTS, whole_number
from leastwise._data.times import from_objects, tick_of, with_fixed_tick

Extent = int | datetime.timedelta | np.timedelta64 | None
_LONGEST = datetime.timedelta(days=10**8)


class Window(NamedTuple):
    """As in the core."""

    rows: int = 0
    is_centred: bool = False
    duration: int = 0
    min_rows: int | None = None
    times: NDArray[np.int64] | None = None
    groups: NDArray[np.int32] | None = None
    group_count: int = 0


def as_window(extent: Extent, center: bool, min_rows: int | None) -> Window:
    """Without what depends on the rows."""
    if min_rows is not None and whole_number(min_rows, "min_rows") < 1:
        raise ValueError(f"min_rows must be at least 1, got {min_rows}")
    if center not in (True, False):
        raise TypeError(f"center must be True or False, got {center!r}")
    if isinstance(extent, str):
        raise TypeError(f"window must be an integer, a timedelta or None, got {extent!r}")
    if extent is None or _is_duration(extent):
        rows = 0
    elif (rows := whole_number(extent, "window")) < 1:
        raise ValueError(f"window must be at least 1, got {extent}")
    return Window(rows, bool(center), min_rows=min_rows)


def _is_duration(extent: Extent) -> bool:
    return isinstance(extent, datetime.timedelta | np.timedelta64)


def _ticks(extent: Extent, dtype: np.dtype[Any]) -> int:
    """Rounded up, since a row is in the window if it is less than this much earlier."""
    if type(extent) is datetime.timedelta:  # NumPy would let a far longer one overflow
        extent = min(max(extent, -_LONGEST), _LONGEST)
    length = with_fixed_tick(from_objects([extent], "window")[0], "window")
    if not length[0] > np.timedelta64(0) or np.datetime_data(length.dtype)[0] == "generic":
        raise ValueError(f"window must be a positive length of time, got {extent!r}")
    ratio = Fraction(tick_of(length.dtype)) / Fraction(tick_of(dtype))
    return min(math.ceil(int(length.view(np.int64)[0]) * ratio), 2**64 - 1)


def _times_of(on: Data, dataset: Dataset, grid: Grid) -> Column:
    found = [c for c in each_column(dataset[0]) if values_of(c).dtype.kind in "Mm"]
    index = grid.axes[0].labels
    if on is None and not found and getattr(getattr(index, "dtype", None), "kind", "O") in "Mm":
        on = index
    if on is None:
        if len(found) != 1:
            raise ValueError(
                f"a window of time needs one column of times, but x has {len(found)}; give on="
            )
        return found[0]
    times = flattened(single_column(read_real(on, "on")), grid)
    if times.dtype.kind not in "Mm":
        raise TypeError(f"on must be times or durations, got dtype {times.dtype}")
    if times.shape != grid.shape:
        raise ValueError(f"lengths differ: on has shape {times.shape} and y has {grid.shape}")
    return times.column()


def on_rows(
    window: Window, extent: Extent, on: Data, by: Data, dataset: Dataset, grid: Grid
) -> Window:
    """With its own copies of the times and the groups."""
    settings = dataset[2] or DEFAULTS
    if by is not None:
        keys, groups = read_keys(by, grid, settings.threads, is_sorted=False)
        check_complete(keys, groups, settings.omit_missing)
        if groups.shape != grid.shape:
            raise ValueError(
                f"lengths differ: by has {len(groups)} values and y has {grid.shape[0]}"
            )
        is_shared = not groups.flags.owndata or groups.dtype != np.int32  # codes of categories
        window = window._replace(
            groups=groups.astype(np.int32, copy=is_shared), group_count=keys.size
        )
    if on is None and not _is_duration(extent):
        return window
    column = _times_of(on, dataset, grid)
    times = values_of(column)
    is_gap = np.isnat(times) | (column[1] if isinstance(column, tuple) else False)
    if is_gap.any() and is_gap.shape == grid.shape:
        if not settings.omit_missing:
            raise ValueError(
                f'the time is missing at row {np.argmax(is_gap)}; nan_policy="omit" leaves such '
                "rows out"
            )
        groups = np.where(is_gap, -1, 0 if window.groups is None else window.groups)
        window = window._replace(
            groups=groups.astype(np.int32), group_count=max(window.group_count, 1)
        )
    duration = _ticks(extent, times.dtype) if _is_duration(extent) else 0
    return window._replace(times=times.astype(np.int64), duration=duration)
