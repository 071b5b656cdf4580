import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmfit import InputError
from tests.plugins.tables.reading import assert_columns, read, says

CLEAN = {"adc": [1234, 40960, 512], "lux": [1520.25, -0.5, 3]}
ROWS = "1234,1520.25\n40960,-0.5\n512,3\n"

SAVED_AS = {
    "plain": "adc,lux\n" + ROWS,
    "old Mac line ends": ("adc,lux\n" + ROWS).replace("\n", "\r"),
    "Windows line ends": ("adc,lux\n" + ROWS).replace("\n", "\r\n"),
    "semicolons and decimal commas": "adc;lux\n1234;1520,25\n40960;-0,5\n512;3",
    "grouped with points": "adc;lux\n1.234;1.520,25\n40.960;-0,5\n512;3\n",
    "grouped with commas": 'adc,lux\n"1,234","1,520.25"\n"40,960",-0.5\n512,3\n',
    "grouped with spaces": "adc\tlux\n1\xa0234\t1\u202f520,25\n40 960\t\u22120,5\n512\t3\n",
    "quoted decimal commas": 'adc,lux\n1234,"1520,25"\n40960,"-0,5"\n512,3\n',
    "bars": "adc|lux\n" + ROWS.replace(",", "|"),
    "aligned": "  adc     lux\n 1234 1520.25\n40960 \t -0.5\n  512       3  \n",
    "spaces and decimal commas": "adc lux\n1234 1520,25\n40960 -0,5\n512 3\n",
    "Fortran exponents": "adc lux\n1.234D3 1520.25\n40960 -5.0d-1\n512 3\n",
    "NumPy's header": "# adc lux\n" + ROWS.replace(",", " "),
    "stray spaces": " adc , lux \n 1234 , 1520.25\n40960 ,-0.5 \n512,3\n",
    "title": "Calibration of unit 7\n\nadc,lux\n" + ROWS,
    "padded title": "Calibration,\nadc,lux\n" + ROWS,
    "metadata": "Type,LDR\nDark,10000\nGamma,0.7\nDate,2024-01-02\nadc,lux\n" + ROWS,
    "numbers in the metadata": "3,2\n\nadc,lux\n" + ROWS,
    "separator line": "sep=,\nadc,lux\n" + ROWS,
    "units": "adc,lux\ncounts,lx\n" + ROWS,
    "metadata and units": "Type,LDR\nadc,lux\n[-],[lx]\n\n" + ROWS,
    "units in the cells": "adc,lux\n1234,1520.25 lx\n40960,-0.5 lx\n512,3 lx\n",
    "empty rows and columns": ",,,\n,adc,,lux\n,1234,,1520.25\n,,,\n\n,40960,,-0.5\n,512,,3\n,,,\n",
    "trailing separators": "adc,lux\n1234,1520.25,\n40960,-0.5\n512,3,,\n",
    "comment among the rows": "adc,lux\n1234,1520.25\n# moved the lamp, twice, 3\n40960,-0.5\n512,3\n",
    "header repeated": "adc,lux\n1234,1520.25\nadc,lux\n40960,-0.5\n512,3\n",
    "total and remark": "adc,lux\n" + ROWS + "Total,1522.75\n\nMeasured on day 2\n",
    "cut short": "adc,lux\n" + ROWS + "77",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_table(read_text, way):
    assert_columns(read_text(SAVED_AS[way]), CLEAN)


@pytest.mark.parametrize("way", ["title", "units", "total and remark", "cut short", "header repeated"])
def test_what_is_left_out_is_stated(read_text, way):
    assert says(read_text(SAVED_AS[way]), "Left out")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("温度", "gbk"),
        ("温度", "utf-8-sig"),
        ("温度", "utf-16"),
        ("adc", "utf-16-le"),
        ("T (°C)", "cp1252"),
        ("Résistance", "cp1252"),
    ],
)
def test_encodings(read_text, name, encoding):
    assert list(read_text(f"{name},lux\n" + ROWS, encoding).columns) == [name, "lux"]


def test_a_declared_encoding(read_text):
    assert "Температура" in read_text("Температура,lux\n" + ROWS, "cp1251", encoding="cp1251").columns
    with pytest.raises(InputError, match="encoding"):
        read_text("a,b\n" + ROWS, encoding="nonsense")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read_text, encoding):
    assert read_text("x,site\n" + "1,Rome\n" * 50_000 + "2,Orléans\n", encoding).columns["site"][-1] == "Orléans"


def test_without_a_header(read_text):
    assert_columns(read_text(ROWS), {"column_1": CLEAN["adc"], "column_2": CLEAN["lux"]})
    assert_columns(read_text("My readings\n" + ROWS, names=["adc", "lux"]), CLEAN)
    assert_columns(read_text("1\n2\n", names=["adc", "lux"]), {"adc": [1, 2]})
    assert len(read_text("1.5,,cat\n2.5,3,dog\n3.5,4,cat\n")) == 3
    with pytest.raises(InputError, match="2 columns and `names` lists 1"):
        read_text(ROWS, names="adc")


@pytest.mark.parametrize("cell", ["inf", "#DIV/0!", "about 0.2"])
def test_a_spoiled_first_row_is_not_a_header(read_text, cell):
    assert "line 1" in read_text(f"1,2,{cell}\n3,4,0.5\n5,6,0.7\n").faults["column_3"]


def test_full_width_digits_in_the_first_row(read_text):
    assert read_text("1,2,\uff10\uff0e\uff12\n3,4,0.5\n5,6,0.7\n").columns["column_3"].tolist() == [0.2, 0.5, 0.7]


def test_header_and_skip_overrule_the_search(read_text):
    assert_columns(read_text("junk\n400,410\n1,2\n", skip=1, header=True), {"400": [1], "410": [2]})
    assert len(read_text("cat,yes\ndog,no\n", header=False)) == 2


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("x,,x,x_3\n1,2,3,4\n", ["x", "column_2", "x_3_", "x_3"]),
        (",y\n0,5\n1,6\n", ["column_1", "y"]),
        ("400,410,fat\n1,2,3\n4,5,6\n", ["400", "410", "fat"]),
        ("0,1,2\n.1,.2,.3\n", ["0", "1", "2"]),
        ("In,,Out,\na,b,c,d\n1,2,3,4\n", ["a", "b", "c", "d"]),
        ("Load (kg) Output (mV)\n1 2\n3 4\n", ["Load (kg)", "Output (mV)"]),
        ("colour;size\nred;very big\nblue;small\n", ["colour", "size"]),
        ("run name\tx\nrun 1\t5\nrun 2\t6\n", ["run name", "x"]),
        ("air temp\n1.5\n2.5\n", ["air temp"]),
        ('"a\nb",^.*$\n1,2\n', ["a b", "^.*$"]),
    ],
)
def test_names(read_text, text, names):
    assert list(read_text(text).columns) == names


def test_lines_count_blank_lines_and_breaks_in_cells(read_text):
    table = read_text('Title\nx,note\n1,"two\nlines"\n\n2,b\n')
    assert table.lines.tolist() == [3, 6]
    assert table.cells("note").tolist() == ["two\nlines", "b"]


def test_an_inch_mark_is_not_a_quote(read_text):
    assert_columns(read_text('x,pipe\n1,tee 5"\n2,bend\n'), {"x": [1, 2], "pipe": ['tee 5"', "bend"]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n \n", "no rows"),
        ("x,y\n", "no rows"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "line 2 has 3 cell"),
        ("x,y\n" + "1,2\n" * 600 + "1,2,3\n", "line 602 has 3 cell"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "line 3 has 2 cell"),
        ('x,y\n1,a\n2,"cut', "line 3: a quote is not closed"),
        ('x,y\n1,2\n2,"', "line 3: a quote is not closed"),
        ("volts\n1,5\n2,25\n", "line 2: this may be two columns"),
        ("\x00\x01\x02\x03" * 99, "not text"),
    ],
)
def test_refusals_name_the_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False), st.text('ab ,;"\né', max_size=6), st.integers(0, 99)
        ),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator, quoting):
    rows = [(x, f"a{label}b", n) for x, label, n in rows] + [(0.25, "z", 1)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("x", "label", "n"), *rows])
    path = tmp_path_factory.mktemp("tables") / "t.csv"
    path.write_bytes(text.getvalue().encode())
    assert_columns(read(path, missing=[]), dict(zip(("x", "label", "n"), zip(*rows, strict=True), strict=True)))


@pytest.mark.skipif("SWARMFIT_REAL_DATA" not in os.environ, reason="needs SWARMFIT_REAL_DATA")
@pytest.mark.parametrize(
    ("name", "rows", "column", "first"),
    [
        ("air-quality.csv", 9357, "C6H6(GT)", 11.9),
        ("diode-dt670.dat", 71, "Voltage", 1.63725),
        ("ir-distance.csv", 14, "reading", 538),
        ("nist-chwirut1.dat", 214, "y", 92.9),
        ("nist-hahn1.dat", 236, "x", 24.41),
        ("nist-pontius.dat", 40, "y", 0.11019),
        ("nist-thurber.dat", 37, "x", -3.067),
        ("photoresistor-gl5516.csv", 1600, "adc10", 12),
        ("thermistor-ncp18.csv", 34, "Resistance", 195652),
    ],
)
def test_real_sensor_tables_need_no_option(name, rows, column, first):
    table = read(Path(os.environ["SWARMFIT_REAL_DATA"], "sensors", name), missing=[])
    assert (len(table), table.columns[column][0], table.faults) == (rows, first, {})
    assert not np.isnan(table.columns[column]).any()
