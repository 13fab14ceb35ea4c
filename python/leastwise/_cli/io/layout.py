"""Finds the table in the head of a file, from the longest run of rows of one shape."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from typing import NamedTuple

from leastwise._cli.io.columns import requested
from leastwise._cli.io.headers import HeaderSearch, could_be_header
from leastwise._cli.io.shapes import Record, Run, Shape, is_filler, kinds_of, runs

SAMPLE_ROWS = 500
_MOST_RUNS = 20


class Layout(NamedTuple):
    names: list[str]  # empty strings if there is no header
    shape: Shape
    sample: list[Record]  # some rows of data
    start: int = 0  # how many rows lie above the data
    above: Collection[tuple[str, ...]] = ()  # those rows, which may come again further down
    skipped: int = 0  # how many of them are neither blank nor the header
    is_doubtful: bool = False  # whether the first row of data could be a header
    merit: tuple[bool, bool, int, int] = (
        False,
        False,
        0,
        0,
    )  # by which delimiters and sheets are chosen

    def filled(self) -> list[int]:
        columns = range(len(self.names))
        return [j for j in columns if any(cell for row in self.sample for cell in row[j : j + 1])]


class _Search:
    def __init__(
        self,
        records: Sequence[Record],
        among: range,
        run: Run,
        options: Namespace,
        may_number_rows: bool,
    ) -> None:
        self._records, self._among, self._run, self._shape = records, among, run, run.shape
        self._options = options
        labels = [records[i][0] for i in run.rows]
        is_numbered = may_number_rows and all(map(str.isdecimal, labels))
        has_row_names = len({*labels}) == len(labels) and (is_numbered or run.shape.kinds[0] == "t")
        self._headers = HeaderSearch(records, run.shape, requested(options), has_row_names)

    def layout(self) -> Layout:
        records, shape, given = self._records, self._shape, self._options.header
        start, header = self._start_and_header() if given is None else self._as_told(given)
        names = [""] * shape.width if header is None else self._headers.names(header)
        if (
            header is not None
            and (given or not shape.is_aligned)
            and shape.kinds[len(names) :].strip() == ""
        ):
            names += [""] * (shape.width - len(names))
        sample = [r for r in records[start : self._among.stop] if shape.resembles(r)]
        is_open = header is given is self._options.rows[0] is None
        merit = (
            self._headers.is_named(header),
            shape.kinds.count("v") > 1,
            sum(bool(shape.joined(kinds_of(r))) for r in sample)
            * (1 + (header is not None and len(names) == shape.width)),
            -shape.kinds.count("t"),
        )
        return Layout(
            names,
            shape,
            sample,
            start,
            {
                tuple(r)
                for i, r in enumerate(records[:start])
                if i == header or not shape.resembles(r)
            },
            sum(not is_filler(r) for r in records[:start]) - (header is not None),
            is_open and could_be_header(records[start], sample[1:], shape),
            merit,
        )

    def _as_told(self, header: int) -> tuple[int, int | None]:
        """Zero stands for no header."""
        below = (i for i in self._among if self._shape.resembles(self._records[i]))
        return (next(below), header - 1) if header else (self._top_of(self._run.rows[0]), None)

    def _top_of(self, start: int) -> int:
        """Goes up through damaged rows. A blank row parts them from a preamble."""
        shape, top = self._shape, start
        for i in reversed(range(self._among.start, start)):
            record = self._records[i]
            is_near = i == top - 1 or not shape.starts_with_word(record)
            is_labelled = len(record) == shape.width and "v" in kinds_of(record) and i == start - 1
            if is_near and (shape.resembles(record) or is_labelled):
                top = i
                if self._headers.is_named(i):
                    break
            elif not (is_filler(record) or shape.is_comment(record)):
                break
        return top

    def _with_header(self, row: int) -> tuple[int, int | None]:
        records, shape, top = self._records, self._shape, self._top_of(row)
        if (
            self._options.rows[0] is not None and top == self._among.start
        ):  # the rows above were left out on purpose
            return top, self._headers.above(
                _Search(records, range(top), self._run, self._options, False)._top_of(top)
            )
        if self._headers.is_named(top):
            return top + 1, top
        if (header := self._headers.above(top)) is not None:
            return top, header
        # Without a header, rows such as "Range,0,10" are a preamble. A single one is the header.
        start = next(
            i
            for i in range(top, row + 1)
            if (
                len(records[i]) == shape.width
                and shape.resembles(records[i])
                and not shape.starts_with_word(records[i])
            )
            or i == row
        )
        is_alone = start == top + 1 and len(records[top]) == shape.width
        return start, top if is_alone and not (
            top and kinds_of(records[top - 1]) == kinds_of(records[top])
        ) else None

    def _start_and_header(self) -> tuple[int, int | None]:
        """Rows of the same shape further up are data too, unless they are a small table apart."""
        records, shape = self._records, self._shape
        start, header = self._with_header(self._run.rows[0])
        while True:
            rows = range(self._among.start, start if header is None else header)
            earlier = [
                i
                for i in rows
                if shape.joined(kinds_of(records[i])) and not shape.is_comment(records[i])
            ]
            if not earlier or shape.kinds.count("v") < 2:
                return start, header
            other_start, other_header = self._with_header(earlier[-1])
            is_repeat = header is not None and records[header] in records[:header]
            is_parted = start - earlier[-1] > 2 and (header is not None or other_header is None)
            is_small = earlier[-1] - other_start < max(2, len(self._run.rows) / 4)
            if not is_repeat and (self._headers.is_named(header) or (is_parted and is_small)):
                return start, header
            start, header = other_start, other_header


def find_layout(
    records: Sequence[Record],
    options: Namespace,
    is_aligned: bool = False,
    may_number_rows: bool = True,
) -> Layout:
    """It has no sample if no row has a value. `may_number_rows` admits R's row names."""
    first, last = options.rows
    top = first - 1 if first is not None and first < len(records) else 0
    among = range(max(top, options.header or 0), min(last or len(records), len(records)))
    found = sorted(
        runs(records, among, is_aligned),
        key=lambda run: (run.shape.kinds.count("v") < 2, -len(run.rows)),
    )
    if options.header and found:  # the table is the one just below it
        found = [
            next(run for run in sorted(found) if 4 * len(run.rows) >= min(len(found[0].rows), 8))
        ]
    layouts = [
        (len(run.rows), _Search(records, among, run, options, may_number_rows).layout())
        for run in found[:_MOST_RUNS]
    ]
    if not layouts:
        return Layout([], Shape(""), [], skipped=sum(map(any, records)))
    # Of equals, the later, since what comes first is more likely a preamble.
    return max(layouts, key=lambda pair: (pair[1].merit[:2], pair[0], pair[1].start))[1]
