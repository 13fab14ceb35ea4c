"""Delimited and aligned text. Arrow reads regular blocks of lines, and `csv` the others."""

import codecs
import csv
import io
import os
import re
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice, pairwise
from typing import BinaryIO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from leastwise._cli.io.layout import SAMPLE_ROWS, Layout, find_layout
from leastwise._cli.io.shapes import COMMENT_MARKS, Record, kinds_of
from leastwise._cli.io.tables import Batch, batch_of, find_ending

_BLOCK_BYTES = 2**21
_LONGEST_LINE = 2**24
_HEAD_BYTES = 2**20
_TAIL_BYTES = 2**16
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# Aligned columns are parted by any spaces, or by two or more where cells have spaces in them.
_GAPS = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}
_DELIMITERS = ["\t", ";", ",", "|", *_GAPS]

csv.field_size_limit(_LONGEST_LINE)


def _delimited(text: str, delimiter: str) -> tuple[str, str]:
    """Aligned text becomes tab-separated."""
    if delimiter not in _GAPS:
        return text, delimiter
    text = "\n".join([line.strip() for line in text.split("\n")])
    if "# " in text and '"' not in text:
        text = re.sub(r"(?m)(?<=[0-9])[ \t]+# .*", "", text)
    if '"' not in text:
        return re.sub(_GAPS[delimiter], "\t", text), "\t"
    return re.sub(f'("[^"\n]*")|{_GAPS[delimiter]}', lambda found: found[1] or "\t", text), "\t"


def _lone_records(lines: Sequence[str], delimiter: str) -> list[Record]:
    """One for each line, so that a quote in a title cannot swallow the table.

    Only a row with values may go on inside its quotes. Its further lines then count as blank.
    """
    text, separator = _delimited("".join(lines), delimiter)
    own = text.split("\n")[: len(lines)]

    def record(some: list[str]) -> Record:
        reader = csv.reader(["\n".join(some)], delimiter=separator, skipinitialspace=True)
        return [cell.strip() for cell in next(reader, [])]

    records = [record([line]) for line in own]
    opens = re.compile(rf'(^|{re.escape(separator)}) *"[^"]*$').search
    odd = [i for i, line in enumerate(own) if line.count('"') % 2]
    for first, last in pairwise(odd):
        if records[first] and last - first < 20 and opens(own[first]):
            with suppress(csv.Error):
                if "v" in kinds_of(whole := record(own[first : last + 1])):
                    records[first : last + 1] = [whole, *[[]] * (last - first)]
    return records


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
    if has_quotes and b' "' in block:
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
    found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
    try:
        encoding = codecs.lookup(encoding or found or "utf-8").name
        encoding = "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding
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
    return lines.decode().replace("\r\n", "\n").replace("\ufeff", "").replace("\x1a", "")


def _count(lines: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    codes, step = np.frombuffer(lines, np.uint8), 2**17
    return sum(
        int(np.count_nonzero(codes[k : k + step] == ord(character)))
        for k in range(0, len(codes), step)
    )


def _layout_by(delimiter: str, lines: Sequence[str], options: Namespace) -> Layout:
    # Unquoted, a number before a comma may be half of a decimal.
    may_number_rows = delimiter != "," or all(line[0] == '"' for line in lines[-3:-1])
    return find_layout(
        _lone_records(lines, delimiter), options, delimiter in _GAPS, may_number_rows
    )


class Text:
    def __init__(self, file: BinaryIO, options: Namespace, stack: ExitStack) -> None:
        self._file = _in_utf8(file, options.encoding, stack)
        self._top = self._file.tell()
        head = [*islice(iter(self._line, b""), SAMPLE_ROWS + (options.header or 0))]
        if any(b"\0" in line for line in head):
            raise ValueError("the file is not a table, or is text whose --encoding must be given")
        # Fewer of a wide table's rows will do.
        head = head[
            : max(
                50 + (options.header or 0),
                int(np.searchsorted(np.cumsum([*map(len, head)]), 2 * _TAIL_BYTES)),
            )
        ]
        lines, whole = [*map(_decoded, head)], b"".join(head)
        present = [d for d in _DELIMITERS if d.encode() in whole] or [","]
        layouts = {
            d: _layout_by(d, lines, options)
            for d in ([options.delimiter] if options.delimiter else present)
        }
        self.delimiter = max(layouts, key=lambda d: layouts[d].merit)
        self.layout = layouts[self.delimiter]
        first, last = options.rows
        self._first_row = max(self.layout.start + 1, first or 0)
        self._start = self._offset_of(self._first_row)
        self._end = self._file.seek(0, os.SEEK_END) if last is None else self._offset_of(last + 1)
        self._file.seek(begin := max(self._start, self._end - _TAIL_BYTES))
        tail = io.BytesIO(self._file.read(max(self._end - begin, 0))).readlines()[
            begin > self._start :
        ]
        records = _lone_records(
            [_decoded(line.decode(errors="replace").encode()) for line in tail], self.delimiter
        )
        self.ending = find_ending(records, self.layout)
        kept = self.ending.kept
        while (
            kept < len(tail) and b"".join(tail[max(self.ending.kept - 1, 0) : kept]).count(b'"') % 2
        ):
            kept += 1  # the last row goes on inside its quotes
        self._end -= sum(map(len, tail[kept:]))
        self._repeated = [
            line.strip()
            for line in head[: self.layout.start][-5:]
            if re.search(b"[A-Za-z]|[0-9]{4}", line)
        ]

    def _offset_of(self, row: int) -> int:
        self._file.seek(self._top)
        return self._top + sum(map(len, islice(iter(self._line, b""), row - 1)))

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        self._file.seek(self._start)
        # The first block is short because its cells get a slow, close look.
        row, size = self._first_row, _BLOCK_BYTES // 8
        while (start := self._file.tell()) < self._end:
            block = self._block(size)
            if self._file.tell() == start:
                raise ValueError("the file became shorter as it was read")
            rows, size = range(row, row := row + _count(block, "\n")), _BLOCK_BYTES
            yield partial(self._batch, block, columns, rows), self._file.tell() / self._end

    def _batch(self, block: bytes, columns: Sequence[int], rows: range) -> Batch:
        separator, width = self.delimiter, len(self.layout.names)
        is_plain = not self._has_other_rows(block)
        if (
            is_plain
            and separator == " "
            and (batch := _regular_batch(block, " ", width, columns, rows))
        ):
            return batch
        if separator in _GAPS:
            text, separator = _delimited(_decoded(block), separator)
            block = text.encode()
        if is_plain and (batch := _regular_batch(block, separator, width, columns, rows)):
            return batch
        return batch_of(_records(_decoded(block), separator, rows[0]), columns, self.layout)

    def _has_other_rows(self, block: bytes) -> bool:
        """Whether it may hold a comment, a rule or the header again."""
        marks = [
            m for m in COMMENT_MARKS.replace(self.delimiter, "") + "=\x1a" if m.encode() in block
        ]
        if marks and re.search(f"\n *[{''.join(marks)}]".encode(), b"\n" + block):
            return True
        return any(line[:1] in block and line in block for line in self._repeated)

    def _line(self) -> bytes:
        line = self._file.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"a line is longer than the limit of {_LONGEST_LINE:,} bytes")
        return line

    def _block(self, size: int) -> bytes:
        """Whole lines, which do not end inside a quoted cell."""
        start = self._file.tell()
        end = self._file.seek(start + size) + len(self._line())
        self._file.seek(start)
        parts = [self._file.read(min(end, self._end) - start)]
        quotes = _count(parts[0], '"') if b'"' in parts[0] else 0
        while quotes % 2 and len(parts) < 1000 and self._file.tell() < self._end:
            parts.append(self._line())
            quotes += parts[-1].count(b'"')
        block = b"".join(parts)
        return block if block[-1:] == b"\n" else block + b"\n"
