"""Spreadsheets, read whole by calamine."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook

from leastwise._cli.columns import plain, requested
from leastwise._cli.layout import Record, find_layout, refuse_total
from leastwise._cli.tables import Batch, batch_of


def _as_text(cell: object) -> str:
    """A number reads back as the same float64."""
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell).strip()


def _rows(book: CalamineWorkbook, wanted: str | None) -> list[Record]:
    named = [name for name in book.sheet_names if wanted is None or plain(name) == plain(wanted)]
    sheets = [
        sheet
        for sheet in (book.get_sheet_by_name(n, load_merged_cells=False) for n in named)
        if sheet.height
    ]
    if not named or len(sheets) > 1:
        cause = "has several sheets with data" if named else f"has no sheet {wanted!r}"
        listed = ", ".join(map(repr, book.sheet_names))
        raise ValueError(f"the workbook {cause}; give --sheet one of {listed}")
    return [[*map(_as_text, row)] for sheet in sheets for row in sheet.to_python(False)]


class Workbook:
    delimiter = ""

    def __init__(self, file: BinaryIO, options: Namespace) -> None:
        try:
            self._rows = _rows(CalamineWorkbook.from_filelike(file), options.sheet)
        except CalamineError as error:
            raise ValueError(f"the file cannot be read as a workbook: {error}") from None
        self.layout = find_layout(self._rows, requested(options))

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        records = enumerate(self._rows[self.layout.start :], self.layout.start + 1)
        batch = batch_of(records, columns, len(self.layout.names), may_be_short=True)
        refuse_total(self._rows[batch.rows[-1] - 1], self.layout.sample[0], batch.rows[-1])
        yield lambda: batch, 1.0
