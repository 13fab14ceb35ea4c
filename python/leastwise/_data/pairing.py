"""Cuts Dask collections into partitions whose rows are certain to be in step.

Dask optimises each collection by itself. Two columns of a merged frame then get a shuffle each, and
a shuffle delivers its rows in no fixed order. So collections are computed as one wherever they can
be, matched by their indexes where they cannot, and otherwise refused.
"""

import operator
from typing import Any, NamedTuple

import dask
import numpy as np

from leastwise._data.columns import Data

# Dask's names for the steps that order rows by their arrival. Its "tasks" shuffle is not one.
_UNORDERED_STEPS = ("diskshuffle", "p2pshuffle", "hashjoinp2p")


class Pieces(NamedTuple):
    parts: list[Any]
    sizes: list[int | None]
    empty: Any  # of the same type, with no rows


def is_dataframe(data: Data) -> bool:
    """Whether it is a Dask dataframe, series or index."""
    return hasattr(type(data), "divisions")


def _shuffles(collection: Data) -> frozenset[str]:
    names = {key[0] if isinstance(key, tuple) else key for key in collection.__dask_graph__()}
    return frozenset(n for n in map(str, names) if any(step in n for step in _UNORDERED_STEPS))


def are_co_aligned(frames: list[Data]) -> bool:
    """By the test that Dask applies before it combines columns partition by partition."""
    from dask.dataframe.dask_expr._expr import are_co_aligned as by_dask

    return len({f.npartitions for f in frames}) == 1 and by_dask(*(f.expr for f in frames))


def _as_tuple(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _unknown_sizes(frame: Data, parts: list[Any]) -> Pieces:
    return Pieces(parts, [None] * len(parts), frame._meta)


def _pieces(data: Data, optimize: bool) -> Pieces:
    if is_dataframe(data):
        return _unknown_sizes(data, data.to_delayed(optimize_graph=optimize))
    if data.ndim > 1 and max(data.numblocks[1:]) > 1:
        data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
    sizes = [None if np.isnan(size) else size for size in data.chunks[0]]
    # Unoptimised, so that x and y keep sharing the tasks that they have in common.
    parts = data.to_delayed(optimize_graph=False).ravel().tolist()
    return Pieces(parts, sizes, np.empty((0, *data.shape[1:]), data.dtype))


def _as_one_frame(frames: list[Data], is_read_once: bool) -> tuple[list[Pieces], bool]:
    import dask.dataframe as dd

    options = {"meta": (None, object), "enforce_metadata": False, "transform_divisions": False}
    joined = dd.map_partitions(_as_tuple, *frames, **options).to_delayed()
    is_shuffled = bool(_shuffles(joined[0]))
    if is_shuffled and not is_read_once:
        joined = dask.persist(*joined)
    take = dask.delayed(operator.getitem)
    pieces = [_unknown_sizes(f, [take(part, k) for part in joined]) for k, f in enumerate(frames)]
    return pieces, is_shuffled


def _sorted_by_index(partition: Any, title: str, like: Any) -> Any:
    if not partition.index.is_unique:
        label = partition.index[partition.index.duplicated()][0]
        raise ValueError(
            f"{title} was shuffled apart from the other data, and its index repeats the label "
            f"{label}, so their rows cannot be paired; take all the columns from one frame"
        )
    in_order = partition.sort_index()
    if like.ndim == 1:
        return in_order.iloc[:, 0].rename(like.name)
    return in_order.set_axis(like.columns, axis=1)


def _by_index(titles: list[str], frames: list[Data]) -> list[Pieces]:
    """As Dask aligns frames of unknown divisions: equal labels are sent to the same partition."""
    count = max(frame.npartitions for frame in frames)
    pieces = []
    for title, frame in zip(titles, frames, strict=True):
        labelled = frame if hasattr(frame._meta, "index") else frame.to_series()
        # A cluster shuffles only frames, and only those whose columns are named by text.
        table = labelled.to_frame("values") if labelled.ndim == 1 else labelled.rename(columns=str)
        parts = table.shuffle(on_index=True, npartitions=count).to_delayed()
        in_order = [dask.delayed(_sorted_by_index)(part, title, labelled._meta) for part in parts]
        pieces.append(_unknown_sizes(labelled, in_order))
    return pieces


def _persisted(pieces: list[Pieces]) -> list[Pieces]:
    parts = iter(dask.persist(*(part for own in pieces for part in own.parts)))
    return [own._replace(parts=[next(parts) for _ in own.parts]) for own in pieces]


def paired(
    titles: list[str], collections: list[Data], in_memory: list[str], is_read_once: bool = False
) -> tuple[list[Pieces], bool]:
    """Each collection's partitions, and whether their rows were regrouped by index.

    Shuffled rows are persisted, so that every pass sees the same ones in the same order.
    """
    are_frames = all(map(is_dataframe, collections))
    if are_frames and are_co_aligned(collections):
        pieces, is_shuffled = _as_one_frame(collections, is_read_once or bool(in_memory))
        if not (is_shuffled and in_memory):
            return pieces, False
    shuffles = [*map(_shuffles, collections)]
    if not any(shuffles):
        return [_pieces(collection, True) for collection in collections], False
    if len(set(shuffles)) == 1 and not in_memory:
        return _persisted([_pieces(collection, False) for collection in collections]), False
    if are_frames and not in_memory:
        return _persisted(_by_index(titles, collections)), True
    k = next(k for k, own in enumerate(shuffles) if own)
    others = in_memory + [t for t, own in zip(titles, shuffles, strict=True) if own != shuffles[k]]
    raise ValueError(
        f"{titles[k]} comes from a merge or a shuffle, which leaves its rows in no fixed order, so "
        f"they cannot be paired with those of {others[0]}; give the columns of one Dask frame, or "
        "persist() the frame before taking arrays from it"
    )
