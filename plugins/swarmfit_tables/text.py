"""Text tables. The top of the file shows the separator and where the table lies; polars then parses the data."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from itertools import islice

import chardet

from swarmfit import InputError, Table
from swarmfit_tables.assembly import assemble
from swarmfit_tables.bounds import TOP_ROWS, Line, TableBounds, find_table
from swarmfit_tables.found import FoundRows, require_rows
from swarmfit_tables.geosoft import is_geosoft, without_comments
from swarmfit_tables.labelled import is_labelled, read_labelled
from swarmfit_tables.labview import is_labview, read_labview
from swarmfit_tables.messages import without_messages, without_resets
from swarmfit_tables.options import TableOptions
from swarmfit_tables.rows import COMMENT, Body
from swarmfit_tables.spelling import decimal_mark, is_value
from swarmfit_tables.stamps import is_stamped, times, without_stamps
from swarmfit_tables.unpacking import File, check_shape
from swarmfit_tables.wrapped import is_wrapped, unwrap

# With every encoding to choose from, the few letters of a header are too little to tell by.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
TOP_BYTES = 100_000
_KEY = re.compile(r"[^\W\d][^\d:=]*[:=] ")
"""How a line of metadata starts, as in "Gain: 128"."""
_RULE = re.compile(rb"(?m)^[ |+:]*[-=]{3}[-= |+:]*$")
"""A line that is drawn across a table with bars."""


def read_text(file: File, options: TableOptions, wanted: Sequence[str]) -> Table:
    data, notes = _decode(file, options.encoding)
    data, resets = without_resets(data)
    notes += resets
    with_stamps, top = data, _top(data, options.skip)
    if stamped := is_stamped(top):
        notes.append("Left out the time stamp or log level that starts each line.")
        data = without_stamps(data)
        top = _top(data, options.skip)

    if is_labview(top):
        found = read_labview(file.path, data, options, wanted)
    elif not (options.layout or options.separator or options.header) and is_labelled(top):
        found = read_labelled(file.path, data, options, times(with_stamps) if stamped else None)
    elif is_geosoft(top):
        plain = without_comments(data, top, options.skip)
        found = _read_separated(file, plain, options, wanted, stamped)
        found = found.noting("Left out the comments that start with /, and markers such as 'Line 10'.", blanked=True)
    else:
        found = _read_separated(file, data, options, wanted, stamped)
    return assemble(file.path, found.noting(*notes), options, wanted)


def _read_separated(file: File, data: bytes, options: TableOptions, wanted: Sequence[str], stamped: bool) -> FoundRows:
    top = _top(data, options.skip)
    try:
        separator = options.separator or _separator(top)
        if separator == "|":
            data = _RULE.sub(b"", data)
            top = _top(data, options.skip)
        rows = _split_lines(top, separator, options.skip)
        if is_wrapped(rows, options, wanted):
            lines = data.decode().split("\n")[options.skip :]
            return unwrap(file.path, _split_lines(lines, separator, options.skip), options)
    except csv.Error as error:
        raise file.damaged("a table", error) from None
    check_shape(file.path, 0, max((len(row.cells) for row in rows), default=0))
    bounds = find_table(rows, options.header)
    require_rows(file.path, len(bounds.data))
    if separator == "," and not options.separator:
        _refuse_split_decimals(file, rows, bounds)
    mark = decimal_mark((cell for row in bounds.data for cell in row.cells), separator, options.decimal)
    data, messages = without_messages(data, bounds, separator, stamped)
    notes = [*bounds.notes, *messages]

    body = Body(file, data, separator, bounds)
    frame = body.with_numbers(mark) if not options.text else body.as_text()
    numbers = body.lines(frame)
    whole = body.whole_rows(frame, numbers)
    header = bounds.header.cells if bounds.header else None
    blanked = stamped or separator == "|" or bool(messages)
    return FoundRows(frame.head(whole), header, numbers[:whole], mark, (*notes, *body.notes), body.as_text, blanked)


def _decode(file: File, declared: str | None) -> tuple[bytes, list[str]]:
    """The file as UTF-8 with Unix line ends."""
    data, notes = file.data, []
    if declared or not data.isascii() or b"\0" in data:
        found = declared or chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)["encoding"]
        if found is None:
            raise InputError(f"{file.path} is not text. Tables can be text, Excel, Parquet, NPZ or MATLAB files.")
        try:
            data = data.decode(found).removeprefix("\ufeff").encode()
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{file.path} cannot be decoded ({error}). Save it as UTF-8, or set `encoding`.") from None
        if not declared and not found.lower().startswith("utf"):
            notes.append(f"Read as {found}; if letters look wrong, set `encoding`.")
    if b"\x1b" in data:
        data = re.sub(rb"\x1b\[[\d;]*[mK]", b"", data)  # a terminal's colours
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data, notes


def _top(data: bytes, skip: int) -> list[str]:
    """The first lines after `skip`. A comment above the first number may be the header, as NumPy writes it."""
    lines: list[str] = []
    size, above = 0, True
    for line in map(bytes.decode, islice(BytesIO(data), skip, skip + TOP_ROWS)):
        above = above and not re.match(r"\s*[-+.]?\d", line)
        lines.append(re.sub(f"^(?:{COMMENT}|sep=.$)" if above else f"^{COMMENT}.*", "", line))
        size += len(line)
        if size > TOP_BYTES and len(lines) >= 20:
            break
    return lines


def _split_lines(lines: Sequence[str], separator: str, skip: int) -> list[Line]:
    return _split_at_spaces(lines, skip) if separator == " " else _split(lines, separator, skip)


def _split(lines: Sequence[str], separator: str, skip: int = 0) -> list[Line]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, number = [], 1
    for cells in reader:
        rows.append(Line(skip + number, [cell.strip() if cell.strip(",; ") else "" for cell in cells]))
        number = reader.line_num + 1
    return [row for row in rows if any(row.cells)]


def _separator(lines: Sequence[str]) -> str:
    """The one that cuts out the purest values. In a table of words alone, the one that cuts most lines."""

    def score(separator: str) -> tuple[float, int]:
        if not any(separator in line for line in lines):
            return 0, 0
        rows = [row.filled for row in _split(lines, separator) if len(row.cells) > 1]
        if separator == " ":
            rows = [cells for cells in rows if not _KEY.match(" ".join(map(str, cells)))]
        purity = sum(sum(map(is_value, cells)) / len(cells) for cells in rows)
        return purity, 0 if separator == " " else len(rows)

    return max(",;\t| ", key=score)


def _split_at_spaces(lines: Sequence[str], skip: int) -> list[Line]:
    """Names may hold spaces themselves, as in "Load (kg)", or follow a label, as in "Data: y x"."""
    rows = _split([" ".join(line.split()) for line in lines], " ", skip)
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    for i, row in enumerate(rows):
        if len(row.cells) > (width := widths.most_common(1)[0][0]) and not is_value(row.cells[0]):
            line = lines[row.number - skip - 1].strip()
            ways = re.sub(r"^\S+:\s", "", line).split(), re.split(r"\s{2,}|\t", line), re.split(r"\s+(?![\s(\[])", line)
            rows[i] = Line(row.number, next((cells for cells in ways if len(cells) == width), row.cells))
    return rows


def _refuse_split_decimals(file: File, rows: Sequence[Line], bounds: TableBounds) -> None:
    """One name above lines such as 1,5 could as well be a title above two columns."""
    if bounds.header or len(rows[0].cells) > 1 or rows[0].number + 1 != bounds.data[0].number:
        return
    if all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(map(str, row.cells))) for row in bounds.data):
        raise InputError(
            f"{file.path}, line {bounds.data[0].number}: this may be two columns, or one with decimal commas. "
            'Write decimal points, or set `separator` to "," for two columns or to ";" for one.'
        )
