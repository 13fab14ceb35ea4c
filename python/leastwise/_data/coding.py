"""How the columns of a table become the inputs of a fit."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from leastwise._data.columns import Data
from leastwise._data.containers import read
from leastwise._data.keys import Levels, read_key_column
from leastwise._data.labelled import Labelled

# A column that no term takes stays an input only where inputs go by position.
IGNORED: Literal["ignored"] = "ignored"
Code = Levels | Literal["ignored"] | None


def twin_of(name: str) -> str:
    """A column that is taken both as numbers and as keys gives a second input, for the keys."""
    return f"C({name})"


def twin_sources(names: Sequence[str]) -> dict[str, str]:
    """For each of these inputs that is a twin, the column that it is read from."""
    return {twin_of(name): name for name in names if twin_of(name) in names}


def coded(column: Data, code: Code, title: str, is_strict: bool = True) -> Labelled:
    if isinstance(code, Levels):
        return code.numbered(read_key_column(column, title), is_strict)
    array = read(column, title)
    if code is None:
        return array
    return Labelled(np.broadcast_to(0.0, array.shape), title).replace(
        axes=array.axes, name=array.name
    )


class Coding(NamedTuple):
    """For rows that come in parts, each of which holds the inputs and then any clusters."""

    codes: Mapping[str, Code]
    strict: Sequence[str]  # the levels of the others are those of the usable rows
    has_clusters: bool
