import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose
from rasterio.transform import Affine
from rasterio.warp import transform
from scipy.io import netcdf_file

import swarmfit
from swarmfit import InputError
from tests.plugins.geomagnetic.surveys import anomalies, field, read, save, source

FILES = Path(__file__).parent / "files"
FIELD = field()
FIELD[3, 5] = np.nan


def survey(path, part=None, **options):
    return source(**options).read_survey(path, part)[0]


def assert_is_the_field(found):
    assert_allclose(found.field, FIELD, atol=1e-4)
    assert_allclose([found.corner, found.metres], [(500_050, 3_999_950), (100, 100)])


@pytest.mark.parametrize("driver", ["GTiff", "AAIGrid", "GSAG", "GSBG", "GS7BG"])
def test_grid_formats(tmp_path, driver):
    blank = 1.70141e38 if driver.startswith("GS") else -9999
    values = np.nan_to_num(FIELD, nan=blank).astype("f4" if driver == "GSBG" else "f8")
    blank = 1.701410009187828e38 if driver == "GSBG" else blank
    assert_is_the_field(survey(save(tmp_path / "测量 1.grd", values, driver=driver, nodata=blank)))


def test_netcdf_with_rising_rows_and_two_variables(tmp_path):
    with netcdf_file(path := tmp_path / "a b.nc", "w") as file:
        for name, values in (("y", 3_999_950 - 100 * np.arange(70)[::-1]), ("x", 500_050 + 100 * np.arange(80))):
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.axis, axis.standard_name = values, name.upper(), f"projection_{name}_coordinate"
        for name, values in (("height", FIELD * 0), ("tmi", FIELD)):
            file.createVariable(name, "d", ("y", "x"))[:] = values[::-1]
    assert_is_the_field(survey(path, "tmi"))
    with pytest.raises(InputError, match="height, tmi"):
        survey(path)


def test_axes_that_run_backwards(tmp_path):
    backwards = Affine(-100, 0, 508_000, 0, 100, 3_993_000)
    assert_is_the_field(survey(save(tmp_path / "a.tif", FIELD[::-1, ::-1], backwards)))


def test_bands_scales_and_undeclared_no_data(tmp_path):
    path = save(tmp_path / "a.tif", np.stack([FIELD * 0, np.nan_to_num(FIELD * 10, nan=-1e5)]))
    with rasterio.open(path, "r+") as grid:
        grid.scales = (1, 0.1)
    assert_is_the_field(survey(path, "2", missing=-1e5))


def test_cells_in_feet_and_degrees(tmp_path):
    assert_allclose(
        survey(save(tmp_path / "feet.tif", FIELD, Affine(100, 0, 1e6, 0, -100, 2e5), crs="EPSG:2263")).metres,
        30.48,
        rtol=1e-5,
    )
    degrees = Affine(0.001, 0, 10, 0, -0.001, 60.035)
    x, y = transform("EPSG:4326", "+proj=aeqd +lat_0=60 +lon_0=10 +ellps=WGS84", [10.001, 10], [60, 60.001])
    for crs in ("EPSG:4326", None):
        assert_allclose(survey(save(tmp_path / "a.tif", FIELD, degrees, crs=crs)).metres, (x[0], y[1]), rtol=1e-4)


@pytest.mark.parametrize("marker", [-9999.9, -1e32, 1e30])
@pytest.mark.parametrize(("name", "driver"), [("a.tif", "GTiff"), ("a.asc", "AAIGrid"), ("a.txt", "AAIGrid")])
def test_a_marker_matches_in_single_precision(tmp_path, name, driver, marker):
    path = save(tmp_path / name, np.nan_to_num(FIELD, nan=marker).astype("f4"), driver=driver)
    assert_is_the_field(survey(path, missing=marker))


def test_web_mercator_is_measured_on_the_ground(tmp_path):
    (x,), (y,) = transform("EPSG:4326", "EPSG:3857", [10], [60])
    east, north = transform("EPSG:3857", "+proj=aeqd +lat_0=60 +lon_0=10 +ellps=WGS84", [x + 100, x], [y, y + 100])
    cells = Affine(100, 0, x - 4000, 0, -100, y + 3500)
    stated = survey(save(tmp_path / "a.tif", FIELD, cells, crs="EPSG:3857"))
    declared = survey(save(tmp_path / "b.tif", FIELD, cells, crs=None), units="web-mercator")
    assert_allclose([stated.metres, declared.metres], [(east[0], north[1])] * 2, rtol=1e-4)


@pytest.mark.parametrize("name", ["grid.gxf", "points.txt", "geosoft.xyz"])
def test_surveys_in_text(name):
    found = survey(FILES / name)
    assert (found.field.shape, found.metres, found.corner) == ((48, 48), (50, 50), (1000, 4350))
    assert np.nanmax(np.abs(found.field - survey(FILES / "points.txt").field)) < 4


def gxf(path, values, **labels):
    rows = "\n".join(" ".join(map(str, row)) for row in values)
    keys = {"POINTS": len(values[0]), "ROWS": len(values), "PTSEPARATION": 10, "RWSEPARATION": 20}
    keys |= {"XORIGIN": 1000, "YORIGIN": 2000} | labels
    if "GTYPE" in keys:
        rows = rows.replace(" ", "")
    path.write_text("".join(f"#{key}\n{value}\n" for key, value in keys.items()) + f"#GRID\n{rows}\n", newline="\r\n")
    return path


def base_90(number):
    return "!!" if number is None else chr(37 + number // 90) + chr(37 + number % 90)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("sense", "values"),
    [
        (1, [[4, 5, None], [1, 2, 3]]),
        (-1, [[4, 1], [5, 2], [None, 3]]),
        (2, [[1, 4], [2, 5], [3, None]]),
        (-2, [[1, 2, 3], [4, 5, None]]),
        (3, [[3, 2, 1], [None, 5, 4]]),
        (-3, [[3, None], [2, 5], [1, 4]]),
        (4, [[None, 3], [5, 2], [4, 1]]),
        (-4, [[None, 5, 4], [3, 2, 1]]),
    ],
)
def test_gxf_in_each_order_is_scaled_and_starts_at_the_bottom_left(tmp_path, sense, values, compressed):
    labels = {"SENSE": sense, "TRANSFORM": '0.5,100,"nT"'} | ({"GTYPE": 2} if compressed else {"DUMMY": "-1e32"})
    if len(values) == 3:
        labels |= {"PTSEPARATION": 20, "RWSEPARATION": 10}
    written = [[base_90(value) if compressed else value or "-1.0E+32" for value in row] for row in values]
    found = survey(gxf(tmp_path / "a.gxf", written, **labels))
    assert_allclose(found.field, [[100.5, 101, 101.5], [102, 102.5, np.nan]])
    assert (found.metres, found.corner) == ((10, 20), (1000, 2020))


def test_a_compressed_gxf_repeats_values(tmp_path):
    rows = [['""', base_90(3), "!!", base_90(91)], ['""\n', base_90(4), base_90(7)]]
    found = survey(gxf(tmp_path / "a.gxf", rows, GTYPE=2))
    assert_allclose(found.field, [[7, 7, 7, 7], [np.nan, np.nan, np.nan, 91]])


@pytest.mark.parametrize("dummy", [-9999, "*"])
def test_a_gxf_value_that_starts_like_the_dummy_is_kept(tmp_path, dummy):
    found = survey(gxf(tmp_path / "a.gxf", [[-9, -99], [dummy, 1]], DUMMY=dummy))
    assert_allclose(found.field, [[np.nan, 1], [-9, -99]])


@pytest.mark.parametrize(
    ("labels", "last", "message"),
    [
        ({"ROTATION": 30}, 4, "rotated"),
        ({"ROTATION": 180}, 4, "rotated"),
        ({"SENSE": 5}, 4, "#SENSE 5"),
        ({"TRANSFORM": "none"}, 4, "#TRANSFORM has"),
        ({"ROWS": 3}, 4, "has 4 values"),
        ({}, "oops", "not a number"),
        ({"GTYPE": 2, "ROWS": 3}, 44, "has 4 values"),
        ({"GTYPE": 2}, "é", "not a number"),
    ],
)
def test_unusable_gxf_names_the_cause(tmp_path, labels, last, message):
    with pytest.raises(InputError, match=message):
        survey(gxf(tmp_path / "a.gxf", [[11, 22], [33, last]], **labels))


@pytest.mark.parametrize("marker", [-1e32, 1e30, -1e12, 2**31 - 1])
def test_a_value_that_no_field_could_have_is_no_data(tmp_path, marker):
    found, notes = source().read_survey(save(tmp_path / "a.tif", np.nan_to_num(FIELD, nan=marker).astype("f4")))
    assert_is_the_field(found)
    assert "1 value(s)" in notes[0]


@pytest.mark.parametrize(("unit", "metres"), [("ft,0.3048", 0.3048), ('"km", 1000', 1000), ("m,1", 1)])
def test_gxf_states_its_unit(tmp_path, unit, metres):
    found = survey(gxf(tmp_path / "a.gxf", [[1, 2], [3, 4]], XORIGIN=10, YORIGIN=20, UNIT_LENGTH=unit))
    assert_allclose(found.metres, (10 * metres, 20 * metres))


def test_points_are_read_by_the_table_source_in_a_run():
    changes = {"data.path": str(FILES / "geosoft.xyz"), "data.columns": ["X", "Y", "TMI"]}
    with pytest.raises(InputError, match="The file has: X, Y, MAG, ALT"):
        swarmfit.run("geomagnetic", changes=changes)


def flight_lines():
    north, east = np.meshgrid(-np.arange(0, 6901.0, 200), np.arange(0, 7901.0, 20), indexing="ij")
    return np.column_stack([east.ravel(), north.ravel(), anomalies(east, north).ravel()])


@pytest.mark.parametrize(
    ("name", "header", "separator", "options"),
    [
        ("a.csv", "easting,northing,value", ",", {}),
        ("a.xyz", "/ survey 7\nLine 10", "  ", {}),
        ("a.csv.gz", "Longitude;Latitude;TMI", ";", {}),
        ("a.tsv", "a\tb\tc", "\t", {"columns": ["A", "b", "c"], "units": "degrees"}),
    ],
)
def test_points_are_gridded(tmp_path, name, header, separator, options):
    points = flight_lines()
    if separator in ";\t":
        local = "+proj=aeqd +lat_0=50 +lon_0=20 +ellps=WGS84"
        points[:, :2] = np.transpose(transform(local, "EPSG:4326", points[:, 0], points[:, 1]))
    np.savetxt(tmp_path / name, points, delimiter=separator, header=header, comments="")
    found = survey(tmp_path / name, **options)
    assert found.metres == (100, 100)
    assert np.sqrt(np.mean((found.field[2:66, 2:76] - field()[2:66, 2:76]) ** 2)) < 0.05 * field().std()


def test_ground_that_was_not_flown_has_no_data(tmp_path):
    points = flight_lines()
    np.savetxt(tmp_path / "a.xyz", points[np.hypot(points[:, 0] - 4000, points[:, 1] + 3000) > 1000])
    gaps = np.isnan(survey(tmp_path / "a.xyz").field)
    assert gaps[30, 40] and not gaps[30, 20]


@pytest.mark.parametrize(
    ("values", "keys", "message"),
    [
        (FIELD[:25], {}, "too small"),
        (FIELD * np.nan, {}, "only no-data"),
        (FIELD, {"transform": Affine(98, 17, 0, 17, -98, 0)}, "rotated"),
        (FIELD, {"driver": "HFA"}, "not a GeoTIFF, netCDF"),
    ],
)
def test_unusable_grids_name_the_cause(tmp_path, values, keys, message):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path / "a.tif", values, **keys))


def test_a_truncated_grid_is_refused(tmp_path):
    path = save(tmp_path / "a.tif", FIELD)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_a_file_that_points_to_another_is_not_followed(tmp_path):
    save(tmp_path / "real.tif", FIELD)
    (path := tmp_path / "a.tif").write_text(
        '<VRTDataset rasterXSize="80" rasterYSize="70"><GeoTransform>0,100,0,0,0,-100</GeoTransform>'
        '<VRTRasterBand dataType="Float64" band="1"><SimpleSource>'
        '<SourceFilename relativeToVRT="1">real.tif</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>'
    )
    with rasterio.open(path) as grid:
        assert grid.driver == "VRT"
    with pytest.raises(InputError, match="not a GeoTIFF"):
        read(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y,z\n", "no rows"),
        ("x,y,a,b\n1,2,3,4\n", "set `columns`"),
        ("x,y,z\n1,2,3\n1,2,oops\n", "oops"),
        ("x,y,z\n100,100,3\n200,200,4\n300,300,5\n", "one line"),
        ("x,y,z\n100,100,3\n100,100,4\n100,100,5\n", "one line"),
        ("lon,lat,z\n1,100,3\n2,200,4\n1,300,5\n", "latitude"),
        ("x;y;z\n1;2;1,234\n", "`table.decimal`"),
    ],
    ids=range(8),
)
def test_unusable_points_name_the_cause(tmp_path, text, message):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.skipif("SWARMFIT_REAL_DATA" not in os.environ, reason="needs SWARMFIT_REAL_DATA")
def test_the_osborne_survey_needs_no_option():
    found = survey(Path(os.environ["SWARMFIT_REAL_DATA"], "geomagnetic", "osborne.csv.xz"))
    assert found.metres == (100, 100)
    assert np.isfinite(found.field).mean() > 0.9
