"""The keys of `[data]` that describe a table's file."""

from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field

from swarmfit import Options

Item = TypeVar("Item")
OneOrMore = Annotated[tuple[Item, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]


class TableOptions(Options):
    missing: OneOrMore[float | str] | None = None
    """Values that mean "not measured", such as -200 or ["-999", "error"]. Empty cells always do. By default, so does a
    marker such as -999 that recurs far from the rest of a column. [] keeps such numbers, and words such as NA."""
    units: dict[str, str] = Field(default_factory=dict)
    """The unit that a column must be in, if its cells name one. A run fills this in from its own file."""
    text: OneOrMore[str] = ()
    """Columns to read as text, although they look like numbers or dates."""
    numbers: OneOrMore[str] = ()
    """Columns to keep as numbers, although their names and values look like date serials or Unix times."""
    names: OneOrMore[str] = ()
    """Names for the columns of a file that has no header. Otherwise they are column_1, column_2 and so on."""
    row_start: str | None = None
    """For a log that prints each row over several lines: the label that comes first, where the file leaves it open."""
    sheet: str | Annotated[int, Field(ge=1)] | None = None
    """A workbook's sheet, by name or by number from 1. By default, the first that holds a table of numbers."""
    skip: int = Field(0, ge=0)
    """Lines to ignore at the top. Titles and metadata are usually recognised without it."""
    header: bool | None = None
    """Whether the first line after `skip` names the columns. By default the header is looked for."""
    layout: Literal["plain", "blocks", "wrapped"] | None = None
    """plain: each column is one quantity. blocks: one table in blocks side by side. wrapped: one curve with, say, ten
    degrees to a row. By default it is recognised."""
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    """What stands between cells; " " means any run of spaces and tabs. By default it is recognised."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file that leaves it open whether 1,234 is about one or about a thousand."""
    dates: Literal["day-first", "month-first"] | None = None
    """The order, for a column that leaves it open whether 01/02/2024 is in February or January."""
    encoding: str | None = None
    """Such as "cp1251" or "shift_jis". UTF-8, UTF-16, GBK and Windows-1252 are recognised."""
