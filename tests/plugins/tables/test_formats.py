import bz2
import gzip
import lzma
import struct
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy.io import savemat

from swarmfit import InputError
from swarmfit_tables import unpacking
from tests.plugins.tables.reading import FILES, assert_columns, read, says

TEXT = b"x,y\n" + b"1,2.5\n" * 50
MATRIX = np.arange(12.0).reshape(4, 3)


def save_zip(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members or {"t": TEXT}).items():
            archive.writestr(f"{name}.csv", content)


def save_workbook(path):
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.active.append(["Calibration, day 2"])
    rows = [["Unit 7"], [], ["id", "day", "v", "mixed"], [None, None, "mV"]]
    rows += [["007", date(2024, 1, 2), 1.234, "0,5"], ["008", datetime(2024, 1, 3, 6), None, 1.234]]
    sheet = book.create_sheet("Run 1")
    for row in [[], *rows]:
        sheet.append([None, *row])
    sheet = book.create_sheet("Run 2")
    for row in (["x", "y"], [1, 2], [3, "oops"], [5, 6]):
        sheet.append(row)
    book.save(path)


SAVE = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT)),
    "t.csv.bz2": lambda path: path.write_bytes(bz2.compress(TEXT)),
    "t.CSV.XZ": lambda path: path.write_bytes(lzma.compress(TEXT)),
    "t.zip": save_zip,
    "t.parquet": lambda path: pl.read_csv(TEXT).write_parquet(path),
    "t.npz": lambda path: np.savez_compressed(path, x=np.ones(50, int), y=np.full(50, 2.5), seed=3),
    "t.mat": lambda path: savemat(path, {"x": np.ones(50), "y": np.full((50, 1), 2.5), "about": {"a": 1}}),
}


@pytest.mark.parametrize("name", SAVE)
def test_formats(tmp_path, name):
    SAVE[name](tmp_path / name)
    assert_columns(read(tmp_path / name), {"x": [1] * 50, "y": [2.5] * 50})


@pytest.mark.parametrize("name", [*SAVE, "t.xlsx"])
@pytest.mark.parametrize("share", [0.1, 0.6])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    SAVE.get(name, save_workbook)(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.parametrize("name", ["t.gz", "t.zip", "t.npz", "t.xlsx", "t.mat"])
def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(unpacking, "ANY_RATIO_BYTES", 10**6)
    path, zeros = tmp_path / name, b"0" * 2 * 10**6
    if name == "t.gz":
        path.write_bytes(gzip.compress(zeros))
    elif name == "t.mat":
        savemat(path, {"x": np.zeros(10**6)}, do_compression=True)
    else:
        save_zip(path, t=zeros)
    with pytest.raises(InputError, match="200 times its size"):
        read(path)


def test_an_archive_of_several_files(tmp_path):
    save_zip(path := tmp_path / "t.zip", a=TEXT, b="z\n1\n")
    assert_columns(read(path, "b.csv"), {"z": [1]})
    with pytest.raises(InputError, match=r"a\.csv, b\.csv"):
        read(path)


def test_a_workbook(tmp_path):
    save_workbook(path := tmp_path / "t.xlsx")
    table = read(path)
    days = np.array(["2024-01-02", "2024-01-03T06"], "datetime64[us]")
    assert_columns(table, {"id": [7, 8], "day": days, "v": [1.234, np.nan], "mixed": [0.5, 1.234]})
    assert (table.lines.tolist(), table.cells("id").tolist()) == ([6, 7], ["007", "008"])
    assert says(table, "Read the sheet 'Run 1'")
    for other in (read(path, "run 2"), read(path, sheet=3)):
        assert "line 3, column 'y': 'oops'" in other.faults["y"]
    with pytest.raises(InputError, match="Choose from: 'Read me', 'Run 1', 'Run 2'"):
        read(path, sheet="Run 3")


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="1,048,576 x 16,384"):
        read(tmp_path / "t.xlsx")


def test_parquet_types(tmp_path):
    frame = pl.DataFrame({"n": [1, None], "ok": [True, None], "day": [date(2024, 1, 2), None], "list": [[1], [2]]})
    frame.with_columns(kind=pl.Series(["a", "b"], dtype=pl.Categorical)).write_parquet(path := tmp_path / "t.parquet")
    days = np.array(["2024-01-02", "NaT"], "datetime64[us]")
    assert_columns(read(path), {"n": [1, np.nan], "ok": ["true", ""], "day": days, "kind": ["a", "b"]})
    assert says(read(path), "'list'")


def test_images_and_labels(tmp_path):
    images = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    np.savez(tmp_path / "t.npz", x=images, y=["cat", "dog"])
    assert_columns(read(tmp_path / "t.npz"), {"x": images, "y": np.array(["cat", "dog"], object)})


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "t.npz", x=np.array([{}, {}]))
    with pytest.raises(InputError, match="plain arrays"):
        read(tmp_path / "t.npz")


def test_named_matrices_have_the_answer_last(tmp_path):
    savemat(path := tmp_path / "t.mat", {"trains": MATRIX, "tests": MATRIX[:3], "pred": MATRIX[:1, :2]})
    assert_columns(read(path, "trains"), {f"column_{i + 1}": MATRIX[:, i] for i in range(3)})
    assert read(path, "tests").predict == ("column_3",)
    assert_columns(read(path, "pred", names=["a", "b", "won"]), {"a": [0], "b": [1]})
    with pytest.raises(InputError, match=r"t\.mat#trains"):
        read(path)
    with pytest.raises(InputError, match=r"Choose from: trains \(4 x 3\)"):
        read(path, "train")


def test_samples_in_columns(tmp_path):
    savemat(tmp_path / "t.mat", {"P": MATRIX.T, "T": [[1, 2, 3, -200]]})
    assert_columns(read(tmp_path / "t.mat", missing=-200), {"P": MATRIX, "T": [1, 2, 3, np.nan]})


@pytest.mark.parametrize("wanted", [("P_train", "T_train"), ("t_train",)])
def test_the_wanted_arrays_of_a_workspace(wanted):
    table = read(FILES / "workspace.mat", wanted=wanted)
    assert list(table.columns) == ["P_train", "T_train"] and len(table) == 30
    assert np.allclose(table.columns["P_train"].sum(1), table.columns["T_train"])
    assert says(table, "Left out P_test (3 x 8), T_test (1 x 8)")


def test_a_workspace_in_prediction():
    assert read(FILES / "workspace.mat", wanted=("P_train",)).columns["P_train"].shape == (30, 3)
    assert read(FILES / "workspace.mat", "P_test", wanted=("P_train",)).columns["P_train"].shape == (8, 3)


@pytest.mark.parametrize("wanted", [(), ("P_train", "T_test")])
def test_a_workspace_needs_arrays_of_one_length(wanted):
    with pytest.raises(InputError, match="different lengths"):
        read(FILES / "workspace.mat", wanted=wanted)


def test_several_answers_in_the_columns_of_a_workspace(tmp_path):
    savemat(path := tmp_path / "t.mat", {"P": MATRIX.T, "T": MATRIX.T[:2], "w": np.ones(7)})
    assert_columns(read(path, wanted=("P", "T")), {"P": MATRIX, "T": MATRIX[:, :2]})


def save_with_object(path, arrays):
    """A string or a table is an array of class 17, with three names and no dimensions."""

    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def matrix(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    def numbers(count):
        return matrix(9, element(5, struct.pack("<ii", 1, count)), element(1, b""), element(2, bytes(count)))

    savemat(path, arrays)
    saved = path.read_bytes()
    opaque = matrix(17, element(1, b"title"), element(1, b"MCOS"), element(1, b"string"), numbers(6))
    path.write_bytes(saved[:128] + opaque + saved[128:] + opaque + numbers(64))


def test_a_matlab_object_is_left_out(tmp_path):
    save_with_object(path := tmp_path / "t.mat", {"x": [1, 2], "y": [3, 4]})
    assert_columns(read(path), {"x": [1, 2], "y": [3, 4]})
    assert says(read(path), "an object such as a table or a string")
    save_with_object(path, {})
    with pytest.raises(InputError, match="writetable"):
        read(path)


def test_an_exact_name_wins_over_one_in_another_case(tmp_path, read_text):
    savemat(path := tmp_path / "ws.mat", {"P": np.ones((3, 8)), "T": np.arange(8.0), "t": np.arange(20.0)})
    assert list(read(path, wanted=("p", "T")).columns) == ["P", "T"]
    assert read(path, "t", wanted=("t",)).columns["t"].shape == (20,)
    assert read_text("t,T\n1,5\n2,6\n", text="T").columns["t"].tolist() == [1, 2]
    assert not read_text("t,T\n1 s,5 K\n2 s,6 K\n").faults
