"""The command's options."""

import argparse
import math
import re
from collections.abc import Sequence
from typing import Any

from leastwise import build_info


def _level(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"must lie between 0 and 1, as 0.95 does, got {text}")
    return float(text)


def _delimiter(text: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError(f"must be one character, tab or space, got {text!r}")
    return delimiter


def _header(text: str) -> int:
    """Zero for none."""
    if text != "none" and not (text.isdecimal() and int(text) <= 100_000):
        raise argparse.ArgumentTypeError(
            f"must be a row's number up to 100000, or none, got {text!r}"
        )
    return 0 if text == "none" else int(text)


def _rows(text: str) -> tuple[int | None, int | None]:
    found = re.fullmatch("([1-9][0-9]*)?[-:]([1-9][0-9]*)?", text)
    first, last = (int(end) if end else None for end in (found.groups() if found else ("", "")))
    if not found or (first and last and first > last):
        raise argparse.ArgumentTypeError(f"must be FIRST:LAST, counted from 1, got {text!r}")
    return first, last


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be positive, got {text}")
    return float(text)


def _add_fit_options(fit: argparse.ArgumentParser) -> None:
    fit.add_argument("file", help="CSV, TSV, aligned text, Parquet or xlsx; - is standard input")

    # Before Python 3.14, argparse takes -1e30 and -1,2 for options.
    fit._negative_number_matcher = re.compile(r"-\.?[0-9]")
    several: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}

    add = fit.add_argument_group("columns, by name or by number from 1").add_argument
    add("-x", **several, metavar="COLUMN", help="the inputs")
    add("-y", metavar="COLUMN", help="what to predict; two columns need neither -x nor -y")
    add("--weights", metavar="COLUMN", help="relative weights of the squared residuals")
    add("--sigma", metavar="COLUMN", help="known standard deviations of y")
    add("--by", metavar="COLUMN", help="make one fit for each value in this column")
    add("--cluster", metavar="COLUMN", help="errors may be correlated within each of its values")
    add("--absorb", **several, metavar="COLUMN", help="take out a fixed effect of each value")

    add = fit.add_argument_group("the fit").add_argument
    add("--formula", help='in place of -x and -y, such as "log(wage) ~ educ + C(job) * age"')
    add("--degree", type=int, metavar="N", help="by default, chosen from 0 to 10 by leave-one-out")
    add("--spline", **several, metavar="KNOT", help="a spline on these breakpoints, or on so many")
    smooth = (
        "a smoothing spline, or one for each input; on so many knots or these, if any are given"
    )
    add("--smooth", nargs="*", metavar="KNOT", help=smooth)
    add("--lam", type=float, help="the strength of --smooth (default: chosen from the data)")
    add("--season", **several, metavar="PERIOD", help="add waves, such as 12, 24h or 1Y")
    add("--harmonics", type=int, default=1, metavar="K", help="of each season (default: 1)")
    add("--through", **several, metavar="X,Y", help="points that the curve must pass through")
    kinds = ["bisquare", "huber"]
    add("--robust", nargs="?", const=kinds[0], choices=kinds, help="down-weight outliers")
    add("--cov-type", choices=["HC0", "HC1", "HC2", "HC3", "HAC"], help="robust standard errors")
    add("--lags", type=int, metavar="L", help="how many rows apart HAC lets errors correlate")
    add("--sigma-value", type=_positive, metavar="S", help="the standard deviation of every y")
    add("--omit-missing", action="store_true", help="leave out rows with an empty or NA cell")
    add(
        "--time-unit",
        choices=["ns", "us", "ms", "s", "m", "h", "D", "W", "Y"],
        help="what dates count in (default: s)",
    )

    add = fit.add_argument_group("output").add_argument
    points = "where to predict; a point of several inputs is written 1.5,20"
    add("--predict", **several, metavar="X", help=points)
    add("--inverse", **several, metavar="Y", help="find the x of each of these readings")
    add("--within", nargs=2, metavar=("A", "B"), help="the range in which --inverse seeks")
    add("--to-c", metavar="NAME", help="print the curve as a C function, or save it as NAME.c")
    add("--level", type=_level, default=0.95, help="of the intervals (default: 0.95)")
    add("--plot", metavar="FILE", help="save a picture, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print one JSON object, at full precision")

    add = fit.add_argument_group("for what a file leaves ambiguous").add_argument
    add(
        "--missing", **several, metavar="VALUE", help="leave out rows with this gap marker; or none"
    )
    add("--header", type=_header, metavar="ROW", help="the row that names the columns, or none")
    add("--rows", type=_rows, default=(None, None), metavar="FIRST:LAST", help="where the data are")
    add("--first-year", type=int, metavar="YEAR", help="the earliest that two digits can mean")
    add("--midnight", choices=["next-day", "same-day"], help="where a clock goes back")
    add("--decimal", choices=".,", metavar="{. or ,}", help="the decimal mark")
    add("--date-order", choices=["dmy", "mdy", "ymd", "none"], help="of dates such as 03/04/2024")
    add("--delimiter", type=_delimiter, help="one character, tab or space")
    add("--encoding", help="such as cp1250 (default: UTF-8, UTF-16 or Windows-1252)")
    add("--sheet", metavar="NAME", help="which sheet of a workbook")


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("leastwise", description="Least squares, to every digit.")
    parser.add_argument("--version", action="version", version=build_info()["version"])
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="forecast the US census, and fit a surface")
    about = "fit a curve or a surface to columns of a file"
    _add_fit_options(commands.add_parser("fit", help=about, description=about.capitalize() + "."))
    arguments = parser.parse_args(words)
    given = [getattr(arguments, name, None) for name in ("weights", "sigma", "sigma_value")]
    if given.count(None) < 2:
        parser.error("give only one of --weights, --sigma and --sigma-value")
    is_smooth = getattr(arguments, "smooth", None) is not None
    if is_smooth and (arguments.formula or arguments.spline or arguments.degree is not None):
        parser.error("give only one of --smooth, --spline, --degree and --formula")
    if getattr(arguments, "lam", None) is not None and not is_smooth:
        parser.error("--lam is the strength of --smooth")
    for name in ("x", "y", "degree", "spline", "season"):
        if getattr(arguments, "formula", None) and getattr(arguments, name) not in (None, []):
            parser.error(f"--formula gives the columns and terms, so it takes no option for {name}")
    return arguments
