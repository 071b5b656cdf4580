"""One long table that is printed as blocks side by side, as datasheets do to fill the page."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from swarmfit import Array, InputError
from swarmfit_tables.columns import read_column
from swarmfit_tables.found import FoundRows
from swarmfit_tables.naming import is_among, name_columns, same_name
from swarmfit_tables.options import TableOptions
from swarmfit_tables.spelling import Cell


def block_width(header: Sequence[Cell] | None) -> int | None:
    """The columns in a block, if the header is the same names over and over. pandas adds .1 and .2 to repeats."""
    titles = [re.sub(r"(?<=\D)\.\d+$", "", str(title)) for title in header or ()]
    width = next((i for i in range(1, len(titles)) if same_name(titles[i], titles[0])), 0)
    if width < 2 or len(titles) % width or not all(titles):
        return None
    return width if all(map(same_name, titles, titles[width:])) else None


def stack_blocks(path: Path, found: FoundRows, options: TableOptions, wanted: Sequence[str]) -> FoundRows:
    """Puts the blocks under each other. Any other table is returned as it is."""
    width = block_width(found.header)
    if options.layout == "blocks" and not width:
        raise InputError(f'{path}: layout = "blocks" needs a header that repeats its names, as in T, R, T, R.')
    if not found.header or not width or options.layout == "plain":
        return found
    names, _ = name_columns(path, found.header, len(found.header), ())
    if not options.layout and any(is_among(name, wanted) for name in names[width:]):
        return found

    count = found.frame.width // width
    frame = _stack(found.frame, width, found.decimal or ".")
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    if not options.layout:
        columns = (read_column(cells, found.decimal, options, as_text=False).values for cells in frame)
        if not any(values.dtype.kind in "fM" and _runs_on(values, count) for values in columns):
            raise InputError(
                f"{path} has {count} blocks of the columns {', '.join(names[:width])} side by side, and no column runs "
                'on from one block to the next. Set data.layout to "blocks" if they are parts of one table, or to '
                f'"plain" if they are different quantities; the second block then starts with {names[width]!r}.'
            )
    return found.noting(
        f'Read {count} blocks side by side as one table of {filled.sum():,} rows; layout = "plain" keeps them apart.',
        frame=frame.filter(filled),
        header=found.header[:width],
        lines=None if found.lines is None else np.tile(found.lines, count)[filled],
        as_text=lambda: _stack(found.written(), width, ".").filter(filled),
    )


def _stack(frame: pl.DataFrame, width: int, mark: str) -> pl.DataFrame:
    columns = []
    for i in range(width):
        parts = frame.get_columns()[i::width]
        if len({part.dtype for part in parts}) > 1:
            parts = [part if part.dtype == pl.String else _spelled(part, mark) for part in parts]
        columns.append(pl.concat(parts))
    return pl.DataFrame(columns)


def _spelled(numbers: pl.Series, mark: str) -> pl.Series:
    return numbers.cast(pl.String).str.replace(".", mark, literal=True)


def _runs_on(values: Array, count: int) -> bool:
    """Whether a column keeps rising or falling down one block after the other, or in even steps along the rows."""
    known = np.isfinite(values)
    numbers = values.astype(float)
    down = np.diff(numbers[known])
    if len(down) and ((down >= 0).all() or (down <= 0).all()):
        return bool(np.count_nonzero(down) > max(len(down) / 2, count - 1))
    across = np.diff(numbers.reshape(count, -1).T[known.reshape(count, -1).T])
    return bool(len(across) and across[0] and np.allclose(across, across[0], atol=0))
