"""One long table that is printed as blocks side by side, as datasheets do to fill the page."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmfit import Array, InputError
from swarmfit_tables.columns import read_column
from swarmfit_tables.found import FoundRows
from swarmfit_tables.naming import is_among, name_columns, name_key
from swarmfit_tables.options import TableOptions
from swarmfit_tables.spelling import Cell


class Blocks(NamedTuple):
    """Where a header holds the same names over and over."""

    start: int
    width: int
    number: int

    @property
    def end(self) -> int:
        return self.start + self.width * self.number


def find_blocks(header: Sequence[Cell] | None) -> Blocks | None:
    # pandas adds .1 and .2 to the names that it finds again.
    titles = [name_key(re.sub(r"(?<=\D)\.\d+$", "", str(title))) for title in header or ()]
    places: dict[str, int] = {}
    for i, title in enumerate(titles):
        start = places.setdefault(title, i)
        block, width = titles[start:i], i - start
        if title and width:
            number = 1
            while titles[start + number * width :][:width] == block:
                number += 1
            return Blocks(start, width, number) if width > 1 and number > 1 and all(block) else None
    return None


def stack_blocks(path: Path, found: FoundRows, options: TableOptions, wanted: Sequence[str]) -> FoundRows:
    """Puts the blocks under each other. Any other table is returned as it is."""
    blocks = find_blocks(found.header)
    if options.layout == "blocks" and not blocks:
        raise InputError(f'{path}: layout = "blocks" needs a header that repeats its names, as in T, R, T, R.')
    if not found.header or not blocks or options.layout == "plain":
        return found
    names, _ = name_columns(path, found.header, len(found.header), ())
    first, second = blocks.start, blocks.start + blocks.width
    if not options.layout and any(is_among(name, wanted) for name in names[second : blocks.end]):
        return found

    frame = _stack(found.frame, blocks, found.decimal or ".")
    own = frame[:, first:second]
    columns = (read_column(cells, found.decimal, options, as_text=False).values for cells in own)
    if not options.layout and not any(_runs_on(values, blocks.number) for values in columns):
        if frame.width > blocks.width:
            return found  # an ordinary table, such as one with a mean and a deviation for each of two sensors
        raise InputError(
            f"{path} has {blocks.number} blocks of the columns {', '.join(names[:second])} side by side, and no column "
            'runs on from one block to the next. Set data.layout to "blocks" if they are parts of one table, or to '
            f'"plain" if they are different quantities; the second block then starts with {names[second]!r}.'
        )
    filled = own.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    return found.noting(
        f"Read {blocks.number} blocks side by side as one table of {filled.sum():,} rows; "
        'layout = "plain" keeps them apart.',
        frame=frame.filter(filled),
        header=[*found.header[:second], *found.header[blocks.end :]],
        lines=None if found.lines is None else np.tile(found.lines, blocks.number)[filled],
        as_text=lambda: _stack(found.written(), blocks, ".").filter(filled),
    )


def _stack(frame: pl.DataFrame, blocks: Blocks, mark: str) -> pl.DataFrame:
    """A column beside the blocks applies to each of them."""
    given, columns = frame.get_columns(), []
    for i, column in enumerate(given):
        if not blocks.start <= i < blocks.end:
            columns.append(pl.concat([column] * blocks.number))
        elif i < blocks.start + blocks.width:
            parts = given[i : blocks.end : blocks.width]
            if len({part.dtype for part in parts}) > 1:
                parts = [part if part.dtype == pl.String else _spelled(part, mark) for part in parts]
            columns.append(pl.concat(parts))
    return pl.DataFrame(columns)


def _spelled(numbers: pl.Series, mark: str) -> pl.Series:
    return numbers.cast(pl.String).str.replace(".", mark, literal=True)


def _runs_on(values: Array, count: int) -> bool:
    """Whether a column keeps rising or falling down one block after the other, or in even steps along the rows."""
    if values.dtype.kind not in "fM":
        return False
    known = np.isfinite(values)
    numbers = values.astype(float)
    down = np.diff(numbers[known])
    if len(down) and ((down >= 0).all() or (down <= 0).all()):
        return bool(np.count_nonzero(down) > max(len(down) / 2, count - 1))
    across = np.diff(numbers.reshape(count, -1).T[known.reshape(count, -1).T])
    return bool(len(across) and across[0] and np.allclose(across, across[0], atol=0))
