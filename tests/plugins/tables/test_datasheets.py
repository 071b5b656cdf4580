"""Tables that are laid out for the printed page."""

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

from swarmfit import InputError
from tests.plugins.tables.reading import FILES, assert_columns, read

CURVE = {"T": [0, 5, 10, 15, 20], "R": [9.5, 8, 7, 6, 5]}


def test_blocks_side_by_side():
    table = read(FILES / "side_by_side.csv")
    assert table.columns["T(C)"].tolist() == list(range(-20, 100, 5))
    assert (table.cells("R(kOhm)")[12], table.lines[12]) == ("5.608", 2)


@pytest.mark.parametrize(
    "text",
    [
        "T,R,,T,R\n0,9.5,,15,6\n5,8,,20,5\n10,7,,,\n",
        "T R T R\n0 9.5 15 6\n5 8 20 5\n10 7",
        "T;R;T;R;T;R\n°C;kOhm;°C;kOhm;°C;kOhm\n0;9,5;10;7;20;5\n5;8;15;6\nMeasured in oil\n",
        "T,R,T.1,R.1\n0,9.5,15,6\n5,8,20,5\n10,7\n",
    ],
)
def test_the_last_block_may_be_shorter(read_text, text):
    assert_columns(read_text(text), CURVE)


def test_a_column_beside_the_blocks(read_text):
    table = read_text("lot,T,R,T,R\na,0,9.5,15,6\nb,5,8,20,5\nc,10,7,,\n")
    assert_columns(table, {"lot": list("abcab"), **CURVE})
    assert len(read_text("y,mean,sd,mean,sd\n1,5,1,3,2\n2,4,2,6,1\n")) == 2


def test_blocks_that_are_read_along_the_rows(read_text):
    assert len(read_text("T,R,T,R\n0,9,5,8\n10,7,15,6\n")) == 4


def test_blocks_that_do_not_run_on_are_not_guessed(read_text):
    text = "T,R,T,R\n0,9,0,90\n5,8,5,80\n10,7,10,70\n"
    with pytest.raises(InputError, match=r'2 blocks .* side by side.*data\.layout to "blocks"'):
        read_text(text)
    assert len(read_text(text, layout="blocks")) == 6
    assert list(read_text(text, layout="plain").columns) == ["T", "R", "T_3", "R_4"]
    assert len(read_text(text, wanted=("T", "R_4"))) == 3


def millivolts(celsius):
    return 0.04 * celsius + 2e-5 * celsius**2


def page(starts, offsets, header=None, margin=False):
    """Rows of a table that runs from -30 to 32 degrees."""
    lines = [" °C " + "".join(f"{offset:7}" for offset in header or offsets), "       Voltage in mV", ""]
    for start in starts:
        cells = "".join(f"{millivolts(start + offset):7.3f}" for offset in offsets if -30 <= start + offset <= 32)
        lines.append(f"{start:4}{cells}" + (f"{start:5}" if margin else ""))
    return "\n".join([" Table for a made-up thermocouple", *lines, "", lines[0], "", ""])


UP, DOWN = range(11), range(0, -11, -1)
COEFFICIENTS = (
    "*****\n* Coefficients\nrange: -30.000, 0.000, 2\n  0.000E+00\n  0.400E-01\n  0.00E+00  1.00E+01 2.0E+00\n"
)
WRAPPED = {
    "NIST": page([-30, -20, -10, 0], DOWN) + page([0, 10], UP) + page([20, 30], UP) + COEFFICIENTS,
    "always counting up": page(range(-30, 31, 10), range(10)),
    "one header for both halves": page([-30, -20, -10, 0], DOWN, UP) + page([0, 10, 20, 30], UP),
    "ending at 0, with margins": page([-20, -10, 0], range(-10, 1), margin=True)
    + page([0, 10, 20, 30], UP, margin=True),
}


def test_ten_degrees_to_a_row():
    table = read(FILES / "decades.tab")
    assert table.columns["degC"].tolist() == list(range(101))
    assert_allclose(table.columns["mV"], millivolts(np.arange(101)), atol=6e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize("way", WRAPPED)
def test_wrapped_tables_with_negative_halves(read_text, way, encoding):
    table = read_text(WRAPPED[way], encoding)
    assert table.columns["°C"].tolist() == list(range(-30, 33))
    assert_allclose(table.columns["mV"], millivolts(np.arange(-30, 33)), atol=6e-4)


def test_a_wrapped_table_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["T", *range(0, 100, 10)], *([start, *range(start + 7, start + 107, 10)] for start in (0, 100, 200))]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert_columns(read(tmp_path / "t.xlsx", names=["t", "ohm"]), {"t": range(0, 300, 10), "ohm": range(7, 307, 10)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (page([0, 10, 20], UP).replace("0.402\n", "0.420\n"), "gives 10 two values"),
        (page([0, 10, 20], range(10)).replace("  0.483", ""), "line 6 has 9 values"),
        ("t,0,1,2,3,4\n0,5,1,7,2,9\n5,3,8,1,6,2\n10,4,9,2,7,1\n", 'data.layout to "plain"'),
    ],
)
def test_doubtful_wrapped_tables_name_the_layout(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_numbered_columns_are_not_offsets(read_text):
    assert len(read_text("a,b,c,d,e\n0,1,2,3,4\n5,6,7,8,9\n10,11,12,13,14\n")) == 3
    assert len(read_text(",0,1,2,3,4\n0,5,1,7,2,9\n1,3,8,1,6,2\n2,4,9,2,7,1\n").columns) == 6
    assert len(read_text("t,0,1,2,3,4\n0,5,1,7,2,9\n5,3,8,1,6,2\n", layout="plain").columns) == 6


def test_a_header_of_weights():
    table = read(FILES / "unit_header.csv")
    assert (list(table.columns), len(table)) == (["10g", "20g", "30g"], 10)


@pytest.mark.parametrize("header", ["0,5V,12V", "t,25°C,85°C", "1k,10k,100k", "400 nm,450 nm,500 nm", "0%,50%,100%"])
@pytest.mark.parametrize(("top", "units"), [("", ""), ("Sensor,A7\n\n", ""), ("", "(mV),(mV),(mV)\n")])
def test_headers_of_numbers_with_units(read_text, top, header, units):
    table = read_text(f"{top}{header}\n{units}1,2,3\n4,5,6\n")
    assert (list(table.columns), len(table)) == (header.split(","), 2)


def test_rows_with_units_are_not_a_header(read_text):
    assert len(read_text("10g,1V\n20g,2V\n30g,3V\n")) == 3
    assert list(read_text("m,u\n10g,1V\n20,2\n30,3\n").columns) == ["m", "u"]


@pytest.mark.parametrize("separator", [",", "  "])
@pytest.mark.parametrize(
    ("offsets", "title", "start", "margin"),
    [
        (range(10), "{}", "{}°C", []),
        (range(10), "{}", "{} °C", []),
        (range(10), "±{}", "{}", []),
        (range(1, 11), "{}", "{}", []),
        (range(10), "{}", "{}", ["Ohm/°C"]),
    ],
)
def test_ways_of_labelling_a_wrapped_table(read_text, separator, offsets, title, start, margin):
    rows = [["T", *map(title.format, offsets), *margin]]
    for first in (0, 10, 20):
        rows.append([start.format(first), *(f"{100 + first + i}.5" for i in offsets), *["0.39"] * len(margin)])
    text = "".join(separator.join(row) + "\n" for row in rows)
    places = np.arange(30) + offsets[0]
    for layout in (None, "wrapped"):
        assert_columns(read_text(text, layout=layout), {"T": places, "value": places + 100.5})


def test_a_column_beside_a_wrapped_table_is_not_taken_for_a_value(read_text):
    text = "T,0,1,2,3,4,slope\n0,10,11,12,13,14,1\n5,15,16,17,18,19,1\n10,20,21,,,,1\n"
    assert read_text(text).columns["value"].tolist() == list(range(10, 22))
    assert len(read_text(text, wanted=("slope",))) == 3
    with pytest.raises(InputError, match="line 4 lacks cells"):
        read_text(text.replace(",", " "))
