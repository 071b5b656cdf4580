import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from tests.plugins.tables.reading import FILES, read, says


@pytest.fixture
def read_columns(read_text):
    return lambda **columns: read_text(pl.DataFrame(columns, strict=False).write_csv())


@pytest.mark.parametrize(("name", "marker"), [("m999.csv", -999), ("m9999.csv", 9999)])
def test_a_marker_in_one_column_is_missing(name, marker):
    table, kept = read(FILES / name), read(FILES / name, missing=[])
    assert_array_equal(np.isnan(table.columns["a"]), kept.columns["a"] == marker)
    assert table.settled == {"missing": [marker]}
    assert says(table, "is read as 'not measured'")
    assert marker in read(FILES / name, answers=False).columns["a"]


@pytest.mark.parametrize(
    ("markers", "low", "high"),
    [
        *(([marker], -10, 30) for marker in (-999, 9999, -9999, 65535, 1e30, -1e32, 999.9, -200, -127, 6553.5, 1e6)),
        ([9999], 0, 4095),
        ([65535], 10_000, 40_000),
        ([-999], 0, 100_000),
        ([99], 1, 5),
        ([-999, -9999], 0, 30),
        ([9998, 9999], 0, 30),
        ([-999, 9999], 0, 30),
    ],
)
def test_markers_above_and_below(read_columns, markers, low, high):
    x = np.random.default_rng(0).uniform(low, high, 100).round(2)
    y = 2 * x
    x[-4:] = np.resize(markers, 4)
    table = read_columns(row=np.arange(100), x=x, y=y)
    assert np.flatnonzero(np.isnan(table.columns["x"])).tolist() == [96, 97, 98, 99]


def test_minus_999_need_not_recur(read_columns):
    assert np.isnan(read_columns(x=[3, -999, 5, 4], y=[1, 2, 3, 4]).columns["x"][1])


HONEST = {
    "zero-inflated": lambda rng: rng.lognormal(6, 1, 200) * rng.integers(0, 2, 200),
    "heavy-tailed": lambda rng: np.repeat(rng.pareto(1, 100).round() * 10, 2),
    "capped": lambda rng: np.minimum(rng.lognormal(7, 1.5, 200), 9999),
    "saturated": lambda rng: np.minimum(rng.uniform(0, 80_000, 200).round(), 65535),
    "floored": lambda rng: np.maximum(rng.normal(0, 600, 200), -999),
    "log-spaced": lambda rng: rng.choice([1, 10, 100, 1000, 10_000, 100_000], 200),
    "log-spaced nines": lambda rng: rng.choice([1, 9, 99, 999, 9999], 200),
    "negative decades": lambda rng: rng.choice([-1000, -100, -10, -1], 200),
    "levels": lambda rng: rng.choice([-200, 0, 200, 400], 200),
    "on and off": lambda rng: rng.choice([0, 255], 200),
    "percent": lambda rng: rng.choice([90, 91, 92, 93, 99], 200),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_columns_are_left_alone(read_columns, kind):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        assert not read_columns(x=HONEST[kind](rng), y=rng.normal(size=200)).notes


@pytest.mark.parametrize("levels", [[0, 10, 20, 50, 999], [-196, 0, 10, 20, 25], [1, 2, 3, 4, 5, 9999]])
@pytest.mark.parametrize("slope", [1, -1])
def test_a_far_set_point_is_confirmed_by_its_readings(read_columns, levels, slope):
    reference = np.repeat(levels, 3)
    reading = slope * np.arcsinh(reference) + np.random.default_rng(0).normal(0, 0.01, len(reference))
    assert not read_columns(reference=reference, reading=reading).notes


def test_a_marker_stays_a_number_in_a_column_that_passes_through_it(read_columns):
    x = np.linspace(0, 30, 20)
    x[[3, 15]] = 999
    table = read_columns(serial=np.arange(990, 1010), x=x)
    assert np.isnan(table.columns["x"]).sum() == 2
    assert 999 in table.columns["serial"]
    assert not table.settled


@pytest.mark.parametrize("marker", [-9999.9, -1e32, 1e30])
@pytest.mark.parametrize("name", ["t.npz", "t.mat", "t.parquet"])
def test_markers_match_in_single_precision(tmp_path, name, marker):
    columns = {"x": np.float32([1, marker, 2, 3, marker]), "y": np.float32([5, 6, 7, 8, 9])}
    np.savez(tmp_path / "t.npz", **columns)
    savemat(tmp_path / "t.mat", columns)
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    for table in (read(tmp_path / name, missing=marker), read(tmp_path / name)):
        assert_array_equal(table.columns["x"], [1, np.nan, 2, 3, np.nan])
    assert table.settled == {"missing": [marker]}


@pytest.mark.parametrize("marker", [-9999.9, -1e32, 1e30])
@pytest.mark.parametrize("style", ["f", ".9g", ".8e", ".18e"])
def test_single_precision_markers_match_when_printed(read_text, marker, style):
    text = "x\n" + "".join(f"{float(value):{style}}\n" for value in np.float32([1, marker, 2, 3, marker]))
    for table in (read_text(text, missing=marker), read_text(text)):
        assert_array_equal(table.columns["x"], [1, np.nan, 2, 3, np.nan])
    assert table.settled == {"missing": [marker]}


def test_the_neighbours_of_a_large_marker_stay_numbers(read_text):
    assert np.isnan(read_text("x\n2147483646\n2147483647\n", missing=2**31 - 1).columns["x"]).tolist() == [False, True]
