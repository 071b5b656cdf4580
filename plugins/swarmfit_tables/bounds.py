"""Finds the table in the top rows of a sheet or text file: its header, and where its data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from swarmfit_tables.spelling import GAPS, UNITS, Cell, is_value

TOP_ROWS = 500
_UNIT = re.compile(rf"{UNITS}|[(\[].*[)\]]|-+")
_SPOILED = re.compile(r"(?i)[-+]?inf(inity)?|#[A-Z/0]+[!?]|[a-z]+ -?\d+[.,]\d+")
"""A number gone wrong, which does not make its row a header: infinity, a spreadsheet's error, or "about 0.2"."""
_SETTING = re.compile(r"[^:=]+[:=] ?[-+]?\d.*")
"""Such as "gain=128" or "len:8896"."""
_UNIT_AT_END = re.compile(rf"[-+]?[\d.,]+\s?({UNITS}|[kM])")


class Line(NamedTuple):
    number: int
    cells: Sequence[Cell]

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell != ""]


@dataclass(frozen=True)
class TableBounds:
    header: Line | None
    data: Sequence[Line]
    """Those of the top rows that are data."""
    notes: tuple[str, ...]


def find_table(rows: Sequence[Line], header: bool | None) -> TableBounds:
    """`rows` are not empty. `header` is the option: whether the first of them names the columns, if that is known."""
    if header is False or not rows:
        return TableBounds(None, rows, ())
    shape = _Shape(rows)
    names = 0 if header else shape.header()
    if names is None:
        start = shape.start_without_header()
        return TableBounds(None, rows[start:], _left_out(rows[:start], "above the table"))
    start = names + 1
    while shape.valued and start < len(rows) and shape.is_caption(start):
        start += 1
    notes = _left_out(rows[:names], "above the header") + _left_out(rows[names + 1 : start], "under the header")
    return TableBounds(rows[names], rows[start:], notes)


def _left_out(rows: Sequence[Line], place: str) -> tuple[str, ...]:
    if not rows:
        return ()
    lines = f"line {rows[0].number}" if len(rows) == 1 else f"lines {rows[0].number} to {rows[-1].number}"
    return (f"Left out {lines} {place}, as not data: {', '.join(map(str, rows[0].filled))[:60]!r}.",)


def _last_letter(cell: Cell) -> str:
    """The end of a value's unit, which mV and V share."""
    found = _UNIT_AT_END.fullmatch(str(cell))
    return found[1][-1] if found else ""


class _Shape:
    """Judges each row against the later ones, which are most surely data."""

    def __init__(self, rows: Sequence[Line]) -> None:
        self.rows = rows
        self.values = [{i for i, cell in enumerate(row.cells) if is_value(cell)} for row in rows]
        bearing = [i for i, values in enumerate(self.values) if values] or list(range(len(rows)))
        later = bearing[len(bearing) // 2 :]
        filled = Counter(column for i in later for column, cell in enumerate(rows[i].cells) if cell != "")
        values = Counter(column for i in later for column in self.values[i])
        self.used = {column for column, count in filled.items() if 2 * count >= len(later)}
        self.valued = {column for column in self.used if 2 * values[column] >= filled[column]}

    def count(self, i: int) -> tuple[int, int]:
        """How many values, and how many words, a row has in the columns of values."""
        cells = self.rows[i].cells
        others = (str(cells[column]) for column in self.valued - self.values[i] if column < len(cells))
        return len(self.values[i] & self.valued), sum(cell.lower() not in GAPS for cell in others)

    def is_data(self, i: int) -> bool:
        values, words = self.count(i)
        return values > words and self.is_wide(i)

    def is_wide(self, i: int) -> bool:
        """A title fills one cell. So does the header of two columns, if the first is an index without a name."""
        row = self.rows[i]
        filled = len(row.filled)
        return 2 * filled >= len(self.used) and (filled > 1 or len(self.used) < 2 or row.cells[0] == "")

    def is_names(self, i: int) -> bool:
        values, words = self.count(i)
        return words > values and self.is_wide(i)

    def is_units(self, i: int) -> bool:
        filled = self.rows[i].filled
        return 2 * sum(_UNIT.fullmatch(str(cell)) is not None for cell in filled) > len(filled)

    def is_caption(self, i: int) -> bool:
        return not self.values[i] and (self.count(i)[1] > 0 or self.is_units(i))

    def follows(self, i: int) -> bool:
        return i > 0 and self.rows[i].number == self.rows[i - 1].number + 1

    def first_data(self) -> int:
        """The first of two data rows in a row, unless a longer table starts after a gap further down."""
        last = len(self.rows) - 1
        data = [i for i in range(last + 1) if self.is_data(i)]
        starts = [i for i in data if i == last or self.is_data(i + 1)] or data or [last]
        above = [row.cells for row in self.rows[: starts[0]]]
        for i in range(starts[0], (starts[0] + last + 1) // 2):
            if not self.follows(i) and self.is_names(i) and self.rows[i].cells not in above:
                return next((start for start in starts if start > i), starts[0])
        return starts[0]

    def header(self) -> int | None:
        if not self.valued:
            return next((i for i in range(len(self.rows)) if self.is_wide(i)), 0)
        first = self.first_data()
        has_units_row = first > 1 and self.is_units(first - 1) and self.is_caption(first - 1)
        levels = first - 2 if has_units_row else first
        named = [i for i in range(levels) if self.is_names(i)][-1:]
        if self.is_levels(levels) and not (named and self.is_right_above(named[0], levels)):
            return levels
        block = [i for i in range(first) if self.is_names(i)][-1:]
        if not block:
            return self.header_of_numbers(first)
        while self.follows(block[0]) and self.is_names(block[0] - 1):
            block.insert(0, block[0] - 1)
        units = next((i for i in block[1:] if self.is_units(i)), block[-1] + 1)
        names = max(range(block[0], units), key=lambda i: (len(self.distinct(i)), i))
        if self.is_settings(names) and not all(map(self.is_wide, range(names, first))):
            return None  # part of a start-up banner, as other messages follow it
        return [row.cells for row in self.rows].index(self.rows[names].cells)

    def is_settings(self, i: int) -> bool:
        return all(_SETTING.fullmatch(str(cell)) for cell in self.rows[i].filled)

    def is_levels(self, i: int) -> bool:
        """Whether a row holds names such as 10g and 20g: numbers with a unit that the cells under them lack."""
        cells, below = self.rows[i].cells, self.rows[i + 1 : i + 20]
        named = [
            column
            for column in self.values[i]
            if (unit := _last_letter(cells[column]))
            and not any(_last_letter(row.cells[column]) == unit for row in below if column < len(row.cells))
        ]
        return bool(below) and 2 * len(named) >= len(self.values[i]) > 0

    def is_right_above(self, i: int, other: int) -> bool:
        """Whether a row of names reaches another row with no gap, and has a name for each of its cells."""
        unbroken = self.rows[other].number - self.rows[i].number == other - i
        return unbroken and len(self.rows[i].filled) >= len(self.rows[other].filled)

    def distinct(self, i: int) -> set[Cell]:
        return {cell for column, cell in enumerate(self.rows[i].cells) if column in self.used} - {""}

    def header_of_numbers(self, first: int) -> int | None:
        """Names may be numbers: wavelengths beside a word, or the 0, 1, 2 that pandas gives a bare matrix."""
        i = self.start_without_header()
        filled = [f"{cell:g}" if isinstance(cell, float) else cell for cell in self.rows[i].filled]
        counts = len(filled) > 2 and filled == [str(n) for n in range(len(filled))]
        if self.values[i] and any(_SPOILED.fullmatch(str(cell)) for cell in self.rows[i].cells):
            return None
        return i if counts or self.count(i)[1] or (i == first == 0 and not self.values[i]) else None

    def start_without_header(self) -> int:
        start = self.first_data()
        while self.follows(start) and self.count(start - 1)[0] and self.is_as_long(start - 1, start):
            start -= 1
        return start

    def is_as_long(self, i: int, other: int) -> bool:
        return len(self.rows[i].cells) == len(self.rows[other].cells)
