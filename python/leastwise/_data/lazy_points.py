"""A curve at points in Dask, as a lazy array or series."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import numpy as np

from leastwise._data.columns import Data
from leastwise._data.inputs import Inputs
from leastwise._data.labelled import Labelled
from leastwise._data.pairing import are_co_aligned, is_dataframe
from leastwise._data.partitions import Layout, Partitions, check_pairing, masked_in_dask, with_block
from leastwise._data.points import place_points
from leastwise._data.schema import Schema

Curve = Callable[[Data], Any]


def evaluate(curve: Curve, x: Data, schema: Schema) -> Any:
    layout = Layout()
    arrays = layout.take_apart({"x": x})
    if not any(map(is_dataframe, arrays)):
        return _on_arrays(curve, layout.put_together(arrays)[0], schema)
    import dask.dataframe as dd

    if all(map(is_dataframe, arrays)) and are_co_aligned(arrays):
        # The result is then co-aligned with x, so that it can join x's frame.
        at = partial(_on_partitions, curve, layout)
        return dd.map_partitions(at, *arrays, meta=at(*(array._meta for array in arrays)))
    partitions = Partitions({"x": x})
    at = partial(_as_series, curve)
    parts = [dask.delayed(at)(part[0]) for part in partitions.aligned()[0]]
    return dd.from_delayed(parts, at(partitions.empty()[0]), verify_meta=False)


def _on_partitions(curve: Curve, layout: Layout, *partitions: Any) -> Any:
    return _as_series(curve, layout.put_together(partitions)[0])


def _as_series(curve: Curve, x: Data) -> Any:
    import pandas as pd

    first = next(a for a in Layout().take_apart({"x": x}) if not isinstance(a, Labelled))
    return pd.Series(curve(x), getattr(first, "index", first))


def _on_arrays(curve: Curve, x: Data, schema: Schema) -> Any:
    import dask.array as da

    inputs, _ = place_points(x, schema)
    check_pairing(inputs.arrays)
    templates = [a.replace(values=None, mask=None, axes=(), quantity=None) for a in inputs.arrays]
    at = partial(_on_blocks, curve, inputs._replace(arrays=templates, is_coded=False))
    arrays = [da.asarray(masked_in_dask(array).values) for array in inputs.arrays]
    if not inputs.is_matrix:
        return da.map_blocks(
            at, *da.broadcast_arrays(*arrays) if arrays[1:] else arrays, meta=np.empty(0)
        )
    last = arrays[0].ndim - 1
    whole = arrays[0] if arrays[0].numblocks[last] == 1 else arrays[0].rechunk({last: -1})
    return whole.map_blocks(at, drop_axis=last, meta=np.empty(0))


def _on_blocks(curve: Curve, templates: Inputs, *blocks: Any) -> Any:
    return curve(templates._replace(arrays=[*map(with_block, templates.arrays, blocks)]))
