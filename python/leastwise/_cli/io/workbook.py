"""Spreadsheets, read whole by calamine."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook

from leastwise._cli.io.columns import plain, requested
from leastwise._cli.io.header_detection import Record, find_layout, merit, refuse_total
from leastwise._cli.io.tables import Batch, batch_of


def _as_record(cells: Sequence[object]) -> Record:
    """A number reads back as the same float64."""
    return [repr(c).removesuffix(".0") if type(c) is float else str(c).strip() for c in cells]


def _rows(book: CalamineWorkbook, options: Namespace) -> list[Record]:
    """Those of the sheet that is named, or of the only one that holds such a table."""
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
        for name in book.sheet_names
        if options.sheet is None or plain(name) == plain(options.sheet)
    }
    merits = {}
    for name, rows in sheets.items():
        is_named, data_rows, *_ = merit([*map(_as_record, rows[:100])], requested(options))
        merits[name] = is_named, data_rows > 1, bool(rows)
    best = [name for name in sheets if merits[name] == max(merits.values())]
    if len(best) != 1:
        cause = "has several such sheets" if best else f"has no sheet {options.sheet!r}"
        listed = ", ".join(map(repr, book.sheet_names))
        raise ValueError(f"the workbook {cause}; give --sheet one of {listed}")
    return [*map(_as_record, sheets[best[0]])]


class Workbook:
    delimiter = ""

    def __init__(self, file: BinaryIO, options: Namespace) -> None:
        try:
            self._rows = _rows(CalamineWorkbook.from_filelike(file), options)
        except CalamineError as error:
            raise ValueError(f"the file cannot be read as a workbook: {error}") from None
        self.layout = find_layout(self._rows, requested(options))

    def batches(self, columns: Sequence[int]) -> Iterator[tuple[Callable[[], Batch], float]]:
        records = enumerate(self._rows[self.layout.start :], self.layout.start + 1)
        batch = batch_of(records, columns, len(self.layout.names), may_be_short=True)
        refuse_total(self._rows[batch.rows[-1] - 1], self.layout.sample[0], batch.rows[-1])
        yield lambda: batch, 1.0
