"""The fits of a chunked array, which are made block by block when a result is computed."""

import itertools
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any, Self

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from leastwise._data.columns import Data
from leastwise._data.labelled import Labelled
from leastwise._data.lazy import in_memory, is_lazy
from leastwise._data.partitions import masked_in_dask, with_block
from leastwise._data.series import Series
from leastwise._results.fit import Fit
from leastwise._results.fit_labels import FitLabels
from leastwise._results.fits import Fits


def _changed(series: Series, change: Callable[[Labelled], Labelled]) -> Series:
    return series._replace(
        inputs=series.inputs._replace(arrays=[*map(change, series.inputs.arrays)]),
        response=change(series.response),
        weighting=[None if array is None else change(array) for array in series.weighting],
        axes=(),
    )


def _varies(array: Labelled, series: Series) -> bool:
    """Whether the series do not all share it."""
    return array is series.response or (
        array.ndim > 1 and array.values.size > array.shape[series.along]
    )


def first_without_values(series: Series) -> Series:
    """One series with the types and the labels of these, which takes no computing."""

    def blank(array: Labelled) -> Labelled:
        rows = series.response.shape[series.along]
        return array.replace(values=np.ones(rows, array.dtype), mask=np.ones(rows, bool), axes=())

    return _changed(series, blank)._replace(along=0)


class _BlockFitter:
    """Not a dataclass, which Dask would unpack."""

    def __init__(self, shell: Series, fit: Callable[[Series], Fits]) -> None:
        self._shell, self._fit = shell, fit

    def __call__(self, *blocks: Any) -> NDArray[Any]:
        remaining = iter(blocks)
        series = _changed(
            self._shell, lambda a: with_block(a, next(remaining)) if a.values is None else a
        )
        boxed = np.empty((1,) * len(series.shape), object)
        boxed[(0,) * boxed.ndim] = self._fit(series)
        return boxed


def _unboxed(ask: Callable[[Fits], Any], boxed: NDArray[Any]) -> Any:
    return ask(boxed.item())


def _lazily(name: str) -> Any:
    return cached_property(lambda self: self._mapped(attrgetter(name)))


class LazyFits(Fits):
    """Its arrays are Dask's. `compute` makes every fit once, and gives arrays of NumPy."""

    def __init__(
        self, series: Series, fit: Callable[[Series], Fits], blank: Fits, labels: FitLabels
    ) -> None:
        self._set(blank._native, blank._model, series.shape, labels)
        self._blank, self._is_computed = blank, False
        y = series.response.values
        if len(y.chunks[series.along]) > 1:  # a block has whole series, in as much memory as before
            sizes = dict.fromkeys(range(y.ndim), "auto") | {series.along: -1}
            y = y.rechunk(sizes, block_size_limit=max(y.nbytes // y.npartitions, 2**20))
        lazy = []

        def set_aside(array: Labelled) -> Labelled:
            if not _varies(array, series):
                shared = masked_in_dask(array).values if is_lazy(array.values) else None
                array = array if shared is None else with_block(array, shared.compute())
                return array.replace(axes=(), quantity=None)
            whole = masked_in_dask(array.rearranged(da.asanyarray)).values
            lazy.append(da.broadcast_to(whole, y.shape).rechunk(y.chunks))
            return array.replace(values=None, mask=None, axes=(), quantity=None)

        fitter = _BlockFitter(_changed(series, set_aside), fit)
        self._chunks = y.chunks[: series.along] + y.chunks[series.along + 1 :]
        self._blocks = da.map_blocks(
            fitter,
            *lazy,
            drop_axis=series.along,
            chunks=tuple((1,) * len(sizes) for sizes in self._chunks),
            meta=np.empty((0,) * len(self.shape), object),
            token="fit_many",
        )

    coef, stderr, p = _lazily("coef"), _lazily("stderr"), _lazily("p")
    n, rss, r2 = _lazily("n"), _lazily("rss"), _lazily("r2")
    residual_sd, chi2, chi2_p = _lazily("residual_sd"), _lazily("chi2"), _lazily("chi2_p")
    ok, status = _lazily("ok"), _lazily("status")

    def _mapped(self, ask: Callable[[Fits], Any]) -> Any:
        example, rank = ask(self._blank), len(self.shape)
        values = self._blocks.map_blocks(
            partial(_unboxed, ask),
            new_axis=range(rank, rank + example.ndim),
            chunks=self._chunks + tuple((size,) for size in example.shape),
            meta=np.empty((0,) * (rank + example.ndim), example.dtype),
        )
        return values.compute(scheduler="synchronous") if self._is_computed else values

    def compute(self) -> Self:
        if self._is_computed:
            return self
        done = copy(self)
        done._blocks = da.from_array(self._blocks.compute(), 1, name=False)
        done._is_computed = True
        return done

    def __getstate__(self) -> dict[str, Any]:
        blocks = (
            self._blocks.compute(scheduler="synchronous") if self._is_computed else self._blocks
        )
        return {
            "blank": self._blank,
            "blocks": blocks,
            "chunks": self._chunks,
            "labels": self._labels.saved(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._blank, self._chunks, blocks = state["blank"], state["chunks"], state["blocks"]
        shape, labels = tuple(map(sum, self._chunks)), FitLabels.opened(state["labels"])
        self._set(self._blank._native, self._blank._model, shape, labels)
        self._is_computed = isinstance(blocks, np.ndarray)
        self._blocks = da.from_array(blocks, 1, name=False) if self._is_computed else blocks

    def __call__(self, x: Data, *, by: Data = None, threads: int | None = None) -> Any:
        return self._mapped(methodcaller("__call__", in_memory(x, "x"), by=by, threads=threads))

    def __getitem__(self, index: int | tuple[int, ...]) -> Fit:
        block, within = [], []
        for place, sizes in zip(self._position(index), self._chunks, strict=True):
            block.append(int(np.searchsorted(np.cumsum(sizes), place, "right")))
            within.append(place - sum(sizes[: block[-1]]))
        scheduler = "synchronous" if self._is_computed else None
        fits: Fits = self._blocks.blocks[tuple(block)].compute(scheduler=scheduler).item()
        if not fits.ok[tuple(within)]:
            raise ValueError(f"there is no fit at {index}: {fits.status[tuple(within)]}")
        return fits[tuple(within)]

    def __iter__(self) -> Iterator[Fit | None]:
        blocks = self.compute()._blocks.compute(scheduler="synchronous")
        places = [[(k, i) for k, n in enumerate(sizes) for i in range(n)] for sizes in self._chunks]
        for place in itertools.product(*places):
            block, within = zip(*place, strict=True)
            yield blocks[block][within] if blocks[block].ok[within] else None

    def _of_each(self, name: str) -> Any:
        return super()._of_each(name) if self._is_computed else self.compute()._of_each(name)

    def table(self) -> dict[str, Any]:
        return super().table() if self._is_computed else self.compute().table()

    def __repr__(self) -> str:
        return (
            super().__repr__()
            if self._is_computed
            else f"LazyFits({self.model}, shape={self.shape})"
        )
