"""The data rows of a text table, parsed by polars and checked for the right number of cells."""

import re
from collections.abc import Mapping
from functools import cache
from io import BytesIO
from itertools import islice
from statistics import multimode

import numpy as np
import polars as pl

from swarmfit import Array, InputError
from swarmfit_tables.blocks import find_blocks
from swarmfit_tables.bounds import TableBounds
from swarmfit_tables.unpacking import File, check_shape

COMMENT = r"#[ \t]+(?!of )"
"""How a comment starts. Neither #N/A nor "# of items" is one."""
_PLAIN = re.compile(r"[-+0-9.,eE]*")


def _usual_width(bounds: TableBounds) -> int:
    return max(multimode(len(row.cells) for row in bounds.data))


class Body:
    """The data rows, under a made-up header that tells polars how many cells a row may have."""

    def __init__(self, file: File, data: bytes, separator: str, bounds: TableBounds) -> None:
        self.file, self.separator, self.bounds = file, separator, bounds
        self.notes: list[str] = []
        self.first = bounds.data[0].number
        self.width = len(bounds.header.cells) if bounds.header else _usual_width(bounds)
        self.names = [str(i) for i in range(max(self.width, *(len(row.cells) for row in bounds.data)))]
        body = memoryview(data)[sum(map(len, islice(BytesIO(data), self.first - 1))) :]
        self.data = b"".join([separator.join(self.names).encode(), b"\n", body])
        check_shape(file.path, self.data.count(b"\n") - 1, len(self.names))
        if b"#" in self.data:
            self.data, count = re.subn(f"\n{COMMENT}.*".encode(), b"\n", self.data)
            if count:
                self.notes.append(f"Left out {count:,} comment line(s) among the data.")
        if separator == " ":
            self.data = b"\n".join([b" ".join(line.split()) for line in self.data.split(b"\n")])
        # A quote that opens no cell, as in 5" pipe, is a letter.
        self.quoted = b'"' in self.data and re.search(f'[\n{self.separator}] *"'.encode(), self.data)
        if self.quoted and self.data.count(b'"') % 2:
            raise self._blame(ValueError("a quote is not closed"))
        self.as_text = cache(self._as_text)

    def with_numbers(self, mark: str | None) -> pl.DataFrame:
        """Has polars convert the columns that start with plain numbers, which is the quickest way."""
        # polars takes a point for a decimal mark even where it is told that the comma is.
        if mark == "." or b"." not in self.data:
            worded = {
                i for row in self.bounds.data for i, cell in enumerate(row.cells) if not _PLAIN.fullmatch(str(cell))
            }
            schema = {name: pl.String if i in worded else pl.Float64 for i, name in enumerate(self.names)}
            try:
                return self._parse(schema, decimal_comma=mark == "," and self.separator != ",")
            except pl.exceptions.PolarsError:
                pass
        return self.as_text()

    def _as_text(self) -> pl.DataFrame:
        try:
            return self._parse(dict.fromkeys(self.names, pl.String))
        except pl.exceptions.PolarsError as error:
            raise self._blame(error) from None

    def _parse(self, schema: Mapping[str, type[pl.DataType]], decimal_comma: bool = False) -> pl.DataFrame:
        return pl.read_csv(
            self.data,
            schema=schema,
            separator=self.separator,
            quote_char='"' if self.quoted else None,
            decimal_comma=decimal_comma,
        )

    def _blame(self, error: Exception) -> InputError:
        """polars does not say which line it stumbled on."""
        for number, line in enumerate(islice(BytesIO(self.data), 1, None), self.first):
            bare = re.sub(f'(^|[{self.separator}])"(?:[^"]|"")*+"'.encode(), rb"\1", line) if b'"' in line else line
            if b'"' in bare:
                return InputError(
                    f"{self.file.path}, line {number}: a quote is not closed, or does not start its cell. "
                    "If the file is cut short, copy it again; otherwise remove the quote."
                )
            if (count := bare.count(self.separator.encode()) + 1) > len(self.names):
                return self._uneven(number, count)
        return self.file.damaged("a table", error)

    def _uneven(self, line: int, count: int) -> InputError:
        fix = f"Give every row one cell for each column, and put quotes around a cell that holds {self.separator!r}."
        if self.separator == " ":
            fix = (
                "With spaces between the cells, it is unknown which is which. Give every row one cell for each column, "
                "or set `skip`, `separator` or `layout` if the table was misjudged."
            )
        return InputError(f"{self.file.path}, line {line} has {count} cell(s) where the table has {self.width}. {fix}")

    def lines(self, frame: pl.DataFrame) -> Array:
        lines = np.arange(self.first, self.first + len(frame))
        if b'"' in self.data:
            for column in frame.select(pl.col(pl.String)):
                lines[1:] += column.str.count_matches("\n", literal=True).fill_null(0).cum_sum().to_numpy()[:-1]
        return lines

    def whole_rows(self, frame: pl.DataFrame, lines: Array) -> int:
        """Checks the rows that are longer or shorter than the header. Returns how many come before one cut short."""
        for column in frame.get_columns()[self.width :]:
            if len(extra := column.cast(pl.String).str.contains(r"[^\s,;]").arg_true()):
                raise self._uneven(lines[extra[0]], int(column.name) + 1)
        gaps = frame.to_series(self.width - 1).is_null()
        if not gaps.any():
            return len(frame)
        texts, separator = self.data.split(b"\n"), self.separator.encode()
        short = {
            line: count
            for line in lines[gaps.to_numpy()].tolist()
            if (count := (text := texts[line - self.first + 1]).count(separator) + 1) < self.width
            and re.search(rb"\d", text)
            and text.count(b'"') % 2 == 0
        }
        if short and self.bounds.header and (blocks := find_blocks(self.bounds.header.cells)):
            # The last of several blocks side by side may end before the others.
            ended = int(lines[(~gaps).arg_true()[-1]]) if not gaps.all() else 0
            short = {
                line: count for line, count in short.items() if (count - blocks.start) % blocks.width or line < ended
            }
        cut = list(short) == [lines[-1]] and not self.data.endswith(b"\n")
        if cut:
            self.notes.append(f"Left out line {lines[-1]}, the last, as it lacks cells. The file may be cut short.")
            return len(frame) - 1
        if short and self.separator == " ":
            raise self._uneven(*next(iter(short.items())))
        if short:
            self.notes.append(
                f"{len(short):,} row(s) end early, first on line {next(iter(short))}. Their last cells are missing."
            )
        return len(frame)
