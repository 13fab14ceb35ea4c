"""R's formulas as models. formulaic splits one into its terms, and evaluates nothing."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from leastwise._models.expressions import (
    Expression,
    called,
    columns_in,
    name_of,
    number_of,
    parsed,
    powers_in,
)
from leastwise._models.terms import (
    Categorical,
    Functions,
    Model,
    Polynomial,
    Product,
    Smooth,
    Without,
)

_CATEGORIES = ("C", "factor", "as.factor")
_LONGEST = 100_000
_MOST_INTERACTIONS = 2**14


class Formula(NamedTuple):
    response: Expression | str
    model: Model


def _split(formula: str, columns: Sequence[str]) -> tuple[str, list[list[str]]]:
    """The response, and the factors of each term. A plain name comes in backticks."""
    from formulaic.errors import FormulaicError  # slow to import
    from formulaic.parser import DefaultFormulaParser

    if not isinstance(formula, str):
        raise TypeError(f"formula must be a string such as 'y ~ x', got {formula!r}")
    if len(formula) > _LONGEST:
        raise ValueError(f"the formula is above the limit of {_LONGEST} characters")
    # Within a call, Python would take ^ for an exclusive or, and move its brackets.
    text = re.sub(r"(`[^`]*`)|\^", lambda found: found[1] or "**", formula)
    if re.search(r"%in%\s*\(", text):
        raise ValueError("write a term that is nested in several others with colons, not with %in%")
    # formulaic would add the outer term itself, which R does not.
    text = re.sub(r"(`[^`]*`)|%in%", lambda found: found[1] or ":", text)
    if (
        max((part.count("*") - 2 * part.count("**") for part in re.split("[+~-]", text)), default=0)
        > _MOST_INTERACTIONS.bit_length()
    ):
        raise ValueError("the formula has more interactions than the limit of terms")
    try:
        sides: Any = DefaultFormulaParser().get_terms(
            text, context={"__formulaic_variables_available__": [*columns]}
        )
        left, right = (
            [
                [f"`{f.expr}`" if f.eval_method.value == "lookup" else f.expr for f in term.factors]
                for term in side
            ]
            for side in (sides.lhs, sides.rhs)
        )
    except (FormulaicError, SyntaxError, RecursionError) as error:
        cause = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).partition("\n")[0]
        raise ValueError(f"the formula {formula[:200]!r} cannot be read: {cause}") from None
    except AttributeError:
        raise ValueError(
            "the formula must be like 'y ~ a + b', with any effects in absorb=, got "
            f"{formula[:200]!r}"
        ) from None
    if len(left) != 1 or len(left[0]) != 1:
        raise ValueError("the formula needs one response, before its ~; put arithmetic in I()")
    return left[0][0], sorted(([f for f in term if f != "1"] for term in right), key=len)


def _numeric(text: str, tree: ast.expr, columns: Sequence[str]) -> Model:
    if isinstance(tree, ast.Call) and called(tree) == "poly":
        given: dict[Any, ast.expr] = dict(zip(("x", "degree"), tree.args, strict=False)) | {
            k.arg: k.value for k in tree.keywords
        }
        degree = number_of(given.get("degree", ast.Constant(1))) or 0
        if (
            {*given} - {"degree"} != {"x", "raw"}
            or ast.unparse(given["raw"]) not in ("TRUE", "True", "T")
            or degree not in range(1, 101)
        ):
            raise ValueError(
                f"{text} must be poly(column, degree, raw=TRUE); raw powers lose no digits here"
            )
        first = _numeric(ast.unparse(given["x"]), given["x"], columns)
        if isinstance(first, Polynomial):
            return Polynomial(int(degree), False, of=first.of)
        return reduce(add, (Product((first,) * k) for k in range(2, int(degree) + 1)), first)
    used = columns_in(tree, columns)
    if not used:
        raise ValueError(f"the formula's factor {text} names no column")
    if (powers := powers_in(tree)) is not None and {*powers} == {*used}:
        lines = tuple(Polynomial(1, False, of=name) for name in powers.elements())
        return lines[0] if len(lines) == 1 else Product(lines)
    name = text.replace(" ** ", "^")
    functions = Functions(Expression(text, tuple(used)), of=used)
    functions.__dict__["names"] = (name,)
    functions.__dict__.pop("_native")
    return functions


def _smooth(
    text: str, tree: ast.Call, columns: Sequence[str], is_key: Callable[[str], bool]
) -> Model:
    """s(x, z, k=, lam=, by=), where several columns give a surface."""
    given = {str(k.arg): k.value for k in tree.keywords}
    by = [given.pop("by")] if "by" in given else []
    numbers = {"k" if name == "knots" else name: number_of(value) for name, value in given.items()}
    count = numbers.get("k")
    if (
        not tree.args
        or None in [*map(name_of, [*tree.args, *by]), *numbers.values()]
        or {*numbers} - {"k", "lam"}
        or (count or 0) % 1
    ):
        raise ValueError(
            f"{text} must be like s(x) or s(x, z, k=10, lam=0.5, by=g), with plain columns and "
            "numbers"
        )
    knots = None if count is None else int(count)
    factors = [_factor(f"`{name_of(column)}`", columns, is_key) for column in by]
    factors += [Smooth(knots, of=columns_in(x, columns), lam=numbers.get("lam")) for x in tree.args]
    return factors[0] if len(factors) == 1 else Product(tuple(factors))


def _factor(text: str, columns: Sequence[str], is_key: Callable[[str], bool]) -> Model:
    tree = parsed(text)
    if isinstance(tree, ast.Call) and called(tree) in _CATEGORIES:
        if len(tree.args) != 1 or tree.keywords or name_of(tree.args[0]) is None:
            raise ValueError(
                f"{text} must take one column alone; order its categories to choose the reference"
            )
        return Categorical(columns_in(tree.args[0], columns))
    if isinstance(tree, ast.Call) and called(tree) == "s":
        return _smooth(text, tree, columns, is_key)
    if (name := name_of(tree)) in columns and is_key(str(name)):
        return Categorical(name)
    return _numeric(text, tree, columns)


def columns_used(formula: str, columns: Sequence[str]) -> list[str]:
    response, terms = _split(formula, columns)
    found = columns_in(parsed(response), columns)
    for text in (text for term in terms for text in term):
        tree = parsed(text)
        if isinstance(tree, ast.Call) and called(tree) in (*_CATEGORIES, "poly"):
            tree = [*tree.args[:1], *(k.value for k in tree.keywords if k.arg == "x"), tree][0]
        parts = [tree]
        if isinstance(tree, ast.Call) and called(tree) == "s":
            parts = [*tree.args, *(k.value for k in tree.keywords if k.arg == "by")]
        found += [name for part in parts for name in columns_in(part, columns)]
    if not found:
        raise ValueError(f"the formula {formula!r} names no column")
    return [*dict.fromkeys(found)]


def read_formula(
    formula: str,
    columns: Sequence[str],
    defaults: Sequence[str],
    is_key: Callable[[str], bool],
    has_effects: bool,
) -> Formula:
    """A category loses its first level in a term if the rest of that term came before (R's rule).

    A dot stands for the `defaults`, less the response.
    """
    response, texts = _split(formula, defaults)
    terms = [[_factor(text, columns, is_key) for text in term] for term in texts]
    earlier: list[set[Model]] = [set()] * (has_effects or [] in terms)
    parts: list[Model] = []
    lacks_constant = not earlier
    for factors in terms:
        coded = []
        for factor in factors:
            others = {*factors} - {factor}
            is_reduced = isinstance(factor, Categorical) and (
                not others or any(others <= term for term in earlier)
            )
            if is_reduced and lacks_constant:
                is_reduced = lacks_constant = False
            coded.append(Without(factor, (0,)) if is_reduced else factor)
        earlier.append({*factors})
        parts.append(
            Polynomial(0)
            if not coded
            else coded[0]
            if len(coded) == 1
            else Product(tuple(coded), True)
        )
    if not parts:
        raise ValueError(f"the formula {formula!r} has no terms")
    tree = parsed(response)
    used = columns_in(tree, columns)
    if not used:
        raise ValueError(f"the formula's response {response} names no column")
    return Formula(
        used[0] if name_of(tree) else Expression(response, tuple(used)), _simplified(parts)
    )


def _simplified(parts: list[Model]) -> Model:
    """A plane, or a polynomial in one column, has quicker routes and more methods."""
    has_constant = parts[0] == Polynomial(0)
    rest = parts[has_constant:]
    if len(rest) == 1 and isinstance(rest[0], Smooth):  # which has the constant
        return rest[0]
    lines = [part.factors if isinstance(part, Product) else (part,) for part in rest]
    is_plain = all(
        isinstance(f, Polynomial) and f.of and not f.intercept for term in lines for f in term
    )
    names = [*dict.fromkeys(f.of[0] for term in lines for f in term if f.of)]
    degrees = [sum(getattr(f, "degree", 0) for f in term) for term in lines]
    if is_plain and rest and degrees == [1] * len(names):
        return Polynomial(1, has_constant, of=names)
    is_rising = degrees == [*range(1, len(rest) + 1)] and all(
        getattr(f, "degree", 0) == 1 for t in lines for f in t
    )
    if is_plain and len(names) == 1 and (is_rising or len(lines) == len(lines[0]) == 1):
        return Polynomial(degrees[-1], has_constant, of=names)
    return reduce(add, parts)
