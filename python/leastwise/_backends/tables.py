"""Calls on tables: picks the columns that the models take, and turns keys into numbers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.coding import IGNORED, Coding, coded
from leastwise._data.columns import Data, each_column, values_of
from leastwise._data.containers import read, read_real
from leastwise._data.dataset import Dataset, inputs_beside, read_rows, single_column
from leastwise._data.frames import frame_of, is_column
from leastwise._data.group_keys import ColumnNames
from leastwise._data.inputs import Inputs, each_along
from leastwise._data.keys import KeyColumn, Levels, holds_keys, read_key_column, sorting
from leastwise._data.labelled import Labelled, library_of
from leastwise._data.settings import DEFAULTS, Settings
from leastwise._models.bound import Bound
from leastwise._models.matching import Matching, column_named
from leastwise._models.terms import Model

CLUSTER = "cluster (the key)"
# The values of a column that decide its quantiles, from each part of a large table.
_SAMPLED = 2000


def columns_of(x: Data) -> dict[str, Data] | None:
    """Of a frame or a dict, in memory or in Dask."""
    if library_of(x) == "dask" and hasattr(type(x), "columns") and x.ndim == 2:
        x = {name: x[name] for name in x.columns}
    frame = frame_of(x, "x")
    if frame is None:
        return None
    columns = dict(zip(frame.names, frame.columns, strict=True))
    return columns | {
        name: _Repeated()
        for name in columns
        if len(columns) < len(frame.names) and frame.names.count(name) > 1
    }


class _Repeated:
    """Stands for several columns of one name."""


def needs_table(x: Data, models: Iterable[Model], *others: Data) -> bool:
    """Whether a call is more than one on all of x as numbers. `others` may name columns."""
    if any(model._needs_table for model in models) or any(
        isinstance(other, str | ColumnNames) for other in others
    ):
        return True
    if (
        type(x) in (np.ndarray, list, tuple)
        and getattr(getattr(x, "dtype", None), "names", None) is None
    ):
        return False
    if (
        library_of(x) == "pandas"
        and getattr(x, "ndim", 0) == 2
        and all(getattr(d, "kind", "O") in "fiubMm" for d in x.dtypes)
    ):
        return False
    columns = columns_of(x)
    if columns is None:
        return (is_column(x) or library_of(x) == "dask") and holds_keys(x)
    return any(map(holds_keys, columns.values()))


class Table:
    """x, and the arguments that may name its columns or add keys to them."""

    def __init__(
        self,
        x: Data,
        given: dict[str, Data],
        cluster: Data = None,
        absorb: Data = None,
        is_shared: bool = False,
    ) -> None:
        """With `is_shared`, y holds many series."""
        found = columns_of(x)
        self.is_positional = found is None
        self.columns = self._apart(x, given["y"], is_shared) if found is None else found
        defaults = dict.fromkeys(self.columns)

        def column(value: Data) -> Data:
            if isinstance(value, ColumnNames):
                return {name: column(name) for name in value}
            if not isinstance(value, str):
                return value
            if self.is_positional:
                raise TypeError(f"{value!r} can name a column only if x is a frame or a dict")
            defaults.pop(column_named(value, [*self.columns]), None)
            return self._column(value)

        self.given = {name: column(value) for name, value in given.items()}
        if (
            isinstance(name := given["y"], str)
            and getattr(self.given["y"], "name", None) != name
            and library_of(self.given["y"]) != "dask"
        ):
            self.given["y"] = read(self.given["y"], name).replace(name=name)
        if isinstance(cluster, list | tuple) and len(cluster) == 1:
            cluster = cluster[0]
        if columns_of(cluster) is not None or (
            isinstance(cluster, list | tuple)
            and len(cluster) < 4
            and all(isinstance(c, str) and c in self.columns for c in cluster)
        ):
            raise ValueError("cluster takes one key, not several")
        self.cluster = column(cluster)
        self.absorbed = []
        for name, keys in self._effects(absorb):
            self.absorbed.append(name)
            self.columns[name] = column(keys)
            defaults.pop(name, None)
        # The times of windows are the input if there is no other.
        self.defaults = [*defaults] or [on for on in [given.get("on")] if isinstance(on, str)]

    def _column(self, name: str) -> Data:
        if isinstance(self.columns[name], _Repeated):
            raise ValueError(f"several columns are named {name}; rename them")
        return self.columns[name]

    @staticmethod
    def _apart(x: Data, y: Data, is_shared: bool) -> dict[str, Data]:
        if is_column(x) or (library_of(x) == "dask" and x.ndim == 1) or isinstance(y, str):
            name = getattr(x, "name", None) if hasattr(x, "index") or is_column(x) else None
            return {name if isinstance(name, str) and name else "x": x}
        rows = (
            Labelled(np.broadcast_to(0.0, len(x)), "y")
            if is_shared or library_of(y) == "dask"
            else single_column(read_real(y, "y"))
        )
        inputs = inputs_beside(x, rows, None)
        if inputs.is_matrix:
            inputs = each_along(inputs.arrays[0], inputs.arrays[0].ndim - 1, None, inputs.names)
        count = len(inputs.arrays)
        return dict(
            zip(
                inputs.names or ([f"x{k}" for k in range(count)] if count > 1 else ["x"]),
                inputs.arrays,
                strict=True,
            )
        )

    def _effects(self, absorb: Data) -> list[tuple[str, Data]]:
        if absorb is None:
            return []
        if (found := columns_of(absorb)) is not None:
            return [*found.items()]
        is_list = isinstance(absorb, list | tuple) and all(
            isinstance(a, str) and a in self.columns for a in absorb
        )
        is_list = is_list or (
            isinstance(absorb, list | tuple)
            and len(absorb) < 20
            and all(np.ndim(a) > 0 or isinstance(a, str) for a in absorb)
            and not self.is_positional
            and len(absorb) != len(next(iter(self.columns.values())))
        )
        is_list = is_list or (
            isinstance(absorb, list | tuple) and all(np.ndim(a) > 0 for a in absorb)
        )
        names = (
            a if isinstance(a, str) else getattr(a, "name", None)
            for a in (absorb if is_list else [absorb])
        )
        return [
            (name if isinstance(name, str) and name else f"absorbed {k}", keys)
            for k, (name, keys) in enumerate(
                zip(names, absorb if is_list else [absorb], strict=True)
            )
        ]

    def match(self, models: Sequence[Model]) -> Matching:
        return Matching(
            models,
            [*self.columns],
            self.defaults,
            lambda name: holds_keys(self.columns[name]),
            self.absorbed,
            self.is_positional,
        )

    def picked(self, matching: Matching) -> dict[str, Data]:
        """The inputs, and then any clusters."""
        picked = {name: self._column(matching.twins.get(name, name)) for name in matching.inputs}
        return picked if self.cluster is None else picked | {CLUSTER: self.cluster}


class Survey:
    """The keys of some rows in memory, and which of these rows a fit can use."""

    def __init__(self, matching: Matching, columns: dict[str, Data]) -> None:
        self._matching = matching
        names = [*matching.keys, *[CLUSTER] * (CLUSTER in columns)]
        self.keys = {
            name: read_key_column(columns[name], "cluster" if name == CLUSTER else name)
            for name in names
        }
        self._arrays = {
            name: self.keys[name].renumbered()
            if name in self.keys
            else coded(column, None if name in matching.taken else IGNORED, name)
            for name, column in columns.items()
        }
        self._usable: NDArray[np.bool_] | None = None
        self._flat = self._arrays

    def inputs(self) -> Inputs:
        return Inputs([*self._arrays.values()], [*self._arrays])

    def find_usable(self, y: Data, weights: Data, sigma: Data, settings: Settings | None) -> None:
        if self._matching.splined or (
            self._matching.keys and ((settings or DEFAULTS).omit_missing or weights is not None)
        ):
            dataset: Dataset = read_rows(self.inputs(), y, weights, sigma).dataset(
                (settings or DEFAULTS)._replace(coding=None)
            )
            self._usable = _core.usable_rows(*dataset)
            self._flat = {
                name: Labelled(values_of(column), name)
                for name, column in zip(self._arrays, each_column(dataset[0]), strict=True)
            }

    def present(self, name: str) -> NDArray[np.intp]:
        keys = self.keys[name]
        return KeyColumn(self._flat[name], keys.count, lambda: keys.values).present(self._usable)

    def sample(self, name: str) -> NDArray[Any]:
        array = read_real(self._flat[name], name)
        values: NDArray[Any] = array.values if self._usable is None else array.values[self._usable]
        return np.ravel(values[(values == values) & (True if array.mask is None else ~array.mask)])

    def settle(self) -> list[Bound]:
        """Numbers the keys by their final levels."""
        matching, levels = self._matching, dict(self._matching.given)
        for name in matching.keys:
            keys = self.keys[name]
            if name in levels:
                self._arrays[name] = levels[name].numbered(keys)
                continue
            positions = self.present(name)
            if not len(positions):
                raise ValueError(f"there are 0 rows to fit: {name} has no level in a usable row")
            positions = positions if name in matching.absorbed else keys.in_order(positions)
            levels[name] = Levels(keys.values[positions])
            self._arrays[name] = keys.renumbered(keys.places_of(positions))
        return matching.bound(levels, {name: self.sample(name) for name in matching.splined})


Findings = dict[str, tuple[NDArray[Any], NDArray[Any] | None]]


def survey_part(matching: Matching, settings: Settings | None, part: tuple[Any, ...]) -> Findings:
    """For each key its levels and any order of them, and for each spline some of its x."""
    y, weights, sigma = (*part, None, None)[1:4]
    survey = Survey(matching, part[0])
    survey.find_usable(y, weights, sigma, (settings or DEFAULTS)._replace(omit_missing=True))
    found: Findings = {
        name: (keys.values[survey.present(name)], keys.values if keys.is_ordered else None)
        for name, keys in survey.keys.items()
    }
    for name in matching.splined:
        values = np.sort(survey.sample(name))
        places = np.linspace(0, len(values) - 1, min(len(values), _SAMPLED)).round().astype(int)
        found[name] = values[places], np.full(len(places), len(values) / max(len(places), 1))
    return found


def settle_parts(
    matching: Matching, has_clusters: bool, survey: Callable[[], Iterable[Findings]]
) -> tuple[list[Bound], Coding]:
    """`survey` reads all the parts, and is called only if the models need that."""
    levels, samples = dict(matching.given), {}
    unknown = [name for name in matching.keys if name not in levels] + [CLUSTER] * has_clusters
    parts = [*survey()] if unknown or matching.splined else []
    for name in unknown:
        seen = [part[name][0] for part in parts if len(part[name][0])]
        keys = read_key_column(np.concatenate(seen or [np.empty(0)]), name)
        orders = [order for part in parts if (order := part[name][1]) is not None]
        is_ordered = bool(orders) and all(np.array_equal(order, orders[0]) for order in orders)
        ranks = Levels(orders[0]).places_of(keys.values) if is_ordered else keys.values
        levels[name] = Levels(keys.values if name == CLUSTER else keys.values[sorting(ranks, name)])
    for name in matching.splined:
        values, shares = (np.concatenate([part[name][k] for part in parts]) for k in (0, 1))
        samples[name] = np.repeat(
            values, np.ceil(shares / max(shares.max(initial=1) / 8, 1)).astype(int)
        )
    codes = matching.codes(levels) | ({CLUSTER: levels[CLUSTER]} if has_clusters else {})
    return matching.bound(levels, samples), Coding(codes, [*matching.given], has_clusters)
