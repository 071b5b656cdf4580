"""What LabVIEW, serial monitors and survey software write."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from swarmfit import InputError
from tests.plugins.tables.reading import FILES, assert_columns, read, says

NAN = np.nan
LVM = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tOne\nTime\t10:00:00.5\n***End_of_Header***\t\n"


def segment(names, *rows):
    metadata = "\t\nNotes\tchecked\nChannels\t2\t\nSamples\t2\t2\nX0\t0.0\t0.0\n***End_of_Header***\t\t\n"
    return f"{metadata}X_Value\t{names}\tComment\n" + "".join(f"{row}\n" for row in rows)


def test_labview():
    table = read(FILES / "bench.lvm")
    assert list(table.columns) == ["X_Value", "Bridge", "Force"]
    assert table.lines.tolist() == list(range(24, 36))
    assert_allclose(table.columns["Force"], 50 * table.columns["Bridge"])


@pytest.mark.parametrize("name", ["Pressão", "T (°C)", "Dehnung µm", "Kraft Fuß"])
def test_labview_with_decimal_commas_latin_1_no_x_and_a_comment(read_text, name):
    text = LVM + segment(f"{name}\tV", "\t1,250\t2,000\tset 5, go", "\t3,500\t4,000")
    assert_columns(read_text(text.replace("\n", "\r\n"), "latin-1"), {name: [1.25, 3.5], "V": [2, 4]})
    assert read_text(text, wanted=("comment",)).columns["Comment"].tolist() == ["set 5, go", ""]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_labview_segments(read_text, separator):
    special = "***Start_Special***\n7\t7\t7\n***End_Special***\n"
    text = LVM + segment("a\tb", "0\t1.5\t2", "1\t3\tNaN") + special + segment("b\ta", "2\t6\t5") + "3\t8"
    table = read_text(text.replace("\t", separator))
    assert_columns(table, {"X_Value": [0, 1, 2], "a": [1.5, 3, 5], "b": [2, NAN, 6]})
    assert says(table, "cut short")


def test_labview_with_an_x_column_for_each_channel(read_text):
    table = read_text(LVM + segment("a\tX_Value\tb\tidle", "0\t1\t0\t2", "1\t3\t1\t4"))
    assert_columns(table, {"X_Value": [0, 1], "a": [1, 3], "b": [2, 4]})


def test_serial_logs():
    stamps, labels = read(FILES / "serial_stamps.txt"), read(FILES / "serial_labels.txt")
    assert list(stamps.columns) == ["raw", "grams"] and len(stamps) == 12
    assert_allclose(stamps.columns["grams"], (stamps.columns["raw"] - 8000) / 420)
    assert_columns(labels, {"Raw": 300 + 40 * np.arange(12), "Temp": 20 + 3.5 * np.arange(12)})


LOG = {"Raw": [300, 340, 380, 420], "Temp": [-2.5, 23.5, 27.25, 30.5]}


@pytest.mark.parametrize("stamp", ["", "10:15:01.120 -> ", "10:15:01.120 > ", "[2024-03-01 10:15:01.120] "])
@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("Raw,Temp", "{},{}"),
        ("Starting the sensor\nRaw\tTemp", "{}\t{}"),
        ("Raw | Temp\n-----------", "{} | {}"),
        ("| Raw | Temp |\n|:---|---:|", "| {} | {} |"),
        ("+-----+------+\n| Raw | Temp |\n+-----+------+", "| {} | {} |\n+-----+------+"),
        ("", "Raw: {} Temp: {}"),
        ("", "Raw:{},Temp:{}"),
        ("", "\x1b[0;32mRaw: {} Temp: {}\x1b[0m"),
        ("", "Raw = {}\tTemp = {}"),
        ("", "Raw={}; Temp={};"),
        ("", "Raw: {} | Temp: {} °C"),
        ("", "| Raw: {} | Temp: {} |"),
        ("", "Raw: {} mV Temp: {} *C"),
        ("", "Raw: {}%  Temp: {}°C"),
        ("", "Raw {} Temp {}"),
        ("", "Raw:\t{}\tTemp:\t{}"),
        ("", '{{"Raw": {}, "Temp": {}}}'),
        ("", "Raw: {}\nTemp: {}"),
        ("", "[INFO] Raw: {}, Temp: {}"),
        ("", "I (300) main: Raw: {}, Temp: {}"),
        ("", "<inf> main: Raw: {}\n<inf> main: Temp: {}"),
        ("[INFO] Raw,Temp", "[INFO] {},{}"),
        ("Temp: 9\n---", "Raw: {}\nTemp: {}\n---"),
        ("rst:0x1 (POWERON_RESET)\nGain: 128\nReady", "Raw: {} Temp: {}"),
    ],
)
def test_each_way_of_logging(read_text, stamp, top, row):
    text = "\n".join([top, *(row.format(*values) for values in zip(*LOG.values(), strict=True))])
    table = read_text("".join(f"{stamp}{line}\n" for line in text.split("\n")))
    assert not table.faults and set(table.columns) == set(LOG)
    for name, values in LOG.items():
        assert table.columns[name][np.isfinite(table.columns["Raw"])].tolist() == values


def test_stamps_inside_quotes(read_text):
    assert_columns(read_text('"10:15:00.010 -> a","b"\n"10:15:01.010 -> 1","2"\n'), {"a": [1], "b": [2]})


def test_messages_among_stamped_rows(read_text):
    lines = ["raw,grams", "8000,0", "Tare done", "12200,10", "16400,20"]
    table = read_text("".join(f"10:15:00.010 -> {line}\n" for line in lines))
    assert_columns(table, {"raw": [8000, 12200, 16400], "grams": [0, 10, 20]})
    assert table.lines.tolist() == [2, 4, 5] and says(table, "1 message")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("A0: 5 PM2.5: 7 Heat index: 9\n", {"A0": [5], "PM2.5": [7], "Heat index": [9]}),
        ("Sensor 1: 5, Sensor 2: 6\n", {"Sensor 1": [5], "Sensor 2": [6]}),
        ("T (C): 20,5 Fan: ON\nT (C): nan Fan: OFF\n", {"T (C)": [20.5, NAN], "Fan": ["ON", "OFF"]}),
        ("T: 20.0°C 68.0°F\n", {"T": [20], "T_2": [68]}),
        ("acc: 1,2,3\n", {"acc": [1], "acc_2": [2], "acc_3": [3]}),
        ("ch 0 = 5\nch 1 = 6\n" * 2, {"ch 0": [5, 5], "ch 1": [6, 6]}),
        (
            "Acc X: 1, Y: 2 m/s^2\nGyro X: 3, Y: 4 rad/s\n" * 2,
            {"Acc X": [1, 1], "Acc Y": [2, 2], "Gyro X": [3, 3], "Gyro Y": [4, 4]},
        ),
        ("acc: x: 1\ngyro: x: 3\n" * 2, {"acc x": [1, 1], "gyro x": [3, 3]}),
        ("1500 raw: 7\n", {"column_1": [1500], "raw": [7]}),
    ],
)
def test_labels(read_text, text, columns):
    assert_columns(read_text(text), columns)


def test_a_garbled_value_is_a_fault(read_text):
    assert "line 2, column 'a'" in read_text("a: 1 b: 2\na: 1O0 b: 3\na: 3 b: 4\n").faults["a"]


@pytest.mark.parametrize(
    "text",
    [
        "id,x\nchr1:100,1\nchr1:200,2\n",
        "id,x\nMon 10:15,1\nMon 10:16,2\n",
        "id,x\n/a/1.png,1\n/a/2.png,2\n",
        "id x\ntest 1\nbase 2\n",
        "Gain: 1\nRate: 2\nRange: 3\nBits: 4\nMode: 5\nid,x\n7,1\n8,2\n",
    ],
)
def test_tables_that_only_resemble_logs(read_text, text):
    assert read_text(text).columns["x"].tolist() == [1, 2]


@pytest.mark.parametrize("separator", ["   ", ","])
def test_geosoft(read_text, separator):
    rows = ["/X Y MAG", "/=== === ===", "1 2 *", "3 4 5.5", "6 7 8"]
    names, rule, first, second, third = (row.replace(" ", separator) for row in rows)
    text = f"/ ----\n/ XYZ EXPORT [03/15/2019]\n/\n{names}\n{rule}\n//Flight 1\nLine  10\n{first}\n{second}\n"
    table = read_text(f"{text}//Date 2012/05/18\nTie 9010\n{third}\n")
    assert_columns(table, {"X": [1, 3, 6], "Y": [2, 4, 7], "MAG": [NAN, 5.5, 8]})
    assert table.lines.tolist() == [8, 9, 12]


def printed(start="", between=""):
    """Six rows of three lines each, in which b is 10 a and c is 100 a."""
    return [f"{start.format(a)}{line}\n" for a in range(1, 7) for line in (f"a: {a}", f"b: {a}0", f"c: {a}00{between}")]


def whole_rows(table):
    a, b, c = (table.columns[name] for name in "abc")
    whole = np.isfinite(a + b + c)
    assert_allclose([b[whole], c[whole]], [10 * a[whole], 100 * a[whole]])
    return a[whole].tolist()


@pytest.mark.parametrize("lines", [printed("10:15:0{}.020 -> "), printed("I ({}000) main: "), printed(between="\n--")])
def test_gaps_show_where_a_row_starts(read_text, lines):
    assert whole_rows(read_text("".join(lines[1:-2]))) == [2, 3, 4, 5]


def test_a_pause_ends_a_row_whose_rest_is_lost(read_text):
    lines = printed("10:15:0{}.020 -> ")
    assert whole_rows(read_text("".join(lines[:7] + lines[10:]))) == [1, 2, 5, 6]


@pytest.mark.parametrize("lost", [6, 7, 8])
def test_a_lost_line_shifts_no_other_row(read_text, lost):
    lines = printed()
    del lines[lost]
    table = read_text("".join(lines))
    assert whole_rows(table) == [1, 2, 4, 5, 6] and says(table, "1 row(s) lack")


def test_a_message_does_not_split_a_row(read_text):
    lines = printed()
    assert whole_rows(read_text("".join([*lines[:4], "Tare done\n", *lines[4:]]))) == [1, 2, 3, 4, 5, 6]


def test_an_unknown_start_of_the_rows_is_asked_for(read_text):
    text = "".join(printed()[2:])
    with pytest.raises(InputError, match=r"`row_start`.*'c', 'a', 'b'"):
        read_text(text)
    with pytest.raises(InputError, match="no label 'd'"):
        read_text(text, row_start="d")
    assert whole_rows(read_text(text, row_start="a")) == [2, 3, 4, 5, 6]
    assert says(read_text("".join(printed())), "set `row_start`")


@pytest.mark.parametrize(
    ("row", "last", "is_kept"),
    [
        ("a: 1, b: 10.25", "a: 2, b: 1", False),
        ("a: 1, b: 10.25", "a: 2, b: 11.5", False),
        ("a: 1.5, b: 10.5", "a: 2.5", False),
        ("a: 1, b: 100", "a: 2, b: 10", False),
        ("a: 1, b: 10.25", "a: 2, b: -9.50", True),
        ("a: 1, b: 100 g", "a: 2, b: 10 g", True),
    ],
)
def test_a_last_line_without_a_line_end(read_text, row, last, is_kept):
    table = read_text(f"{row}\n" * 3 + last)
    assert (len(table), says(table, "cut short")) == ((4, False) if is_kept else (3, True))


ESP32 = (
    "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\n" + "load:0x3fff0018,len:4\n" * 3 + "entry 0x400806ac\n"
)


@pytest.mark.parametrize("stamp", ["", "10:15:01.120 -> "])
@pytest.mark.parametrize("banner", ["", ESP32, "gain:128,rate:10\nStarting\n"])
@pytest.mark.parametrize("row", ["{},{}", "{}\t{}", "{} | {}", "| {} | {} |", "{} {}"])
@pytest.mark.parametrize("place", [2, 10, 20])
def test_a_message_among_rows_without_a_header(read_text, stamp, banner, row, place):
    lines = [row.format(i, i + 0.5) for i in range(20)]
    lines.insert(place, "Tare done")
    table = read_text("".join(f"{stamp}{line}\n" for line in [*banner.splitlines(), *lines]))
    assert_columns(table, {"column_1": np.arange(20), "column_2": np.arange(20) + 0.5})
    assert says(table, "Tare done")


def test_a_restart_adds_no_columns(read_text):
    assert_columns(read_text((ESP32 + "a: 1 b: 2\n" * 3) * 2), {"a": [1] * 6, "b": [2] * 6})


def test_settings_right_above_the_rows_are_names(read_text):
    assert list(read_text("T=25,T=50\n1,2\n3,4\n").columns) == ["T=25", "T=50"]
