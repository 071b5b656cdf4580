"""Reads one column's cells as numbers, dates or text."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmfit import Array
from swarmfit_tables.dates import read_dates, read_hours
from swarmfit_tables.options import TableOptions
from swarmfit_tables.spelling import FIGURE, GAPS, HEXADECIMAL, NUMBERS, UNITS, WORD_GAPS, is_value

SAMPLE = 500
_MEND = "Correct it, list it in `missing` if it means 'not measured', or list the column in `text`."
_UNIT_AT_END = re.compile(rf"[\d.]\s?({UNITS})$")


class Column(NamedTuple):
    values: Array
    note: str = ""
    fault: tuple[int, str] | None = None
    """A row, and what is wrong with its cell."""
    unit: str = ""
    """What followed every number."""


def read_column(cells: pl.Series, decimal: str | None, options: TableOptions, as_text: bool) -> Column:
    if cells.null_count() == len(cells):
        return _finite(cells.cast(pl.Float64))._replace(note="is empty")
    if cells.dtype.is_numeric() and not as_text:
        return _finite(cells.cast(pl.Float64))
    if isinstance(cells.dtype, pl.Date | pl.Datetime) and not as_text:
        return Column(cells.cast(pl.Datetime("us")).to_numpy())
    cells = cells.cast(pl.String)
    if markers := [marker if isinstance(marker, str) else f"{marker:.15g}" for marker in options.missing or ()]:
        cells = cells.set(cells.is_in(markers).fill_null(False), None)
    filled = cells.drop_nulls()
    sample = [cell for cell in filled.gather_every(len(filled) // SAMPLE + 1) if cell.lower() not in GAPS]
    if not as_text and 2 * sum(map(is_value, sample)) >= len(sample):
        column = _values(cells, pl.Series(sample, dtype=pl.String), decimal, options)
        if column:
            return column
    return _text(cells, keep_gaps=as_text or options.missing == ())


def _text(cells: pl.Series, keep_gaps: bool) -> Column:
    cells, note = cells.fill_null(""), ""
    distinct = cells.unique()
    gaps = [] if keep_gaps else sorted(distinct.filter(distinct.str.contains(WORD_GAPS)))
    if "-" in gaps and "+" in distinct:
        gaps.remove("-")  # a sign, not a dash
    if gaps:
        cells = cells.replace(gaps, "")
        note = f"has {', '.join(map(repr, gaps))}, read as missing; for a category, list the column in `text`"
    if not distinct.equals(distinct.str.normalize("NFC")):
        cells = cells.str.normalize("NFC")
    if cells[0].lower() in ("", "true", "false") and cells.str.contains("^(?i:true|false|)$").all():
        cells = cells.str.to_lowercase()
    return Column(cells.to_numpy(), note)


def _finite(numbers: pl.Series, note: str = "") -> Column:
    values = numbers.to_numpy(writable=True)
    infinite = np.flatnonzero(np.isinf(values)).tolist()
    fault = (infinite[0], "is not a finite number. Correct it, or leave the cell empty.") if len(infinite) else None
    return Column(values, note, fault)


def _values(cells: pl.Series, sample: pl.Series, decimal: str | None, options: TableOptions) -> Column | None:
    """A column in which most cells start with a digit, unless they are codes such as 12-3."""
    if decimal == "." and (numbers := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return _finite(numbers)
    cells = cells.set(cells.str.to_lowercase().is_in(GAPS).fill_null(False), None)
    if 2 * sample.str.contains(f"^{HEXADECIMAL}$").sum() > len(sample):
        codes = cells.str.extract(f"^({HEXADECIMAL})$").str.slice(2).str.to_integer(base=16).cast(pl.Float64)
        if codes.null_count() > cells.null_count():
            return Column(codes.to_numpy(), fault=(_first_unread(cells, codes), f"is not hexadecimal. {_MEND}"))
        return _finite(codes, "is read as hexadecimal")
    dates = read_dates(cells, options.dates) if len(sample) else {}
    if fits := [reading for reading in dates.values() if reading.null_count() == cells.null_count()]:
        if differ := (fits[0] != fits[-1]).arg_true()[:1].to_list():
            fix = 'Set `dates` to "day-first" or "month-first", or write dates as 2024-01-31.'
            return Column(fits[0].to_numpy(), fault=(differ[0], f"may have the day or the month first. {fix}"))
        return Column(fits[0].to_numpy())
    if (hours := read_hours(cells)) is not None:
        return Column(hours.to_numpy(), "holds times of day, which are read as hours")
    if dates and 2 * (best := min(dates.values(), key=pl.Series.null_count)).count() >= cells.count():
        return Column(best.to_numpy(), fault=(_first_unread(cells, best), f"is not a date like the others. {_MEND}"))
    if 2 * sample.str.contains(f"^(?:{FIGURE})$").sum() >= len(sample):
        return _numbers(cells, decimal)
    return None


def _numbers(cells: pl.Series, decimal: str | None) -> Column:
    notes, unit = [], ""
    first = _UNIT_AT_END.search(next(iter(cells.drop_nulls()), ""))
    if first and cells.str.contains(rf"[\d.]\s?{re.escape(first[1])}$").all():
        cells = cells.str.strip_suffix(first[1]).str.strip_chars_end()
        unit = first[1]
        notes.append(f"is read without its unit, {unit}")
    if cells.str.contains("[^ -~]").any():
        # Full-width digits and no-break spaces, but not the powers that NFKC would turn into digits.
        cells = cells.str.replace_all(r"\p{No}", "^").str.normalize("NFKC").str.replace_all("\u2212", "-")

    readings = {mark: _with_mark(cells, mark) for mark in NUMBERS}
    mark = min(NUMBERS, key=lambda mark: (readings[mark].null_count(), mark != decimal))
    numbers = readings[mark]
    if numbers.null_count() > cells.null_count():
        return Column(numbers.to_numpy(), fault=(_first_unread(cells, numbers), f"is not a number. {_MEND}"))
    other = readings["," if mark == "." else "."]
    if other.null_count() == numbers.null_count() and len(differ := (numbers != other).arg_true()):
        row = differ[0]
        if decimal is None:
            fix = 'Set `decimal` to "." or ",", or write the numbers with a decimal point and without grouping.'
            return Column(numbers.to_numpy(), fault=(row, f"may be {numbers[row]:.15g} or {other[row]:.15g}. {fix}"))
        if abs(numbers[row]) > abs(other[row]):
            notes.append(f"groups its thousands, so {cells[row]} is read as {numbers[row]:.15g}")
    return _finite(numbers, " and ".join(notes))._replace(unit=unit)


def _with_mark(cells: pl.Series, mark: str) -> pl.Series:
    fitting = cells.set(~cells.str.contains(f"^(?:{NUMBERS[mark]})$").fill_null(True), None)
    spelling = dict.fromkeys("., '\u2019", "") | {mark: ".", "d": "e", "D": "e"}
    return fitting.str.replace_many(spelling).cast(pl.Float64)


def _first_unread(cells: pl.Series, reading: pl.Series) -> int:
    return (reading.is_null() & cells.is_not_null()).arg_true()[0]
