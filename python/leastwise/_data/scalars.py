"""Arrays of Python objects, as numbers or times."""

from numbers import Integral, Number
from typing import Any

import numpy as np

from leastwise._data import times
from leastwise._data.labelled import Labelled, library_of
from leastwise._data.quantities import in_unit, read_quantity, split_quantity

# By name, because neither pandas nor numpy.ma need be loaded.
_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_NOT_REAL = (str, bytes, complex, np.ndarray)


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.generic | Number):
        return bool(value != value)
    return type(value).__name__ in _MISSING_TYPES


def _unwrapped(item: Any) -> Any:
    """The scalar in an Arrow scalar or an array of no dimensions, unless that has a unit."""
    library = library_of(item)
    if library == "pyarrow":
        return item.as_py()
    if library == "xarray":
        return _unwrapped(item.data)
    if np.ndim(getattr(item, "mask", ())) == 0 and item.mask:
        return None
    return item[()] if isinstance(item, np.ndarray) and not library else item


def unwrap_scalars(items: list[Any]) -> list[Any]:
    kinds = {kind for kind in set(map(type, items)) if not issubclass(kind, np.generic)}
    wrappers = {kind for kind in kinds if hasattr(kind, "ndim") or hasattr(kind, "as_py")}
    return (
        [_unwrapped(item) if type(item) in wrappers else item for item in items]
        if wrappers
        else items
    )


def _from_quantities(items: list[Any], title: str) -> Labelled:
    """In the unit of the first."""
    arrays = [read_quantity(item, title) for item in items]
    for item, array in zip(items, arrays, strict=True):
        if array.quantity is None:
            raise ValueError(f"{title} mixes quantities with the bare {item!r}; give it a unit")
    values = [in_unit(array, arrays[0].unit, "its first value").values for array in arrays]
    return arrays[0].replace(values=np.array(values, np.float64))


def _from_present(present: list[Any], items: list[Any], title: str) -> Labelled:
    examples = dict(zip(map(type, present), present, strict=True))
    if any(split_quantity(item, title) for item in examples.values()):
        return _from_quantities(present, title)
    are_times = bool(present) and times.is_time_type(type(present[0]))
    for kind in examples:
        is_time = times.is_time_type(kind)
        is_real = hasattr(kind, "__float__") and not issubclass(kind, _NOT_REAL)
        if is_time != are_times or not (is_time or is_real):
            row = [*map(type, items)].index(kind)
            wanted = "times throughout" if are_times else "real numbers"
            raise TypeError(f"{title} must hold {wanted}, but row {row} is {items[row]!r}")
    if are_times:
        values, calendar = times.from_objects(present, title)
        return Labelled(values, title).replace(unit=calendar)
    if present and all(issubclass(kind, Integral) for kind in examples):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(present) and max(present) <= np.iinfo(dtype).max:
                return Labelled(np.array(present, dtype), title)
    return Labelled(np.array(present, np.float64), title)


def from_objects(array: Labelled) -> Labelled:
    items = array.values.ravel().tolist()
    if set(map(type, items)) <= {float, type(None)}:  # the commonest, in one step
        values = np.array(items, np.float64).reshape(array.shape)
        nulls = np.equal(array.values, None)  # type: ignore[call-overload]
        missing = nulls if array.mask is None else nulls | array.mask
        return array.replace(values=values, mask=np.asarray(missing) if missing.any() else None)
    items = unwrap_scalars(items)
    missing = np.fromiter(map(is_missing, items), bool, len(items))
    if array.mask is not None:
        missing |= array.mask.ravel()
    present = [item for item, is_gap in zip(items, missing.tolist(), strict=True) if not is_gap]
    found = _from_present(present, items, array.title)
    values = np.zeros(len(items), found.dtype)
    values[~missing] = found.values
    return array.replace(
        values=values.reshape(array.shape),
        mask=missing.reshape(array.shape) if missing.any() else None,
        unit=found.unit or array.unit,
        quantity=array.quantity if found.quantity is None else found.quantity,
    )


def as_real(array: Labelled) -> Labelled:
    """Real numbers, times or durations. Dask's blocks are checked when they are computed."""
    kind = array.values.dtype.kind
    if kind in "fiub" or not isinstance(array.values, np.ndarray):
        return array
    if kind == "O" or (kind == "U" and array.axes):  # a table's text is named by its row
        array = from_objects(array)
    elif kind not in "Mm":
        example = f", such as {array.values.flat[0]!s}" if array.values.size else ""
        raise TypeError(f"{array.title} must hold real numbers, got dtype {array.dtype}{example}")
    if array.dtype.kind in "Mm":
        return array.replace(values=times.with_fixed_tick(array.values, array.title))
    return array
