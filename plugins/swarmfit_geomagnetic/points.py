"""Reads scattered survey points from text, and grids them."""

import lzma
import re
import zlib
from collections.abc import Iterator
from itertools import chain, count, pairwise
from pathlib import Path
from typing import IO

import numpy as np
from scipy.interpolate import griddata
from scipy.spatial import KDTree, QhullError

from swarmfit import Array, InputError
from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.survey import Survey, check_cells, metres_per_unit

MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 10_000
REACH = 3
"""A cell that is more than this many cells from every point has no data."""

_PAIRS = {
    "metres": (r"easting(_m)?|[xe]_m", r"northing(_m)?|[yn]_m"),
    "degrees": (r"lon(g|gitude)?(_deg)?", r"lat(itude)?(_deg)?"),
    None: ("x", "y"),
}
_FIELD = r".*(mag|anomal|field|tmi|(^|[_ (\[])nt\b).*"


def read_points(path: Path, options: GeomagneticOptions) -> tuple[Survey, list[str]]:
    points, units = _load(path, options)
    known = np.isfinite(points).all(1) & (points[:, 2] != options.missing)
    if known.sum() < 3:
        raise InputError(f"{path} has {known.sum()} point(s) with a position and a field, too few to grid.")
    x, y, field = points[known].T
    if (units := options.units or units) == "degrees" and np.ptp(x) > 180:
        x = x[0] + (x - x[0] + 180) % 360 - 180  # across the date line, or across Greenwich when counted from 0 to 360
    (east, north), notes = metres_per_unit(x, y, units)
    places = np.column_stack([(y.max() - y) * north, (x - x.min()) * east])
    cell = options.cell or _suitable_cell(places)
    grid = _grid(path, places / cell, field)
    notes.append(
        f"Gridded {len(x):,} points to {len(grid)} x {grid.shape[1]} cells of {cell:g} m; `cell` sets the size."
    )
    notes += [f"Left out {np.sum(~known):,} points that lack a position or a field."] * (not known.all())
    return Survey(grid, (x.min(), y.max()), (cell / east, cell / north), (cell, cell)), notes


def _load(path: Path, options: GeomagneticOptions) -> tuple[Array, str | None]:
    """Points x (east, north, field), and the coordinates' unit if their names show it."""
    try:
        # DataSource unpacks .gz, .bz2 and .xz.
        with np.lib.npyio.DataSource().open(str(path.resolve()), "rt", encoding="utf-8-sig") as stream:
            lines = _lines(path, stream)
            first = next(lines, "")
            separator = next((mark for mark in ";,\t" if mark in first), None)
            names = [name.strip('"\r\n ') for name in first.split(separator)]
            if re.match(r"\s*[-+.\d]", first):
                names, lines = [f"column_{i + 1}" for i in range(len(names))], chain([first], lines)
            chosen, units = _choose(path, names, options.columns)
            if not (second := next(lines, "")):
                raise InputError(f"{path} has no points under its header.")
            rows = chain([second], lines)
            return np.loadtxt(
                rows, delimiter=separator, usecols=chosen, converters=_number, quotechar='"', ndmin=2
            ), units
    except InputError:
        raise
    except (ValueError, OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as points ({error}). Give UTF-8 text with decimal points.") from None


def _lines(path: Path, stream: IO[str]) -> Iterator[str]:
    """Without comments, and without the lines that announce a flight line in Geosoft's XYZ files."""
    for number in count(1):
        if not (line := stream.readline(MAX_LINE_LENGTH)):
            return
        if number > MAX_LINES or len(line) == MAX_LINE_LENGTH:
            raise InputError(f"{path} passes the limit of {MAX_LINES:,} lines of {MAX_LINE_LENGTH:,} characters.")
        if line[0].isdigit() or not re.match(r"[#/]|\s*$|(?i:line|tie) +\S+\s*$", line):
            yield line


def _number(cell: str) -> float:
    return np.nan if cell.strip() in ("", "*", "NA") else float(cell)


def _choose(path: Path, names: list[str], given: tuple[str, str, str] | None) -> tuple[list[int], str | None]:
    def find(pattern: str) -> list[int]:
        return [i for i, name in enumerate(names) if re.fullmatch(pattern, name, re.IGNORECASE)]

    pairs = {units: find(east) + find(north) for units, (east, north) in _PAIRS.items()}
    pair = next((pair for pair in pairs.values() if len(pair) == 2), [0, 1] * (len(names) == 3))
    others = [i for i in range(len(names)) if i not in pair]
    guessed = pair + (others if len(others) == 1 else find(_FIELD)) if pair else []
    chosen = [i for name in given for i in find(re.escape(name.strip()))] if given else guessed
    if len(set(chosen)) != 3 or len(chosen) != 3:
        raise InputError(
            f"{path}: set `columns` to the names of the east coordinate, the north coordinate and the field. "
            f"The file has: {', '.join(names[:30])[:500] or 'no columns'}."
        )
    return chosen, next((units for units, pair in pairs.items() if pair == chosen[:2]), None)


def _bins(places: Array) -> Array:
    """A number for the cell that each point, given in cells, is in."""
    rows, columns = np.rint(places).astype(np.int64).T
    return rows * (columns.max() + 1) + columns


def _suitable_cell(places: Array) -> float:
    """The smallest round size at which the points still touch nearly half of the cells in the area that they cover."""
    top = 10.0 ** np.floor(np.log10(max(places.max(), 1) / 10))
    sizes = [top * digit / 10**power for power in range(7) for digit in (1, 0.5, 0.25)]

    def area(size: float) -> float:
        return len(np.unique(_bins(places / size))) * size**2

    return next((size for size, finer in pairwise(sizes) if area(finer) < 0.42 * area(4 * finer)), top)


def _grid(path: Path, places: Array, field: Array) -> Array:
    """Averages the points in each cell, which evens out dense lines, and interpolates linearly between the means."""
    shape = np.rint(places.max(0)) + 1
    check_cells(path, shape.prod(), 80, "Set a larger `cell`, or remove stray points far from the survey.")
    _, bins, counts = np.unique(_bins(places), return_inverse=True, return_counts=True)
    *means, values = (np.bincount(bins, each) / counts for each in (*places.T, field))
    known = np.column_stack(means)
    cells = np.indices(shape.astype(int)).reshape(2, -1).T
    near = np.isfinite(KDTree(known).query(cells, distance_upper_bound=REACH)[0])
    grid = np.full(len(cells), np.nan)
    try:
        grid[near] = griddata(known, values, cells[near])
    except QhullError:
        raise InputError(
            f"{path}: the points lie along one line or within a few cells, so they cover no area."
        ) from None
    return grid.reshape(shape.astype(int))
