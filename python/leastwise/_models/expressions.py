"""The arithmetic within a formula. It is parsed, checked against a fixed list, and never run as
code.
"""

import ast
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_NAMES = "log log2 log10 log1p exp expm1 sqrt cbrt abs square sin cos tan sinh cosh tanh floor ceil"
_FUNCTIONS = {name: getattr(np, name) for name in _NAMES.split()} | {"I": np.positive}
_FUNCTIONS |= {
    f"{a}{n}": getattr(np, f"arc{n}") for a in ("a", "arc") for n in ("sin", "cos", "tan", "sinh")
}
_LONGEST = 1000


def parsed(text: str) -> ast.expr:
    """Names in backticks become plain names."""
    quoted = re.findall("`([^`]*)`", text)
    numbers = iter(range(len(quoted)))
    source = re.sub("`[^`]*`", lambda _: f"quoted__{next(numbers)}", text).replace("^", "**")
    try:
        if len(text) > _LONGEST:
            raise SyntaxError(f"it is longer than {_LONGEST} characters")
        tree = ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"the formula's factor {text[:80]!r} cannot be read: {error}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and re.fullmatch("quoted__[0-9]+", node.id):
            node.id = "".join(quoted[int(node.id[8:]) :][:1])
    return tree


def name_of(node: ast.expr) -> str | None:
    """R's names may have dots."""
    if isinstance(node, ast.Attribute) and (start := name_of(node.value)):
        return f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def called(node: ast.expr) -> str | None:
    name = name_of(node.func) if isinstance(node, ast.Call) else None
    return name and re.sub(r"^(np|numpy)\.", "", name)


def number_of(node: ast.expr) -> float | None:
    value = node.value if isinstance(node, ast.Constant) else None
    return (
        float(value)
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308
        else None
    )


def evaluate(node: ast.expr, column: Callable[[str], Any]) -> Any:
    if (name := name_of(node)) is not None:
        return column(name)
    if (number := number_of(node)) is not None:
        return number
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](evaluate(node.left, column), evaluate(node.right, column))
    if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](evaluate(node.operand, column))
    if (
        isinstance(node, ast.Call)
        and called(node) in _FUNCTIONS
        and len(node.args) == 1
        and not node.keywords
    ):
        return _FUNCTIONS[str(called(node))](evaluate(node.args[0], column))
    raise ValueError(
        f"a formula cannot hold {ast.unparse(node)[:80]!r}: it takes columns, numbers, + - * / ^, "
        "I, C, factor, s, poly(raw=TRUE), and log, exp, sqrt and their like"
    )


def columns_in(node: ast.expr, known: Sequence[str]) -> list[str]:
    """Also checks the whole expression."""
    found: dict[str, None] = {}

    def note(name: str) -> float:
        if name in known:
            found[name] = None
        elif name != "pi":
            raise ValueError(
                f"the formula names no column: there is no {name!r} among {[*known][:50]}"
            )
        return 1.0

    with np.errstate(all="ignore"):
        evaluate(node, note)
    return [*found]


def powers_in(node: ast.expr) -> Counter[str] | None:
    """The power of each name, if it is a product of whole powers."""
    if (name := name_of(node)) is not None:
        return Counter([name])
    if isinstance(node, ast.Call) and called(node) == "I":
        return powers_in(node.args[0])
    if not isinstance(node, ast.BinOp) or (left := powers_in(node.left)) is None:
        return None
    if isinstance(node.op, ast.Mult) and (right := powers_in(node.right)) is not None:
        return left + right
    power = number_of(node.right) or 0
    if (
        isinstance(node.op, ast.Pow)
        and power in range(1, 101)
        and max(left.values()) * power <= 100
    ):
        return Counter({name: count * int(power) for name, count in left.items()})
    return None


@dataclass(frozen=True)
class Expression:
    """A basis function of these columns, which can be saved as text."""

    __module__ = "leastwise"

    text: str
    columns: tuple[str, ...]

    @cached_property
    def _tree(self) -> ast.expr:
        tree = parsed(self.text)
        columns_in(tree, self.columns)
        return tree

    def __call__(self, *values: Any) -> Any:
        given = {"pi": np.pi, **dict(zip(self.columns, values, strict=True))}
        with np.errstate(all="ignore"):  # a value that is not finite gets an error with its row
            return evaluate(self._tree, given.__getitem__)

    def __reduce__(self) -> tuple[type["Expression"], tuple[Any, ...]]:
        return Expression, (self.text, self.columns)
