"""Parquet files, read by Arrow a batch at a time however large their row groups are."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from leastwise._cli.io.layout import Layout
from leastwise._cli.io.shapes import Shape
from leastwise._cli.io.tables import Batch, Ending


def _holds_labels(kind: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(kind) or kind in (pa.string(), pa.large_string()))


class Parquet:
    delimiter = ""
    ending = Ending()

    def __init__(self, file: BinaryIO, options: Namespace) -> None:
        # In nanoseconds, INT96 times wrap outside the years 1678 to 2261.
        self._file = pq.ParquetFile(
            file, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        schema, self._rows = self._file.schema_arrow, options.rows
        # An index of pandas' comes first, as in a CSV file. It is stored last, or as a mere range.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._ranges = {
            str(i["name"]): i
            for i in index
            if isinstance(i, dict) and i["name"] not in (None, *schema.names)
        }
        self._fields = [*self._ranges, *sorted(schema.names, key=lambda name: name not in index)]
        names = ["" if name.startswith("__index_level_") else name for name in self._fields]
        texts = {field.name for field in schema if _holds_labels(field.type)}
        kinds = "".join("t" if name in texts else "v" for name in self._fields)
        self.layout = Layout(names, Shape(kinds), [names])

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        fields, done = [self._fields[j] for j in columns], 0
        if repeated := [name for name in fields if self._fields.count(name) > 1]:
            raise ValueError(f"several of the file's columns are named {repeated[0]!r}")
        size, (first, last) = self._file.metadata.num_rows, self._rows
        stored = [name for name in dict.fromkeys(fields) if name not in self._ranges]
        for whole in self._file.iter_batches(2**18, columns=stored):
            rows = range(max(done + 1, first or 1), min(done + len(whole), last or size) + 1)
            batch, done = whole.slice(rows.start - 1 - done, len(rows)), done + len(whole)
            if rows:
                cells = [
                    batch[name] if name in stored else self._index(name, rows) for name in fields
                ]
                yield partial(Batch, cells, rows), done / size

    def _index(self, name: str, rows: range) -> pa.Array:
        index = self._ranges[name]
        return pa.array(index["start"] + index["step"] * np.arange(rows.start - 1, rows.stop - 1))
