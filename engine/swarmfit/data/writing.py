"""Columns as CSV, in which users' text stays text."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

FORMULA = r"^\s*[=+\-@\t\r]"
NUMBER = r"^\s*[+-]?[\d.,]*([eE][+-]?\d+)?\s*$"


def write_csv(columns: Mapping[str, Any], file: BinaryIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. NaN is an empty cell."""
    import polars as pl

    def inert(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells.fill_nan(None) if cells.dtype.is_float() else cells
        cells = cells.replace("", None)
        runs = cells.str.contains(FORMULA) & ~cells.str.contains(NUMBER)
        return ("'" + cells).zip_with(runs.fill_null(False), cells) if runs.any() else cells

    def series(values: Any) -> pl.Series:
        if isinstance(values, np.ndarray) and values.dtype.kind == "f" and (np.nan_to_num(values) % 1 == 0).all():
            whole = pl.Series(values, nan_to_null=True).cast(pl.Int64, strict=False)
            if whole.null_count() == np.isnan(values).sum():
                return whole
        is_text = isinstance(values, np.ndarray) and values.dtype.kind == "O"
        return pl.Series(values.tolist(), dtype=pl.String) if is_text else pl.Series(values, strict=False)

    names = inert(pl.Series(list(columns), dtype=pl.String)).fill_null("").to_list()
    pl.DataFrame(
        [inert(series(values)).alias(name) for name, values in zip(names, columns.values(), strict=True)]
    ).write_csv(file)
