"""Spreadsheets, read whole by calamine."""

import datetime
import re
import zipfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook

from leastwise._cli.io.columns import plain
from leastwise._cli.io.layout import SAMPLE_ROWS, Layout, find_layout
from leastwise._cli.io.shapes import Record
from leastwise._cli.io.tables import Batch, batch_of, find_ending

_has_bare_formula = re.compile(rb"(</f>|<f [^>]*/>)(<v ?/>|<v></v>)?</c>").search


class _Number(str):
    """The text of a cell that was a number already."""

    __slots__ = ()


def _as_text(cell: object) -> str:
    if type(cell) is float:
        return _Number(repr(cell).removesuffix(".0"))
    if isinstance(cell, datetime.timedelta) and cell.days >= 0:
        hours, rest = divmod(cell, datetime.timedelta(hours=1))
        return f"{hours}{str(rest)[1:]}"
    return str(cell).strip()


def _without_mark(cell: str) -> str:
    """1.125 as 1125e-3, which is the same number whatever the decimal mark of the text cells."""
    if not isinstance(cell, _Number) or "." not in cell:
        return cell
    sign, digits, exponent = Decimal(cell).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _chosen_sheet(book: CalamineWorkbook, options: Namespace) -> tuple[str, list[list[Any]]]:
    """The one that is named, or the only one that holds such a table."""
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            False, preserve_errors=True
        )
        for name in book.sheet_names
        if options.sheet is None or plain(name) == plain(options.sheet)
    }
    merits = {}
    for name, rows in sheets.items():
        layout = _layout_of([[*map(_as_text, row)] for row in rows[:SAMPLE_ROWS]], options)
        merits[name] = *layout.merit[:2], len(layout.sample) > 1, bool(rows)
    best = [name for name in sheets if merits[name] == max(merits.values())]
    if len(best) != 1:
        cause = "has several such sheets" if best else f"has no sheet {options.sheet!r}"
        listed = ", ".join(map(repr, book.sheet_names))
        raise ValueError(f"the workbook {cause}; give --sheet one of {listed}")
    return best[0], sheets[best[0]]


def _layout_of(records: list[Record], options: Namespace) -> Layout:
    return find_layout(records[: SAMPLE_ROWS + (options.header or 0)], options)


def _bare_formulas(file: BinaryIO, sheet: str, records: list[Record]) -> list[tuple[int, int]]:
    """Where a formula has no stored value, which calamine takes for an empty cell."""
    if not zipfile.is_zipfile(file):
        return []
    with zipfile.ZipFile(file) as archive:
        parts = (name for name in archive.namelist() if re.match(r"xl/worksheets/.*\.xml$", name))
        cached_text = re.compile(rb'<c [^>]*t="str".*?</c>')
        if not any(_has_bare_formula(cached_text.sub(b"", archive.read(name))) for name in parts):
            return []
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    cells = (cell for row in load_workbook(file)[sheet].iter_rows() for cell in row)
    places = [(cell.row - 1, cell.column - 1) for cell in cells if cell.data_type == "f"]
    return [(i, j) for i, j in places if not (records[i : i + 1] and any(records[i][j : j + 1]))]


class Workbook:
    delimiter = ""

    def __init__(self, file: BinaryIO, options: Namespace) -> None:
        try:
            sheet, rows = _chosen_sheet(CalamineWorkbook.from_filelike(file), options)
        except CalamineError as error:
            raise ValueError(f"the file cannot be read as a workbook: {error}") from None
        records = [[*map(_as_text, row)] for row in rows]
        self._bare = _bare_formulas(file, sheet, records)
        width = max([0, *map(len, records[:1]), *(j + 1 for _, j in self._bare)])
        records = [record + [""] * (width - len(record)) for record in records]
        layout = _layout_of(records, options)
        first, self._last = options.rows
        self._first = max(layout.start + 1, first or 0)
        self._has_keys = options.by is not None
        self.layout = layout._replace(sample=[[*map(_without_mark, row)] for row in layout.sample])
        self._records = records[self._first - 1 : self._last]
        self.ending = find_ending(self._records, layout)

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        for i, j in self._bare:
            if j in columns and self._first <= i + 1 <= (self._last or i + 1):
                raise ValueError(
                    f"row {i + 1}, column {j + 1} is a formula with no stored value; open the "
                    "workbook "
                    "in a spreadsheet and save it"
                )
        numbers = columns[: len(columns) - self._has_keys]
        records = (
            row
            if tuple(row) in self.layout.above
            else [_without_mark(cell) if j in numbers else cell for j, cell in enumerate(row)]
            for row in self._records[: self.ending.kept]
        )
        batch = batch_of(enumerate(records, self._first), columns, self.layout)
        yield lambda: batch, 1.0
