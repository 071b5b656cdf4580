"""The rows that a reader has found in a file, before their cells are read as numbers, dates or text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from swarmfit import Array, InputError
from swarmfit_tables.spelling import Cell


@dataclass(frozen=True)
class FoundRows:
    frame: pl.DataFrame
    """The data rows. A column is text, unless the file or the parser has given it a type."""
    header: Sequence[Cell] | None
    lines: Array | None
    decimal: str | None
    notes: tuple[str, ...] = ()
    as_text: Callable[[], pl.DataFrame] | None = None
    """The same rows as they were written, if `frame` loses that."""
    blanked: bool = False
    """Whether the reader has emptied lines that are not data, so that empty rows deserve no note."""

    def written(self) -> pl.DataFrame:
        return self.as_text() if self.as_text else self.frame

    def noting(self, *notes: str, **changes: Any) -> Self:
        return replace(self, notes=(*self.notes, *notes), **changes)


def require_rows(path: Path, count: int) -> None:
    if not count:
        raise InputError(f"{path} has no rows of data. Check the export, and `skip` if it is set.")
