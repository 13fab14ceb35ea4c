"""Draws the pictures of smoothing.md from its own examples. Run it in this folder."""

import doctest
from pathlib import Path

import numpy as np
from matplotlib import pyplot

names = {}
for example in doctest.DocTestParser().get_examples(Path("smoothing.md").read_text("utf-8")):
    exec(example.source, names)
pyplot.savefig("smooth-terms.png", dpi=80)

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 3.6), layout="tight")
t = np.linspace(*np.sort(names["t"])[[0, -1]], 500)
names["fit"].plot(names["t"], names["signal"], ax=left, residuals=False, xlim=t[[0, -1]])
right.plot(t, names["slope"](t), label="slope of the fit")
right.fill_between(t, *names["slope"].interval(t), alpha=0.2, lw=0, label="95% confidence")
right.plot(t, t / 4 * np.cos(t**2 / 8), "k--", lw=1, label="true slope")
right.set(xlabel="x", ylabel="dy/dx")
right.legend(fontsize="small")
figure.savefig("smooth-signal.png", dpi=80)

figure, ax = pyplot.subplots(figsize=(7, 3.6), layout="tight")
near = names["ppm"]["1963":"1965-06"]
names["record"].plot(near.index, near, ax=ax, residuals=False, xlim=near.index[[0, -1]])
ax.set(xlabel="", ylabel="CO₂ (ppm)")
figure.savefig("smooth-gap.png", dpi=80)
