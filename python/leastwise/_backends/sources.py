"""From the arguments of a call to its source of rows, and to its models as matched to them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from leastwise._backends.chunks import Chunked, Chunks
from leastwise._backends.in_memory import InMemory, Source
from leastwise._backends.tables import Survey, Table, needs_table, settle_parts, survey_part
from leastwise._data.columns import Data
from leastwise._data.covariance import read_covariance
from leastwise._data.dataset import Dataset, Rows, read_dataset, read_rows, with_clusters
from leastwise._data.lazy import gathered, in_memory, is_lazy
from leastwise._data.settings import DEFAULTS, Settings
from leastwise._models.terms import Model, is_exact_smooth


class Call(NamedTuple):
    """The arguments that hold rows."""

    x: Data
    y: Data
    weights: Data = None
    sigma: Data = None
    sigma_x: Data = None
    cluster: Data = None
    absorb: Data = None
    by: Data = None
    on: Data = None

    def is_on_table(self, models: Sequence[Model]) -> bool:
        has_keys = self.cluster is not None or self.absorb is not None
        return has_keys or needs_table(
            self.x, models, self.y, self.weights, self.sigma, self.sigma_x, self.by, self.on
        )

    def table(self, is_shared: bool = False) -> Table:
        given = {
            "y": self.y,
            "weights": self.weights,
            "sigma": self.sigma,
            "sigma_x": self.sigma_x,
            "by": self.by,
            "on": self.on,
        }
        return Table(self.x, given, self.cluster, self.absorb, is_shared)


def gathered_call(
    call: Call,
    models: Sequence[Model],
    settings: Settings | None,
    is_shared: bool = False,
    stays_lazy: bool = False,
) -> tuple[Call, Sequence[Model]]:
    """In memory, with keys as numbers. Any clusters are the last input; see `finished`.

    With `stays_lazy`, only a table is gathered.
    """
    if not call.is_on_table(models):
        given = {name: value for name, value in call._asdict().items() if value is not None}
        arrays = given.values() if stays_lazy else gathered(given)
        return call._replace(**dict(zip(given, arrays, strict=True))), models
    table = call.table(is_shared)
    matching = table.match(models)
    x, y, weights, sigma, sigma_x, by, on = (
        (in_memory(table.picked(matching), "x"), *table.given.values())
        if stays_lazy
        else gathered({"x": table.picked(matching), **table.given})
    )
    survey = Survey(
        matching, x if isinstance(x, dict) else dict(zip(x.names, x.columns, strict=True))
    )
    if not is_shared:
        survey.find_usable(y, weights, sigma, settings)
    bound = survey.settle()
    return Call(survey.inputs(), y, weights, sigma, sigma_x, table.cluster, by=by, on=on), bound


def rows_of(call: Call) -> Rows:
    return read_rows(call.x, call.y, call.weights, call.sigma, sigma_x=call.sigma_x)


def finished(dataset: Dataset, call: Call) -> Dataset:
    return dataset if call.cluster is None else with_clusters(dataset)


def as_source(
    call: Call, models: Sequence[Model], settings: Settings | None, cov_y: Data = None
) -> tuple[Source, Sequence[Model], Any]:
    """Also gives the covariance, as matched to the rows."""
    if isinstance(call.x, Chunks):
        return *_chunked(call, models, settings), None
    is_on_table = call.is_on_table(models)
    may_stay_apart = call.sigma_x is cov_y is call.absorb is None
    if may_stay_apart and any(map(is_lazy, call)) and not any(map(is_exact_smooth, models)):
        return *_partitioned(call, models, settings, is_on_table), None
    if may_stay_apart and not is_on_table and not any(map(is_lazy, call)):
        return (
            InMemory(read_dataset(call.x, call.y, call.weights, call.sigma, settings)),
            models,
            None,
        )
    call, models = gathered_call(call, models, settings)
    rows = rows_of(call)
    cov_y = read_covariance(in_memory(cov_y, "cov_y"), rows.row_labels, rows.response.unit)
    return InMemory(finished(rows.dataset(settings), call)), models, cov_y


def coded_in_parts(
    call: Call, models: Sequence[Model], settings: Settings | None
) -> tuple[Call, Sequence[Model], Settings]:
    """A call on a table in Dask, with the settings by which each partition numbers its keys."""
    from leastwise._backends.dask import for_each_part  # needs Dask

    table = call.table()
    matching = table.match(models)
    picked = Call(table.picked(matching), **table.given)
    bound, coding = settle_parts(
        matching,
        call.cluster is not None,
        lambda: for_each_part(partial(survey_part, matching, settings), picked[:4]),
    )
    return picked, bound, (settings or DEFAULTS)._replace(coding=coding)


def _partitioned(
    call: Call, models: Sequence[Model], settings: Settings | None, is_on_table: bool
) -> tuple[Source, Sequence[Model]]:
    from leastwise._backends.dask import Partitioned  # needs Dask

    if is_on_table:
        call, models, settings = coded_in_parts(call, models, settings)
    return Partitioned(call.x, call.y, call.weights, call.sigma, settings), models


def _chunked(
    call: Call, models: Sequence[Model], settings: Settings | None
) -> tuple[Source, Sequence[Model]]:
    chunks: Chunks = call.x
    if not (call.sigma_x is call.absorb is None and isinstance(call.cluster, str | None)):
        raise ValueError(
            "sigma_x and absorb need all the rows in memory, and cluster must name a column of "
            "the chunks"
        )

    def table_of(chunk: tuple[Any, ...]) -> Table:
        return Call(*chunk[:4])._replace(cluster=call.cluster).table()

    first = chunks.first()
    if (
        not isinstance(first, tuple)
        or len(first) < 2
        or not Call(*first[:4])._replace(cluster=call.cluster).is_on_table(models)
    ):
        return Chunked(chunks, settings), models
    matching = table_of(first).match(models)
    read: Callable[[], Any] = chunks.read

    def picked() -> Iterator[tuple[Any, ...]]:
        for table in map(table_of, read()):
            yield (
                table.picked(matching),
                table.given["y"],
                table.given["weights"],
                table.given["sigma"],
            )

    bound, coding = settle_parts(
        matching,
        call.cluster is not None,
        lambda: (survey_part(matching, settings, part) for part in picked()),
    )
    return Chunked(Chunks(picked, {}), (settings or DEFAULTS)._replace(coding=coding)), bound
