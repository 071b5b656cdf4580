"""Geosoft's XYZ files: comments start with a slash, one of them names the columns, and markers announce each line."""

import re
from collections.abc import Sequence

from swarmfit_tables.spelling import is_value

_MARKER = r"(?i:line|tie|trend|base|test|random|special)[ \t]+[A-Za-z]*\d[\w.:]*[ \t,;]*"
_NOT_DATA = re.compile(rf"[ \t]*(?:/.*|{_MARKER})")
_ROW = re.compile(r"\s*[-+.]?[\d*]")
_COORDINATE = re.compile(r"(?i)x|(x_|east|lon).*")


def is_geosoft(top: Sequence[str]) -> bool:
    lines = [line.rstrip() for line in top if line.strip()]
    rest = [line for line in lines if not _NOT_DATA.fullmatch(line)]
    rows = sum(_ROW.match(line) is not None for line in rest)
    starts_so = bool(lines) and lines[0].lstrip().startswith("/")
    return len(rest) < len(lines) and rows > 0 and (2 * rows > len(rest) or starts_so)


def without_comments(data: bytes, top: Sequence[str], skip: int) -> bytes:
    """A plain table with the same line numbers."""
    first = next(i for i, line in enumerate(top) if _ROW.match(line))
    above = [line.strip() for line in top[:first]]
    header = _header(above, len(_cells(top[first])))
    plain = re.sub(f"\n{_NOT_DATA.pattern}(?=\n|$)".encode(), b"\n", b"\n" + data)[1:]
    if header is None:
        return plain
    lines = plain.split(b"\n", skip + header + 1)
    lines[skip + header] = above[header].lstrip("/").encode()
    return b"\n".join(lines)


def _cells(line: str) -> list[str]:
    return re.findall(r"[^\s;]+" if re.search(r"\d[\s;]+[-\d*]", line) else r"[^\s,;]+", line)


def _header(above: Sequence[str], width: int) -> int | None:
    """The last comment with one name for each column. One that names a coordinate comes before any other."""
    fitting = {}
    for i, line in enumerate(above):
        names = _cells(line.lstrip("/"))
        worded = all(re.match(r"[^\W\d]", name) and not is_value(name) for name in names)
        if line.startswith("/") and len(names) == width and worded:
            fitting[i] = any(map(_COORDINATE.fullmatch, names))
    return max(fitting, key=lambda i: (fitting[i], i), default=None)
