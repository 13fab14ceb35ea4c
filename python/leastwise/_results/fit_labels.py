"""The labels of many fits, and their results as a table or a dataset with those labels."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from leastwise._data.columns import Data
from leastwise._data.group_keys import Key, Keys
from leastwise._data.labelled import Axis, library_of


class FitLabels(NamedTuple):
    axes: tuple[Axis, ...] = ()
    keys: Keys | None = None
    coords: Mapping[Hashable, Any] = {}  # of xarray, such as the latitude of each pixel

    @classmethod
    def like(cls, y: Data, axes: tuple[Axis, ...]) -> "FitLabels":
        dims = {axis.dim for axis in axes}
        coords = y.coords if library_of(y) == "xarray" else {}
        return cls(
            axes,
            coords={
                name: (own.dims, own.values, own.attrs)
                for name, own in coords.items()
                if {*own.dims} <= dims and name not in y.xindexes
            },
        )

    def saved(self) -> dict[str, Any]:
        """Without a type of ours, so that any later release opens it."""
        keys = self.keys and ([tuple(key) for key in self.keys.columns], self.keys.rows_without)
        return {"axes": [axis[:3] for axis in self.axes], "keys": keys, "coords": {**self.coords}}

    @classmethod
    def opened(cls, saved: dict[str, Any]) -> "FitLabels":
        keys = saved["keys"]
        return cls(
            tuple(Axis(*axis) for axis in saved["axes"]),
            keys and Keys(tuple(Key(*key) for key in keys[0]), keys[1]),
            saved["coords"],
        )

    def _dims(self, rank: int) -> list[Hashable]:
        if self.keys is not None:
            return [self.keys.columns[0].name or "key" if len(self.keys.columns) == 1 else "group"]
        return [
            axis.name
            if axis.name is not None
            else ("series" if axis.role == "columns" else "index" + str(k) * (rank > 1))
            for k, axis in enumerate(self.axes or [Axis()] * rank)
        ]

    def _along_axes(self, rank: int) -> list[tuple[Hashable, int, Any]]:
        """Each set of labels with its name and its axis."""
        dims = self._dims(rank)
        if self.keys is not None:
            return [(key.name or "key", 0, key.typed) for key in self.keys.columns]
        found: list[tuple[Hashable, int, Any]] = []
        for k, axis in enumerate(self.axes):
            labels = axis.labels
            if isinstance(labels, tuple):
                found.append((dims[k], k, np.fromiter(labels, object, len(labels))))
            elif getattr(labels, "nlevels", 1) > 1:
                found += [
                    (f"{dims[k]} {j}" if name is None else name, k, labels.get_level_values(j))
                    for j, name in enumerate(labels.names)
                ]
            elif labels is not None and (axis.name is not None or not axis.is_numbering()):
                found.append((dims[k], k, labels))
        return found

    def table(self, shape: tuple[int, ...], results: dict[str, Any]) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        along = self._along_axes(len(shape))
        if self.keys is not None and len(along) == 1:
            columns["key"] = along[0][2]
        places = np.indices(shape).reshape(len(shape), -1) if len(shape) > 1 else None
        if places is not None:
            columns |= {f"index{k}": index for k, index in enumerate(places)}
        for name, k, labels in along:
            own = labels if places is None else labels[places[k]]
            is_plain = library_of(own) == "pandas" and isinstance(own.dtype, np.dtype)
            columns[_apart_from(results, str(name))] = own.to_numpy() if is_plain else own
        sizes = dict(zip(self._dims(len(shape)), shape, strict=True))
        for name, (dims, values, _) in self.coords.items():
            import xarray as xr

            variable: Any = xr.Variable(dims, values)
            spread = variable.set_dims(sizes).values.ravel()
            columns[_apart_from(results, str(name))] = spread
        return columns | results

    def dataset(self, rank: int, terms: list[str], results: dict[str, Any]) -> Any:
        import xarray as xr

        taken = {*results, "term"}
        dims = [_apart_from(taken, dim) for dim in self._dims(rank)]
        coords = {_apart_from(taken, name): own for name, own in self.coords.items()}
        for name, k, labels in self._along_axes(rank):
            own = labels if library_of(labels) == "pandas" else np.asarray(labels)
            coords[_apart_from(taken, name)] = (dims[k], own)
        return xr.Dataset(
            {name: ([*dims, "term"][: own.ndim], own) for name, own in results.items()},
            coords | ({"term": terms} if terms else {}),
        )


def _apart_from(taken: Any, name: Any) -> Any:
    return f"{name} (label)" if name in taken else name
