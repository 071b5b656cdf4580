"""From a sheet of cells to a `Table`: names the columns, and leaves out the rows that are not data."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from swarmfit import Array, InputError, Table
from swarmfit_tables.columns import read_column
from swarmfit_tables.missing import mark_missing
from swarmfit_tables.naming import name_columns, same_name
from swarmfit_tables.options import TableOptions
from swarmfit_tables.serials import read_serials
from swarmfit_tables.spelling import Cell, is_value

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|合计|总计|平均值?):?")


@dataclass(frozen=True)
class Sheet:
    frame: pl.DataFrame
    """The data rows. A column is text, unless the file or the parser has given it a type."""
    header: Sequence[Cell] | None
    lines: Array | None
    decimal: str | None
    notes: tuple[str, ...] = ()
    as_text: Callable[[], pl.DataFrame] | None = None
    """The same rows as they were written, if `frame` loses that."""


def require_rows(path: Path, count: int) -> None:
    if not count:
        raise InputError(f"{path} has no rows of data. Check the export, and `skip` if it is set.")


def assemble(path: Path, sheet: Sheet, options: TableOptions) -> Table:
    header = [*(sheet.header or ()), *[""] * sheet.frame.width]
    trimmed = sheet.frame.with_columns(pl.col(pl.String).str.strip_chars(" \t\n\0\xa0\u3000").replace("", None))
    used = [i for i, column in enumerate(trimmed) if header[i] != "" or not _is_blank(column)]
    require_rows(path, len(used))
    frame = trimmed[:, used]
    titles = [header[i] for i in used]
    names, notes = name_columns(path, titles if sheet.header else None, len(used), options.names)

    lines = np.arange(1, len(frame) + 1) if sheet.lines is None else sheet.lines
    rows, remarks = (np.arange(len(frame)), []) if sheet.lines is None else _data_rows(frame, titles, lines)
    require_rows(path, len(rows))
    if len(rows) < len(frame):
        frame, lines = frame[rows], lines[rows]
    notes = [*sheet.notes, *notes, *remarks]

    columns, faults, units = {}, {}, dict(options.units)
    for name, cells in zip(names, frame, strict=True):
        column = read_column(cells, sheet.decimal, options, any(same_name(name, text) for text in options.text))
        columns[name] = column.values
        notes += [f"Column {name!r} {column.note}."] * bool(column.note)
        expected = next((unit for other, unit in units.items() if same_name(name, other)), None)
        if column.unit and not expected:
            units[name] = column.unit
        elif column.unit and column.unit != expected:
            faults[name] = f"{path}, column {name!r} is in {column.unit}, and the model's in {expected}. Convert it."
        if column.fault:
            row, complaint = column.fault
            place = f"{path}, {'row' if sheet.lines is None else 'line'} {lines[row]}, column {name!r}"
            faults[name] = f"{place}: {str(cells[row])[:60]!r} {complaint}"
    remarks, settled = mark_missing(columns, options.missing)
    settled |= {"units": units} if units != options.units else {}
    for name, values in columns.items():
        may_be_dates = values.dtype.kind == "f" and not any(same_name(name, other) for other in options.numbers)
        if may_be_dates and (serials := read_serials(name, values)):
            columns[name], kind = serials
            remarks.append(f"Column {name!r} holds {kind}, so it is read as dates; `numbers` keeps it as numbers.")

    def as_written(name: str) -> Array:
        written = (sheet.as_text() if sheet.as_text else sheet.frame).to_series(used[names.index(name)])
        return written.gather(rows).cast(pl.String).fill_null("").str.strip_chars().to_numpy()

    return Table(
        columns, (*notes, *remarks), faults, None if sheet.lines is None else lines, as_written, settled=settled
    )


def _is_blank(column: pl.Series) -> bool:
    """Passing through a spreadsheet can leave a column of bare separators."""
    return column.null_count() == len(column) or (column.dtype == pl.String and not column.str.contains("[^,;]").any())


def _data_rows(frame: pl.DataFrame, titles: Sequence[Cell], lines: Array) -> tuple[Array, list[str]]:
    """The rows that are not empty, the header again, or a total or remark at the end; and notes on those."""
    notes = []
    keep = np.ones(len(frame), bool)
    if all(column.null_count() for column in frame):
        keep = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy(writable=True)
        notes += [f"Left out {len(keep) - keep.sum():,} empty row(s)."] * (not keep.all())
    if all(dtype == pl.String for dtype in frame.dtypes) and any(titles):
        same = (pl.nth(i).fill_null("") == str(title) for i, title in enumerate(titles))
        again = frame.select(pl.all_horizontal(same)).to_series().to_numpy()
        notes += [f"Left out {again.sum():,} row(s) that repeat the header."] * bool(again.any())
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
