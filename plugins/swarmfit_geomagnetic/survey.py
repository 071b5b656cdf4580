"""A survey as a north-up grid, whatever file it came from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from swarmfit import Array, InputError, require_memory

MAX_CELLS = 200_000_000
AXIS, ECCENTRICITY_SQUARED = 6_378_137, 0.00669438  # WGS 84
WIDEST_DEGREES = 20
"""Coordinates that span more are taken for metres, even if they could be degrees."""
STRONGEST = 1e9
"""One tesla in nT. The Earth's field stays far below this number, even in pT."""


@dataclass(frozen=True, eq=False)
class Survey:
    field: Array
    """Rows from north to south x columns from west to east, with NaN for no data."""
    corner: tuple[float, float]
    """The centre of the north-west cell, in the file's coordinates."""
    step: tuple[float, float]
    """A cell's width and height, in the file's coordinates."""
    metres: tuple[float, float]
    """The same in metres."""

    def position(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        return self.corner[0] + columns * self.step[0], self.corner[1] - rows * self.step[1]


def metres_per_unit(x: Array, y: Array, units: str | None) -> tuple[tuple[float, float], list[str]]:
    """East and north, at the survey's middle latitude if it is in degrees; and a note if the unit is a guess."""
    notes = []
    if units is None:
        globe = np.abs(x).max() <= 360 and np.abs(y).max() <= 90 and max(np.ptp(x), np.ptp(y)) < WIDEST_DEGREES
        units = "degrees" if globe else "metres"
        notes.append(f"The file does not name its coordinates' unit, so they are read as {units}; `units` sets it.")
    if units == "metres":
        return (1.0, 1.0), notes
    if units == "web-mercator":
        latitude = np.arctan(np.sinh((y.min() + y.max()) / 2 / AXIS))
        east, north = metres_per_degree(latitude)
        return (float(np.degrees(east / AXIS)), float(np.degrees(north * np.cos(latitude) / AXIS))), notes
    if np.abs(y).max() > 91:
        raise InputError(f"A latitude of {np.abs(y).max():g} degrees is impossible. Check `units` and `columns`.")
    return metres_per_degree(np.radians(y.min() + y.max()) / 2), notes


def metres_per_degree(latitude: float) -> tuple[float, float]:
    """East and north, at a latitude in radians."""
    across = AXIS / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    meridian = across**3 * (1 - ECCENTRICITY_SQUARED) / AXIS**2
    return float(np.radians(across * np.cos(latitude))), float(np.radians(meridian))


def is_marker(field: Array, marker: float | None) -> Array:
    """Compares in single precision, as a file may hold -9999.9 as -9999.900390625 or print it as -9999.900391."""
    if marker is None:
        return np.zeros(field.shape, bool)
    with np.errstate(over="ignore"):
        return np.equal(field.astype(np.float32), np.float32(marker))


def erase_impossible(field: Array) -> list[str]:
    """Replaces by NaN what can only be a marker that the file does not declare. Returns a note if there is any."""
    impossible = (field >= STRONGEST) | (field <= -STRONGEST)
    if not impossible.any():
        return []
    example = field[impossible][0]
    field[impossible] = np.nan
    return [
        f"Read {impossible.sum():,} value(s) such as {example:.6g} as no data, since no survey's field is so strong."
    ]


def check_cells(path: Path, cells: float, cell_bytes: int, fix: str) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} makes a grid of {cells:,.0f} cells, and the limit is {MAX_CELLS:,}. {fix}")
    require_memory(cell_bytes * cells, f"The grid of {path}", fix)
