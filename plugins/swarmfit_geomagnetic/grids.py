"""Reads GeoTIFF, netCDF, ESRI ASCII, Surfer and GXF grids through GDAL."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio import warp
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from swarmfit import Array, InputError
from swarmfit_geomagnetic.gxf import read_gxf
from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.survey import (
    Survey,
    check_cells,
    erase_impossible,
    is_marker,
    metres_per_degree,
    metres_per_unit,
)

# Other drivers, such as VRT, would follow a file's pointers to further files or to servers.
DRIVERS = ["GTiff", "netCDF", "AAIGrid", "GSAG", "GSBG", "GS7BG", "GXF"]
TRUE_TO_SCALE = 0.01
"""A projection whose unit is this close to its length on the ground, as UTM's is, is taken at its word."""


def is_grid(path: Path) -> bool:
    try:
        with rasterio.Env(), warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            DatasetReader(path.resolve(), driver=DRIVERS).close()
    except RasterioError:
        return False
    return True


def read_grid(path: Path, part: str | None, options: GeomagneticOptions) -> tuple[Survey, list[str]]:
    # GDAL would open a mask file with any driver.
    if any(other.name.lower() == f"{path.name.lower()}.msk" for other in path.parent.iterdir()):
        raise InputError(f"{path} keeps its mask in a .msk file, which is not read. Save it with a no-data value.")
    try:
        with rasterio.Env(), warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            grid, band = _open(path, part)
            with grid:
                check_cells(path, grid.height * grid.width, 24, "Cut out the part that you need.")
                if grid.driver == "GXF":
                    field, scale, offset, transform, unit = read_gxf(path)
                else:
                    field = grid.read(band, masked=True, out_dtype=float).filled(np.nan)
                    scale, offset, transform, unit = grid.scales[band - 1], grid.offsets[band - 1], grid.transform, None
                field[np.isinf(field) | is_marker(field, options.missing)] = np.nan
                field *= scale
                field += offset
                remarks = erase_impossible(field)
                survey, notes = _north_up(path, field, transform, grid.crs, unit, options)
                return survey, remarks + notes
    except RasterioError as error:
        raise InputError(
            f"{path} is damaged, or is not a GeoTIFF, netCDF, ESRI ASCII, Surfer or GXF grid "
            f"({error.__cause__ or error}). Save it as one of those, or as points in a .csv or .xyz file."
        ) from None


def _open(path: Path, part: str | None) -> tuple[Any, int]:
    """`part` is a netCDF variable, or a band's number."""
    grid = DatasetReader(path.resolve(), driver=DRIVERS)
    if grid.driver == "netCDF" and not grid.count:
        choices = [name.rpartition(":")[2] for name in grid.subdatasets]
        if part in choices:
            grid.close()
            return DatasetReader(f'NETCDF:"{path.resolve()}":{part}', driver=["netCDF"]), 1
    else:
        choices = [grid.tags(1).get("NETCDF_VARNAME", "1"), *map(str, grid.indexes[1:])]
        if part in choices or (part is None and grid.count == 1):
            return grid, choices.index(part) + 1 if part else 1
    grid.close()
    raise InputError(f"{path} holds the layers {', '.join(choices) or '(none)'}. Name the field as {path.name}#LAYER.")


def _north_up(
    path: Path, field: Array, transform: Any, crs: Any, unit: float | None, options: GeomagneticOptions
) -> tuple[Survey, list[str]]:
    """`unit` is the coordinates' unit in metres, if the file states it apart from `crs`."""
    if transform.b or transform.d or not transform.determinant:
        raise InputError(f"{path} is rotated. Resample it with north up, for example with gdalwarp.")
    if transform.is_identity:
        if options.cell is None:
            raise InputError(f"{path} has no coordinates. If north is up, set `cell` to a cell's side in metres.")
        return Survey(field, (0, 0), (options.cell, options.cell), (options.cell, options.cell)), []
    x = transform.c + transform.a * (np.arange(field.shape[1]) + 0.5)
    y = transform.f + transform.e * (np.arange(field.shape[0]) + 0.5)
    notes: list[str] = []
    if crs and crs.is_projected:
        (east, north), notes = _on_the_ground(crs, x.mean(), y.mean())
    elif unit and not crs and not options.units:
        east = north = unit
    else:
        (east, north), notes = metres_per_unit(x, y, "degrees" if crs and crs.is_geographic else options.units)
    if transform.e > 0:
        field = field[::-1]
    if transform.a < 0:
        field = field[:, ::-1]
    width, height = abs(transform.a), abs(transform.e)
    return Survey(field, (x.min(), y.max()), (width, height), (width * east, height * north)), notes


def _on_the_ground(crs: Any, x: float, y: float) -> tuple[tuple[float, float], list[str]]:
    """The metres that one unit east and north covers at a place. In Web Mercator, it is a half at 60 degrees north."""
    unit, step = crs.linear_units_factor[1], 10.0
    try:
        longitudes, latitudes = np.array(warp.transform(crs, "EPSG:4326", [x, x + step, x], [y, y, y + step]))
    except Exception:  # rasterio does not export the errors of a projection that PROJ cannot invert
        return (unit, unit), []
    per_east, per_north = metres_per_degree(np.radians(latitudes[0]))
    eastward = (longitudes[1:] - longitudes[0] + 180) % 360 - 180
    east, north = np.hypot(eastward * per_east, (latitudes[1:] - latitudes[0]) * per_north) / step
    if not np.isfinite(east + north) or np.allclose([east, north], unit, rtol=TRUE_TO_SCALE):
        return (unit, unit), []
    return (float(east), float(north)), [f"One unit of the grid's projection is {north:.3g} m on the ground here."]
