"""Matches the axes of several arrays by their labels, and never by their sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leastwise._data.labelled import Axis, Labelled

_BY_POSITION = "or pair by position with to_numpy"


def _same_labels(first: Any, second: Any) -> bool:
    if isinstance(first, tuple) or isinstance(second, tuple):
        return len(first) == len(second) and list(first) == list(second)
    return first is second or bool(first.equals(second))


def _same_set(first: Any, second: Any) -> bool:
    return len(first) == len(second) == len(set(first)) and set(first) == set(second)


def _is_shuffle_of(index: Any, axis: Axis) -> bool:
    labels = axis.labels
    if axis.is_numbering() or isinstance(labels, tuple) or _same_labels(index, labels):
        return False
    is_alike = (index.dtype, index.name) == (labels.dtype, labels.name)
    return is_alike and bool(index.sort_values().equals(labels.sort_values()))


def _check_labels(ours: Any, theirs: Any, what: str, titles: tuple[str, str]) -> None:
    """Lengths that differ have a plainer message elsewhere."""
    if len(ours) != len(theirs) or _same_labels(ours, theirs):
        return
    pairs = enumerate(zip(map(str, ours), map(str, theirs), strict=True))
    row = next((i for i, (a, b) in pairs if a != b), 0)
    raise ValueError(
        f"the {what} of {titles[0]} and {titles[1]} differ: position {row} is labelled "
        f"{ours[row]} and {theirs[row]}; align them, {_BY_POSITION}"
    )


def _in_order_of(array: Labelled, axis: int, labels: Any, owner: str) -> Labelled:
    given = array.axes[axis].labels
    if not _same_set(labels, given):
        raise ValueError(
            f"{array.title} needs the columns {list(labels)} of {owner}, but has {list(given)}; "
            f"rename them, {_BY_POSITION}"
        )
    position = {label: k for k, label in enumerate(given)}
    order = [position[label] for label in labels]
    return array.rearranged(lambda values: np.take(values, order, axis), array.axes)


class Grid:
    """The axes that the arrays of one call share. The first to label an axis sets its labels."""

    def __init__(self, shape: tuple[int, ...], arrays: Sequence[Labelled] = ()) -> None:
        """The first labelled array that has every axis sets their order."""
        self.shape = shape
        self.axes = [Axis()] * len(shape)
        self._owners = [""] * len(shape)
        self._indexes_as_data: list[tuple[int, Labelled]] = []
        for array in arrays if len(shape) > 1 else ():
            if len(array.axes) == len(shape):
                self.axes, self._owners = list(array.axes), [array.title] * len(shape)
                break

    @classmethod
    def spanning(cls, arrays: Sequence[Labelled]) -> "Grid":
        """The grid that the arrays broadcast to: by name where they have dimensions."""
        if len(arrays) == 1:
            return cls(arrays[0].shape, arrays)
        named = sorted((a for a in arrays if a.dims), key=lambda array: -array.ndim)
        sizes = {dim: size for a in named for dim, size in zip(a.dims, a.shape, strict=False)}
        shapes = {tuple(sizes.values()), *(a.shape for a in arrays if not a.dims)} - {()}
        try:
            shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        except ValueError:
            listed = ", ".join(f"{array.title} has shape {array.shape}" for array in arrays)
            raise ValueError(f"lengths differ: {listed}") from None
        grid = cls(shape, () if sizes else arrays)
        grid.axes[len(shape) - len(sizes) :] = [Axis(dim=dim) for dim in sizes]
        return grid

    @property
    def dims(self) -> list[Any]:
        return [axis.dim for axis in self.axes if axis.dim is not None]

    def axis_names(self) -> list[Any]:
        return [axis.name for axis in self.axes]

    def matches(self, axis: Axis) -> list[int]:
        """The grid's axes that the labels of this one point to."""
        if axis.name is not None and axis.name in (names := self.axis_names()):
            return [names.index(axis.name)]
        if axis.dim is not None and self.dims:
            return []
        if axis.labels is None or (axis.role == "columns" and self.dims):
            return [k for k, own in enumerate(self.axes) if axis.role and own.role == axis.role]
        return [
            k
            for k, own in enumerate(self.axes)
            if own.labels is not None
            and (
                _same_labels(own.labels, axis.labels)
                or (own.role == "columns" and _same_set(own.labels, axis.labels))
            )
        ]

    def place(self, array: Labelled, along: int | None = None) -> Labelled:
        """The array with its axes in the grid's order, and of length one where it lacks them.

        One whose labels say nothing is returned as it is, for the caller's rule of positions. A
        single axis runs `along` the grid's, unless its labels point to another.
        """
        if not array.axes or (len(self.shape) == 1 and self._adds_nothing(array.axes)):
            return array
        targets = self._targets(array, along)
        if targets is None:
            return array
        for own, target in enumerate(targets):
            array = self._matched(array, own, target)
        if targets == [*range(len(self.shape))]:
            return array
        return array.rearranged(lambda values: _with_axes(values, targets, len(self.shape)))

    def _adds_nothing(self, axes: tuple[Axis, ...]) -> bool:
        """Whether it is one more column of a table whose rows are known, as most are."""
        axis, known = axes[0], self.axes[0]
        if len(axes) > 1 or not axis.role == known.role == "rows":
            return False
        return axis.labels is None or (
            known.labels is not None and _same_labels(known.labels, axis.labels)
        )

    def _targets(self, array: Labelled, along: int | None) -> list[int] | None:
        """The grid's axis for each of the array's."""
        rank = len(self.shape)
        if array.dims and self.dims:
            found = [self.matches(axis) for axis in array.axes]
            if all(found):
                return [matches[0] for matches in found]
            raise ValueError(
                f"{array.title} has the dimensions {array.dims}, which are not among {self.dims}; "
                f"rename them, {_BY_POSITION}"
            )
        if len(array.axes) == rank:
            return [*range(rank)]
        if len(array.axes) > 1:
            return None
        axis = array.axes[0]
        matches = self.matches(axis)
        if along is not None and (along in matches or not matches or axis.labels is None):
            is_positional = axis.is_numbering() and self.axes[along].role == "columns"
            return None if is_positional and along not in matches else [along]
        if len(matches) == 1:
            return matches
        if axis.role == "own values" or (
            axis.dim is None and axis.is_numbering() and not self.dims
        ):
            return None
        raise ValueError(
            f"the labels of {array.title} do not tell along which axis of shape {self.shape} it "
            "runs; label all the arrays alike, or give it as a plain array that broadcasts"
        )

    def _matched(self, array: Labelled, own: int, target: int) -> Labelled:
        """Checks one axis against the grid's, and puts columns into the grid's order."""
        axis, known = array.axes[own], self.axes[target]
        titles = self._owners[target], array.title
        if axis.role == "own values":
            self._indexes_as_data.append((target, array))
            self._check_indexes_as_data()
            return array
        size, wanted = array.shape[own], self.shape[target]
        if len(self.shape) > 1 and abs(size - wanted) > 0:  # Dask has NaN for an unknown size
            along = f"axis {target}" if axis.dim is None else axis.dim
            raise ValueError(
                f"lengths differ: {array.title} has {size} along {along}, not {wanted}"
            )
        for name, labels in axis.coords.items():
            _check_labels(known.coords.get(name, labels), labels, f"coordinates {name}", titles)
        self.axes[target] = Axis(
            axis.labels if known.labels is None else known.labels,
            axis.dim if known.dim is None else known.dim,
            known.role or axis.role,
            {**axis.coords, **known.coords},
        )
        if known.labels is None:
            self._owners[target] = array.title
            self._check_indexes_as_data()
        elif axis.labels is not None and not _same_labels(known.labels, axis.labels):
            if "columns" in (known.role, axis.role):
                return _in_order_of(array, own, known.labels, titles[0])
            what = "indexes" if axis.dim is None else f"indexes along {axis.dim}"
            _check_labels(known.labels, axis.labels, what, titles)
        return array

    def _check_indexes_as_data(self) -> None:
        """Such an index may hold any values, but not the axis' own labels in another order."""
        for target, array in self._indexes_as_data:
            index, axis = array.axes[0].labels, self.axes[target]
            if _is_shuffle_of(index, axis):
                _check_labels(index, axis.labels, "indexes", (array.title, self._owners[target]))

    def broadcast(self, array: Labelled) -> Labelled:
        """A placed array with a value at every point of the grid."""
        if array.shape == self.shape:
            return array
        pairs = zip(array.shape[::-1], self.shape[::-1], strict=False)
        # One labelled row does not stand for all the others.
        is_labelled = len(array.axes) == len(self.shape) > 0
        if is_labelled or array.ndim > len(self.shape) or any(a not in (1, b) for a, b in pairs):
            raise ValueError(
                f"{array.title} has shape {array.shape}, which does not broadcast to {self.shape}"
            )
        return array.rearranged(lambda values: np.broadcast_to(values, self.shape))


def _with_axes(values: Any, targets: list[int], rank: int) -> Any:
    lacking = tuple(k for k in range(rank) if k not in targets)
    return np.expand_dims(values.transpose(np.argsort(targets).tolist()), lacking)
