"""Preambles, headers, notes, gap markers and summary rows. The samples are made up."""

import bz2
import datetime
import gzip
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leastwise._cli.io import csv as text

pytestmark = pytest.mark.once

X, Y = [1, 2, 3, 4, 5, 6], [2.5, 3.5, 6.5, 7.5, 10.5, 11.5]
SLOPE = pytest.approx(67 / 35, rel=1e-14)


def rows(shape="{},{}\n", part=slice(None)):
    return "".join(shape.format(*pair) for pair in [*zip(X, Y, strict=True)][part])


ALIGNED, TOP, REST = rows("{} {}\n"), rows(part=slice(2)), rows(part=slice(2, None))
NAMED = {
    "numbers above": "Probe at 3.5 m, 12 kHz\nGain 2 4\n\nload strain\n" + ALIGNED,
    "settings": "Model,K7\nSpan,0,50\nSamples,6\n\nload,strain\n" + rows(),
    "settings just above": "Model,K7\nSamples,6\nload,strain\n" + rows(),
    "a small table above": "gain,offset\n1.5,0.25\n\nload,strain\n" + rows(),
    "another separator": "a;1;2\nb;3;4\nLimits: 0 5\nload\tstrain\n" + rows("{}\t{}\n"),
    "many settings": "key,1\n" * 200 + "load,strain\n" + rows(),
    **{
        f"comments with {mark}": f"{mark} rig 2, run 5\nload,strain\n{TOP}{mark} paused, 5\n{REST}"
        for mark in ("#", "%", "//", "!", ";")
    },
    "a row commented out": f"load,strain\n{TOP}#2.5,99\n{REST}",
    "a header in a comment": "% Results of the second run\n%\n% load strain\n%\n" + ALIGNED,
    "two headers in comments": "#load strain\n#kN mm\n" + ALIGNED,
    "remarks at the ends of rows": "load strain\n" + rows("{} {} # ok\n"),
    "units": "load,strain\nkN,mm/m\n" + rows(),
    "units in brackets": "Rig,Seven\nload,strain\n[kN],(percent)\n" + rows(),
    "no units": "load,strain\n-,-\n" + rows(),
    "remarks": "load,strain,remark\n" + rows("{},{},fine\n"),
    "units for some": "load   strain\n       mm\n" + rows("{}   {}\n"),
    "formats": "# notes\nload\tstrain\n5n\t14n\n" + rows("{}\t{}\n"),
    "a marker line": "load,strain\n>>> data <<<\n" + rows(),
    "rules": f"====\nload strain\n---- ------\n{ALIGNED}-----------\n",
    "markdown": "| load | strain |\n|---:|:---:|\n" + rows("| {} | {} |\n"),
    "a repeated header": f"load,strain\n{TOP}load,strain\n{REST}",
    "joined files": f"Rig 2\nload,strain\nkN,mm\n{TOP}\n\ufeffRig 2\nload,strain\nkN,mm\n{REST}",
    "row names": '"load" "strain"\n' + rows('"1{0}" {0} {1}\n'),
    "row names and commas": '"load","strain"\n' + rows('"{0}",{0},{1}\n'),
    "row names in words": "load\tstrain\n" + rows("car {0}x\t{0}\t{1}\n"),
    "notes": f"load strain\n{ALIGNED}\n2 of the 6 rows were redone\nScale: 10\n",
    "notes with commas": f'load,strain\n{rows()}Source: rig 2, bay 7, "north\nPoints,6\n',
    "a mean in the column of x": f"load,strain\n{rows()}Mittel,7\n",
    "an end mark": f"load,strain\n{rows()}\x1a",
    "stars and dashes": f"load,strain\n{TOP}9,***\n8,---\n{REST}7,*****\n",
    "gzip": gzip.compress(b"load,strain\n" + rows().encode()),
    "bzip2": bz2.compress(b"load,strain\n" + rows().encode()),
}


@pytest.mark.parametrize("named", [[], ["-x", "load", "-y", "strain"]], ids=["unnamed", "named"])
@pytest.mark.parametrize("block", [2**22, 16])
@pytest.mark.parametrize("form", NAMED)
def test_the_table_is_found(command, monkeypatch, form, block, named):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    found = command.json(NAMED[form], "--degree", 1, "--omit-missing", *named)
    assert (found["x"], found["y"], found["n"], found["coef"][1]) == (["load"], "strain", 6, SLOPE)


@pytest.mark.parametrize(
    "content",
    [
        "# Strain record\n" + ALIGNED,
        "# load cell\n# values are means of three\n" + ALIGNED,
        "Measured on the north rig, in March.\n" + rows(),
        "6\n" + ALIGNED,
        "Gain,2\nSamples,6\n" + rows(),
        "Span 0 50\n\n" + ALIGNED,
    ],
)
def test_prose_names_no_columns(command, content):
    found = command.json(content, "--degree", 1)
    assert (found["x"], found["n"], found["coef"][1]) == (["column1"], 6, SLOPE)


@pytest.mark.parametrize(
    ("content", "row"),
    [
        (f"x,y\n{TOP}sensor,lost\n{REST}", 4),
        (f"x,y\n1,2.5\nsensor,lost\n{REST}", 3),
        (f"x,y\n{TOP}\nrestarted\n{REST}", 5),
        (f"x y\n1 2.5\n2 3.5 7\n{ALIGNED}", 3),
        (f"{TOP}restarted\n{REST}", 3),
        (f"x,y\nabc,1\n{rows()}", 2),
        (f"x,y\n{rows()}7,oops\n", 8),
        (f"x,y\n{rows()}l7,12\n", 8),
        (f"x y\n{ALIGNED}7 12.5 provisional\n", 8),
        (f"x,y\n{rows()}\nu,v\n{rows()}", 9),
        ("x,y\n" + rows().replace(".", ","), 2),
    ],
)
def test_a_row_of_another_shape_among_the_data_is_named(command, content, row):
    assert f"row {row}" in command.error(content), content


def test_a_header_and_rows_can_be_given(command):
    content = f"x,y\n{rows('{1},{0}' + chr(10))}\nu,v\n{rows()}\n"
    for options in (["--header", 9], ["--rows", "10:"], ["-x", "u", "-y", "v"]):
        found = command.json(content, "--degree", 1, *options)
        assert (found["x"], found["coef"][1]) == (["u"], SLOPE)
    found = command.json(content, "--rows", "3:5", "--degree", 1)
    assert (found["x"], found["n"]) == (["x"], 3)
    long = "x,y\n" + "".join(f"{k},{k * k}\n" for k in range(3000))
    found = command.json(long, "--rows", "2002:2003", "--degree", 1)
    assert (found["x"], found["coef"][1]) == (["x"], 4001)


def test_headers_that_are_numbers(command):
    years = "land,1995,2005\n" + rows("L,{},{}\n")
    depths = "cm,10,20\n" + rows("{0},{0},{1}\n")
    numbered = ",0,1\n" + rows("{0},{0},{1}\n")
    for content, options in [
        (years, ["-x", 1995, "-y", 2005]),
        (years, ["-x", 2, "-y", 3, "--header", 1]),
        ("Yields\n\n" + years, ["-x", 1995, "-y", 2005]),
        (depths, ["-x", "cm", "-y", 20]),
        (depths, ["-x", 1, "-y", 3]),
        (numbered, ["-x", 0, "-y", 1]),
    ]:
        assert command.json(content, "--degree", 1, *options)["coef"][1] == SLOPE
    for content in (
        years,
        "site,400,500\n" + rows("L,{},{}\n"),
        "0,1\n" + rows("-{1},{0}.5\n")[::1] + "3.5,2.5\n",
    ):
        assert "--header 1, or --header none" in command.error(content, "-x", 2, "-y", 1)
    assert command.json(years, "-x", 2, "-y", 3, "--header", "none", "--degree", 1)["n"] == 7
    for first in ("0,0\n", "0,1\n", "1000,2000\n"):
        part = slice(None, None, -1 if first[0] == "1" else 1)
        assert command.json(first + rows(part=part), "--degree", 1)["n"] == 7


@pytest.mark.parametrize("block", [2**22, 16])
@pytest.mark.parametrize(
    "markers",
    [["-99.99"], ["-999"], ["9999"], ["-9999.0", "-999"], ["-200"] * 2, ["-1"] * 3, ["1e30"]],
)
def test_a_gap_marker_stops_the_fit(command, monkeypatch, markers, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    level = 30 * (markers[0] == "-1")
    content = (
        "x,y\n"
        + "".join(f"2,{m}\n" for m in markers)
        + "".join(f"{x},{y + level}\n" for x, y in zip(X, Y, strict=True))
    )
    assert "row 2, column 'y'" in command.error(content, "--omit-missing")
    assert "--missing none" in command.messages
    found = command.json(content, "--degree", 1, "--missing", *markers)
    assert (found["omitted"], found["coef"][1]) == (len(markers), SLOPE)
    assert command.json(content, "--missing", "none")["n"] == 6 + len(markers)


def test_a_marker_can_be_a_word(command):
    assert command.json(f"x,y\n{TOP}9,n.d.\n{REST}", "--missing", "n.d.")["n"] == 6


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.repeat([0, 1, 10, 100, 1000], 3), np.repeat([0, 2, 21, 205, 1990], 3)),
        (np.repeat([1, 2, 5, 10, 100], 2), np.arange(10)),
        (np.arange(8), [0, 0, 0, 500, 501, 502, 503, 504]),
        (np.arange(90, 100), np.arange(990, 1000)),
        (np.tile([-1, 1], 4), np.arange(8)),
        (np.arange(7), [1, 2, 3, 4, 5, 6, 5000]),
    ],
)
def test_ordinary_extremes_are_data(command, x, y):
    content = "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True))
    assert command.json(content, "--degree", 1)["n"] == len(x)


@pytest.mark.parametrize("block", [2**22, 16])
@pytest.mark.parametrize(
    "summary",
    [
        "Total,21,42\n",
        "合計,21,42\n\n# end\n",
        "Moyenne,3.5,7\nÉcart,1.87,3.62\n",
        "Summe,3.5,42\n",
        "Kleinster,1,2.5\nMittel,3.5,7.0\n",
        "\nMax,6,11.5\n",
    ],
)
def test_summary_rows_stop_the_fit(command, monkeypatch, summary, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    content, last = "id,x,y\n" + rows("S{0},{0},{1}\n") + summary, 7 + summary.startswith("\n")
    assert f"--rows :{last} to stop" in command.error(content, "-x", "x", "-y", "y")
    found = command.json(content, "-x", "x", "-y", "y", "--degree", 1, "--rows", f":{last}")
    assert found["coef"][1] == SLOPE


def test_a_last_row_like_the_others_is_data(command):
    assert (
        command.json("id,x,y\n" + rows("S{0},{0},{1}\n") + "S7,3.5,7\n", "-x", "x", "-y", "y")["n"]
        == 7
    )
    assert "row 8" in command.error(f"x,y\n{rows()}21,42\n")


def test_clock_times(command):
    for shape in ("10:0{}:00,{}\n", "10:0{},{}\n", "1:0{} PM,{}\n", "0{}:00.0,{}\n"):
        assert (
            command.json("t,y\n" + rows(shape), "--degree", 1, "--time-unit", "m")["coef"][1]
            == SLOPE
        )
    night = "t,y\n23:58,0\n23:59,1\n00:00,2\n00:01,3\n"
    assert "row 4, column 't': the clock goes back" in command.error(night)
    found = command.json(
        night,
        "--midnight",
        "next-day",
        "--time-unit",
        "m",
        "--predict",
        "23:59:30",
        "--plot",
        command.folder / "a.png",
    )
    assert (found["coef"][1], found["predictions"][0]["y"]) == (1, 1.5)


def test_dates_as_numbers_and_short_years(command):
    days = np.datetime64("2023-12-28") + np.array(X)
    for after in ("", "12", "1230", "123059"):
        content = "t,y\n" + "".join(
            f"{d.item():%Y%m%d}{after},{y}\n" for d, y in zip(days, Y, strict=True)
        )
        assert command.json(content, "--degree", 1, "--time-unit", "D")["coef"][1] == SLOPE
    assert command.json(content, "--degree", 1, "--date-order", "none")["coef"][1] < 1e-6
    wrapping = "t,y\n" + "".join(f"1-Jul-{65 + x},{y}\n" for x, y in zip(X, Y, strict=True))
    assert "--first-year" in command.error(wrapping)
    found = command.json(wrapping, "--first-year", 1950, "--degree", 1, "--time-unit", "Y")
    assert found["coef"][1] == pytest.approx(67 / 35, rel=1e-3)
    assert command.json("t,y\n1-Jul-98,1\n1-Jul-99,2\n1-Jul-00,3\n", "--degree", 1)["r2"] > 0.999


def test_text_is_read_as_it_was_written(command):
    for encoding, name in [("utf-8", "NO₂"), ("utf-8", "µg"), ("utf-16", "NO₂"), ("cp1252", "°C")]:
        assert command.json(f"x,{name}\n{rows()}".encode(encoding))["y"] == name
    content = "g,x,y\n" + rows("Zoë,{},{}\n", slice(3)) + rows("Zoe\u0308,{},{}\n", slice(3, None))
    assert [group["n"] for group in command.json(content, "--by", "g")["groups"]] == [6]


def test_names_stay_text(command):
    assert command.run("T-T0,y\n" + rows(), "--degree", 2) == 0
    assert "*`T-T0`^2" in command.output
    assert command.json("1,y\n" + rows(), "--header", 1, "--degree", 1)["names"] == ["1", "`1`"]
    picture, content = command.folder / "a.svg", "g,a\x1b[2J,b\x07\n" + rows("k\x1b,{},{}\n")
    assert command.run(content, "--by", "g", "--predict", 2, "--inverse", 5, "--plot", picture) == 0
    assert "a\\x1b[2J" in command.output
    assert (command.output + command.messages).replace("\n", "").isprintable()
    ElementTree.parse(picture)


def test_the_cells_of_a_workbook(command):
    book, path = openpyxl.Workbook(), command.folder / "book.xlsx"
    for row in [
        ["x", "y", "t"],
        *([x + 0.125, y, datetime.time(9, x)] for x, y in zip(X, Y, strict=True)),
    ]:
        book.active.append(row)
    book.active["B3"] = "3,5"
    book.save(path)
    for options in (["-x", "x", "--decimal", ","], ["-x", "x"], ["-x", "t", "--time-unit", "m"]):
        assert command.json(path, "-y", "y", "--degree", 1, *options)["coef"][1] == SLOPE
    for cell, message in [("#REF!", "'#REF!' is not a number"), ("=A7+1", "no stored value")]:
        book.active["A8"] = book.active["B8"] = cell
        book.save(path)
        assert "row 8" in command.error(path, "-x", "x", "-y", "y", "--omit-missing")
        assert message in command.messages


def test_parquet_from_pandas_and_spark(command):
    path = command.folder / "table"
    for index in (pd.Index(np.array(X, float), name="year"), pd.RangeIndex(1, 7, name="year")):
        pd.DataFrame({"level": Y}, index).to_parquet(path)
        found = command.json(path, "--degree", 1)
        assert (found["x"], found["coef"][1]) == (["year"], SLOPE)
    assert command.json(path, "--rows", "2:3", "--degree", 1)["coef"] == [-2.5, 3]
    days = (np.datetime64("1500-01-01") + np.array(X)).astype("M8[us]")
    pq.write_table(pa.table({"t": days, "y": Y}), path, use_deprecated_int96_timestamps=True)
    found = command.json(path, "--degree", 1, "--predict", "1500-01-04 12:00")
    assert found["predictions"][0]["y"] == 7
