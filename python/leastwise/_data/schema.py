"""What a fit was made of, so that later data can be matched to it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leastwise._data.coding import twin_sources
from leastwise._data.labelled import Labelled
from leastwise._data.quantities import in_unit

_KINDS = {"f": "numbers", "M": "times", "m": "durations"}


class Variable(NamedTuple):
    """One input, or y."""

    name: str = ""
    kind: str = "f"  # of its dtype: "M" for times, "m" for durations, and else "f"
    time_unit: float = 1  # in nanoseconds
    unit: str = ""  # a physical unit, or the calendar of times

    @property
    def calendar(self) -> str:
        return self.unit if self.kind == "M" else ""

    def conform(self, array: Labelled, may_be_bare: bool = False) -> Labelled:
        """Real values in this variable's unit, or an error. Bare numbers are in that unit."""
        kind = array.dtype.kind if array.dtype.kind in "MmO" else "f"
        owner = f"the fit's {self.name}" if self.name else "the fit"
        if kind == "M" == self.kind and array.unit != self.unit:
            raise ValueError(
                f"{array.title} is in the calendar {array.unit or 'standard'}, but {owner} is in "
                f"{self.unit or 'standard'}; give dates of that calendar"
            )
        if kind != "f" or self.kind == "f":
            return in_unit(array, self.unit, owner)
        if may_be_bare and array.quantity is None:
            return array
        if isinstance(array.values, np.ndarray) and np.isnan(array.floats()).all():
            gaps = np.full(array.shape, "NaT", f"{self.kind}8[s]")
            return array.replace(values=gaps, unit=self.unit, quantity=None)
        unit = f" in {array.unit}" if array.unit else ""
        example = "np.datetime64('2003-05-01')" if self.kind == "M" else "np.timedelta64(5, 'D')"
        raise ValueError(
            f"the model was fitted to {_KINDS[self.kind]}, but {array.title} holds numbers{unit}; "
            f"give {_KINDS[self.kind]}, such as {example}"
        )


class Schema:
    def __init__(
        self,
        variables: Sequence[tuple[Any, ...]],
        is_stream: bool = False,
        codes: Sequence[Any] = (),
    ) -> None:
        """The inputs come first, and then y. `codes` say which inputs are keys, or are ignored."""
        self.codes = codes if any(code is not None for code in codes) else ()
        *self.inputs, self.response = map(Variable._make, variables)
        names = [variable.name for variable in self.inputs]
        # The user gives no twins. They come last, and are made from the inputs at these positions.
        self.twins = [*map(names.index, twin_sources(names).values())] if self.codes else []
        count = len(names) - len(self.twins)
        del self.inputs[count:]
        given = [variable.name for variable in self.inputs]
        self.names = given if given[0] else [f"x{i}" for i in range(count)] if count > 1 else ["x"]
        self.all_names = [*self.names, *names[count:]]
        # A matrix of one column gets the name x0, which was not the user's choice.
        self.is_named = bool(given[0]) and given != ["x0"]
        self.is_of_matrix = bool(given[0]) or count > 1
        # A fit predicts times as bare numbers, so it takes those back. A stream has no cause to.
        self._takes_bare_y = not is_stream
        checked = [*self.inputs, self.response] if is_stream else self.inputs
        self.takes_numbers = not self.codes and all(variable.kind == "f" for variable in checked)

    def conform_y(self, y: Labelled) -> Labelled:
        return self.response.conform(y, self._takes_bare_y)

    def is_among(self, names: Sequence[str]) -> bool:
        return set(self.names).issubset(names)

    def positions_in(self, names: Sequence[str] | None) -> list[int] | None:
        """Where each input stands among these names. None if they are to be taken as they are."""
        if names is None or names == self.names:
            return None
        if not self.is_among(names):
            if not self.is_named:
                return None
            raise ValueError(
                f"x needs the columns {self.names}, but has {names}; rename them, or give a plain "
                "array in that order"
            )
        counts = Counter(names) | Counter(self.names)
        if repeated := [name for name in self.names if counts[name] > 1]:
            raise ValueError(f"several columns are named {repeated[0]}; rename them")
        position = {name: k for k, name in enumerate(names)}
        return [position[name] for name in self.names]
