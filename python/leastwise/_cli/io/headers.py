"""Which row above a table names its columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

from leastwise._cli.io.columns import plain
from leastwise._cli.io.patterns import as_number
from leastwise._cli.io.shapes import COMMENT_MARKS, Record, Shape, is_filler, kinds_of

_BASE_UNIT = (
    r"[pnuµμmcdhkMG]?(?:[smgAVWNJKCFTHSLlhΩ]|Hz|Pa|Wh|Ah|eV|mol|bar|[Oo]hm|rad)|°.?|[%‰1-]|(?i:"
    r"deg\w*|pp[mb]v?|rpm|psi|db|lbs?|ft|in|yr|mo|dy|hr|mn|a\.?u\.?|ts|rn|avg|smp|utc|(?:milli|kilo|micro)?"
    r"(?:sec|second|min|minute|hour|day|year|volt|amp|watt|newton|gram|met(?:er|re)|count|unit)s?)"
)
_UNIT = rf"(?:{_BASE_UNIT})[-^⁻]*[0-9²³¹]?"
_is_unit = re.compile(rf"#?(?:[\[(].*[\])]|{_UNIT}(?:[/·* ]{_UNIT})*|[0-9]+[sdn])").fullmatch
_GRAMMAR = {"the", "of", "and", "are", "is", "was", "were", "for", "from", "with", "by", "this"}


def _are_units(record: Record) -> bool:
    cells = [cell for cell in record if cell.strip(COMMENT_MARKS)]
    return 2 * sum(bool(_is_unit(cell)) for cell in cells) > len(cells)


def _is_prose(names: Record, shape: Shape, is_comment: bool) -> bool:
    words = " ".join(names).split()
    if is_comment or (shape.is_aligned and len(words) == shape.width):
        is_sentence = re.fullmatch("[A-Z][a-z]+( [a-z]+)+", " ".join(words))
        if _GRAMMAR & {*words} or (is_sentence and len(words) > 2 - is_comment):
            return True
    is_statement = bool(_GRAMMAR & {*words}) and words[-1].endswith((".", ":"))
    return is_statement or (len(words) > 2 and ": " in names[0])


class HeaderSearch:
    """Above rows of one shape. `names` turns a row into one name for each column."""

    def __init__(
        self, records: Sequence[Record], shape: Shape, wanted: Sequence[str], has_row_names: bool
    ) -> None:
        self._records, self._shape, self._has_row_names = records, shape, has_row_names
        numbers = {str(k + 1) for k in range(shape.width)}
        self._words = {plain(name) for name in wanted} - numbers

    def names(self, row: int) -> Record:
        shape, names = self._shape, [" ".join(cell.split()) for cell in self._records[row]]
        if shape.is_comment(names):
            names[0] = names[0].lstrip(COMMENT_MARKS + " ")
        if shape.is_aligned and len(names) > shape.width and names[0][-1:] in ("", ":"):
            del names[0]
        if len(names) == shape.width - 1 and (self._has_row_names or shape.kinds[-1] == " "):
            names.insert(len(names) * (shape.kinds[-1] == " "), "")
        return names

    def is_named(self, row: int | None) -> bool:
        """Whether it has every name that the options give."""
        return (
            row is not None and bool(self._words) and self._words <= {*map(plain, self.names(row))}
        )

    def above(self, start: int) -> int | None:
        """The row with those names, or the nearest that fits and is neither units nor prose."""
        rows = []
        for row in reversed(range(start)):
            if self._shape.joined(kinds_of(self._records[row])) and not self._shape.is_comment(
                self._records[row]
            ):
                break
            if self.is_named(row) and self._fits(row, True):
                return row
            if not is_filler(self._records[row]) and any(self.names(row)):
                rows.append(row)
        found, passed_comment = None, False
        for row in rows:
            record, names = self._records[row], self.names(row)
            is_comment, kinds = self._shape.is_comment(record), kinds_of(names)
            is_wordy = kinds.count("v") < kinds.count("t") and not (is_comment and passed_comment)
            if (
                is_wordy
                and self._fits(row, row == start - 1 and not is_comment)
                and not _is_prose(names, self._shape, is_comment)
            ):
                found = row
                if not _are_units(record):
                    break
            elif is_comment:
                passed_comment = passed_comment or not _are_units(record)
            elif found is not None or not (_are_units(record) or sum(map(bool, record)) == 1):
                break
        return found

    def _fits(self, row: int, may_differ: bool) -> bool:
        """A delimited header that is of another width will show which cells are too many."""
        shape, names = self._shape, self.names(row)
        if shape.is_aligned:
            return len(names) == shape.width
        is_title = sum(map(bool, names)) < (2 if names[:1] != [""] else 1) <= shape.width
        return not is_title and (may_differ or len(names) == shape.width)


def could_be_header(first: Record, others: Sequence[Record], shape: Shape) -> bool:
    """Whether a row of numbers looks like labels: years, or a rising set unlike the cells below."""
    columns = [j for j, kind in enumerate(shape.kinds) if kind == "v"]
    table = [[as_number("".join(row[j : j + 1])) for row in (first, *others)] for j in columns]
    known = [[v for v in column if v == v] for column in table if column[0] == column[0]]
    labels = [column[0] for column in known]
    steps = {a < b for a, b in pairwise(labels)}
    if (
        len(labels) < 2
        or len({*labels}) < len(labels)
        or len(steps) > 1
        or min(map(len, known)) < 3
    ):
        return False

    def are_years(values: list[float]) -> bool:
        return all(1800 <= v <= 2100 and v % 1 == 0 for v in values)

    def stands_out(label: float, *rest: float) -> bool:
        reach = 2 * (max(rest) - min(rest))
        is_only_whole = label % 1 == 0 and 2 * sum(v % 1 == 0 for v in rest) < len(rest)
        return is_only_whole or not min(rest) - reach <= label <= max(rest) + reach

    if are_years(labels) and not any(are_years(column) for column in known):
        return True
    goes_on = len(known) == len(table) and len({a < b for a, b in pairwise(known[0]) if a != b}) < 2
    is_numbering = labels in ([*range(len(labels))], [*range(1, len(labels) + 1)])
    is_plausible = is_numbering or "t" in shape.kinds or len(known) < len(table) or min(labels) > 0
    return (
        not goes_on
        and is_plausible
        and True in steps
        and all(stands_out(*column) for column in known)
    )
