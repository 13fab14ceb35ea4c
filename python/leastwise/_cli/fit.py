"""`leastwise fit`: from a file to an equation, predictions and a picture."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import leastwise as lw
from leastwise._cli.file_source import Rows, groups
from leastwise._cli.io.files import opened
from leastwise._cli.io.messages import say
from leastwise._cli.io.reader import Chunk, Reader
from leastwise._cli.report import Report
from leastwise._cli.request import Request
from leastwise.display import printable

_MOST_PANELS = 36


def _is_c_file(name: str) -> bool:
    return name.endswith((".c", ".h"))


class _Job:
    def __init__(self, reader: Reader, options: Namespace) -> None:
        self._reader, self._options = reader, options
        self._columns = reader.columns[: len(reader.roles.x) + 1]
        self._names = [column.name for column in self._columns]
        self._request: Request | None = None
        self.panels: dict[str, tuple[Report, list[Any]]] = {}
        self.sources: list[str] = []

    def load(self, chunks: Iterable[Chunk]) -> tuple[Rows, Request]:
        rows = Rows(chunks, self._names, self._options)
        self._request = self._request or Request(
            self._options, self._columns, rows.kinds, self._reader.roles
        )
        return rows, self._request

    def report(self, rows: Rows, request: Request, title: str = "") -> Report:
        options = self._options
        report = Report(*request.fit(rows), request, rows.are_weighted)
        if options.to_c is not None:
            name = Path(options.to_c).stem if _is_c_file(options.to_c) else options.to_c
            report.export(name + f"_{len(self.sources) + 1}" * bool(title))
            self.sources.append(report.source)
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
            key, loaded = keys[number], self.load(chunks)
            with warnings.catch_warnings(record=True) as caught:
                try:
                    reports[key] = self.report(*loaded, self.title(key))
                except ValueError as error:
                    reports[key] = str(error)
                    say("warning", f"{self.title(key)}: no fit: {error}")
            for warning in caught:
                say("warning", f"{self.title(key)}: {warning.message}")
        if all(isinstance(report, str) for report in reports.values()):
            raise ValueError("no group can be fitted")
        return {key: reports.get(key, "all of its rows were left out") for key in _in_order(keys)}

    def title(self, key: str) -> str:
        return printable(f"{self._reader.columns[-1].name} = {key}")

    def heading(self) -> dict[str, Any]:
        options = self._options
        return {
            "x": self._names[: -1 - self._reader.roles.is_cluster_apart],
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
        report = job.report(*job.load(reader))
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
    if options.to_c is not None and _is_c_file(options.to_c):
        Path(options.to_c).write_text("\n".join(job.sources), "utf-8")
    elif options.to_c is not None and not options.json:  # so that the output compiles
        print(result, file=sys.stderr)
        result = "\n".join(job.sources).rstrip()
    print(result if isinstance(result, str) else json.dumps(result, allow_nan=False))
