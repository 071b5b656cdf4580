from importlib.resources import files
from itertools import product
from typing import get_args

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.transform import Affine

from swarmfit_geomagnetic.maps import KNEE, feature_maps
from swarmfit_geomagnetic.matching import matching_probability
from swarmfit_geomagnetic.options import GeomagneticOptions, MapName
from swarmfit_geomagnetic.source import GeomagneticSource
from swarmfit_geomagnetic.survey import Survey
from swarmfit_geomagnetic.windows import cut_windows
from tests.plugins.geomagnetic.surveys import field, read, save

ALL_MAPS = get_args(MapName)


def plain_matching(window, draws):
    rng = np.random.default_rng(1)
    places = list(product(range(20), range(13)))
    tracks = np.array([window[row, start : start + 8] for row, start in places], float)
    hits = []
    for place, track in list(zip(places, tracks, strict=True)) * draws:
        best = ((track + rng.normal(0, 5, 8) - tracks) ** 2).sum(1).argmin()
        hits.append(np.abs(np.subtract(places[best], place)).max() <= 1)
    return np.mean(hits)


def test_labels_follow_their_definition():
    beside_an_ore_body = field()[:20, :20] + 30_000 * (np.arange(20) > 9)[:, None]
    windows = np.float32([field()[:20, :20], field()[:20, 30:50], field()[:20, 60:], beside_an_ore_body])
    found = matching_probability(windows, GeomagneticOptions(draws=40), 1)
    assert np.ptp(found) > 0.3
    assert_allclose(found, [plain_matching(window, 20) for window in windows], atol=0.02)


def test_rows_run_along_the_heading_whatever_the_cells_shape(tmp_path):
    south, east = np.indices((40, 80)) * np.array([100, 50])[:, None, None]
    path = save(tmp_path / "plane.tif", 0.03 * east - 0.04 * south, Affine(50, 0, 0, 0, -100, 0))
    table = read(path, headings=[0, 30, 90, 210])
    angles = np.radians(table.columns["heading"])
    along, across = np.sinh(table.columns["map"][:, :, 7, 7]).T * 5 * KNEE
    assert_allclose(along, 3 * np.sin(angles) + 4 * np.cos(angles), atol=1e-4)
    assert_allclose(across, 3 * np.cos(angles) - 4 * np.sin(angles), atol=1e-4)
    assert (table.columns["x"][0], table.columns["y"][0]) == (2025, -2050)


def test_nothing_outside_a_span_reaches_its_map():
    options = GeomagneticOptions(maps=ALL_MAPS)

    def cut(values):
        return cut_windows("a", Survey(values, (0, 0), (1, 1), (1, 1)), options)

    whole = cut(values := field(41, 41))
    for i, (first, last) in enumerate(whole.spans.astype(int)):
        changed = values + 1000
        changed[first : last + 1] = values[first : last + 1]
        assert_array_equal(feature_maps(cut(changed).values, options)[i], feature_maps(whole.values, options)[i])


def test_areas_that_touch_no_data_are_left_out(tmp_path):
    values = field()
    values[20, 20] = np.nan
    table = read(save(tmp_path / "a.tif", values))
    assert len(table) == (4 * 5 - 4) * 6
    assert np.isfinite(table.columns["map"]).all()


@pytest.mark.parametrize("axis", [-1, -2])
def test_mirroring_a_window_mirrors_its_maps(axis):
    windows, options = np.float32([field()[:20, :20]]), GeomagneticOptions(maps=ALL_MAPS)
    expected = np.flip(feature_maps(windows, options), axis)
    expected[:, -1 - axis] *= -1
    assert_allclose(feature_maps(np.flip(windows, axis), options), expected, atol=1e-3)


def test_gabor_responds_to_waves_along_the_track():
    wave = np.tile(np.float32(np.sin(2 * np.pi * np.arange(40) / 8)), (40, 1))
    along, across = np.sinh(feature_maps(np.stack([wave, wave.T]), GeomagneticOptions(maps=["gabor"])))[:, 0, 20, 20]
    assert along * 5 * KNEE == pytest.approx(0.5, abs=0.02)
    assert across < 1e-5


def test_structure_holds_the_tensors_eigenvalues():
    window = np.float32(field()[:20, :20])
    slopes = np.stack(np.gradient(window))[:, 10, 7:14]
    found = feature_maps(window[None], GeomagneticOptions(maps=["structure"], track=7))[0, :, 10, 10]
    assert_allclose((np.sinh(found) * 5 * KNEE) ** 2, np.linalg.eigvalsh(slopes @ slopes.T / 7), rtol=1e-3)


@pytest.mark.parametrize(("noise", "advice"), [(500, "Lower `noise`"), (0.001, "Raise `noise`")])
def test_one_class_is_pointed_out(tmp_path, noise, advice):
    assert advice in read(save(tmp_path / "a.tif", field()), noise=noise).notes[-1]


def test_prediction_skips_the_labels_and_draws(tmp_path):
    source = GeomagneticSource(GeomagneticOptions())
    table = source.read(save(tmp_path / "a.tif", field()), answers=False)
    assert list(table.columns) == ["x", "y", "heading", "map"]
    ink = []
    for chance in (0.1, 0.9):
        source.draw(table, np.full((len(table), 1), chance), tmp_path / "a.png")
        ink.append((imread(tmp_path / "a.png")[..., :3].max(-1) < 0.1).sum())
    assert ink[1] > ink[0] + 1000


def test_labels_do_not_depend_on_the_threads(tmp_path):
    path = save(tmp_path / "a.tif", field())
    one, two = (GeomagneticSource(GeomagneticOptions(), jobs).read(path).columns["probability"] for jobs in (1, 2))
    assert_array_equal(one, two)


def test_wisconsin():
    table = read(files("swarmfit_scenarios") / "data" / "wisconsin.tif")
    assert table.columns["map"].shape == (11_406, 2, 20, 20)
    assert table.columns["suitable"].mean() == pytest.approx(0.3, abs=0.01)
    assert_array_equal(table.soft > 0.5, table.columns["suitable"] == 1)
