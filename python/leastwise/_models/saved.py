"""What saved bytes note about a model beyond the core's own record, as JSON. It holds no code."""

import datetime
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from leastwise import _core
from leastwise._data.keys import Levels
from leastwise._models import terms
from leastwise._models.bound import Bound
from leastwise._models.expressions import Expression
from leastwise._models.terms import (
    Categorical,
    Functions,
    Model,
    ModelLike,
    as_model,
    breakpoints_of,
    leaves,
    mapped,
    model_of,
    with_fields,
)

Native = TypeVar("Native", _core.Fit, _core.Fits, _core.Accumulator)
_NAMES = (
    "Polynomial",
    "Fourier",
    "Spline",
    "Smooth",
    "Categorical",
    "Functions",
    "Sum",
    "Product",
    "Without",
)
_KINDS: dict[str, type[Model]] = {name: getattr(terms, name) for name in _NAMES} | {"Bound": Bound}


def _encoded(value: Any) -> Any:
    """Called for what JSON lacks. What cannot be saved is marked, and must be given again."""
    if isinstance(value, Model):
        return {"model": type(value).__name__, "fields": value.__getstate__()}
    if isinstance(value, Expression):
        return {"expression": value.text, "columns": value.columns}
    if isinstance(value, Levels):
        return {"levels": value.values}
    if isinstance(value, np.ndarray | np.generic):
        plain = value.astype(np.int64) if value.dtype.kind in "Mm" else value
        return {"dtype": value.dtype.str, "values": plain.tolist()}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if type(value) in (datetime.date, datetime.time):
        return {type(value).__name__: value.isoformat()}
    if callable(value) or hasattr(value, "calendar"):
        return {"given": None}
    raise TypeError(f"the level {value!r} cannot be saved; give keys as text, numbers or times")


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def notes_of(model: Model) -> str:
    return (
        json.dumps(model, default=_encoded, separators=(",", ":"))
        if isinstance(model, Bound)
        else ""
    )


def _decoded(entry: dict[str, Any], given: Iterator[Any]) -> Any:
    if "fields" in entry:
        model = object.__new__(_KINDS[entry["model"]])
        model.__dict__.update(
            {name: _tupled(entry["fields"][name]) for name in model.__dataclass_fields__}
        )
        return model
    if "dtype" in entry:
        dtype, values = np.dtype(entry["dtype"]), entry["values"]
        if dtype.kind == "O":
            return np.fromiter(_tupled(values), object, len(values))
        return np.array(
            values, np.int64 if dtype.kind in "Mm" else dtype.kind if dtype.kind in "US" else dtype
        ).astype(dtype if dtype.kind in "Mm" else dtype.kind if dtype.kind in "US" else dtype)[()]
    makers: dict[str, Callable[[Any], Any]] = {
        "expression": lambda text: Expression(text, tuple(entry["columns"])),
        "bytes": bytes.fromhex,
        "date": datetime.date.fromisoformat,
        "time": datetime.time.fromisoformat,
        "given": lambda _: next(given),
    }
    if [*entry] == ["levels"]:
        return Levels(entry["levels"])
    return next((make(entry[key]) for key, make in makers.items() if key in entry), entry)


def _unsaved_values(model: Model | None) -> Iterator[Any]:
    for leaf in leaves(model) if model is not None else ():
        values = leaf.functions if isinstance(leaf, Functions) else breakpoints_of(leaf)
        yield from (
            v
            for v in values
            if (callable(v) and not isinstance(v, Expression)) or hasattr(v, "calendar")
        )


def opened(kind: type[Native], data: bytes, model: ModelLike | None) -> tuple[Native, Model]:
    data, given = bytes(memoryview(data)), None if model is None else as_model(model)
    if notes := kind.notes_in(data):
        unsaved = _unsaved_values(given)
        try:
            found = (
                json.loads(notes, object_hook=lambda entry: _decoded(entry, unsaved))
                if notes.startswith(b'{"model":"Bound"')
                else None
            )
            given = given if found is None else found
            native = given._native if given else None
        except StopIteration:
            raise ValueError(
                "give the model too: it was saved with functions or calendars of its own"
            ) from None
        except (KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
            raise ValueError(
                f"the saved bytes are damaged: their model cannot be read ({error})"
            ) from None
    else:
        native = given._native if given else None
    loaded = kind.from_bytes(data, native)
    return loaded, given or _of_native(loaded.model(), loaded.variables())


def _of_native(native: _core.Model, variables: list[Any]) -> Model:
    """A model from C++ has its levels only by name."""
    model = model_of(native, variables)
    if not any(isinstance(leaf, Categorical) for leaf in leaves(model)):
        return model
    names = tuple(
        v[0] or ("x" if len(variables) == 2 else f"x{k}") for k, v in enumerate(variables[:-1])
    )
    model = mapped(
        model,
        lambda leaf: with_fields(
            leaf, of=tuple(names[int(k)] for k in leaf.of or range(len(names)))
        ),
    )
    levels = {
        leaf.of: Levels(np.array(leaf.levels, object))
        for leaf in leaves(model)
        if isinstance(leaf, Categorical)
    }
    return Bound(model, names, tuple(levels.get((name,)) for name in names))
