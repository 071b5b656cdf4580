"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from io import BytesIO

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from swarmfit import InputError, Table
from swarmfit_tables.assembly import assemble
from swarmfit_tables.bounds import TOP_ROWS, Line, TableBounds, find_table
from swarmfit_tables.found import FoundRows, require_rows
from swarmfit_tables.naming import same_name
from swarmfit_tables.options import TableOptions
from swarmfit_tables.spelling import Cell, decimal_mark, is_value, spelled
from swarmfit_tables.unpacking import DAMAGE, File, check_shape
from swarmfit_tables.wrapped import is_wrapped, unwrap


def read_workbook(file: File, options: TableOptions, wanted: Sequence[str]) -> Table:
    try:
        _check_extent(file)
        book = CalamineWorkbook.from_filelike(BytesIO(file.data))
        name, rows, bounds = _choose(file, book, options)
    except (CalamineError, *DAMAGE) as error:
        raise file.damaged("a workbook without a password", error) from None
    require_rows(file.path, len(bounds.data))
    notes = []
    if len(book.sheet_names) > 1 and not (file.part or options.sheet):
        notes.append(f"Read the sheet {name!r}; `sheet` chooses among {', '.join(map(repr, book.sheet_names))}.")
    if is_wrapped(rows[:TOP_ROWS], options, wanted):
        return assemble(file.path, unwrap(file.path, rows, options).noting(*notes), options, wanted)

    data = [row for row in rows if row.number >= bounds.data[0].number]
    mark = decimal_mark((cell for row in bounds.data for cell in row.cells), None, options.decimal)
    columns = list(zip(*(row.cells for row in data), strict=True))
    found = FoundRows(
        pl.DataFrame([_series(cells, mark, bool(options.text)) for cells in columns]),
        bounds.header.cells if bounds.header else None,
        np.array([row.number for row in data]),
        mark,
        (*notes, *bounds.notes),
        lambda: pl.DataFrame([_series(cells, ".", True) for cells in columns]),
    )
    return assemble(file.path, found, options, wanted)


def _check_extent(file: File) -> None:
    """calamine allocates a sheet's whole rectangle, so one stray cell far away could exhaust the memory."""
    if not file.data.startswith(b"PK"):
        return
    archive = file.archive()
    for name in archive.namelist():
        with archive.open(name) as member:
            if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096)):
                columns = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(corner[1][::-1]))
                check_shape(file.path, int(corner[2]), columns, cell_bytes=40)


def _choose(file: File, book: CalamineWorkbook, options: TableOptions) -> tuple[str, list[Line], TableBounds]:
    """The sheet that was asked for, or else the first with two rows of values, or else the longest."""
    sheets = []
    for name in _candidates(file, book, file.part or options.sheet):
        rows = list(_rows(book, name, options.skip))
        bounds = find_table(rows[:TOP_ROWS], options.header)
        sheets.append((name, rows, bounds))
        if bounds.header and sum(sum(map(is_value, row.cells)) > 1 for row in bounds.data) > 1:
            return sheets[-1]
    require_rows(file.path, len(sheets))
    return max(sheets, key=lambda sheet: len(sheet[1]))


def _candidates(file: File, book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    found = [name for name in names if same_name(name, str(wanted))]
    found += [name for number, name in enumerate(names, 1) if str(number) == str(wanted)]
    if not found:
        raise InputError(f"{file.path} has no sheet {wanted!r}. Choose from: {', '.join(map(repr, names))}.")
    return found[:1]


def _rows(book: CalamineWorkbook, name: str, skip: int) -> Iterator[Line]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    for number, row in enumerate(sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1):
        cells = [cell if type(cell) is float else _cell(cell) for cell in row]
        if number > skip and cells.count("") < len(cells):
            yield Line(number, cells)


def _cell(value: object) -> Cell:
    if isinstance(value, timedelta):
        return value / timedelta(hours=1)
    return float(value) if type(value) is int else str(value).strip()


def _series(cells: Sequence[Cell], mark: str | None, as_text: bool) -> pl.Series:
    """Numbers that share a column with text are spelled as that text spells them."""
    if not as_text and all(cell == "" or isinstance(cell, float) for cell in cells):
        return pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Float64)
    return pl.Series([spelled(cell, mark) for cell in cells], dtype=pl.String)
