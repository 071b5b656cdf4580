"""Simulated surveys, and ways to save them."""

import numpy as np
import rasterio
from rasterio.transform import Affine

from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.source import GeomagneticSource
from swarmfit_tables.options import TableOptions
from swarmfit_tables.source import TableSource

NORTH_UP = Affine(100, 0, 500_000, 0, -100, 4_000_000)


def anomalies(east, north):
    """In nT, at positions in metres. Rough in the west and smooth in the east."""
    return (100 * np.sin(east / 310) * np.cos(north / 430) + 60 * np.sin((east + 2 * north) / 900)) * np.exp(
        -east / 3e3
    )


def field(rows=70, columns=80):
    south, east = 100.0 * np.indices((rows, columns))
    return anomalies(east, -south)


def save(path, values, transform=NORTH_UP, driver="GTiff", crs="EPSG:32616", **keys):
    bands = values.reshape(-1, *values.shape[-2:])
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", driver, dtype=values.dtype, transform=transform, crs=crs, **size, **keys) as grid:
        grid.write(bands)
    return path


def source(**options):
    made = GeomagneticSource(GeomagneticOptions(**options))
    made.read_with = lambda name, path, **keys: TableSource(TableOptions(**keys)).read(path)
    return made


def read(path, part=None, answers=True, **options):
    return source(**options).read(path, part, answers)
