"""`leastwise fit`: from a file to an equation, predictions and a picture."""

import json
import warnings
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

import leastwise as lw
from leastwise._cli.file_source import Rows, groups
from leastwise._cli.io.files import opened
from leastwise._cli.io.messages import say
from leastwise._cli.io.patterns import BadCell
from leastwise._cli.io.reader import Chunk, Reader
from leastwise._cli.io.values import Column
from leastwise._cli.report import Points, Report

_MOST_PANELS = 36


def _points(options: Namespace, inputs: list[Column], are_times: list[bool]) -> Points:
    count = len(inputs)
    cells: list[str] = []
    for word in options.predict:
        values = word.split(",") if count > 1 else [word]
        if len(values) not in (1, count):
            raise ValueError(f"--predict needs {count} values for each point, got {word!r}")
        cells += values
    if len(cells) % count:
        raise ValueError(f"--predict needs {count} values for each point, got {len(cells)} in all")
    points = {}
    for k, column in enumerate(inputs[: len(cells)]):
        own = [cell.strip() for cell in cells[k::count]]
        try:
            points[column.name] = column.read_typed(pa.array(own), are_times[k])
        except BadCell as error:
            raise ValueError(f"--predict: {own[error.position]!r} {error}") from None
    return points


class _Job:
    def __init__(self, reader: Reader, options: Namespace) -> None:
        self._reader, self._options = reader, options
        self._inputs = reader.columns[: len(reader.roles.x)]
        self._names = [column.name for column in reader.columns[: len(self._inputs) + 1]]
        self._points: Points | None = None
        self.panels: dict[str, tuple[Report, list[Any]]] = {}

    def load(self, chunks: Iterable[Chunk]) -> Rows:
        rows = Rows(chunks, self._names, self._options.sigma is not None)
        if self._points is None:
            self._points = _points(self._options, self._inputs, rows.are_times)
        return rows

    def report(self, rows: Rows, title: str = "") -> Report:
        options = self._options
        found: lw.Fit | lw.Selection
        unit, degree = options.time_unit, options.degree
        if rows.are_held:
            ((x, y, weights, sigma),) = rows
            given = {"weights": weights, "sigma": sigma, "time_unit": unit}
            found = lw.select(x, y, **given) if degree is None else lw.fit(x, y, degree, **given)
        elif degree is None:
            found = lw.select_chunks(rows, time_unit=unit)
        else:
            found = lw.fit_chunks(rows, degree, time_unit=unit)
        best, choice = (found, None) if isinstance(found, lw.Fit) else (found.best, found)
        points = self._points or {}
        report = Report(best, choice, points, options.level, self._names, rows.are_weighted)
        if options.plot is not None:
            from leastwise._cli.plot import thinned  # slow to import

            self.panels[title] = report, thinned(report, rows)
        return report

    def group_reports(self) -> dict[str, Report | str]:
        """A group that cannot be fitted gets the reason, and spoils no other."""
        reports: dict[str, Report | str] = {}
        keys: list[str] = []
        for number, chunks in groups(self._reader):
            keys = keys or list(self._reader.keys)
            if self._options.plot is not None and len(keys) > _MOST_PANELS:
                raise ValueError(f"--plot draws at most {_MOST_PANELS} groups, not {len(keys)}")
            key, rows = keys[number], self.load(chunks)
            with warnings.catch_warnings(record=True) as caught:
                try:
                    reports[key] = self.report(rows, self.title(key))
                except ValueError as error:
                    reports[key] = str(error)
                    say("warning", f"{self.title(key)}: no fit: {error}")
            for warning in caught:
                say("warning", f"{self.title(key)}: {warning.message}")
        if all(isinstance(report, str) for report in reports.values()):
            raise ValueError("no group can be fitted")
        return {key: reports.get(key, "all of its rows were left out") for key in _in_order(keys)}

    def title(self, key: str) -> str:
        return f"{self._reader.columns[-1].name} = {key}"

    def heading(self) -> dict[str, Any]:
        options = self._options
        return {
            "x": self._names[:-1],
            "y": self._names[-1],
            "time_unit": options.time_unit or "s",
            "level": options.level,
            "omitted": self._reader.omitted,
        }


def _in_order(keys: list[str]) -> list[str]:
    try:
        return sorted(keys, key=float)
    except ValueError:
        return sorted(keys)


def _result(job: _Job, reader: Reader, as_json: bool) -> str | dict[str, Any]:
    if reader.roles.by is None:
        report = job.report(job.load(reader))
        return job.heading() | report.json() if as_json else report.text()
    reports = job.group_reports()
    if as_json:
        found = [
            {"key": key} | ({"error": report} if isinstance(report, str) else report.json())
            for key, report in reports.items()
        ]
        return job.heading() | {"by": reader.columns[-1].name, "groups": found}
    texts = (f"No fit: {r}" if isinstance(r, str) else r.text() for r in reports.values())
    titles = map(job.title, reports)
    return "\n\n".join(f"== {a} ==\n\n{b}" for a, b in zip(titles, texts, strict=True))


def fit(options: Namespace) -> None:
    if options.degree is not None:
        lw.Polynomial(options.degree)  # refuses a bad one before the file is read
    with opened(options) as table:
        reader = Reader(table, options)
        job = _Job(reader, options)
        result = _result(job, reader, options.json)
    if options.plot is not None:
        from leastwise._cli.plot import save

        save(options.plot, job.panels)
    print(result if isinstance(result, str) else json.dumps(result, allow_nan=False))
