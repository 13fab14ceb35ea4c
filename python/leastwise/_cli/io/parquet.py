"""Parquet files, read by Arrow a batch at a time however large their row groups are."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import BinaryIO

import pyarrow.parquet as pq

from leastwise._cli.io.header_detection import Layout
from leastwise._cli.io.tables import Batch


class Parquet:
    delimiter = ""

    def __init__(self, file: BinaryIO) -> None:
        self._file = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        schema = self._file.schema_arrow
        self._fields = schema.names
        names = ["" if name.startswith("__index_level_") else name for name in schema.names]
        self.layout = Layout(names, 0, 0, [names])

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        fields, done = [self._fields[j] for j in columns], 0
        if repeated := [name for name in fields if self._fields.count(name) > 1]:
            raise ValueError(f"several of the file's columns are named {repeated[0]!r}")
        for batch in self._file.iter_batches(2**18, columns=list(dict.fromkeys(fields))):
            rows = range(done + 1, (done := done + len(batch)) + 1)
            cells = [batch[name] for name in fields]
            yield partial(Batch, cells, rows), done / self._file.metadata.num_rows
