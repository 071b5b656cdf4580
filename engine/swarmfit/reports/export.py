"""Tables as CSV and LaTeX, in which users' text stays text."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from swarmfit.reports.page import Sheet, shown

FORMULA = r"^\s*[=+\-@\t\r]"
NUMBER = r"^\s*[+-]?[\d.,]*([eE][+-]?\d+)?\s*$"
LATEX = {char: rf"\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
}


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


def sheet_columns(sheet: Sheet) -> dict[str, list[Any]]:
    return {name: [row[index] for row in sheet.rows] for index, name in enumerate(sheet.header)}


def latex(sheet: Sheet) -> str:
    """A table for the booktabs package."""

    def line(cells: list[Any]) -> str:
        return " & ".join(shown(cell).translate(str.maketrans(LATEX)) for cell in cells) + r" \\"

    align = "".join("l" if word else "r" for word in sheet.worded)
    body = [line(sheet.header), r"\midrule", *map(line, sheet.rows)]
    return "\n".join([rf"\begin{{tabular}}{{{align}}}", r"\toprule", *body, r"\bottomrule", r"\end{tabular}", ""])
