"""Physical units, which astropy and Pint convert."""

from typing import Any

import numpy as np

from leastwise._data.labelled import Labelled, library_of


def split_quantity(values: Any, title: str) -> tuple[Any, str, Any] | None:
    """The bare values of a quantity, its unit's name, and one of that unit. Else None."""
    library = library_of(values)
    if library == "pint" and hasattr(values, "magnitude"):
        name = format(values.units, "D").replace("dimensionless", "")
        return values.magnitude, name, type(values)(1.0, values.units)
    if library == "astropy" and getattr(values, "unit", None) is not None:
        return values.value, values.unit.to_string(), 1.0 * values.unit
    if library in ("unyt", "quantities"):
        raise TypeError(
            f"{title} has the unit {values.units} of the package {library}, which cannot be "
            "converted here; give quantities of astropy or Pint, or bare numbers"
        )
    return None


def read_quantity(values: Any, title: str) -> Labelled:
    """One whose values are a plain array or a number."""
    bare, unit, one = split_quantity(values, title) or (values, "", None)
    return Labelled(np.asarray(bare), title).replace(unit=unit, quantity=one)


def _converted(array: Labelled, unit: str, power: int) -> Any:
    one = array.quantity
    if library_of(one) == "astropy":
        if not power:
            return one.unit.to(unit, array.values)
        return one.unit.to(type(one)(1, unit).unit ** power, array.values)
    make = type(one)
    if not power:
        return make(array.values, one.units).m_as(unit)
    # A difference of temperatures has no offset, and Pint shows that by subtracting.
    step, wanted = (make(1.0, units) - make(0.0, units) for units in (one.units, unit))
    return array.values * step.m_as(wanted.units**power)


def in_unit(array: Labelled, unit: str, owner: str, power: int = 0) -> Labelled:
    """The array in the unit of `owner`. Bare numbers stay as they are.

    With a `power`, its values are that power of a difference: 1 for sigma, −2 for weights.
    """
    if array.quantity is None or (array.unit == unit and not power):
        return array
    if not array.unit and (not unit or power < 0):
        return array
    if not unit:
        raise ValueError(
            f"{array.title} is in {array.unit}, but {owner} has no unit; give units to both, or "
            "bare numbers for both"
        )
    try:
        values = _converted(array, unit, power)
    except (TypeError, ValueError, AttributeError):  # the bases of both packages' errors
        wanted = {-2: f"1/({unit})²", 2: f"({unit})²"}.get(power, unit)
        raise ValueError(
            f"{array.title} is in {array.unit or 'no unit'}, but {owner} is in {unit}; give it "
            f"in a unit that converts to {wanted}"
        ) from None
    return array.replace(
        values=np.asanyarray(values) if np.ndim(values) == 0 else values,
        unit="" if power else unit,
        quantity=None,
    )


def without_unit(array: Labelled, remedy: str) -> Labelled:
    """For a place that keeps no unit."""
    if array.quantity is not None and array.unit:
        raise ValueError(f"{array.title} has the unit {array.unit}; {remedy}")
    return array
