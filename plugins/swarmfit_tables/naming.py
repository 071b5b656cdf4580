"""Gives every column a name of its own."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from swarmfit import InputError
from swarmfit_tables.spelling import Cell


def same_name(a: str, b: str) -> bool:
    return name_key(a) == name_key(b)


def is_among(name: str, names: Sequence[str]) -> bool:
    return any(same_name(name, other) for other in names)


def matching(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The names that are asked for. Case and spaces are ignored, except where that exact name exists."""
    inexact = [name for name in wanted if name not in names]
    return [name for name in names if name in wanted or is_among(name, inexact)]


def name_key(name: str) -> str:
    return "".join(name.split()).casefold()


def name_columns(
    path: Path, header: Sequence[Cell] | None, count: int, given: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The names and notes on them. `given` may name more columns than there are, as the answer may be absent."""
    notes = []
    if header is None and 0 < len(given) < count:
        raise InputError(f"{path} has {count} columns and `names` lists {len(given)}. Give one name for each.")
    if header is None and not given:
        notes.append(f"There is no header, so the columns are column_1 to column_{count}; `names` can name them.")
    if header is not None and given:
        notes.append("The file has a header, so `names` is not used.")
    names: dict[str, None] = {}
    for i, title in enumerate((header or given or [""] * count)[:count], 1):
        text = title if isinstance(title, str) else f"{title:.15g}"
        name = stem = " ".join(unicodedata.normalize("NFC", text).split()) or f"column_{i}"
        if name in names:
            name = f"{stem}_{i}"
            while name in names or name in (header or given):
                name += "_"
            notes.append(f"Column {i} is also called {stem!r}, so it is read as {name!r}.")
        elif header and not text:
            notes.append(f"Column {i} has no name, so it is read as {name!r}.")
        names[name] = None
    return list(names), notes
