"""Draws the field, with a stroke along each suitable heading."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure

from swarmfit import Array, Table
from swarmfit_geomagnetic.survey import Survey

INCHES = 10


def draw_headings(survey: Survey, table: Table, suitable: Array, spacing: float, picture: Path) -> None:
    """`spacing` is the distance between areas, in metres."""
    rows, columns = (np.flatnonzero(np.isfinite(survey.field).any(axis)) for axis in (1, 0))
    field = survey.field[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    x, y = survey.position(rows[[-1, 0]] + [0.5, -0.5], columns[[0, -1]] + [-0.5, 0.5])
    per_metre = np.divide(survey.step, survey.metres)
    sides = np.array([np.ptp(x), np.ptp(y)]) / per_metre
    inches = INCHES * sides / sides.max()

    figure = Figure(figsize=(max(inches[0], 4) + 2, max(inches[1], 3) + 1.2), layout="constrained")
    axes = figure.subplots()
    field = field - np.nanmedian(field)
    usual, high = np.nanpercentile(np.abs(field), [70, 99.5]) + 1e-9
    image = axes.imshow(field, "coolwarm", AsinhNorm(usual, -high, high), extent=(x[0], x[1], y[0], y[1]))
    axes.set_aspect(per_metre[0] / per_metre[1])
    bar = figure.colorbar(image, label="Field less its median", shrink=0.6, extend="both", format="%g")
    bar.set_ticks([float(f"{level:.1g}") for level in (-0.7 * high, -usual, 0, usual, 0.7 * high)])

    centres = np.column_stack([table.columns["x"], table.columns["y"]])
    angles = np.radians(table.columns["heading"])
    halves = 0.42 * spacing * per_metre * np.column_stack([np.sin(angles), np.cos(angles)])
    strokes = np.stack([centres - halves, centres + halves], axis=1)[suitable]
    width = np.clip(4 * INCHES * spacing / sides.max(), 0.3, 1.5)
    areas = np.unique(centres, axis=0)
    axes.scatter(areas[:, 0], areas[:, 1], s=2 * width**2, color="0.3", linewidths=0, label="area")
    axes.add_collection(LineCollection(list(strokes), colors="black", linewidths=width, label="suitable heading"))
    axes.set(title=f"{suitable.sum():,} of {len(suitable):,} headings predicted suitable", xlabel="x (east)")
    axes.set_ylabel("y (north)")
    axes.ticklabel_format(useOffset=False, style="plain")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(picture, format="png", dpi=150)
