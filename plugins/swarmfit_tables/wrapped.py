"""One curve that is wrapped into rows, such as a thermocouple table with ten degrees to a row.

    °C      0      1      2  ...      9     10
     0  0.000  0.039  0.079  ...  0.357  0.397
    10  0.397  0.437  0.477  ...  0.758  0.798

A cell's place is its row's start plus its column's offset.
"""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmfit import InputError
from swarmfit_tables.bounds import Line
from swarmfit_tables.found import FoundRows
from swarmfit_tables.naming import is_among
from swarmfit_tables.options import TableOptions
from swarmfit_tables.spelling import GAPS, UNITS, Cell, decimal_mark, spelled

OFFSETS = range(5, 22)
"""How many a header may have."""
_DECIMAL = re.compile(r"[-+\u2212\u2013]?(\d+[.,]?\d*|[.,]\d+)")
_UNIT_IN_CAPTION = re.compile(rf"(?:\bin |[(\[])({UNITS}|(?i:(?:micro|milli)volts))(?!\w)")
_AROUND_PLACE = re.compile(rf"^(?:±|\+/?-) ?|\s?{UNITS}$")
_PLAIN = 'If each column is a quantity of its own, set data.layout to "plain".'


class _Header(NamedTuple):
    label: str
    offsets: list[float]
    margin: list[str]
    """The names to the right of the offsets, such as that of a column of slopes."""

    @property
    def span(self) -> float:
        """From one row's start to the next. An eleventh column repeats the next row's first."""
        repeats = len(self.offsets) % 5 == 1 and 0 in self.offsets
        steps = len(self.offsets) - 1 if repeats else len(self.offsets)
        return steps * abs(self.offsets[1] - self.offsets[0])


class _Row(NamedTuple):
    line: int
    header: _Header
    start: float
    cells: list[Cell]
    margin: list[Cell]
    """The cells under the header's margin, empty or not."""


class _Point(NamedTuple):
    line: int
    cell: Cell


def is_wrapped(top: Sequence[Line], options: TableOptions, wanted: Sequence[str]) -> bool:
    """Whether a header of offsets stands over rows that start one span apart."""
    if options.layout or options.header is False:
        return options.layout == "wrapped"
    numbered = (i for i, line in enumerate(top) if _place(line.filled[0]) is not None)
    rows = _rows(top[: next(islice(numbered, 5, None), len(top))])[:3]
    if len(rows) < 2:
        return False
    header = rows[0].header
    columns = [*map(spelled, header.offsets), *(name for name in header.margin if name not in header.label)]
    if any(is_among(name, wanted) for name in columns):
        return False
    steps = [abs(after.start - row.start) / row.header.span for row, after in pairwise(rows)]
    has_full_row = any(len(row.cells) >= len(row.header.offsets) for row in rows)
    return has_full_row and any(steps) and set(np.round(steps, 6)) <= {0, 1}


def unwrap(path: Path, lines: Sequence[Line], options: TableOptions) -> FoundRows:
    rows = _rows(lines)
    if not rows:
        raise InputError(f'{path}: layout = "wrapped" needs a header of offsets such as 0, 1, ... 9 over its rows.')
    points = _points(path, rows)
    places = sorted(points)
    values = [value for place in places if (value := _number(points[place].cell)) is not None]
    steps = np.diff(values)
    if not options.layout and min((steps > 0).sum(), (steps < 0).sum()) > 0.1 * len(steps):
        raise InputError(
            f"{path} looks like one curve wrapped into rows of {rows[0].header.span:g}, but its values do not run on "
            f'from row to row. If it is one, set data.layout to "wrapped". {_PLAIN}'
        )

    cells = [points[place].cell for place in places]
    mark = decimal_mark(cells, None, options.decimal)
    texts = [cell.replace("\u2013", "-") if isinstance(cell, str) else spelled(cell, mark) for cell in cells]
    names = options.names or _names(lines, rows[0])
    note = (
        f"Read one curve that is wrapped into rows of {rows[0].header.span:g}, as {len(places):,} points from "
        f"{places[0]:g} to {places[-1]:g} in the columns {' and '.join(map(repr, names))}."
    )
    notes = [note]
    if beside := next((row for row in rows if any(cell != "" for cell in row.margin)), None):
        notes.append(f"Left out {' '.join(beside.header.margin)!r}, which stands beside the curve.")
    numbers = np.array([points[place].line for place in places])
    frame = pl.DataFrame({"place": places, "value": texts})
    return FoundRows(frame, None if options.names else names, numbers, mark, tuple(notes))


def _number(cell: Cell) -> float | None:
    """Only plain decimals count, which leaves out the coefficients that follow NIST's tables."""
    if not isinstance(cell, str):
        return cell
    return float(re.sub("[\u2212\u2013]", "-", cell).replace(",", ".")) if _DECIMAL.fullmatch(cell) else None


def _place(cell: Cell) -> float | None:
    """A row's start or a column's offset, which may be written as 10°C or ±1."""
    return _number(_AROUND_PLACE.sub("", cell) if isinstance(cell, str) else cell)


def _header(cells: Sequence[Cell]) -> _Header | None:
    """Evenly spaced offsets from 0, to 0 or from one step, perhaps with a label on either side."""
    if not OFFSETS.start <= len(cells) < 2 * OFFSETS.stop:
        return None
    numbers = [_place(cell) for cell in cells]
    offsets = [number for number in numbers if number is not None]
    if len(offsets) not in OFFSETS or offsets[0] == offsets[1]:
        return None
    if 0 not in (offsets[0], offsets[-1]) and offsets[1] != 2 * offsets[0]:
        return None
    if np.ptp(np.diff(offsets)) > 1e-9:
        return None
    label, margin = cells[: numbers.index(offsets[0])], cells[numbers.index(offsets[-1]) + 1 :]
    return _Header(" ".join(map(str, label)), offsets, list(map(str, margin)))


def _rows(lines: Sequence[Line]) -> list[_Row]:
    """The rows of data, each with the last header above it."""
    rows: list[_Row] = []
    header = None
    for line in lines:
        filled = line.filled
        start = _place(filled[0])
        # A row of data may be evenly spaced too, so only the first header may lack a label.
        if (start is None or header is None or line.cells[0] == "") and (found := _header(filled)):
            header = found
        elif header and start is not None and len(filled) > 1:
            cells = list(line.cells[list(line.cells).index(filled[0]) + 1 :])
            if re.fullmatch(UNITS, str(cells[0])):
                del cells[0]  # spaces have cut "10 °C" in two
            cells, margin = _split_margin(cells, filled[0], header)
            if any(_number(cell) is not None for cell in cells):
                rows.append(_Row(line.number, header, start, cells, margin))
    return rows


def _split_margin(cells: list[Cell], start: Cell, header: _Header) -> tuple[list[Cell], list[Cell]]:
    """A row's values, and what stands under the names to the right of the offsets."""
    count = len(header.offsets)
    filled = _trimmed(cells)
    if len(filled) > 1 and spelled(filled[-1]) == spelled(start) and len(filled) != count:
        return _trimmed(filled[:-1]), [""]  # the start again
    if len(filled) <= count + len(header.margin):
        return _trimmed(cells[:count]), cells[count:]
    return filled, []


def _trimmed(cells: list[Cell]) -> list[Cell]:
    """Without the empty cells at the end."""
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell != ""), default=0)]


def _points(path: Path, rows: Sequence[_Row]) -> dict[float, _Point]:
    starts = [row.start for row in rows]
    rising = _slope([row.cells[0] for row in sorted(rows, key=lambda row: row.start)]) > 0
    points: dict[float, _Point] = {}
    has_margin = any(cell != "" for row in rows for cell in row.margin)
    for row in rows:
        offsets = row.header.offsets
        if has_margin and row.header.margin and not row.margin and 1 < len(row.cells) <= len(offsets):
            raise InputError(
                f"{path}, line {row.line} lacks cells, so its last one may be a value of the wrapped curve or belong "
                f"to {' '.join(row.header.margin)!r}. Fill the gaps with -, or remove that column. {_PLAIN}"
            )
        is_short = len(row.cells) < len(offsets) and row.start not in (min(starts), max(starts), 0)
        if is_short or len(row.cells) > len(offsets):
            raise InputError(
                f"{path}, line {row.line} has {len(row.cells)} values under {len(offsets)} offsets, in a table that "
                f"wraps one curve into rows. Give the row one value for each offset. {_PLAIN}"
            )
        if offsets[-1] == 0:
            offsets = offsets[-len(row.cells) :]
        elif row.start <= 0 < offsets[1] and _slope(row.cells) == (-1 if rising else 1) and min(starts) < 0:
            offsets = [-offset for offset in offsets]  # below zero, some tables count down under the same header
        for offset, cell in zip(offsets, row.cells, strict=False):
            if str(cell).lower() in GAPS:
                continue
            place = round(row.start + offset, 9) + 0.0
            earlier = points.setdefault(place, _Point(row.line, cell))
            if _number(earlier.cell) != _number(cell):
                raise InputError(
                    f"{path} wraps one curve into rows, and gives {place:g} two values: {earlier.cell} on line "
                    f"{earlier.line} and {cell} on line {row.line}. Correct one, or keep one table in a file. {_PLAIN}"
                )
    return points


def _slope(cells: Sequence[Cell]) -> int:
    """1 if the numbers end higher than they start, -1 if lower, and otherwise 0."""
    numbers = [number for number in map(_number, cells) if number is not None]
    return int(np.sign(numbers[-1] - numbers[0])) if numbers else 0


def _names(lines: Sequence[Line], first: _Row) -> tuple[str, str]:
    """The header's label, and the unit that a caption names, as in "Voltage in mV"."""
    captions = (" ".join(map(str, line.filled)) for line in reversed(lines) if line.number < first.line)
    units = (unit for caption in captions for unit in _UNIT_IN_CAPTION.findall(caption))
    label = first.header.label or "place"
    return label, next((unit for unit in units if unit not in label and unit[0] not in "°º"), "value")
