"""A small table for people to read."""

from typing import NamedTuple, TypeAlias

Cell: TypeAlias = str | float | int | None


class Sheet(NamedTuple):
    name: str
    """Its file name in a report."""
    title: str
    header: list[str]
    rows: list[list[Cell]]

    @property
    def worded(self) -> list[bool]:
        """Which columns hold text, and so align left."""
        return [any(isinstance(row[index], str) for row in self.rows) for index in range(len(self.header))]
