"""Which columns the options name."""

import re
import unicodedata
from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

from leastwise import formula_columns


class Roles(NamedTuple):
    """Positions among the file's columns."""

    x: list[int]
    y: int
    weight: int | None
    by: int | None
    keys: tuple[int, ...] = ()  # those of x that are read as labels
    absorb: tuple[int, ...] = ()
    cluster: int | None = None
    is_cluster_apart: bool = False  # then it ends x, and is no input

    def used(self) -> list[int]:
        return [*self.x, *(j for j in self[1:4] if j is not None)]


def requested(options: Namespace) -> list[str]:
    given = [*options.x, options.y, options.weights, options.sigma, options.by]
    given += [options.cluster, *options.absorb]
    return [name for name in given if name is not None]


def plain(name: str) -> str:
    """The name, whatever its letter case and spacing."""
    spaced = re.sub(r"[\s_\u200b\ufeff]+", " ", unicodedata.normalize("NFKC", name))
    return spaced.lstrip("#% ").strip().casefold()


def _listed(names: Sequence[str]) -> str:
    if not any(names):
        return f"it has no header (see --header), and its columns go by number, 1 to {len(names)}"
    return "its columns are " + ", ".join(repr(name) for name in names if name)


def _find(wanted: str, names: Sequence[str]) -> int:
    found = [j for j, name in enumerate(names) if name == wanted]
    found = found or [j for j, name in enumerate(names) if plain(name) == plain(wanted)]
    if len(found) > 1:
        numbers = " and ".join(str(j + 1) for j in found)
        raise ValueError(f"columns {numbers} are each named {wanted!r}; give the number of one")
    if found:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise ValueError(f"the file has no column {wanted!r}; {_listed(names)}")


def assign(options: Namespace, names: Sequence[str], filled: Sequence[int], kinds: str) -> Roles:
    absorb = tuple(_find(name, names) for name in options.absorb)
    cluster = None if options.cluster is None else _find(options.cluster, names)
    labels = [*dict.fromkeys(j for j in (*absorb, cluster) if j is not None)]
    free = [j for j in filled if j not in labels]
    if options.formula is None:
        roles = _from_options(options, names, free, kinds)
    else:
        roles = _from_formula(options, names, free)
    if roles.y in labels:
        raise ValueError(f"column {names[roles.y] or roles.y + 1!r} is given twice")
    added = [j for j in labels if j not in roles.x]
    texts = [j for j in roles.x if options.formula and kinds[j : j + 1] == "t"]
    return roles._replace(
        x=roles.x + added,
        keys=(*texts, *added),
        absorb=absorb,
        cluster=cluster,
        is_cluster_apart=cluster in added and cluster not in absorb,
    )


def _from_formula(options: Namespace, names: Sequence[str], free: Sequence[int]) -> Roles:
    weight, by = (
        None if name is None else _find(name, names)
        for name in (options.weights or options.sigma, options.by)
    )
    named = [name for name in names if name]
    if not named:
        raise ValueError(f"--formula needs the names of the file's columns, but {_listed(names)}")
    # A dot leaves out what other options take, unless the formula also names it.
    others = [names[j] for j in free if names[j] and j not in (weight, by)]
    try:
        used = formula_columns(options.formula, others)
    except ValueError:
        used = formula_columns(options.formula, named)
    y, *x = (_find(name, names) for name in used)
    return Roles(x, y, weight, by)


def _from_options(
    options: Namespace, names: Sequence[str], filled: Sequence[int], kinds: str
) -> Roles:
    """x and y may go unnamed where, of the `filled` columns, there is just one left for each."""
    x = [_find(name, names) for name in options.x]
    y, weights, sigma, by = (
        None if name is None else _find(name, names)
        for name in (options.y, options.weights, options.sigma, options.by)
    )
    taken = [j for j in (*x, y, weights, sigma, by) if j is not None]
    if repeated := [j for j in taken if taken.count(j) > 1 and j != weights and j != sigma]:
        raise ValueError(f"column {names[repeated[0]] or repeated[0] + 1!r} is given twice")
    free = [j for j in filled if j not in taken]
    needed = (not x) + (y is None)
    if (
        len(free) > needed
        and len(numeric := [j for j in free if kinds[j : j + 1] != "t"]) >= needed
    ):
        free = numeric
    if len(free) > needed:  # an index that pandas wrote has no name
        free = [j for j in free if names[j]] or free
    if len(free) < needed:
        raise ValueError(f"the file has too few columns with values in them; {_listed(names)}")
    if len(free) > needed > 0:
        raise ValueError(f"say with -x and -y what to fit in the file; {_listed(names)}")
    return Roles(
        x or free[:1], free[-1] if y is None else y, sigma if weights is None else weights, by
    )
