"""Cuts a survey into square windows, one for each area and heading."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates, minimum_filter

from swarmfit import Array, InputError, require_memory
from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.survey import Survey

MAX_AREAS = 5_000_000
CHUNK_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class Windows:
    values: Array
    """Windows x across x along: the field less the window's median. Each row runs along the heading."""
    centres: Array
    """Windows x 2: the row and the column in the survey."""
    headings: Array
    spans: Array
    """Windows x 2: the first and the last row of the survey that interpolation reads."""


def cut_windows(path: Path, survey: Survey, options: GeomagneticOptions) -> Windows:
    cell = (options.cell or survey.metres[1]) / np.array(survey.metres[::-1])
    areas = _areas(path, survey, options, cell)
    offsets = _offsets(options) * cell[:, None, None, None]
    cells = len(areas) * offsets[0].size
    require_memory(48.0 * cells, f"Making the maps of {path}", "Set a larger `stride` or `cell`.")

    values = []
    for chunk in np.array_split(areas, min(cells // CHUNK_CELLS + 1, len(areas))):
        places = chunk.T[:, :, None, None, None] + offsets[:, None]
        windows = map_coordinates(survey.field, places, order=1).reshape(-1, options.window**2)
        values.append((windows - np.median(windows, axis=1)[:, None]).astype(np.float32))
    rows = areas[:, :1], offsets[0].min((1, 2)), offsets[0].max((1, 2))
    return Windows(
        np.concatenate(values).reshape(-1, options.window, options.window),
        np.repeat(areas, len(options.headings), axis=0),
        np.tile(np.array(options.headings, float), len(areas)),
        np.column_stack([np.floor(rows[0] + rows[1]).ravel(), np.ceil(rows[0] + rows[2]).ravel()]),
    )


def _offsets(options: GeomagneticOptions) -> Array:
    """(south, east) x headings x across x along, in cells from the centre."""
    across, along = np.indices((options.window, options.window)) - (options.window - 1) / 2
    angles = np.radians(options.headings)[:, None, None]
    sin, cos = np.sin(angles).round(12), np.cos(angles).round(12)
    return np.array([across * sin - along * cos, across * cos + along * sin])


def _areas(path: Path, survey: Survey, options: GeomagneticOptions, cell: Array) -> Array:
    """Areas x 2: the centres around which a window can turn to any heading without touching no-data or an edge."""
    known = np.isfinite(survey.field)
    if not known.any():
        raise InputError(f"{path} holds only no-data. Check the export, and `missing` if it is set.")
    shape, stride = np.array(known.shape), options.stride * cell
    if (count := np.prod(shape / stride)) > MAX_AREAS:
        raise InputError(f"{path} has {count:,.0f} areas, and the limit is {MAX_AREAS:,}. Raise `stride` or `cell`.")
    # One cell beyond the farthest corner, for interpolation.
    reach = np.minimum(np.ceil((options.window - 1) / np.sqrt(2) * cell) + 1, shape).astype(int)
    clear = minimum_filter(known, 2 * reach + 1, mode="constant")
    axes = (np.arange(0, length - 0.5, step) for length, step in zip(shape, stride, strict=True))
    centres = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    areas = centres[clear[tuple(np.rint(centres).astype(int).T)]]
    if not len(areas):
        raise InputError(
            f"{path} is too small or has too many gaps: an area needs {2 * reach[0] + 1} x {2 * reach[1] + 1} cells of "
            f"data, and none fits its {shape[0]} x {shape[1]}. Use a larger survey, or a smaller `window` or `cell`."
        )
    return areas
