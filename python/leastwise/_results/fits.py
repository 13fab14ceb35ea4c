"""The results of many fits."""

import math
import operator
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Columns, Data
from leastwise._data.group_keys import named_columns, read_keys
from leastwise._data.lazy import gathered
from leastwise._data.points import read_points
from leastwise._data.schema import Schema
from leastwise._data.settings import thread_count
from leastwise._models.saved import notes_of, opened
from leastwise._models.terms import Model, is_exact_smooth, model_for_bytes
from leastwise._report.warnings import AccuracyWarning, warn, warn_of_extrapolation
from leastwise._results.fit import Fit
from leastwise._results.fit_labels import FitLabels

Array = NDArray[np.float64]

_OK = next(code for code, reason in _core.STATUS.items() if reason == "ok")


class Fits:
    """Read-only arrays of results, with terms on the last axis. Index it for one `Fit`.

    A series that cannot be fitted has NaN, `ok` false and a reason in `status`.
    """

    __module__ = "leastwise"  # where pickles look for it

    def __init__(
        self, native: _core.Fits, model: Model, shape: tuple[int, ...], labels: FitLabels
    ) -> None:
        self._set(native, model, shape, labels)
        if count := native.doubtful():
            warn(
                AccuracyWarning(f"{count} of the fits have fewer than six digits that are certain")
            )

    def _set(
        self, native: _core.Fits, model: Model, shape: tuple[int, ...], labels: FitLabels
    ) -> None:
        self._native, self._labels, self._keys = native, labels, labels.keys
        self._model, self.model = model, model._shown
        self.shape = shape

    def __getstate__(self) -> dict[str, Any]:
        return {
            "bytes": self._native.to_bytes(notes_of(self._model)),
            "model": model_for_bytes(self._model),
            "shape": self.shape,
            "labels": self._labels.saved(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        native, model = opened(_core.Fits, state["bytes"], state["model"])
        self._set(native, model, state["shape"], FitLabels.opened(state["labels"]))

    @cached_property
    def keys(self) -> Any:
        """The keys of groups in order, else None. Several columns of keys make tuples."""
        return None if self._keys is None else self._keys.shown()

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

    def __call__(self, x: Data, *, by: Data = None, threads: int | None = None) -> Array:
        """Every curve at every x. The axes of the fits come first, and then those of x.

        With `by`, each x is given to the curve of its own group alone.
        """
        x, by = gathered({"x": x, "by": named_columns(x, by)})
        points, grid = read_points(x, self._schema)
        if by is None:
            return self._evaluate(points, thread_count(threads)).reshape(self.shape + grid.shape)
        if self._keys is None:
            raise ValueError("by picks among groups, so it needs the result of fit_groups")
        keys, groups = read_keys(by, grid, thread_count(threads), is_sorted=False)
        if groups.size != math.prod(grid.shape):
            raise ValueError(f"lengths differ: by has {groups.size} values and x has {grid.shape}")
        numbers = _core.renumbered(groups, self._keys.positions(keys), thread_count(threads))
        values, leverage, row = self._native.evaluate_each(points, numbers, thread_count(threads))
        if leverage:
            warn_of_extrapolation(points, row, leverage)
        return values.reshape(grid.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("the fit of a single series has no length; index it with ()")
        return self.shape[0]

    def _position(self, index: int | tuple[int, ...]) -> tuple[int, ...]:
        position = tuple(map(operator.index, index if isinstance(index, tuple) else (index,)))
        if len(position) != len(self.shape):
            raise IndexError(
                f"fits of shape {self.shape} need {len(self.shape)} indices, got {index}"
            )
        np.broadcast_to(0, self.shape).item(position)  # checks the bounds
        return tuple(place % size for place, size in zip(position, self.shape, strict=True))

    def __getitem__(self, index: int | tuple[int, ...]) -> Fit:
        """The fit at one position. Raises ValueError with the reason if there is none."""
        flat = int(np.ravel_multi_index(self._position(index), self.shape))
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

    def table(self) -> dict[str, Any]:
        """One row for each fit, as columns that `pandas.DataFrame` and `polars.DataFrame` take."""
        columns = {
            f"{kind} {name}": getattr(self, kind)[..., j].ravel()
            for kind in self._term_figures
            for j, name in enumerate(self._distinct_names)
        }
        columns |= {name: getattr(self, name).ravel() for name in self._figures}
        return self._labels.table(self.shape, columns)

    def to_xarray(self) -> Any:
        """A dataset with the labels of y, and `coef`, `stderr` and `p` along `term`."""
        results = {name: getattr(self, name) for name in (*self._term_figures, *self._figures)}
        terms = self._distinct_names if self._term_figures else []
        return self._labels.dataset(len(self.shape), terms, results)

    _figures: tuple[str, ...] = ("n", "rss", "residual_sd", "r2", "ok", "status")

    @property
    def _term_figures(self) -> tuple[str, ...]:
        return () if self._has_own_knots else ("coef", "stderr", "p")

    @property
    def _distinct_names(self) -> list[str]:
        names = self.names
        return [name + f" ({j})" * (names.count(name) > 1) for j, name in enumerate(names)]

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
