"""The command's options."""

import argparse
from collections.abc import Sequence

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


def _add_fit_options(fit: argparse.ArgumentParser) -> None:
    fit.add_argument("file", help="CSV, TSV, aligned text, Parquet or xlsx; - is standard input")

    add = fit.add_argument_group("columns, by name or by number from 1").add_argument
    add("-x", action="extend", nargs="+", default=[], metavar="COLUMN", help="the inputs")
    add("-y", metavar="COLUMN", help="what to predict; two columns need neither -x nor -y")
    add("--weights", metavar="COLUMN", help="relative weights of the squared residuals")
    add("--sigma", metavar="COLUMN", help="known standard deviations of y")
    add("--by", metavar="COLUMN", help="make one fit for each value in this column")

    add = fit.add_argument_group("the fit").add_argument
    add("--degree", type=int, metavar="N", help="by default, chosen from 0 to 10 by leave-one-out")
    add("--omit-missing", action="store_true", help="leave out rows with an empty or NA cell")
    add(
        "--time-unit",
        choices=["ns", "us", "ms", "s", "m", "h", "D", "W", "Y"],
        help="what dates count in (default: s)",
    )

    add = fit.add_argument_group("output").add_argument
    points = "where to predict; a point of several inputs is written 1.5,20"
    add("--predict", action="extend", nargs="+", default=[], metavar="X", help=points)
    add("--level", type=_level, default=0.95, help="of the intervals (default: 0.95)")
    add("--plot", metavar="FILE", help="save a picture, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print one JSON object, at full precision")

    add = fit.add_argument_group("for what a file leaves ambiguous").add_argument
    add("--decimal", choices=".,", metavar="{. or ,}", help="the decimal mark")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="of dates such as 03/04/2024")
    add("--delimiter", type=_delimiter, help="one character, tab or space")
    add("--encoding", help="such as cp1250 (default: UTF-8, UTF-16 or Windows-1252)")
    add("--sheet", metavar="NAME", help="which sheet of a workbook")


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("leastwise", description="Least squares, to every digit.")
    parser.add_argument("--version", action="version", version=build_info()["version"])
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="forecast the US census, and fit a surface")
    about = "fit a polynomial to columns of a file"
    _add_fit_options(commands.add_parser("fit", help=about, description=about.capitalize() + "."))
    arguments = parser.parse_args(words)
    if arguments.command == "fit" and None not in (arguments.weights, arguments.sigma):
        parser.error("give --weights or --sigma, not both")
    return arguments
