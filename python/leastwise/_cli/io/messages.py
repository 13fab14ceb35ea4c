"""What goes to standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def say(kind: str, message: object) -> None:
    from leastwise.display import printable  # loads NumPy

    print(f"leastwise: {kind}: {printable(str(message))}", file=sys.stderr)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def with_progress(items: Iterable[tuple[T, float]]) -> Iterator[T]:
    """Each item comes with the share of the work that is then done. A terminal gets a bar."""
    if not sys.stderr.isatty():
        yield from (item for item, _ in items)
        return
    from tqdm import tqdm

    shape = "reading {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, bar_format=shape, delay=0.25, leave=False) as bar:
        for item, share in items:
            bar.update(min(share, 1.0) - bar.n)
            yield item
