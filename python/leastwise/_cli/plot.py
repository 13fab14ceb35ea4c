"""`--plot`: each fit with its data, in one file."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from leastwise._cli.report import Report
from leastwise._cli.request import NANOSECONDS
from leastwise.display import AS_TEXT, distinct_rows


def _inputs(report: Report, columns: list[Any]) -> dict[str, Any]:
    return report.request.inputs(dict(zip(report.request.names, columns, strict=False)))


def thinned(report: Report, parts: Iterable[tuple[Any, ...]]) -> list[Any]:
    """The inputs, y and sigma of as many rows as a picture can tell apart."""
    kept: list[Any] = []
    names = report.request.names[:-1]
    for x, y, _, sigma in parts:
        (response,) = y.values()
        columns = [
            *(x[name] for name in names),
            response,
            np.broadcast_to(np.nan if sigma is None else sigma, len(response)),
        ]
        columns = [np.concatenate(pair) for pair in zip(kept, columns, strict=False)] or columns
        residuals = report.fit.residuals(_inputs(report, columns), columns[-2])
        values = [column.astype(np.float64, copy=False) for column in columns[:-1]]
        views = [values[:-1] if len(names) <= 2 else [values[-1] - residuals]]
        views += [[column] for column in values[:-1] if report.fit.smooths]
        rows = np.unique(
            np.concatenate(
                [distinct_rows(*across, up) for across in views for up in (values[-1], residuals)]
            )
        )
        kept = [column[rows] for column in columns]
    return kept


def _draw(ax: Any, report: Report, data: list[Any]) -> None:
    *inputs, y, sigma = data
    sigma = None if np.isnan(sigma).all() else sigma
    x = _inputs(report, inputs)
    if len(x) > 1 or not report.points or report.request.has_labels:
        report.fit.plot(x, y, sigma=sigma, ax=ax, level=report.level)
        return
    (points,) = report.points.values()
    low, high = min(inputs[0].min(), points.min()), max(inputs[0].max(), points.max())
    margin = (high - low) / 20 * (not report.request.options.spline)  # which ends at its knots
    report.fit.plot(
        x, y, sigma=sigma, ax=ax, level=report.level, xlim=(low - margin, high + margin)
    )
    if points.dtype.kind == "m":  # which the axis counts in the time unit
        points = (
            points.astype("m8[ns]").astype(float)
            / NANOSECONDS[report.request.options.time_unit or "s"]
        )
    ax.plot(points, report.values, "D", color="C3", label="prediction", zorder=4)
    ax.legend(loc="best", fontsize="small")


def save(path: str, panels: dict[str, tuple[Report, list[Any]]]) -> None:
    across = math.ceil(len(panels) ** 0.5)
    down = math.ceil(len(panels) / across)
    widest = max(len(report.fit.smooths) for report, _ in panels.values())
    figure = Figure(
        (6.4 * across * (1.8 if widest > 1 else 1), 4.8 * down),
        layout="tight",
    )
    for k, (title, (report, data)) in enumerate(panels.items(), 1):
        is_surface = len(data) == 4 and not report.request.has_labels and not report.fit.smooths
        ax = figure.add_subplot(down, across, k, projection="3d" if is_surface else None)
        _draw(ax, report, data)
        if title:
            ax.set_title(f"{title}: {report.fit.model}", fontsize="medium", **AS_TEXT)
    figure.savefig(path, dpi=150 if across < 3 else 75)
