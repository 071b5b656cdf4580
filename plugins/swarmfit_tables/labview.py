"""LabVIEW's measurement files (.lvm): segments of rows, each under its own metadata and a line of channel names.

The package lvm-read is not used, since it passes a file's text to `eval`.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from swarmfit import InputError
from swarmfit_tables.found import FoundRows, require_rows
from swarmfit_tables.naming import is_among
from swarmfit_tables.options import TableOptions
from swarmfit_tables.spelling import decimal_mark
from swarmfit_tables.unpacking import check_shape

_NAMES = r"^X_Value([\t,;])"
_SPECIAL = re.compile(rb"(?s)\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*")


def is_labview(top: Sequence[str]) -> bool:
    has_metadata = any(line.startswith("***End_of_Header") for line in top)
    return any(re.match(_NAMES, line) and (has_metadata or "Comment" in line) for line in top)


def read_labview(path: Path, data: bytes, options: TableOptions, wanted: Sequence[str]) -> FoundRows:
    text = _SPECIAL.sub(lambda block: b"\n" * block[0].count(b"\n"), data).decode()
    lines = pl.DataFrame({"text": text.split("\n")}).with_row_index("line", 1).slice(options.skip)
    separator = lines["text"].str.extract(_NAMES).drop_nulls()[0]
    line = pl.col("text")
    names = pl.when(line.str.contains(_NAMES)).then(line.str.strip_chars_end(f"{separator} ")).forward_fill()
    # A segment's metadata lies between its `Channels` line and its names. `Notes` and the like may come before.
    ends = line.str.contains(rf"{_NAMES}|^\*\*\*End_of_Header")
    in_metadata = pl.when(line.str.starts_with("Channels")).then(True).when(ends).then(False).forward_fill()
    is_remark = line.str.contains(r"^[A-Za-z*]") & ~line.str.contains(r"^(NaN|Inf)\b")
    rows = lines.with_columns(names=names).filter(
        pl.col("names").is_not_null(), ~in_metadata, ~is_remark, line.str.contains(rf"[^\s{separator}]")
    )
    require_rows(path, len(rows))
    check_shape(path, len(rows), rows["names"][0].count(separator) + 1)

    notes = []
    last, titles = rows["text"][-1], rows["names"][-1]
    if text.endswith(last) and last.count(separator) < titles.count(separator) - 1:
        notes.append(f"Left out line {rows['line'][-1]}, the last, as it lacks cells. The file may be cut short.")
        rows = rows.head(-1)
        require_rows(path, len(rows))
    segments = [_segment(path, part, separator) for part in rows.partition_by("names")]
    frame = pl.concat(segments, how="diagonal").sort(" line")
    numbers = frame.drop_in_place(" line").to_numpy().astype(np.int64)
    frame = frame.select(column for column in frame if _is_of_use(column, frame, wanted))
    require_rows(path, frame.width)
    if "Comment" not in frame.columns and any(part["Comment"].count() for part in segments if "Comment" in part):
        notes.append("Left out the column 'Comment', which only some rows fill.")

    # LabVIEW never groups thousands, so a comma in a number is its decimal mark.
    sample = [cell for row in frame.head(500).iter_rows() for cell in row if cell]
    usual = "," if separator != "," and re.search(r"\d,\d", rows["text"][0]) else "."
    return FoundRows(frame, frame.columns, numbers, decimal_mark(sample, None, options.decimal or usual), tuple(notes))


def _segment(path: Path, rows: pl.DataFrame, separator: str) -> pl.DataFrame:
    """The rows under one line of names. A row has its last cell, the comment, only if there is one."""
    names: list[str] = []
    for i, title in enumerate(rows["names"][0].split(separator), 1):
        names.append(f"{title.strip()}_{i}" if title.strip() in names else title.strip())
    cells = rows["text"].str.strip_chars_end(separator).str.splitn(separator, len(names))
    frame = cells.struct.rename_fields(names).struct.unnest().with_columns(pl.all().str.strip_chars().replace("", None))
    if separator == "," and len(spilled := frame[names[-1]].str.contains(r"^[\d,E+-]+,[\d,E+-]+$").arg_true()):
        raise InputError(
            f"{path}, line {rows['line'][spilled[0]]}: this LabVIEW file has commas both between its cells and in "
            "its numbers. Write it with tabs between the cells."
        )
    return frame.with_columns(rows["line"].alias(" line"))


def _is_of_use(column: pl.Series, frame: pl.DataFrame, wanted: Sequence[str]) -> bool:
    """Not so an empty column, a copy of the X values, or a comment that would make most rows incomplete."""
    if is_among(column.name, wanted):
        return True
    if column.name == "Comment":
        return not column.null_count()
    if column.name.startswith("X_Value_") and (column == frame["X_Value"]).all():
        return False
    return bool(column.count())
