"""Leaves out the columns that are blank, and the rows that are not data."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from swarmfit import Array
from swarmfit_tables.found import FoundRows, require_rows
from swarmfit_tables.spelling import Cell, is_value

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|合计|总计|平均值?):?")


def tidy(path: Path, found: FoundRows) -> FoundRows:
    """In the result, cells are trimmed, empty ones are null, and a header has one title for each column."""
    header = [*(found.header or ()), *[""] * found.frame.width]
    trimmed = found.frame.with_columns(pl.col(pl.String).str.strip_chars(" \t\n\0\xa0\u3000").replace("", None))
    used = [i for i, column in enumerate(trimmed) if header[i] != "" or not _is_blank(column)]
    require_rows(path, len(used))
    frame, lines = trimmed[:, used], found.lines
    titles = [header[i] for i in used]

    rows, notes = (np.arange(len(frame)), []) if lines is None else _data_rows(frame, titles, lines, found.blanked)
    require_rows(path, len(rows))
    if lines is not None and len(rows) < len(frame):
        frame, lines = frame[rows], lines[rows]

    def as_text() -> pl.DataFrame:
        written = found.written()[:, used]
        return written if len(rows) == len(written) else written[rows]

    return found.noting(*notes, frame=frame, header=titles if found.header else None, lines=lines, as_text=as_text)


def _is_blank(column: pl.Series) -> bool:
    """Passing through a spreadsheet can leave a column of bare separators."""
    return column.null_count() == len(column) or (column.dtype == pl.String and not column.str.contains("[^,;]").any())


def _data_rows(frame: pl.DataFrame, titles: Sequence[Cell], lines: Array, blanked: bool) -> tuple[Array, list[str]]:
    """The rows that are not empty, the header again, or a total or remark at the end; and notes on those."""
    notes = []
    keep = np.ones(len(frame), bool)
    if all(column.null_count() for column in frame):
        keep = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy(writable=True)
        if not keep.all() and not blanked:
            notes.append(f"Left out {len(keep) - keep.sum():,} empty row(s).")
    if all(dtype == pl.String for dtype in frame.dtypes) and any(titles):
        same = (pl.nth(i).fill_null("") == str(title) for i, title in enumerate(titles))
        again = frame.select(pl.all_horizontal(same)).to_series().to_numpy()
        if again.any():
            notes.append(f"Left out {again.sum():,} row(s) that repeat the header.")
        keep &= ~again
    rows = np.flatnonzero(keep)
    while len(rows) > 1 and (label := _footer(frame, int(rows[0]), int(rows[-1]))):
        notes.append(f"Left out line {lines[rows[-1]]} under the table, as not data: {label[:60]!r}.")
        rows = rows[:-1]
    return rows, notes


def _footer(frame: pl.DataFrame, first: int, last: int) -> str | None:
    """The word that shows the last row to be a total or a remark, if it is one."""
    filled = [(i, cell) for i, cell in enumerate(frame.row(last)) if cell is not None]
    column, label = filled[0]
    if frame.width == 1 or is_value(label) or (frame.to_series(column) == label).sum() > 1:
        return None
    remark = len(filled) == 1 and column == 0 and (frame.width > 2 or is_value(frame.item(first, 0)))
    return label if remark or _TOTAL.fullmatch(label) else None
