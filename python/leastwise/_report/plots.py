"""Pictures of fits and selections. Only this module needs Matplotlib."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import _core
from leastwise._data.columns import Column, Data, each_column, values_of
from leastwise._data.containers import read_real
from leastwise._data.dataset import Dataset
from leastwise._data.schema import Variable
from leastwise._data.settings import DEFAULTS
from leastwise._data.times import DAYS_IN_YEAR, NANOSECONDS, tick_of
from leastwise._models.terms import Model, ModelLike, Polynomial, Spline, as_model, leaves
from leastwise._report.criteria import INFORMATION_CRITERIA, TITLES
from leastwise._report.summary import variable_names
from leastwise.display import AS_TEXT, distinct_rows

try:
    from matplotlib import dates, pyplot
    from matplotlib.axes import Axes
    from mpl_toolkits.axes_grid1 import make_axes_locatable
except ImportError as error:
    raise ImportError("plots need Matplotlib, which the extra `plot` installs") from error

Vector = NDArray[np.float64]
Bars = tuple[Vector | None, Vector | None]  # in x and in y

_DATA, _BARS, CURVE, _OUTSIDE = "0.25", "0.5", "C0", "C3"
_CURVE_POINTS = 1000


class Plotted(Variable):
    """One input or y, converting among the user's data, counts of its unit, and the axis."""

    def counts(self, column: Column) -> Vector:
        values = values_of(column)
        counts = values.astype(np.float64, copy=False)
        if values.dtype.kind in "Mm":
            counts = np.where(
                np.isnat(values), np.nan, counts * tick_of(values.dtype) / self.time_unit
            )
        return np.where(column[1], np.nan, counts) if isinstance(column, tuple) else counts

    def on_axis(self, counts: Vector) -> Any:
        if self.calendar:  # Matplotlib knows only the ordinary one, so these are years
            return 1970 + counts * (self.time_unit / NANOSECONDS["D"] / DAYS_IN_YEAR[self.calendar])
        return (counts * (self.time_unit / 1e3)).astype("M8[us]") if self.kind == "M" else counts

    def label(self, axis: Any) -> None:
        axis.set_label_text(f"{self.name} ({self.unit})" if self.unit else self.name, **AS_TEXT)
        if self.kind == "M" and not self.calendar:
            axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator()))


def plotted_variables(fit: _core.Fit) -> list[Plotted]:
    return [Plotted(n, *v[1:]) for n, v in zip(variable_names(fit), fit.variables(), strict=True)]


def scatter(
    ax: Axes,
    variables: list[Plotted],
    columns: list[Vector],
    bars: Bars = (None, None),
    **style: Any,
) -> None:
    rows = distinct_rows(*columns)
    points = [v.on_axis(column[rows]) for v, column in zip(variables, columns, strict=True)]
    size, is_dense = float(np.clip(40 / max(len(rows), 1) ** 0.5, 1.5, 4.5)), len(rows) > 2000
    ax.plot(*points, "o", ms=size, mew=0, rasterized=is_dense, **{"color": _DATA, **style})
    if any(bar is not None for bar in bars):
        xerr, yerr = (
            None if bar is None else v.on_axis(column[rows] + bar[rows]) - at
            for v, column, at, bar in zip(variables, columns, points, bars, strict=True)
        )
        ax.errorbar(
            points[0],
            points[1],
            yerr,
            xerr,
            "none",
            color=_BARS,
            lw=size / 4.5,
            zorder=1,
            rasterized=is_dense,
        )


def _error_bars(fit: _core.Fit, dataset: Dataset, variables: list[Plotted]) -> Bars:
    settings, rows = dataset[2] or DEFAULTS, len(values_of(dataset[1]))
    bars: list[Vector | None] = []
    for name, variable in [("sigma_x", variables[0]), ("sigma", variables[-1])]:
        given = getattr(settings, name)
        bars.append(bar := None if given is None else variable.counts(given))
        if bar is not None and (len(bar) != rows or (bar < 0).any()):
            raise ValueError(
                f"{name} must have a value that is not negative for each of the {rows} rows"
            )
    if bars[1] is None and np.isfinite(fit.common_sigma()):
        bars[1] = np.full(rows, fit.common_sigma())
    return bars[0] if fit.inputs() == 1 else None, bars[1]


def _curve_grid(fit: _core.Fit, model: Model, x: Plotted, xlim: Data) -> Vector:
    low, high = fit.range(0)
    if xlim is not None:
        start, end = sorted(x.counts(x.conform(read_real(xlim, "xlim")).column()))
    elif any(isinstance(part, Spline) for part in leaves(model._shown)):
        start, end = low, high
    else:
        start, end = low - (high - low) / 20, high + (high - low) / 20
    # A spline's ends may be times that a float cannot hold, so the grid stays just inside them.
    ends = [low + 2 * abs(np.spacing(low)), high - 2 * abs(np.spacing(high))]
    count = int(np.clip(10 * fit.edf(), _CURVE_POINTS, 20 * _CURVE_POINTS))
    grid: Vector = np.union1d(np.linspace(start, end, count), ends)
    grid = grid[(grid != low) & (grid != high) & (grid >= start) & (grid <= end)]
    try:
        with np.errstate(all="ignore"):
            fit.evaluate(grid[[0, -1]], 0)
    except ValueError:  # the model is not defined beyond the data
        if xlim is not None:
            raise
        grid = np.linspace(ends[0], ends[1], _CURVE_POINTS)
    return grid


def _draw_curve(
    ax: Axes, fit: _core.Fit, variables: list[Plotted], grid: Vector, level: float, factor: float
) -> None:
    x, y = variables
    curve, half_width = fit.evaluate(grid, 0)[0], factor * fit.curve_errors(grid, 0)
    low, high = fit.range(0)
    inside = (grid >= low) & (grid <= high)
    ax.plot(x.on_axis(grid[inside]), y.on_axis(curve[inside]), color=CURVE, label="fit", zorder=3)
    if np.isfinite(half_width).all():
        band = y.on_axis(curve - half_width), y.on_axis(curve + half_width)
        label = f"{100 * level:g}% confidence"
        ax.fill_between(x.on_axis(grid), *band, color=CURVE, alpha=0.2, lw=0, label=label)
    label = "extrapolation"
    for side in (grid < low, grid > high):
        if side.any():
            joined = np.convolve(side, [1, 1, 1], "same") > 0
            ends = x.on_axis(grid[joined]), y.on_axis(curve[joined])
            ax.plot(*ends, "--", color=_OUTSIDE, label=label, zorder=3)
            ax.axvspan(ends[0][0], ends[0][-1], color=_OUTSIDE, alpha=0.05, lw=0)
            label = "_" + label
    ax.set_xlim(*x.on_axis(grid[[0, -1]]) if len(grid) > 1 else ())


def _draw_surface(
    ax: Any, fit: _core.Fit, variables: list[Plotted], data: list[Vector] | None
) -> None:
    grid = np.meshgrid(*(np.linspace(*fit.range(i), 60) for i in range(2)))
    height = fit.evaluate([axis.ravel() for axis in grid], 0)[0].reshape(grid[0].shape)
    variables = [variable._replace(kind="f") for variable in variables]
    if ax.name == "3d":
        ax.plot_surface(*grid, height, cmap="viridis", alpha=0.8, lw=0)
        variables[2].label(ax.zaxis)
    else:
        bar = ax.figure.colorbar(ax.contourf(*grid, height, 20), ax=ax)
        bar.set_label(variables.pop().name, **AS_TEXT)
    if data is not None:
        scatter(ax, variables, data[: len(variables)], alpha=0.6)
    variables[0].label(ax.xaxis)
    variables[1].label(ax.yaxis)


def plot_fit(
    fit: _core.Fit,
    model: Model,
    dataset: Dataset | None,
    ax: Axes | None,
    level: float,
    factor: float,
    xlim: Data,
    with_residuals: bool,
) -> Axes:
    names, variables = variable_names(fit), plotted_variables(fit)
    data = residuals = None
    bars: Bars = None, None
    if dataset is not None:
        bars = _error_bars(fit, dataset, variables)
        residuals = fit.residuals(dataset[0], dataset[1], 0)
        columns = [*each_column(dataset[0]), dataset[1]]
        data = [variable.counts(c) for variable, c in zip(variables, columns, strict=True)]
    has_keys = any(code is not None for code in model._codes)
    if fit.inputs() == 2 and not has_keys:
        ax = ax or pyplot.figure().add_subplot(projection="3d")
        _draw_surface(ax, fit, variables, data)
        return ax

    grid = None
    if fit.inputs() == 1 and not has_keys:
        grid = _curve_grid(fit, model, variables[0], xlim)
    elif data is None or residuals is None:
        raise TypeError(f"a fit of {fit.inputs()} inputs is drawn against its data: give x and y")
    else:
        variables = [variables[-1]._replace(name=f"fitted {names[-1]}"), variables[-1]]
        data, bars = [data[-1] - residuals, data[-1]], (None, bars[1])
    ax = bottom = ax or pyplot.figure(layout="tight").add_subplot()
    if data is not None:
        scatter(ax, variables, data, bars, label="data")
    if grid is not None:
        _draw_curve(ax, fit, variables, grid, level, factor)
    elif data is not None:
        ends = variables[1].on_axis(np.array([np.nanmin(data[0]), np.nanmax(data[0])]))
        ax.plot(ends, ends, color=CURVE, label="fit")
    variables[1].label(ax.yaxis)
    ax.set_title(repr(model), fontsize="medium", **AS_TEXT)
    ax.legend(loc="best", fontsize="small")
    if data is not None and residuals is not None and with_residuals:
        bottom = make_axes_locatable(ax).append_axes("bottom", "30%", pad=0.1, sharex=ax)
        ax.tick_params(labelbottom=False)
        ax.xaxis.offsetText.set_visible(False)
        scatter(bottom, [variables[0], Plotted()], [data[0], residuals], (None, bars[1]))
        bottom.axhline(0, color=CURVE, lw=1)
        bottom.set_ylabel("residual")
    variables[0].label(bottom.xaxis)
    return ax


def plot_scores(
    scores: Mapping[ModelLike, float],
    training: Mapping[ModelLike, float],
    criterion: str,
    marks: Mapping[str, ModelLike],
    ax: Axes | None,
) -> Axes:
    ax = ax or pyplot.figure(layout="tight").add_subplot()
    candidates = list(scores)
    models = [*map(as_model, candidates)]
    degrees = [m.degree for m in models if isinstance(m, Polynomial) and m.intercept]
    if len(degrees) == len(models):
        ax.set_xticks(range(len(models)), map(str, degrees))
        ax.set_xlabel("degree")
    else:
        ax.set_xticks(range(len(models)), map(repr, models), rotation=20, ha="right", **AS_TEXT)
    errors = [*training.values()]
    lines = ax.plot(errors, "o-", color=_DATA, ms=4, label="training error")
    ax.set_ylabel("root mean square error")
    scored = ax
    if criterion in INFORMATION_CRITERIA:
        scored = ax.twinx()
        scored.set_ylabel(TITLES[criterion])
    else:
        errors += scores.values()
    if min(errors) > 0:
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
    lines += scored.plot([*scores.values()], "o-", color=CURVE, ms=4, label=TITLES[criterion])
    for (label, chosen), shape, size in zip(marks.items(), "os", (10, 14), strict=True):
        point = candidates.index(chosen), scores[chosen]
        lines += scored.plot(*point, shape, ms=size, mfc="none", color=_OUTSIDE, label=label)
    ax.legend(handles=lines, fontsize="small", frameon=False)
    return ax
