"""What numbers, dates and gaps look like as text. Python and Arrow both read these patterns."""

import math
import re

GAP = r"(?i)^(|[-–—?.*]+|na|n/a|#n/a|n\.a\.|[-+]?nan|nat|null|none|<na>|missing|\\n)$"

_THOUSANDS = "'’ \u00a0\u202f\u2009"


def grouping_marks(decimal: str) -> str:
    return f"[{',' if decimal == '.' else '.'}{_THOUSANDS}]"


def number(decimal: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]?[0-9]?({grouping_marks(decimal)}[0-9]{{3}})+)"
    return rf"^[-+−]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eEdD][-+−]?[0-9]+)?$"


MONTHS = "january february march april may june july august september october november december"

DATE = (
    r"(?i)^(?P<a>[0-9]{1,4}|[a-z]{3,9})[-/. ]+(?P<b>[0-9]{1,4}|[a-z]{3,9})"
    r"(?:[-/., ]+(?P<c>[0-9]{1,4}))?"
    r"(?:[T, ]+(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,9}))?)? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+](?P<zone_hour>[0-2][0-9]):?(?P<zone_minute>[0-5][0-9])?)?)?$"
)

CLOCK = (
    r"(?i)^(?P<hour>[0-9]{1,4}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9]))?"
    r"(?:[.,](?P<fraction>[0-9]{1,9}))? ?(?P<half>[ap]m)?$"
)

is_clock = re.compile(CLOCK).match
is_gap = re.compile(GAP).match
_is_number = re.compile(f"{number('.')}|{number(',')}").match
_date = re.compile(DATE).match


def is_date(cell: str) -> bool:
    if not (found := _date(cell)):
        return False
    words = [field.lower() for field in found.group("a", "b") if field.isalpha()]
    if words:
        return (
            len(words) == 1
            and f" {words[0]}" in f" {MONTHS}"
            and bool(found["c"] or re.search("[0-9]{4}", cell))
        )
    is_month = re.fullmatch("[0-9]{4}[-/][0-9][0-9]?|[0-9][0-9]?[-/][0-9]{4}", cell)
    return bool(is_month or re.match(r"[0-9]+([-/.]) ?[0-9]+\1 ?[0-9]+", cell))


def is_value(cell: str) -> bool:
    return bool(_is_number(cell) or is_clock(cell)) or is_date(cell)


def as_number(cell: str) -> float:
    """Roughly, with the last point or comma as the decimal mark. NaN if it is no number."""
    if not _is_number(cell):
        return math.nan
    whole, mark, rest = cell.replace(",", ".").replace("−", "-").lower().rpartition(".")
    return float(re.sub("[^-+0-9.e]", "", whole.replace(".", "") + mark + rest.replace("d", "e")))


class BadCell(ValueError):
    """The text at this position in a column cannot be read, for the reason given."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(reason)
        self.position = position
