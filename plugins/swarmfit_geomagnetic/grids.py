"""Reads GeoTIFF, netCDF, ESRI ASCII and Surfer grids through GDAL."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from swarmfit import Array, InputError
from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.survey import Survey, check_cells, metres_per_unit

# Other drivers, such as VRT, would follow a file's pointers to further files or to servers.
DRIVERS = ["GTiff", "netCDF", "AAIGrid", "GSAG", "GSBG", "GS7BG"]


def read_grid(path: Path, part: str | None, options: GeomagneticOptions) -> tuple[Survey, list[str]]:
    # GDAL would open a mask file with any driver.
    if any(other.name.lower() == f"{path.name.lower()}.msk" for other in path.parent.iterdir()):
        raise InputError(f"{path} keeps its mask in a .msk file, which is not read. Save it with a no-data value.")
    try:
        with rasterio.Env(), warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            grid, band = _open(path, part)
            with grid:
                check_cells(path, grid.height * grid.width, 24, "Cut out the part that you need.")
                field = grid.read(band, masked=True, out_dtype=float).filled(np.nan)
                field[np.isinf(field) | (field == options.missing)] = np.nan
                field *= grid.scales[band - 1]
                field += grid.offsets[band - 1]
                return _north_up(path, field, grid.transform, grid.crs, options)
    except RasterioError as error:
        raise InputError(
            f"{path} is damaged, or is not a GeoTIFF, netCDF, ESRI ASCII or Surfer grid ({error.__cause__ or error}). "
            "Save it as one of those, or as points in a .csv or .xyz file."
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
    path: Path, field: Array, transform: Any, crs: Any, options: GeomagneticOptions
) -> tuple[Survey, list[str]]:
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
        east = north = crs.linear_units_factor[1]
    else:
        (east, north), notes = metres_per_unit(x, y, "degrees" if crs and crs.is_geographic else options.units)
    field = field[:: -1 if transform.e > 0 else 1, :: -1 if transform.a < 0 else 1]
    width, height = abs(transform.a), abs(transform.e)
    return Survey(field, (x.min(), y.max()), (width, height), (width * east, height * north)), notes
