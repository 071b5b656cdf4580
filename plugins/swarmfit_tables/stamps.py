"""The time stamps that a serial monitor puts before every line, as in `10:15:01.120 -> 8000,0`."""

import re
from collections.abc import Sequence

_TIME = r"(?:[\d/.-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:[.,:]\d+)?"
# A spreadsheet may have put the stamp inside the first cell's quotes.
_STAMP = re.compile(rf"(\"?)(?:{_TIME} *-?>|\[{_TIME}\]:?)[ \t]?")


def is_stamped(top: Sequence[str]) -> bool:
    lines = [line for line in top if line.strip()]
    return 2 * sum(_STAMP.match(line) is not None for line in lines) > len(lines)


def without_stamps(data: bytes) -> bytes:
    return re.sub(f"(?m)^{_STAMP.pattern}".encode(), rb"\1", data)


def without_messages(data: bytes, first: int, separator: str) -> tuple[bytes, int]:
    """Blanks what a sketch prints between its rows from line `first` on, such as "Tare done". Returns how many."""
    *above, rows = data.split(b"\n", first)
    message = r"[A-Za-z].*" if separator == " " else rf"[A-Za-z][^{separator}\n]*"
    rows, count = re.subn(rf"(?m)^(?!(?i:nan|inf|ovf)\b){message}$".encode(), b"", rows)
    return b"\n".join([*above, rows]), count
