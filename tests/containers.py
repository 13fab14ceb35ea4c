"""One table in every container that people keep data in, with its labels shuffled."""

from collections import namedtuple
from dataclasses import dataclass
from functools import partial

import astropy.table
import astropy.units
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa

PINT = pint.get_application_registry()


@dataclass
class Held:
    """`frame[name]` is a column, and `pick(names)` several in that order."""

    frame: object
    pick: object
    is_in_order: bool = True

    def __getitem__(self, name):
        return self.frame[name]


def by_mapping(columns, make=dict):
    return Held(columns, lambda names: make({name: columns[name] for name in names}))


def by_indexing(frame, is_in_order=True):
    return Held(frame, lambda names: frame[names], is_in_order)


def gaps_as_none(values):
    return [None if value != value else value for value in values.tolist()]


def masked(values):
    """What lies under the mask would spoil any fit."""
    return np.ma.array(np.nan_to_num(values, nan=-999), mask=np.isnan(values))


def each(columns, change):
    return {name: change(values) for name, values in columns.items()}


def in_pandas(columns, rng):
    return pd.DataFrame(columns, rng.permutation(len(columns["y"])) * 3)


def in_xarray(columns, rng):
    return in_pandas(columns, rng).to_xarray()


def along_a_dimension(dataset, rng):
    order = rng.permutation(["index", "input"])
    return Held(dataset, lambda names: dataset[names].to_dataarray("input").transpose(*order))


def in_units(metre, centimetre, columns, rng):
    """Each time that the inputs are picked, they may come in another unit than at first."""
    units = iter([metre, *rng.permutation(np.array([metre, centimetre] * 9, object))])
    frame = columns | {"a": columns["a"] * metre, "b": columns["b"] * metre}
    return Held(frame, lambda names: {n: frame[n].to(u) for u in [next(units)] for n in names})


def as_named_tuple(columns):
    return namedtuple("Row", columns)(**columns)


IN_MEMORY = {
    "dict": lambda c, rng: by_mapping(c),
    "lists": lambda c, rng: by_mapping(each(c, gaps_as_none)),
    "lists of masked values": lambda c, rng: by_mapping(each(c, lambda v: list(masked(v)))),
    "masked arrays": lambda c, rng: by_mapping(each(c, masked)),
    "named tuple": lambda c, rng: by_mapping(c, as_named_tuple),
    "tuple of series": lambda c, rng: by_mapping(in_pandas(c, rng), lambda d: tuple(d.values())),
    "records": lambda c, rng: by_indexing(np.rec.fromarrays([*c.values()], names=[*c])),
    "pandas": lambda c, rng: by_indexing(in_pandas(c, rng)),
    "pandas text index": lambda c, rng: by_indexing(in_pandas(c, rng).rename("row {}".format)),
    "pandas nullable": lambda c, rng: by_indexing(in_pandas(c, rng).convert_dtypes()),
    "pandas arrow": lambda c, rng: by_indexing(
        in_pandas(c, rng).convert_dtypes(dtype_backend="pyarrow")
    ),
    "polars": lambda c, rng: by_indexing(pl.DataFrame(c, nan_to_null=True)),
    "arrow": lambda c, rng: by_mapping(
        each(c, lambda v: pa.chunked_array([gaps_as_none(v[:5]), gaps_as_none(v[5:])], "f8")),
        pa.table,
    ),
    "arrow batch": lambda c, rng: by_mapping(
        each(c, partial(pa.array, from_pandas=True)), pa.record_batch
    ),
    "xarray dataset": lambda c, rng: by_indexing(in_xarray(c, rng)),
    "xarray matrix": lambda c, rng: along_a_dimension(in_xarray(c, rng), rng),
    "astropy table": lambda c, rng: by_indexing(astropy.table.Table(each(c, masked))),
    "astropy quantities": partial(in_units, astropy.units.m, astropy.units.cm),
    "pint quantities": partial(in_units, PINT.m, PINT.cm),
}


def in_dask(columns, rng, names=None, partitions=3):
    frame = (
        pd.DataFrame(columns).assign(id=lambda frame: frame.index).sample(frac=1, random_state=rng)
    )
    return dd.from_pandas(frame[names or frame.columns].reset_index(drop=True), partitions)


def merged(columns, rng):
    left = in_dask(columns, rng, ["id", "a", "w"], 4)
    return left.merge(in_dask(columns, rng, ["id", "b", "y", "key"], 4), on="id")


def doubled(columns):
    """Every row once as it is, and once spoilt and marked."""
    spoilt = each(columns, lambda values: np.r_[values, values[::-1]])
    return spoilt | {"keep": np.arange(len(spoilt["y"])) < len(columns["y"])}


def filtered(frame):
    return frame[frame.keep]


def grouped_apart(columns, rng):
    """Each column comes from a group-by, and so from a shuffle, of its own."""
    groups = in_dask(columns, rng).groupby("id")
    parts = {name: groups[name].max(split_out=2) for name in columns}
    return Held(parts, lambda names: {name: parts[name] for name in names}, False)


def repartitioned_apart(frame, is_in_order):
    return Held(
        {n: frame[n].repartition(npartitions=2) for n in frame}, frame.__getitem__, is_in_order
    )


def in_chunks(columns, rng):
    return each(columns, lambda values: da.from_array(masked(values), rng.integers(8, 20)))


IN_DASK = {
    "arrays": lambda c, rng: by_mapping(in_chunks(c, rng)),
    "xarray": lambda c, rng: along_a_dimension(in_xarray(c, rng).chunk(11), rng),
    "frame": lambda c, rng: by_indexing(dd.from_pandas(pd.DataFrame(c), 3)),
    "repartition": lambda c, rng: repartitioned_apart(dd.from_pandas(pd.DataFrame(c), 3), True),
    "merge": lambda c, rng: by_indexing(merged(c, rng), False),
    "merge, in a dict": lambda c, rng: Held(
        frame := merged(c, rng), lambda names: {name: frame[name] for name in names}, False
    ),
    "merge, repartition": lambda c, rng: repartitioned_apart(merged(c, rng), False),
    "shuffle, filter": lambda c, rng: by_indexing(
        filtered(
            in_dask(doubled(c), rng).shuffle("id", ignore_index=True).repartition(npartitions=4)
        ),
        False,
    ),
    "group-by": lambda c, rng: by_indexing(in_dask(c, rng).groupby("id").mean(split_out=2), False),
    "group-by, apart": grouped_apart,
}
