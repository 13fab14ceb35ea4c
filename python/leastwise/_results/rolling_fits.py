"""The results of a fit for each window."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Columns, changed, each_column, values_of
from leastwise._data.dataset import Dataset, take_rows
from leastwise._data.settings import DEFAULTS, Settings
from leastwise._data.windows import Extent, Window
from leastwise._models.adjustments import Adjustments
from leastwise._models.terms import Model, native_for
from leastwise._report.warnings import warn_of_extrapolation
from leastwise._results.fit_labels import FitLabels
from leastwise._results.fits import Array, Fits


class RollingFits(Fits):
    """One fit for each row. It keeps a copy of the rows, which is smaller than the fits."""

    _figures = ("value", "slope", *Fits._figures)

    __module__ = "leastwise"

    def __init__(
        self,
        dataset: Dataset,
        model: Model,
        adjustments: Adjustments | None,
        window: Window,
        extent: Extent,
        labels: FitLabels,
    ) -> None:
        native = _core.fit_rolling(
            *dataset, native_for(model, dataset[2]), adjustments, window, None
        )
        super().__init__(native, model, (len(values_of(dataset[1])),), labels)
        self._dataset, self._adjustments, self._window = dataset, adjustments, window
        self.window = extent

    def __getstate__(self) -> dict[str, Any]:
        x, y, settings = self._dataset
        return super().__getstate__() | {
            "rows": (x, y, (settings or DEFAULTS)._asdict()),
            "adjustments": self._adjustments and self._adjustments._asdict(),
            "window": self._window._asdict(),
            "extent": self.window,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        x, y, settings = state["rows"]
        self._dataset = x, y, Settings(**settings)
        self._adjustments = state["adjustments"] and Adjustments(**state["adjustments"])
        self._window, self.window = Window(**state["window"]), state["extent"]

    @cached_property
    def value(self) -> Array:
        """Each window's curve at its own row."""
        return self._native.values()

    @cached_property
    def slope(self) -> Array:
        """Its derivative there. NaN where there are several inputs."""
        return self._native.slopes()

    @cached_property
    def _places(self) -> tuple[NDArray[np.uint32], ...]:
        return _core.window_places(self._window, len(self))

    def _fit_at(self, index: int) -> _core.Fit:
        order, starts, ends = self._places
        rows = take_rows(self._dataset, order[starts[index] : ends[index]])
        return _core.fit(*rows, self._model._native, self._adjustments)

    def _evaluate(self, points: Columns, threads: int) -> Array:
        columns = each_column(points)
        values = np.empty((len(self), len(values_of(columns[0]))))

        def for_every_window(k: int, array: NDArray[Any]) -> NDArray[Any]:
            return np.broadcast_to(array[k : k + 1], len(self))

        for k in range(values.shape[1]):
            at = [changed(column, partial(for_every_window, k)) for column in columns]
            values[:, k] = _core.fit_rolling(
                *self._dataset, self._model._native, self._adjustments, self._window, at
            ).values()
        self._check_reach(points)
        return values

    def _check_reach(self, points: Columns) -> None:
        """Most windows are far from any one point, so only one beyond all the rows counts."""
        if getattr(self._model, "absorbed", ()) or not (fitted := np.flatnonzero(self.ok)).size:
            return
        ends = [self._fit_at(index) for index in fitted[[0, -1]]]
        leverage = np.fmin(*(fit.leverage(points, 1) for fit in ends))
        if not (leverage >= _core.DOUBTFUL_LEVERAGE).any():
            return
        is_beyond = np.zeros(len(leverage), bool)
        for column, data in zip(each_column(points), each_column(self._dataset[0]), strict=True):
            at, known = values_of(column), values_of(data)
            is_beyond |= (at < np.fmin.reduce(known)) | (at > np.fmax.reduce(known))
        row = int(np.argmax(np.where(is_beyond & np.isfinite(leverage), leverage, 0)))
        if is_beyond[row] and leverage[row] >= _core.DOUBTFUL_LEVERAGE:
            warn_of_extrapolation(points, row, leverage[row])
