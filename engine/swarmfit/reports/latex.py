"""Tables as LaTeX, in which users' text stays text."""

from typing import Any

from swarmfit.contracts.sheet import Sheet
from swarmfit.reports.page import shown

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


def latex(sheet: Sheet) -> str:
    """A table for the booktabs package."""

    def line(cells: list[Any]) -> str:
        return " & ".join(shown(cell).translate(str.maketrans(LATEX)) for cell in cells) + r" \\"

    align = "".join("l" if word else "r" for word in sheet.worded)
    body = [line(sheet.header), r"\midrule", *map(line, sheet.rows)]
    return "\n".join([rf"\begin{{tabular}}{{{align}}}", r"\toprule", *body, r"\bottomrule", r"\end{tabular}", ""])
