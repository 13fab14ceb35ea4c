"""The results of many fits."""

import math
import operator
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Columns, Data, changed, each_column, values_of
from leastwise._data.dataset import Dataset, take_rows
from leastwise._data.group_keys import Keys
from leastwise._data.lazy import in_memory
from leastwise._data.points import read_points
from leastwise._data.schema import Schema
from leastwise._data.settings import thread_count
from leastwise._models.adjustments import Adjustments
from leastwise._models.terms import Model, is_exact_smooth, native_for
from leastwise._report.warnings import AccuracyWarning, warn, warn_of_extrapolation
from leastwise._results.fit import Fit

Array = NDArray[np.float64]

_OK = next(code for code, reason in _core.STATUS.items() if reason == "ok")


class Fits:
    """Read-only arrays of results, with terms on the last axis. Index it for one `Fit`.

    A series that cannot be fitted has NaN, `ok` false and a reason in `status`.
    """

    def __init__(
        self,
        native: _core.Fits,
        model: Model,
        shape: tuple[int, ...],
        keys: Keys | None = None,
    ) -> None:
        self._native, self._keys = native, keys
        self._model, self.model = model, model._shown
        self.shape = shape
        self.keys = None if keys is None else keys.values
        """The sorted keys of groups, else None."""
        if count := native.doubtful():
            warn(
                AccuracyWarning(f"{count} of the fits have fewer than six digits that are certain")
            )

    @cached_property
    def _schema(self) -> Schema:
        return Schema(self._native.variables(), codes=self._model._codes)

    def _by_term(self, values: Array) -> Array:
        return values.reshape(*self.shape, self._native.terms())

    @property
    def _has_own_knots(self) -> bool:
        return is_exact_smooth(self.model) and not self._native.terms()

    def _of_each(self, name: str) -> Array:
        """From the single fits, along one more axis."""
        found = [np.atleast_1d(getattr(fit, name)) for fit in self if fit is not None]
        if len(sizes := {*map(len, found)}) > 1:
            raise ValueError(
                f"each smoothing spline has a {name} for each of its distinct x, from "
                f"{min(sizes)} to "
                f"{max(sizes)}; call the fits, or give the Smooth knots"
            )
        values = np.full((*self.shape, max(sizes, default=1)), np.nan)
        values[self.ok] = found or np.nan
        values.flags.writeable = False
        return values

    @cached_property
    def coef(self) -> Array:
        return self._of_each("coef") if self._has_own_knots else self._by_term(self._native.coef())

    @cached_property
    def stderr(self) -> Array:
        return (
            self._of_each("stderr") if self._has_own_knots else self._by_term(self._native.stderr())
        )

    @cached_property
    def p(self) -> Array:
        return self._of_each("p") if self._has_own_knots else self._by_term(self._native.p())

    @cached_property
    def edf(self) -> Array:
        return self._of_each("edf").reshape(self.shape)

    @cached_property
    def lam(self) -> Array:
        """The strengths of each fit's smooths, along the last axis."""
        return self._of_each("lam")

    @cached_property
    def residual_sd(self) -> Array:
        return self._native.residual_sd().reshape(self.shape)

    @cached_property
    def n(self) -> NDArray[np.int64]:
        return self._native.n().reshape(self.shape)

    @cached_property
    def rss(self) -> Array:
        return self._native.rss().reshape(self.shape)

    @cached_property
    def r2(self) -> Array:
        return self._native.r2().reshape(self.shape)

    @cached_property
    def chi2(self) -> Array:
        return self._native.chi2().reshape(self.shape)

    @cached_property
    def chi2_p(self) -> Array:
        return self._native.chi2_p().reshape(self.shape)

    @cached_property
    def ok(self) -> NDArray[np.bool_]:
        return np.equal(self._native.status(), _OK).reshape(self.shape)

    @cached_property
    def status(self) -> NDArray[Any]:
        """The word "ok", or why there is no fit."""
        reasons = [_core.STATUS[code] for code in range(len(_core.STATUS))]
        return np.array(reasons, object)[self._native.status()].reshape(self.shape)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each term."""
        if self._has_own_knots:
            return next((fit.names for fit in self if fit is not None), ())[: self.coef.shape[-1]]
        return tuple(self._model._native.names(self._schema.all_names))

    def __call__(self, x: Data, *, threads: int | None = None) -> Array:
        """Every curve at every x. The axes of the fits come first, and then those of x."""
        points, grid = read_points(in_memory(x, "x"), self._schema)
        return self._evaluate(points, thread_count(threads)).reshape(self.shape + grid.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("the fit of a single series has no length; index it with ()")
        return self.shape[0]

    def __getitem__(self, index: int | tuple[int, ...]) -> Fit:
        """The fit at one position. Raises ValueError with the reason if there is none."""
        position = tuple(map(operator.index, index if isinstance(index, tuple) else (index,)))
        if len(position) != len(self.shape):
            raise IndexError(
                f"fits of shape {self.shape} need {len(self.shape)} indices, got {index}"
            )
        self.n.item(position)  # checks the bounds
        flat = int(np.ravel_multi_index(position, self.shape, mode="wrap"))
        if (code := self._native.status()[flat]) != _OK:
            raise ValueError(f"there is no fit at {index}: {_core.STATUS[code]}")
        return Fit(self._fit_at(flat), self._model)

    def __iter__(self) -> Iterator[Fit | None]:
        """Each fit in C order, or None where there is none."""
        for index, is_ok in enumerate(self.ok.flat):
            yield Fit(self._fit_at(index), self._model) if is_ok else None

    def of(self, key: object) -> Fit:
        """The fit of the group with this key."""
        position = None if self._keys is None else self._keys.position(key)
        if position is None:
            raise KeyError(key)
        return self[position]

    def table(self) -> dict[str, NDArray[Any]]:
        """One row for each fit, as columns that `pandas.DataFrame` and `polars.DataFrame` take."""
        columns = {} if self.keys is None else {"key": self.keys}
        if len(self.shape) > 1:
            columns |= {
                f"index{k}": index.ravel() for k, index in enumerate(np.indices(self.shape))
            }
        for kind in () if self._has_own_knots else ("coef", "stderr"):
            for j, name in enumerate(self.names):
                label = f"{kind} {name}" + f" ({j})" * (self.names.count(name) > 1)
                columns[label] = getattr(self, kind)[..., j].ravel()
        return columns | {name: getattr(self, name).ravel() for name in self._figures}

    _figures: tuple[str, ...] = ("n", "rss", "r2", "ok", "status")

    def _fit_at(self, index: int) -> _core.Fit:
        return self._native.at(index)

    def _evaluate(self, points: Columns, threads: int) -> Array:
        values, leverage, row = self._native.evaluate(points, threads)
        if leverage:
            warn_of_extrapolation(points, row, leverage)
        return values

    def __repr__(self) -> str:
        failed = math.prod(self.shape) - np.count_nonzero(self.ok)
        figures = f"shape={self.shape}, failed={failed}"
        if self._keys is not None and self._keys.rows_without:
            figures += f", rows left out for a missing key={self._keys.rows_without}"
        return f"{type(self).__name__}({self.model}, {figures})"


class RollingFits(Fits):
    """One fit for each row. It keeps a copy of the rows, which is smaller than the fits."""

    _figures = ("value", "slope", *Fits._figures)

    def __init__(
        self, dataset: Dataset, model: Model, adjustments: Adjustments | None, window: int
    ) -> None:
        native = _core.fit_rolling(
            *dataset, native_for(model, dataset[2]), adjustments, window, None
        )
        super().__init__(native, model, (len(values_of(dataset[1])),))
        self._dataset, self._adjustments = dataset, adjustments
        self.window = window
        self.value: Array = native.values()
        """The curve at the last row of each window."""
        self.slope: Array = native.slopes()
        """Its derivative there. NaN where there are several inputs."""

    def _fit_at(self, index: int) -> _core.Fit:
        rows = take_rows(self._dataset, slice(index + 1 - self.window, index + 1))
        return _core.fit(*rows, self._model._native, self._adjustments)

    def _evaluate(self, points: Columns, threads: int) -> Array:
        columns = each_column(points)
        values = np.empty((len(self), len(values_of(columns[0]))))

        def for_every_window(k: int, array: NDArray[Any]) -> NDArray[Any]:
            return np.broadcast_to(array[k : k + 1], len(self))

        for k in range(values.shape[1]):
            at = [changed(column, partial(for_every_window, k)) for column in columns]
            values[:, k] = _core.fit_rolling(
                *self._dataset, self._model._native, self._adjustments, self.window, at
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
