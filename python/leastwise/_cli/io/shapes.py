"""The shape of a table's rows, by which other rows are told from them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from leastwise._cli.io.patterns import is_gap, is_value

Record = list[str]

COMMENT_MARKS = "#%!;@/"
_comment = re.compile(r"[#%!;@]|/[/*]|```").match
_sheet_error = re.compile(r"#(N/A|[A-Z/0]+[!?])").fullmatch
_rule = re.compile(r"[-=_+:|*~ ]*[-=_*~]{3}[-=_+:|*~ ]*").fullmatch


@lru_cache(4096)
def _kind(cell: str) -> str:
    """A value, text, a gap, or nothing."""
    if is_gap(cell) or _sheet_error(cell):
        return "g" if cell else " "
    return "v" if is_value(cell) else "t"


def kinds_of(record: Record) -> str:
    return "".join(map(_kind, record))


def is_filler(record: Record) -> bool:
    """Blank, a rule, or dashes for units."""
    text = " ".join(record).strip()
    return not text.strip("- ") or (
        len(text) < 10_000 and not text[-1].isalnum() and bool(_rule(text))
    )


class Shape(NamedTuple):
    kinds: str
    is_aligned: bool = False  # by spaces, so that no cell can be left empty

    @property
    def width(self) -> int:
        return len(self.kinds)

    def joined(self, kinds: str) -> "Shape | None":
        """With one more row, if that has the same shape."""
        pairs = [*zip(self.kinds, kinds, strict=False)]
        if len(kinds) != self.width or "v" not in kinds or {("v", "t"), ("t", "v")} & {*pairs}:
            return None
        return self._replace(kinds="".join(map(max, pairs)))

    def is_comment(self, record: Record) -> bool:
        """Not #N/A, nor a label such as #12 in a row as wide as the table."""
        first = record[0].strip() if record else ""
        if not _comment(first) or _sheet_error(first):
            return False
        is_label = (
            self.kinds[:1] == "t"
            and len(record) == self.width
            and first[:2] not in ("#", "# ", "##")
        )
        return not is_label or "v" not in kinds_of(record)

    def starts_with_word(self, record: Record) -> bool:
        """Whether it has one where the table has its first value."""
        cell = "".join(record[self.kinds.find("v") :][:1])
        return _kind(cell) == "t" and not re.search("[0-9]{2}|^[0-9]", cell)

    def resembles(self, record: Record) -> bool:
        """Whether it is a row of data, though perhaps a damaged one."""
        if is_filler(record) or self.is_comment(record):
            return False
        found = [
            own for own, usual in zip(kinds_of(record), self.kinds, strict=False) if usual == "v"
        ]
        values, words = found.count("v"), found.count("t")
        if not words:
            return values > 0 or "g" in found
        is_whole = len(record) == self.width and (
            found[0] != "t" or bool(re.search("[0-9]", record[self.kinds.find("v")]))
        )
        return values > words or (values > 0 and is_whole)


class Run(NamedTuple):
    rows: list[int]
    shape: Shape


def runs(records: Sequence[Record], among: range, is_aligned: bool) -> Iterator[Run]:
    """The stretches of rows that have values, and one shape."""
    run = Run([], Shape("", is_aligned))
    for i in among:
        if is_filler(records[i]) or records[i][0][:2] in ("#", "# ", "##"):
            continue
        kinds = kinds_of(records[i])
        if not (shape := run.shape.joined(kinds)):
            yield from [run] * bool(run.rows)
            run, shape = Run([], run.shape), Shape(kinds * ("v" in kinds), is_aligned)
        run.rows.extend([i] * bool(shape.kinds))
        run = run._replace(shape=shape)
    yield from [run] * bool(run.rows)
