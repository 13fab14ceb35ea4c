"""Files as people save them give the clean file's result, or a message that names the cause."""

import datetime
import decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import leastwise as lw
from leastwise._cli.io import csv as text
from tests import exact

pytestmark = pytest.mark.once

YEAR, POP = lw.datasets.census()
TRUTH = exact.polynomial_fit(YEAR, POP, 2).coef


def lines(shape, header="year,pop\n"):
    return header + "".join(shape.format(int(a), b) for a, b in zip(YEAR, POP, strict=True))


CLEAN = lines("{},{}\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "three decimal commas": lines("{};{:.3f}\n", "year;pop\n").replace(".", ","),
    "quoted decimal commas": lines('{};"{}"\n').replace(".", ",").replace(";", ","),
    "tabs with decimal commas": GERMAN.replace(";", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "everything": "\ufeffZensus, USA\r\n;\r\n" + GERMAN.upper().replace("\n", "\r\n;\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "old line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": ("Bevölkerung – 10⁶\n".replace("⁶", "°") + GERMAN).encode("cp1252"),
    "titles": 'The 5" census, 1790 to 1990\n"Source,\n\n' + CLEAN,
    "details": "Station,42\nExported,2024-01-02\n\n" + CLEAN,
    "comments": "# made, by hand\n#1790,1\n" + CLEAN.replace("1900,", "# a note\n1900,"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,\n"),
    "spaces": lines(" {} , {} \n", " Year ,  POP \n"),
    "quotes": lines('"{}", "{}" \n', '"year", "pop"\n'),
    "last separator": lines("{},{},\n", "year,pop,\n"),
    "aligned": lines("  {:>6} {:>9}\n", "    year       pop\n"),
    "aligned, decimal commas": lines("{}   {}\n", "year   pop\n").replace(".", ","),
    "savetxt": lines("{:.18e} {:.18e}\n", "# year pop\n"),
    "fortran": lines("{:+.6E} {:+.6E}\n", "year pop\n").replace("E", "D"),
    "index": lines("7,{},{}\n", ",year,pop\n"),
    "thousands": lines('"{:,.1f}",{}\n'),
    "spaced thousands": lines("{:_};{}\n", "year;pop\n").replace("_", "\u00a0"),
}


@pytest.mark.parametrize("named", [[], ["-x", "year", "-y", "pop"]], ids=["unnamed", "named"])
@pytest.mark.parametrize("block", [2**22, 40])
@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_gives_the_clean_result(command, monkeypatch, form, block, named):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    found = command.json(SAVED[form], *named)
    assert found["n"] == 21
    assert exact.digits(found["coef"], TRUTH) >= 15


@pytest.mark.parametrize("block", [2**22, 40])
@pytest.mark.parametrize(
    "content",
    [
        lines('{},{},"two\nlines, 5"" long"\n', "year,pop,note\n"),
        lines('{},{},5" pipe\n', "year,pop,note\n"),
        lines("{},{}\n", "year,pop,note\n"),
        lines("#12,{},{}\n", "id,year,pop\n"),
        lines("New York   {}   {}\n", "the place   year   pop\n"),
        lines('"New York" {} {}\n', "place year pop\n"),
        lines("{},{},1,2\n", "year,pop,2020,2021\n"),
    ],
)
def test_other_columns_do_no_harm(command, monkeypatch, content, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    assert exact.digits(command.json(content, "-x", "year", "-y", "pop")["coef"], TRUTH) >= 15


def test_a_file_without_a_header_keeps_its_first_row(command):
    assert command.json(lines("{} {}\n", "Census\n"))["n"] == 21
    assert command.json("1,2,9\n2,4,9\n3,6,9\n", "-x", 1, "-y", 2)["coef"] == [0, 2]
    assert "row 1, column 'column2': 'abc'" in command.error("1780,abc\n" + lines("{},{}\n", ""))


@pytest.mark.parametrize("block", [2**22, 40])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1900,7b", "row 15, column 'pop': '7b' is not a number"),
        ("1900,#DIV/0!", "row 15, column 'pop': '#DIV/0!' is not a number"),
        ("#N/A,76", "row 15, column 'year': '#N/A' is missing; --omit-missing"),
        ("1900,", "row 15, column 'pop': the value is missing"),
        ("1900,NaN", "row 15, column 'pop': 'NaN' is missing"),
        ("1900,1e999", "row 15, column 'pop': '1e999' is not finite"),
        ('1900,"76,5"', "row 15, column 'pop': '76,5' is not a number where the decimal mark"),
        ('1900,"76,500"', "row 15, column 'pop': '76,500' is ambiguous"),
        ("1900,76,5", "row 15 has 3 cells where the table has 2"),
        ('1900,"76', "row 15 has a quote"),
        ("lost,signal", "row 15, column 'year': 'lost' is not a number"),
    ],
)
def test_a_bad_cell_is_named(command, monkeypatch, row, message, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    assert message in command.error("Title\n\n" + CLEAN.replace("1900,76.0", row))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("x\n1\n2\n", "too few columns"),
        ("a,b,c\n1,2,3\n", "its columns are 'a', 'b', 'c'"),
        ("x,y\n1,bad\n2,3\n3,4\n", "row 2, column 'y': 'bad'"),
        ("x,y\nn/a,n/a\n2,3\n3,4\n", "row 2, column 'x': 'n/a' is missing"),
        ("x y\n1 2\n3\n4 5\n", "row 3 has 1 cells"),
        (bytes(range(256)), "text"),
        (b"PAR1 and no more", "cannot be read"),
        (b"PK\x03\x04 and no more", "cannot be read"),
    ],
)
def test_a_file_that_is_no_table(command, content, message):
    assert message in command.error(content)


@pytest.mark.parametrize(
    ("content", "slopes"),
    [
        ('x,y\n1,"1,234"\n2,"2,468"\n', (1234, 1.234)),
        ("x\ty\n1\t1,234\n2\t2,468\n", (1234, 1.234)),
        ("x;y\n1;1.234\n2;2.468\n", (1.234, 1234)),
    ],
)
def test_an_ambiguous_number_names_its_option(command, content, slopes):
    assert "row 2, column 'y'" in command.error(content)
    assert "--decimal" in command.messages
    for mark, slope in zip(".,", slopes, strict=True):
        assert command.json(content, "--degree", 1, "--decimal", mark)["coef"] == [0, slope]


START = datetime.datetime(2024, 3, 4)


def dated(shape, days=(0, 1, 20, 45.5)):
    rows = (f'"{START + datetime.timedelta(day):{shape}}",{2 * day}\n' for day in days)
    return "when,y\n" + "".join(rows)


@pytest.mark.parametrize("block", [2**22, 800])
@pytest.mark.parametrize(
    "shape",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %H:%M UTC",
        "%Y-%m-%d %H:30+00:30",
    ],
)
def test_dates(command, monkeypatch, shape, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    content = dated(shape, np.arange(60) * 10.5)
    found = command.json(content, "--time-unit", "D", "--predict", "2024-03-14")
    assert found["coef"] == [-2 * (START - datetime.datetime(1970, 1, 1)).days, 2]
    assert found["predictions"][0]["y"] == 20


def test_ambiguous_and_impossible_dates(command):
    content = dated("%d/%m/%Y", (0, 1, 2))
    assert "row 2, column 'when': '04/03/2024' is ambiguous" in command.error(content)
    assert "--date-order" in command.messages
    assert command.json(content, "--date-order", "dmy", "--time-unit", "D")["coef"][1] == 2
    assert "--date-order" in command.error(dated("%d/%m/%y"))
    iso = dated("%Y-%m-%d")
    assert "row 6, column 'when': '2023-02-29' is not" in command.error(iso + "2023-02-29,1\n")
    assert "row 6" in command.error(iso + "2024-05-01T00:00Z,1\n")
    assert "zone" in command.messages


def test_nanoseconds_keep_their_bits(command):
    content = "t,y\n" + "".join(f"{1_700_000_000_000_000_001 + k},{3 * k}\n" for k in range(9))
    assert command.json(content, "--degree", 1)["coef"][1] == 3


def test_a_workbook(command):
    book, path = openpyxl.Workbook(), command.folder / "book.xlsx"
    for row in [[], ["Census"], [], [None, "Year ", "POP"]]:
        book.active.append(row)
    for year, pop in zip(YEAR, POP, strict=True):
        book.active.append(
            [None, year, pop * 2.0**-50 if year < 1990 else repr(float(pop * 2.0**-50))]
        )
    book.create_sheet("Notes", 0).append(["Read me"])
    book.active = book["Sheet"]
    book.save(path)
    assert exact.digits(command.json(path)["coef"], TRUTH * 2.0**-50) >= 12
    book.active["C9"] = "oops"
    other = book.create_sheet("Dates")
    for day in range(4):
        other.append([START + datetime.timedelta(day / 2), day])
    book.save(path)
    assert "--sheet one of 'Notes', 'Sheet', 'Dates'" in command.error(path)
    assert "row 9, column 'POP': 'oops'" in command.error(path, "--sheet", "sheet")
    assert command.json(path, "--sheet", "Dates", "--time-unit", "D")["coef"][1] == 2


@pytest.mark.parametrize(
    "x",
    [
        pa.array([0, 1, 2, None, 4], pa.int16()),
        pa.array([0, 1, 2, None, 4], pa.float32()),
        pa.array(["0", "1", "2", None, "4"]).dictionary_encode(),
        pa.array([*map(decimal.Decimal, "012"), None, decimal.Decimal(4)]),
        pa.array([0, 1, 2, None, 4], pa.timestamp("s", "Europe/Paris")),
    ],
    ids=lambda x: str(x.type),
)
def test_parquet(command, x):
    path = command.folder / "table"
    pq.write_table(pa.table({"x": x, "y": [1, 3, 5, 7, 9]}), path)
    assert "row 4, column 'x': the value is missing" in command.error(path)
    found = command.json(path, "--omit-missing")
    assert (found["coef"], found["n"], found["omitted"]) == ([1, 2], 4, 1)
    assert "omitted 1 row" in command.messages
