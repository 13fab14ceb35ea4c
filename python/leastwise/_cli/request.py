"""What the options ask of each fit, with their values read as the columns are."""

import re
from argparse import Namespace
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import leastwise as lw
from leastwise._cli.file_source import Rows
from leastwise._cli.io.columns import Roles
from leastwise._cli.io.labels import Labels
from leastwise._cli.io.patterns import BadCell
from leastwise._cli.io.values import Column

_MOST_DEGREE = 10
NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 60e9, "h": 3600e9, "D": 86400e9}
NANOSECONDS |= {"d": 86400e9, "W": 7 * 86400e9, "Y": 365.2425 * 86400e9, "y": 365.2425 * 86400e9}


class Request:
    def __init__(
        self,
        options: Namespace,
        columns: Sequence[Column | Labels],
        kinds: Sequence[str],
        roles: Roles,
    ) -> None:
        """The columns are those of `roles.x` and then y, and `kinds` are those of their dtypes."""
        name_at = {j: column.name for j, column in zip(roles.x, columns, strict=False)}
        self._labels = {column.name: column for column in columns if isinstance(column, Labels)}
        self._absorb = [name_at[j] for j in roles.absorb]
        self._cluster = None if roles.cluster is None else name_at[roles.cluster]
        kept = [*range(len(roles.x) - roles.is_cluster_apart), len(roles.x)]
        columns, kinds = [columns[k] for k in kept], [kinds[k] for k in kept]
        self.options, self._columns, self._kinds = options, columns, kinds
        self.names = [column.name for column in columns]
        self.has_labels = bool({*self._labels} & {*self.names})
        *inputs, y = range(len(columns))
        for name in ("spline", "season", "inverse", "to_c"):
            if len(inputs) - len(self._absorb) * (name in ("spline", "season")) > 1 and getattr(
                options, name
            ):
                raise ValueError(f"--{name.replace('_', '-')} needs one input, got {len(inputs)}")
        is_transformed = (
            options.formula and options.formula.partition("~")[0].strip(" `") != self.names[-1]
        )
        if options.plot and is_transformed:
            raise ValueError("--plot needs a response that is a plain column")
        self.points = dict(zip(self.names, self._typed("predict", inputs), strict=False))
        self.levels = next(iter(self._typed("inverse", [y])), np.empty(0))
        self.within = next(map(tuple, self._typed("within", [0])), None)
        self._through = [
            (tuple(x) if len(x) > 1 else x[0], y)
            for *x, y in zip(*self._typed("through", [*inputs, y]), strict=True)
        ]

    def fit(self, rows: Rows) -> tuple[lw.Fit, lw.Selection | None, dict[Any, int]]:
        """The fit, the choice that led to it if there was one, and each candidate's degree."""
        options, candidates = self.options, self._candidates(rows)
        given: dict[str, Any] = {"time_unit": options.time_unit, "through": self._through or None}
        is_open = options.degree is None and not options.spline and not self._absorb
        among = [*candidates] if options.season else None
        if not rows.are_held:
            if options.lags is not None:
                raise ValueError("--lags needs --cov-type HAC")
            if options.robust:
                raise ValueError(
                    "--robust needs all the rows in memory, and these are too many; see --rows"
                )
            if not is_open:
                return lw.fit_chunks(rows, *candidates, **given), None, candidates
            choice = lw.select_chunks(rows, among, **given)
            return choice.best, choice, candidates
        ((x, y, weights, sigma),) = rows
        x, cluster = self.inputs(x), None if self._cluster is None else x[self._cluster]
        given |= {"weights": weights, "sigma": sigma}
        final: dict[str, Any] = given | {"robust": options.robust, "absorb": self._absorb or None}
        final |= {"cluster": cluster, "cov_type": options.cov_type, "lags": options.lags}
        if options.formula:
            return lw.regress(options.formula, y | x, **final), None, {}
        if options.smooth is not None:
            return lw.fit(x, y, self._smooths(), **final), None, {}
        if not is_open:
            return lw.fit(x, y, *candidates, **final), None, candidates
        choice = lw.select(x, y, among, groups=cluster, **given)
        # Outliers hide a curve's shape, so the degree is chosen again with robust weights.
        for _ in range(2 if options.robust else 0):
            fit = lw.fit(x, y, choice.best.model, robust=options.robust, **given)
            kept = fit.robust_weights(x, y, weights=weights) * (1 if weights is None else weights)
            reweighted: dict[str, Any] = given | {"weights": kept}
            choice = lw.select(x, y, among, groups=cluster, **reweighted)
        if options.robust or options.cov_type or options.cluster or options.lags is not None:
            return lw.fit(x, y, choice.best.model, **final), choice, candidates
        return choice.best, choice, candidates

    def inputs(self, x: dict[str, Any]) -> dict[str, Any]:
        """From the columns of some rows, in which labels are numbers."""
        return {
            name: self._labels[name].decoded(x[name]) if name in self._labels else x[name]
            for name in self.names[:-1]
        }

    def _candidates(self, rows: Rows) -> dict[Any, int]:
        options = self.options
        waves = [lw.Fourier(self._period(text), options.harmonics) for text in options.season]
        if options.spline:
            degree = 3 if options.degree is None else options.degree
            return {reduce(add, waves, lw.Spline(self._knots(rows), degree)): degree}
        usual = [1] if self._absorb else range(_MOST_DEGREE + 1)
        degrees = usual if options.degree is None else [options.degree]
        return {reduce(add, waves, lw.Polynomial(degree)): degree for degree in degrees}

    def _smooths(self) -> lw.Model:
        options = self.options
        inputs = [name for name in self.names[:-1] if name not in self._absorb]
        knots: Any = None
        if len(options.smooth) == 1 and options.smooth[0].isdecimal():
            knots = int(options.smooth[0])
        elif options.smooth:
            if len(inputs) > 1:
                raise ValueError(
                    f"--smooth takes breakpoints for one input, got {len(inputs)}; give a count"
                )
            (knots,) = self._typed("smooth", [0])
        parts: list[lw.Model] = [lw.Smooth(knots, of=name, lam=options.lam) for name in inputs]
        parts += [
            lw.Fourier(self._period(text), options.harmonics, of=inputs) for text in options.season
        ]
        return reduce(add, parts)

    def _period(self, text: str) -> Any:
        found = re.fullmatch("([0-9.]+(?:e[-+]?[0-9]+)?) ?([a-zA-Z]*)", text.replace("year", "1Y"))
        if not found or (found[2] and (found[2] not in NANOSECONDS or self._kinds[0] not in "Mm")):
            raise ValueError(
                f"--season takes a number, or for times a length such as 24h or 1Y, got {text!r}"
            )
        if self._kinds[0] not in "Mm":
            return float(found[1])
        length = float(found[1]) * NANOSECONDS[found[2] or self.options.time_unit or "s"]
        return (
            np.timedelta64(round(length), "ns")
            if length < 1e18
            else np.timedelta64(round(length / 1e9), "s")
        )

    def _knots(self, rows: Rows) -> NDArray[Any]:
        """A count puts them at quantiles of the distinct x."""
        first, *others = self.options.spline
        if others or not first.isdecimal():
            return self._typed("spline", [0])[0]
        parts = (np.unique(x[self.names[0]]) for x, *_ in rows)
        x = np.unique(
            np.concatenate([np.r_[part[:: len(part) // 10_000 + 1], part[-1:]] for part in parts])
        )
        if not 2 <= int(first) <= len(x):
            raise ValueError(f"--spline needs from 2 to {len(x)} knots for these rows, got {first}")
        return np.asarray(np.quantile(x, np.linspace(0, 1, int(first)), method="nearest"))

    def _typed(self, option: str, places: Sequence[int]) -> list[NDArray[Any]]:
        """An option's values for each of these columns. Nothing if it was not given."""
        count = len(places)
        cells: list[str] = []
        for word in getattr(self.options, option) or []:
            values = word.split(",") if count > 1 else [word]
            if len(values) not in (1, count):
                raise ValueError(f"--{option} needs {count} values for each point, got {word!r}")
            cells += values
        if len(cells) % count:
            raise ValueError(
                f"--{option} needs {count} values for each point, got {len(cells)} in all"
            )
        found = []
        for k, place in enumerate(places[: len(cells)]):
            own = [cell.strip() for cell in cells[k::count]]
            try:
                found.append(self._columns[place].read_typed(pa.array(own), self._kinds[place]))
            except BadCell as error:
                raise ValueError(f"--{option}: {own[error.position]!r} {error}") from None
        return found
