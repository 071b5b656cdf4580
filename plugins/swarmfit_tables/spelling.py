"""How people write numbers, units and gaps. The patterns mean the same to `re` and to polars."""

import re
from collections.abc import Iterable
from functools import lru_cache

Cell = str | float
"""A workbook's cell may be a number already."""

GAPS = (
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none"),
    *("-", "--", "---", "—", "?", ".", "*"),
)
"""What stands for a missing value among numbers or dates, in lower case."""

WORD_GAPS = r"^(?:NA|na|NaN|nan|NAN|(?i:n/a|n\.a\.|#n/a|<na>|null)|\?|-{1,3}|—)$"
"""What does so among words too. "None" is a common category, "Na" is sodium, and "Nan" is a name."""

UNIT = (
    r"(?:[pnuµμmcdhkKMG]?(?:V|A|W|Wh|Hz|Pa|bar|[Oo]hms?|Ω|g|m|s|[lL]|N|Nm|J|F|S|mol)"
    r"|[nuµμm]T|[°º] ?[CF]?|℃|C|K|‰|% ?(?:RH)?"
    r"|(?i:lux|lx|pp[mb]|psi|rpm|dbm?|deg ?[cf]?|rad|sec|min|h|hrs?|in|ft|lbs?|lsb|counts?|bits?|a\.u\.|usd|eur"
    r"|kelvin|celsius|fahrenheit|(?:milli)?(?:volt|amp|second|meter|metre)s?|degrees?))\^?[23²³]?"
)
UNITS = rf"{UNIT}(?:/{UNIT})?"

_EXPONENT = "(?:[eEdD][+-]?[0-9]+)?"
NUMBERS = {
    mark: rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '\u2019][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    + _EXPONENT
    for mark, other in (".,", ",.")
}
"""A number with each decimal mark. Its thousands may be grouped."""

FIGURE = rf"[<>~≈(+\u2212\uff0d$€£¥ -]*[.,]?\d[\d.,'\u2019\uff0e\s]*{_EXPONENT}\s?(?:{UNITS}|[kM$€£)-])?"
"""Whatever is meant as a number, whether or not it can be read as one."""

HEXADECIMAL = "0[xX][0-9A-Fa-f]{1,13}"

_VALUE = re.compile(
    rf"{FIGURE}|{HEXADECIMAL}|\d+[-/:年][\d/:.,+TZ 年月日-]+(?:[AP]M)?|\d\d?[ -][A-Za-z]{{3,9}}[ -]\d{{4}}.*"
)
_FITS = {mark: re.compile(pattern).fullmatch for mark, pattern in NUMBERS.items()}


@lru_cache(4096)
def is_value(cell: Cell) -> bool:
    """Whether a cell looks like a number, date or time, as opposed to a name."""
    return not isinstance(cell, str) or _VALUE.fullmatch(cell) is not None


def spelled(cell: Cell, mark: str | None = ".") -> str:
    """A workbook's number as text with this decimal mark."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0").replace(".", mark or ".")


def decimal_mark(cells: Iterable[Cell], separator: str | None, declared: str | None) -> str | None:
    """The decimal mark of a file with these cells, or None if they leave it open."""
    texts = {cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)}
    point, comma = ({text for text in texts if _FITS[mark](text)} for mark in ".,")
    if bool(point - comma) != bool(comma - point):
        return "." if point - comma else ","
    if any("," in text for text in point | comma) or separator == ";":
        return declared
    return "." if separator == "," else declared or "."
