"""From the rows that were found to a `Table`: names the columns, and reads their cells."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from swarmfit import Array, Table
from swarmfit_tables.blocks import stack_blocks
from swarmfit_tables.columns import read_column
from swarmfit_tables.found import FoundRows
from swarmfit_tables.missing import mark_missing
from swarmfit_tables.naming import matching, name_columns
from swarmfit_tables.options import TableOptions
from swarmfit_tables.serials import read_serials
from swarmfit_tables.tidying import tidy


def assemble(path: Path, found: FoundRows, options: TableOptions, wanted: Sequence[str]) -> Table:
    found = stack_blocks(path, tidy(path, found), options, wanted)
    names, remarks = name_columns(path, found.header, found.frame.width, options.names)
    notes = [*found.notes, *remarks]

    as_text, as_numbers = matching(names, options.text), matching(names, options.numbers)
    declared = {name: unit for key, unit in options.units.items() for name in matching(names, [key])}
    columns, faults, units = {}, {}, dict(options.units)
    for name, cells in zip(names, found.frame, strict=True):
        column = read_column(cells, found.decimal, options, name in as_text)
        columns[name] = column.values
        if column.note:
            notes.append(f"Column {name!r} {column.note}.")
        expected = declared.get(name)
        if column.unit and not expected:
            units[name] = column.unit
        elif column.unit and column.unit != expected:
            faults[name] = f"{path}, column {name!r} is in {column.unit}, and the model's in {expected}. Convert it."
        if column.fault:
            row, complaint = column.fault
            place = f"row {row + 1}" if found.lines is None else f"line {found.lines[row]}"
            faults[name] = f"{path}, {place}, column {name!r}: {str(cells[row])[:60]!r} {complaint}"

    remarks, settled = mark_missing(columns, options.missing)
    notes += remarks
    if units != options.units:
        settled["units"] = units
    for name, values in columns.items():
        may_be_dates = values.dtype.kind == "f" and name not in as_numbers
        if may_be_dates and (serials := read_serials(name, values)):
            columns[name], kind = serials
            notes.append(f"Column {name!r} holds {kind}, so it is read as dates; `numbers` keeps it as numbers.")

    def as_written(name: str) -> Array:
        written = found.written().to_series(names.index(name))
        return written.cast(pl.String).fill_null("").str.strip_chars().to_numpy()

    return Table(columns, tuple(notes), faults, found.lines, as_written, settled=settled)
