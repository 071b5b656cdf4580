"""What a device prints besides its rows. Such lines are emptied, so that the others keep their numbers."""

import re

from swarmfit_tables.bounds import TableBounds
from swarmfit_tables.spelling import GAPS, is_value

_RESET = re.compile(rb"rst:0x\w+ \(.*\n(?:.*\n){0,20}?.*entry 0x\w+")
"""An ESP32's report of a reset. It looks like labelled values, and comes again whenever the board restarts."""
_NOT_A_NUMBER = re.compile(r"(?i)\W*(nan|inf|ovf)\b")


def without_resets(data: bytes) -> tuple[bytes, list[str]]:
    data, count = _RESET.subn(lambda report: b"\n" * report[0].count(b"\n"), data)
    return data, [f"Left out {count:,} boot report(s) of an ESP32."] if count else []


def without_messages(data: bytes, bounds: TableBounds, separator: str, stamped: bool) -> tuple[bytes, list[str]]:
    """A message, such as "Tare done", is a line of words without a separator, among rows that start with values."""
    first = bounds.data[0]
    if not is_value(first.filled[0] if separator == "|" else first.cells[0]):
        return data, []
    # A word in a lone column may be a spoiled value, and a line after a quote may be part of a cell.
    if not stamped and (len(first.cells) == 1 or b'"' in data):
        return data, []
    rest = rf"[^{separator}\n]*"
    if separator == " ":
        # Spaces also separate words, so outside a log only the lack of numbers tells a message from a spoiled row.
        rest = r".*" if stamped else r"[^\d\n]*"
    header = bounds.header.filled if bounds.header else []
    found: list[tuple[int, str]] = []

    def blank(line: re.Match[bytes]) -> bytes:
        text = line[0].decode().strip()
        if _NOT_A_NUMBER.match(text) or text.split()[0].lower() in GAPS or text.split() == header:
            return line[0]
        found.append((line.start(), text))
        return b"\n"

    *above, rows = data.split(b"\n", first.number - 1)
    blanked = re.sub(rf"\n[-*=>!\[( ]*[A-Za-z]{rest}(?=\n|\Z)".encode(), blank, rows)
    if not found:
        return data, []
    position, text = found[0]
    number = first.number + rows.count(b"\n", 0, position + 1)
    note = f"Left out {len(found):,} message(s) among the data, first on line {number}: {text[:60]!r}."
    return b"\n".join([*above, blanked]), [note]
