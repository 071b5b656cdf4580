import numpy as np
import pytest

from tests.plugins.tables.reading import FILES, assert_columns, read, says

NAN = np.nan


@pytest.fixture
def read_cells(read_text):
    return lambda cells, **options: read_text("n;x\n" + "".join(f"7;{cell}\n" for cell in cells), **options)


def test_missing_is_nan(read_cells):
    table = read_cells(["1", "", "n/a", "NaN", "-200", "-200,0", "broken", "0"], missing=[-200, "broken"])
    assert_columns(table, {"n": [7] * 8, "x": [1, NAN, NAN, NAN, NAN, NAN, NAN, 0]})


def test_a_marker_below_many_columns_is_missing_unless_kept(read_text):
    text = "a,b,c\n" + "".join(f"{n},{n + 1},{n + 2}\n" for n in range(20)) + "-200,-200,-200\n" * 2
    assert np.isnan(read_text(text).columns["b"][-1]) and says(read_text(text), "is read as 'not measured'")
    assert read_text(text, missing=[]).columns["b"][-1] == -200


def test_hexadecimal_codes(read_cells):
    assert_columns(read_cells(["0x1F4", "0Xff", "0x0"]), {"n": [7] * 3, "x": [500, 255, 0]})
    assert "'ERR' is not hexadecimal" in read_cells(["0x1F4", "0xff", "0x10", "ERR"]).faults["x"]


@pytest.mark.parametrize("cell", ["about 3", "3..1", "(3)", "4k", "#DIV/0!", "inf", "1e999", "10²", "<5"])
@pytest.mark.parametrize("before", [0, 2, 700])
def test_stray_text_is_a_fault_of_its_column_alone(read_cells, cell, before):
    table = read_cells([1.5] * before + [cell, 2, 3])
    assert list(table.faults) == ["x"]
    assert f"line {before + 2}, column 'x'" in table.faults["x"]
    assert len(table) == before + 3


@pytest.mark.parametrize(("cell", "as_point", "as_comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_doubtful_decimal_mark_is_not_guessed(read_cells, cell, as_point, as_comma):
    assert "`decimal`" in read_cells([5, cell]).faults["x"]
    assert read_cells([5, cell], decimal=".").columns["x"][1] == as_point
    assert read_cells([5, cell], decimal=",").columns["x"][1] == as_comma
    assert read_cells(["0.5", cell]).columns["x"][1] == as_point
    assert read_cells(["0,5"] * 700 + [cell]).columns["x"][-1] == as_comma


def test_text_stays_text(read_cells):
    assert read_cells(["Na", "DE", "", "Ko\u0308ln"]).columns["x"].tolist() == ["Na", "DE", "", "Köln"]
    assert read_cells(["TRUE", "false"]).columns["x"].tolist() == ["true", "false"]
    assert read_cells(["10-19", "20-29"]).columns["x"].tolist() == ["10-19", "20-29"]
    assert read_cells(["01", "2", "4+"], text="X").columns["x"].tolist() == ["01", "2", "4+"]


def test_cells_keep_what_numbers_lose(read_text):
    table = read_text("id,x\n007,1.50\n\n12345678901234567890,\n")
    assert table.cells("id").tolist() == ["007", "12345678901234567890"]
    assert table.cells("x").tolist() == ["1.50", ""]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-03-31 18:30"),
        ("2024-02-01T01:00:00+01:00", "2024-03-31T18:30:00.000Z"),
        ("1/2/2024", "31/3/2024 18:30:00"),
        ("2/1/24 12:00 AM", "3/31/24 6:30 PM"),
        ("01.02.2024", "31.03.2024 18:30"),
        ("1 Feb 2024", "31 March 2024 18:30"),
        ("2024年2月1日", "2024/3/31 18:30"),
    ],
)
def test_dates(read_cells, cells):
    expected = np.array(["2024-02-01", "2024-03-31T18:30", "NaT"], "datetime64[us]")
    assert_columns(read_cells([*cells, ""]), {"n": [7] * 3, "x": expected})


def test_a_doubtful_date_is_not_guessed(read_cells):
    cells = ["01/01/2024", "01/02/2024"]
    assert "line 3, column 'x': '01/02/2024' may have the day or the month first" in read_cells(cells).faults["x"]
    assert read_cells(cells, dates="day-first").columns["x"][1] == np.datetime64("2024-02-01")
    assert read_cells(cells, dates="month-first").columns["x"][1] == np.datetime64("2024-01-02")
    assert "'2024-02-30' is not a date" in read_cells(["2024-02-28", "2024-02-30"]).faults["x"]


@pytest.mark.parametrize("cells", [("06:30", "18:00"), ("06.30.00", "18.00.00")])
def test_times_of_day_are_hours(read_cells, cells):
    assert read_cells(cells).columns["x"].tolist() == [6.5, 18]


@pytest.mark.parametrize("gap", ["N/A", "NA", "n/a", "#N/A", "NaN", "null", "?", "-"])
def test_gaps_among_words_are_missing_unless_kept(read_cells, gap):
    cells = ["ok", gap, "none", "bad"]
    table = read_cells(cells)
    assert table.columns["x"].tolist() == ["ok", "", "none", "bad"]
    assert table.cells("x").tolist() == cells
    assert read_cells(cells, missing=-200).columns["x"][1] == ""
    assert read_cells(cells, missing=[]).columns["x"].tolist() == cells
    assert read_cells(cells, text="x").columns["x"].tolist() == cells


def test_labels_that_are_gaps_and_labels_that_are_signs(read_cells):
    assert set(read(FILES / "nalabel.csv").columns["y"]) == {"ok", "bad", ""}
    assert read_cells(["+", "-", "?", "+"]).columns["x"].tolist() == ["+", "-", "", "+"]


def test_date_serials():
    table = read(FILES / "date-serial.csv")
    assert table.columns["date"][0] == np.datetime64("2024-03-01")
    assert table.cells("date")[0] == "45352"
    assert read(FILES / "date-serial.csv", numbers="Date").columns["date"][0] == 45352


@pytest.mark.parametrize(
    ("name", "cell", "moment"),
    [
        ("Day", "45352", "2024-03-01"),
        ("saleDate", "45352.75", "2024-03-01T18"),
        ("time", "45352.0416666667", "2024-03-01T01"),
        ("timestamp", "1709251200", "2024-03-01"),
        ("Time (ms)", "1709251200500", "2024-03-01T00:00:00.5"),
        ("created_at", "1709251200000000000", "2024-03-01"),
        ("date", "20240301", "2024-03-01"),
    ],
)
def test_numbers_that_are_dates(read_text, name, cell, moment):
    table = read_text(f"{name},y\n{cell},1\n,2\n")
    assert_columns(table, {name: np.array([moment, "NaT"], "datetime64[us]"), "y": [1, 2]})


@pytest.mark.parametrize(
    ("name", "cell"), [("day", 17), ("time", 45352), ("sales_per_day", 45352), ("update", 45352), ("hz", 1709251200)]
)
def test_numbers_that_are_not_dates(read_text, name, cell):
    assert read_text(f"{name},y\n{cell},1\n").columns[name].tolist() == [cell]
