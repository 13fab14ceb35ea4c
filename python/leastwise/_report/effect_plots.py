"""An additive model, with a panel for each term. Needs Matplotlib."""

import math
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from leastwise import _core
from leastwise._data.columns import each_column
from leastwise._data.dataset import Dataset
from leastwise._data.keys import Levels
from leastwise._models.terms import Model, has_smooth
from leastwise._report.plots import CURVE, Vector, plotted_variables, scatter
from leastwise.display import AS_TEXT, printable

_MOST_PANELS = 36
_MOST_LABELS = 20
_PALE: dict[str, Any] = {"color": "0.7", "zorder": 0}


def is_additive(fit: _core.Fit, model: Model) -> bool:
    """Whether it has smooths with knots, and is more than one curve or one surface."""
    if fit.inputs() == 1 or not has_smooth(model) or not fit.smooths()[0][3]:
        return False
    has_keys = any(code is not None for code in model._codes)
    return has_keys or fit.effect_inputs() != [[0, 1]] or fit.inputs() > 2


class _Panels:
    def __init__(
        self, fit: _core.Fit, model: Model, dataset: Dataset | None, factor: float
    ) -> None:
        self._fit, self._factor = fit, factor
        self._variables = plotted_variables(fit)
        self._levels = {k: code for k, code in enumerate(model._codes) if isinstance(code, Levels)}
        self._dataset = dataset
        self._residuals = None if dataset is None else fit.residuals(dataset[0], dataset[1], 0)

    def drawer(self, inputs: list[int]) -> Any:
        """None for a term of more inputs than a panel can show."""
        keys = [k for k in inputs if k in self._levels]
        drawers = {
            (1, 0): self._curves,
            (1, 1): self._curves,
            (0, 1): self._points,
            (2, 0): self._surface,
        }
        return drawers.get((len(inputs) - len(keys), len(keys)))

    def _effect(
        self, inputs: list[int], at: dict[int, Any], has_errors: bool = True
    ) -> tuple[Vector, Vector]:
        """The other inputs do not matter, as long as the model takes their values."""
        usual = (
            0.0 if k in self._levels else sum(self._fit.range(k)) / 2
            for k in range(self._fit.inputs())
        )
        points = np.broadcast_arrays(*(at.get(k, value) for k, value in enumerate(usual)))
        values, errors = self._fit.effect(
            inputs, [np.ravel(p).astype(float) for p in points], has_errors
        )
        return values, self._factor * errors

    def _grid(self, k: int, count: int) -> Vector:
        low, high = self._fit.range(k)  # which may be times that a float cannot hold
        return np.linspace(low + 2 * abs(np.spacing(low)), high - 2 * abs(np.spacing(high)), count)

    def _partial_residuals(self, ax: Axes, inputs: list[int], k: int) -> None:
        if self._dataset is None or self._residuals is None:
            return
        x = self._variables[k].counts(each_column(self._dataset[0])[k])
        y = self._fit.effect(inputs, self._dataset[0], False)[0] + self._residuals
        scatter(ax, [self._variables[k], self._variables[-1]._replace(kind="f")], [x, y], **_PALE)

    def _curves(self, ax: Axes, inputs: list[int]) -> None:
        k, *keys = sorted(inputs, key=self._levels.__contains__)
        self._partial_residuals(ax, inputs, k)
        grid, names = self._grid(k, 300), self._levels[keys[0]].names() if keys else [""]
        x, lines = self._variables[k].on_axis(grid), []
        for level in range(len(names)):
            values, half = self._effect(inputs, {k: grid} | dict.fromkeys(keys, level))
            lines += ax.plot(x, values, color=f"C{level}")
            ax.fill_between(x, values - half, values + half, color=f"C{level}", alpha=0.25, lw=0)
        if keys and len(names) <= _MOST_LABELS:
            legend = ax.legend(lines, [*map(printable, names)], fontsize="small")
            legend.set_title(self._variables[keys[0]].name)
            for text in (legend.get_title(), *legend.get_texts()):
                text.set(**AS_TEXT)
        self._variables[k].label(ax.xaxis)
        self._name_effect(ax)

    def _points(self, ax: Axes, inputs: list[int]) -> None:
        (k,) = inputs
        names = self._levels[k].names()
        places = np.arange(len(names))
        ax.errorbar(places, *self._effect(inputs, {k: places}), fmt="o", color=CURVE, ms=4)
        shown = places[:: math.ceil(len(names) / _MOST_LABELS)]
        is_crowded = sum(len(names[j]) for j in shown) > 30
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if is_crowded else {}
        ax.set_xticks(shown, [printable(names[j]) for j in shown], **slant, **AS_TEXT)
        ax.set_xlim(-0.5, len(names) - 0.5)
        ax.set_xlabel(self._variables[k].name, **AS_TEXT)
        self._name_effect(ax)

    def _surface(self, ax: Axes, inputs: list[int]) -> None:
        grid = np.meshgrid(*(self._grid(k, 60) for k in inputs))
        values = self._effect(inputs, dict(zip(inputs, grid, strict=True)), False)[0]
        axes = [self._variables[k].on_axis(axis) for k, axis in zip(inputs, grid, strict=True)]
        contours = ax.contourf(*axes, values.reshape(grid[0].shape), 20)
        bar = ax.figure.colorbar(contours, ax=ax, location="top", ticks=MaxNLocator(5))
        bar.set_label(f"effect on {self._variables[-1].name}", **AS_TEXT)
        self._variables[inputs[0]].label(ax.xaxis)
        self._variables[inputs[1]].label(ax.yaxis)

    def _name_effect(self, ax: Axes) -> None:
        ax.set_ylabel(f"effect on {self._variables[-1].name}", **AS_TEXT)


def plot_effects(
    fit: _core.Fit, model: Model, dataset: Dataset | None, ax: Axes | None, factor: float
) -> Axes:
    """The panels take the place of any given axes. Returns the first."""
    panels = _Panels(fit, model, dataset, factor)
    terms = [(inputs, draw) for inputs in fit.effect_inputs() if (draw := panels.drawer(inputs))]
    if not 0 < len(terms) <= _MOST_PANELS:
        raise ValueError(
            f"a plot takes from 1 to {_MOST_PANELS} terms of one or two inputs, but the model has "
            f"{len(terms)}"
        )
    across = len(terms) if len(terms) <= 3 else math.ceil(len(terms) ** 0.5)
    down = math.ceil(len(terms) / across)
    ax = (
        ax
        or pyplot.figure(
            figsize=(0.6 + 3.8 * across, 0.4 + 3.2 * down), layout="tight"
        ).add_subplot()
    )
    axes = [ax]
    if len(terms) > 1:
        if (place := ax.get_subplotspec()) is None:
            raise ValueError(f"the model has {len(terms)} terms to draw, so ax must be a subplot")
        cells = place.subgridspec(down, across, wspace=0.35, hspace=0.35)
        ax.set_subplotspec(cells[0])
        axes += [ax.figure.add_subplot(cells[k]) for k in range(1, len(terms))]
    for own, (inputs, draw) in zip(axes, terms, strict=True):
        draw(own, inputs)
    return ax
