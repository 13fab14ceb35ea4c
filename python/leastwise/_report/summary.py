"""Results as text."""

import math
import re
from collections.abc import Sequence

import numpy as np

from leastwise import _core
from leastwise._data.schema import Variable
from leastwise._data.times import unit_words
from leastwise._models.adjustments import describe, why_no_errors
from leastwise.display import printable, span, table

_MOST_TERMS_IN_AN_EQUATION = 30
_IMPLAUSIBLE = 1e-3


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    __module__ = "leastwise"
    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from html import escape  # slow to import

        return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(self)}</pre>'


def variable_names(fit: _core.Fit) -> list[str]:
    """Those of the inputs, then y's."""
    count = fit.inputs()
    defaults = [*(f"x{i}" if count > 1 else "x" for i in range(count)), "y"]
    return [
        printable(given[0]) or default
        for given, default in zip(fit.variables(), defaults, strict=True)
    ]


def _quoted(name: str) -> str:
    """In backticks, as in R, if it could be read as a number or as arithmetic."""
    return f"`{name}`" if re.search(r"[-+*/^=−]|^[0-9.]", name) else name


def _term_names(fit: _core.Fit) -> list[str]:
    names = fit.model().names([*map(_quoted, variable_names(fit)[:-1])])
    return [*map(printable, names if len(names) == len(fit.coef()) else fit.names())]


def _equation(response: str, coef: Sequence[float], names: Sequence[str], digits: int) -> str:
    if len(coef) > _MOST_TERMS_IN_AN_EQUATION:
        return f"{response} = the sum of the {len(coef)} terms below"
    text = ""
    for value, name in zip(coef, names, strict=True):
        if math.isnan(value):  # it was dropped
            continue
        sign = (" - " if value < 0 else " + ") if text else "-" * bool(value < 0)
        text += f"{sign}{abs(value):.{digits}g}{'' if name == '1' else f'*{name}'}"
    return f"{response} = {text}"


def _round_centre(low: float, high: float) -> float:
    """The roundest number near the middle."""
    if not 0 < high - low < math.inf:
        return low
    return round(low / 2 + high / 2, -math.floor(math.log10((high - low) / 4)))


def _equations(fit: _core.Fit) -> list[str]:
    *plain, response = variable_names(fit)
    inputs = [*map(_quoted, plain)]
    # Cancellation costs the printed equation as many digits as it costs float64.
    digits = min(17, 6 + math.ceil(16 - fit.equation_digits()))
    lines = [_equation(response, fit.coef().tolist(), _term_names(fit), digits)]
    lines[0] += " + the absorbed effects" * bool(fit.adjusted().absorbed)
    if fit.equation_digits() >= _core.DOUBTFUL_DIGITS or fit.adjusted().absorbed:
        return lines
    lines.append(
        "These terms cancel, so in float64 the equation gives the curve to only "
        f"{fit.equation_digits():.1f} digits. Calling the fit loses none."
    )
    centres = [_round_centre(*fit.range(i)) for i in range(len(inputs))]
    centred = fit.coef_about(centres)
    if not np.array_equal(centred, fit.coef()) and not np.isnan(centred).any():
        shifted = [
            f"({name} {'+' if centre < 0 else '-'} {abs(centre)!r})" if centre else name
            for name, centre in zip(inputs, centres, strict=True)
        ]
        names = fit.model().names(shifted)
        lines.append("Centred form: " + _equation(response, centred.tolist(), names, 17))
    return lines


def _units(fit: _core.Fit) -> list[str]:
    lines = []
    for name, variable in zip(
        variable_names(fit), map(Variable._make, fit.variables()), strict=True
    ):
        if variable.kind == "f":
            lines += [f"{name} is in {printable(variable.unit)}."] * bool(variable.unit)
            continue
        clock = f"of the {variable.calendar} calendar" if variable.calendar else "UTC"
        since = f" since 1970-01-01 {clock}" if variable.kind == "M" else ""
        lines.append(f"{name} counts {unit_words(variable.time_unit)}{since}.")
    return lines


def _omitted(fit: _core.Fit) -> list[str]:
    counts = fit.omitted()
    causes = zip(counts, ("a missing value", "a zero weight"), strict=True)
    listed = " and ".join(f"{count} with {cause}" for count, cause in causes if count)
    rows = "1 row was" if sum(counts) == 1 else f"{sum(counts)} rows were"
    return [f"{rows} left out: {listed}."] if listed else []


def _estimates(fit: _core.Fit, noise_dof: float, level: float) -> list[str]:
    """Of the terms that are in no smooth."""
    in_smooths = [terms for *_, terms in fit.smooths()]
    hidden = {j for terms in in_smooths for j in terms}
    if [] in in_smooths or len(hidden) == len(fit.coef()):
        return []
    shown = [j for j in range(len(fit.coef())) if j not in hidden]
    coef, stderr, adjusted, names = (
        fit.coef()[shown],
        fit.stderr()[shown],
        fit.adjusted(),
        _term_names(fit),
    )
    rows = [[names[j], f"{c:.10g}"] for j, c in zip(shown, coef, strict=True)]
    if reason := why_no_errors(adjusted):
        return [*table([["term", "estimate"], *rows]), "", f"{reason.capitalize()}."]
    with np.errstate(all="ignore"):
        t = coef / stderr
    factor = _core.critical_value(level, noise_dof)
    for row, c, s, z, p in zip(rows, coef, stderr, t, _core.two_sided_p(t, noise_dof), strict=True):
        tests = [f"{s:.6g}", f"{z:.4g}", f"{p:.3g}", span(c - factor * s, c + factor * s)]
        is_fixed = s == 0 and adjusted.points + adjusted.fixed
        row.extend(
            ["dropped" if np.isnan(c) else "fixed", "", "", ""]
            if is_fixed or np.isnan(c)
            else tests
        )
    header = ["term", "estimate", "std error", "z" if noise_dof == math.inf else "t", "p"]
    return table([[*header, f"{100 * level:g}% interval"], *rows])


def _smooths(fit: _core.Fit) -> list[str]:
    rows = [
        [printable(name), f"{edf:.2f}", ", ".join(f"{each:.6g}" for each in lam)]
        for name, edf, lam, _ in fit.smooths()
    ]
    return table([["smooth", "edf", "lam"], *rows]) if rows else []


def _dof(fit: _core.Fit) -> str:
    return f"{fit.residual_dof():.2f}".removesuffix(".00") + " degrees of freedom"


def _chi_squared(fit: _core.Fit) -> list[str]:
    if math.isnan(chance := fit.chi2_p()):
        return []
    lines = [f"χ² {fit.chi2():.6g} on {_dof(fit)}, p {chance:.3g}"]
    if chance < _IMPLAUSIBLE:
        lines.append(
            f"The rows scatter {fit.residual_sd():.3g} times as much as their uncertainties say, "
            "so the model or the uncertainties cannot be right, nor can the standard errors."
        )
    elif chance > 1 - _IMPLAUSIBLE:
        lines.append(
            "The rows scatter far less than their uncertainties say: these are too large, or "
            "correlated."
        )
    return lines


def summarize(fit: _core.Fit, model: str, noise_dof: float, level: float) -> Summary:
    weighting = {None: "", "weights": ", weighted", "sigma": ", with known sigma"}[fit.weighting()]
    smooths = _smooths(fit)
    paragraphs = [
        [*([] if smooths else _equations(fit)), *_units(fit)],
        _estimates(fit, noise_dof, level),
        smooths,
    ]
    lines = [
        ", ".join([f"{model} on {fit.n()} rows{weighting}", *describe(fit.adjusted())]),
        *_omitted(fit),
        *(line for paragraph in paragraphs if paragraph for line in ["", *paragraph]),
        "",
        f"R² {fit.r2():.6g}, residual sd {fit.residual_sd():.6g} on {_dof(fit)}",
        *_chi_squared(fit),
        f"{fit.digits():.1f} correct digits, by method {fit.method()!r}",
    ]
    if fit.adjusted().robust:
        count = fit.adjusted().downweighted
        lines.append(
            f"Rows left with under half their weight: {count}. robust_weights shows which."
        )
    if not fit.rss_is_resolved():
        lines.append(
            f"The residuals are unresolved: rss is {fit.rss():.3g} ± {fit.rss_error():.3g}."
        )
    return Summary("\n".join(lines))
