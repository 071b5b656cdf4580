"""Takes scattered survey points from a table, and grids them."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.interpolate import griddata
from scipy.spatial import KDTree, QhullError

from swarmfit import Array, InputError, Table
from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.survey import Survey, check_cells, erase_impossible, is_marker, metres_per_unit

REACH = 3
"""A cell that is more than this many cells from every point has no data."""

_PAIRS = {
    "metres": (
        r"(utm_?)?east(ing)?(_m| ?\(m\))?|[xe]_m|utm_?[xe]|[xe]_?utm",
        r"(utm_?)?north(ing)?(_m| ?\(m\))?|[yn]_m|utm_?[yn]|[yn]_?utm",
    ),
    "degrees": (r"lon(g|gitude)?(_deg)?", r"lat(itude)?(_deg)?"),
    None: ("x", "y"),
}
_FIELD = r".*(mag|anomal|field|tmi|(^|[_ (\[])nt\b).*"


def read_points(
    path: Path, part: str | None, options: GeomagneticOptions, read_with: Callable[..., Table]
) -> tuple[Survey, list[str]]:
    points, units, remarks = _load(path, part, options, read_with)
    points[is_marker(points[:, 2], options.missing), 2] = np.nan
    remarks += erase_impossible(points[:, 2])
    known = np.isfinite(points).all(1)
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
    if not known.all():
        notes.append(f"Left out {np.sum(~known):,} points that lack a position or a field.")
    return Survey(grid, (x.min(), y.max()), (cell / east, cell / north), (cell, cell)), remarks + notes


def _load(
    path: Path, part: str | None, options: GeomagneticOptions, read_with: Callable[..., Table]
) -> tuple[Array, str | None, list[str]]:
    """Points x (east, north, field), the coordinates' unit if their names show it, and notes on the file."""
    try:
        table = read_with("table", path.with_name(f"{path.name}#{part}") if part else path, **options.table)
    except InputError as error:
        raise InputError(_with_our_keys(str(error))) from None
    names = list(table.columns)
    chosen, units = _choose(path, names, options.columns)
    used = [names[i] for i in chosen]
    for name in used:
        if name in table.faults:
            raise InputError(_with_our_keys(table.faults[name]))
        if table.columns[name].dtype.kind != "f" or table.columns[name].ndim > 1:
            raise InputError(f"{path}: the column {name!r} is not a column of numbers. Name others in `columns`.")
    unused = tuple(f"Column {name!r}" for name in names if name not in used)
    notes = [_with_our_keys(note) for note in table.notes if not note.startswith(unused)]
    return np.column_stack([table.columns[name] for name in used]), units, notes


def _with_our_keys(message: str) -> str:
    """The table source's options are under `table` here."""
    return re.sub(r"`(?=\w+`)|(?<= data\.)(?=\w+ (?:=|to) )", r"\g<0>table.", message)


def _choose(path: Path, names: list[str], given: tuple[str, str, str] | None) -> tuple[list[int], str | None]:
    def find(pattern: str) -> list[int]:
        return [i for i, name in enumerate(names) if re.fullmatch(pattern, name.lstrip("#"), re.IGNORECASE)]

    pairs = {units: find(east) + find(north) for units, (east, north) in _PAIRS.items()}
    pair = next((pair for pair in pairs.values() if len(pair) == 2), [0, 1] if len(names) == 3 else [])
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
