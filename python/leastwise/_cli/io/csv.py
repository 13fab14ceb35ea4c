"""Delimited and aligned text. Arrow reads regular blocks of lines, and `csv` the others."""

import codecs
import csv
import io
import os
import re
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from leastwise._cli.io.columns import requested
from leastwise._cli.io.header_detection import SAMPLE_ROWS, Record, find_layout, merit, refuse_total
from leastwise._cli.io.tables import Batch, batch_of

_BLOCK_BYTES = 2**21
_LONGEST_LINE = 2**24
_HEAD_BYTES = 2**20
_TRIAL_ROWS = 100
# Aligned columns are parted by any spaces, or by two or more where cells have spaces in them.
_GAPS = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}
_DELIMITERS = ["\t", ";", ",", "|", *_GAPS]

csv.field_size_limit(_LONGEST_LINE)


def _delimited(text: str, delimiter: str) -> tuple[str, str]:
    """Aligned text becomes tab-separated."""
    if delimiter not in _GAPS:
        return text, delimiter
    text = "\n".join([line.strip() for line in text.split("\n")])
    text = re.sub("^# +", "# ", text, flags=re.MULTILINE) if "#" in text else text
    if '"' not in text and "#" not in text:
        return re.sub(_GAPS[delimiter], "\t", text), "\t"
    kept = f'("[^"\n]*"|^# )|{_GAPS[delimiter]}'
    return re.sub(kept, lambda found: found[1] or "\t", text, flags=re.MULTILINE), "\t"


def _lone_records(lines: Sequence[str], delimiter: str) -> list[Record]:
    """One for each line, so that a quote in a title cannot swallow the table."""
    text, separator = _delimited("".join(lines), delimiter)
    readers = (
        csv.reader([line], delimiter=separator, skipinitialspace=True) for line in text.split("\n")
    )
    return [[cell.strip() for cell in next(reader, [])] for reader in readers]


def _records(block: str, separator: str, first_row: int) -> Iterator[tuple[int, Record]]:
    # Spaces after a closing quote are harmless, but a quote that never closes takes rows with it.
    if '" ' in block:
        block = re.sub(
            rf'(?<=[^"{re.escape(separator)}\n ]") +(?=[{re.escape(separator)}\n])', "", block
        )
    reader = csv.reader(io.StringIO(block), delimiter=separator, skipinitialspace=True, strict=True)
    row = first_row
    try:
        for record in reader:
            yield row, record
            row = first_row + reader.line_num
    except csv.Error as error:
        raise ValueError(f"row {row} has a quote that is out of place ({error})") from None


def _regular_batch(
    block: bytes, separator: str, width: int, columns: Sequence[int], rows: range
) -> Batch | None:
    """None unless each line is one row of data, as wide as the table."""
    has_quotes = b'"' in block
    if (b"#" in block and re.search(b"(?m)^ *#", block)) or (has_quotes and b' "' in block):
        return None
    names = [str(j) for j in range(width)]
    used = dict.fromkeys((names[j] for j in columns), pa.string())
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block), column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=has_quotes and '"', newlines_in_values=has_quotes
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=used, include_columns=list(used)
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(rows):
        return None
    cells = [table[names[j]].chunk(0) for j in columns]
    # A row that is empty in these columns may be blank, or have a gap.
    sizes = sum(np.asarray(pc.binary_length(column)) for column in cells)
    is_padded = separator == " " and (b"  " in block or b"\n " in block or b" \n" in block)
    is_blank = not np.all(sizes) or (b" " in block and _has_blank(cells))
    return None if is_padded or is_blank else Batch(cells, rows)


def _has_blank(cells: Sequence[pa.Array]) -> bool:
    return bool(np.any(pc.utf8_is_space(cells[0])) or np.any(pc.utf8_is_space(cells[1])))


def _in_utf8(file: BinaryIO, encoding: str | None, stack: ExitStack) -> BinaryIO:
    """The file with lines that end in LF or CRLF, and without a byte-order mark."""
    head = file.read(_HEAD_BYTES)
    # A character that is cut in two would count against its encoding.
    head = head if len(head) < _HEAD_BYTES else head.rstrip(bytes(range(128, 256)))
    found = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    try:
        encoding = codecs.lookup(encoding or getattr(found, "encoding", "utf-8")).name
        file.seek(3 * head.startswith(codecs.BOM_UTF8))
        if encoding == "utf-8" and not re.search(b"\r[^\n]", head):
            return file
        text = stack.enter_context(io.TextIOWrapper(file, encoding))
    except LookupError as error:
        raise ValueError(str(error)) from None
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while part := text.read(_HEAD_BYTES):
        copy.write(part.encode())
    copy.seek(0)
    return copy


def _decoded(lines: bytes) -> str:
    return lines.decode().replace("\r\n", "\n")


def _count(lines: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(lines, np.uint8) == ord(character)))


class Text:
    def __init__(self, file: BinaryIO, options: Namespace, stack: ExitStack) -> None:
        self._file = _in_utf8(file, options.encoding, stack)
        self._size, top = os.fstat(self._file.fileno()).st_size, self._file.tell()
        head = [*islice(iter(self._line, b""), SAMPLE_ROWS)]
        if any(b"\0" in line for line in head):
            raise ValueError("the file is not a table, or is text whose --encoding must be given")
        lines, wanted = [*map(_decoded, head)], requested(options)
        self.delimiter = options.delimiter or max(
            _DELIMITERS, key=lambda d: merit(_lone_records(lines[:_TRIAL_ROWS], d), wanted)
        )
        self.layout = find_layout(_lone_records(lines, self.delimiter), wanted)
        self._start = top + sum(map(len, head[: self.layout.start]))

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        self._file.seek(self._start)
        row, last = self.layout.start + 1, (b"", 0)
        # The first block is short because its cells get a slow, close look.
        size = _BLOCK_BYTES // 8
        while block := self._block(size):
            rows, size = range(row, row := row + _count(block, "\n")), _BLOCK_BYTES
            if filled := (tail := block[-10000:]).rstrip(b" \t\r\n,;|"):
                last = filled.rpartition(b"\n")[2], row - tail[len(filled) :].count(b"\n")
            yield partial(self._batch, block, columns, rows), self._file.tell() / self._size
        record = _lone_records([last[0].decode(errors="replace")], self.delimiter)[0]
        refuse_total(record, self.layout.sample[0], last[1])

    def _batch(self, block: bytes, columns: Sequence[int], rows: range) -> Batch:
        separator, width = self.delimiter, len(self.layout.names)
        if separator == " " and (batch := _regular_batch(block, " ", width, columns, rows)):
            return batch
        if separator in _GAPS:
            text, separator = _delimited(_decoded(block), separator)
            block = text.encode()
        return _regular_batch(block, separator, width, columns, rows) or batch_of(
            _records(_decoded(block), separator, rows[0]),
            columns,
            width,
            self.delimiter not in _GAPS,
        )

    def _line(self) -> bytes:
        line = self._file.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"a line is longer than the limit of {_LONGEST_LINE:,} bytes")
        return line

    def _block(self, size: int) -> bytes:
        """Whole lines, which do not end inside a quoted cell."""
        parts = [self._file.read(size), self._line()]
        quotes = sum(_count(part, '"') for part in parts if b'"' in part)
        while quotes % 2 and len(parts) < 1000 and (line := self._line()):
            parts.append(line)
            quotes += line.count(b'"')
        block = b"".join(parts)
        return block if block[-1:] in (b"", b"\n") else block + b"\n"
