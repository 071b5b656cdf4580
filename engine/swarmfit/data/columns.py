"""Finds a table's columns by name, and its rows by value."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError, suggest
from swarmfit.contracts.options import Bounds, Where
from swarmfit.contracts.source import Table
from swarmfit.machine.arrays import Array


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matches(names: Iterable[str], name: str) -> list[str]:
    """The exact name, or else those that differ only in case and spaces."""
    names = list(names)
    return [name] if name in names else [other for other in names if plain(other) == plain(name)]


def find(table: Table, name: str, place: str, faulty: bool = False) -> str:
    """The table's own spelling of a column that can be used."""
    found = matches(table.columns, name)
    if not found:
        raise InputError(f"{place}: there is no column {name!r}. {suggest(name, table.columns)}")
    if len(found) > 1:
        raise InputError(f"{place}: {name!r} could be any of the columns {found}. Spell it exactly.")
    if found[0] in table.faults and not faulty:
        raise InputError(table.faults[found[0]])
    return found[0]


def column(table: Table, name: str, place: str) -> Array:
    return table.columns[find(table, name, place)]


def labels(table: Table, name: str, place: str, known: Iterable[str] = ()) -> Array:
    """A column that is known to be text, though in this table it may look like numbers, as the codes 01 and 02 do.

    A cell that was read as missing counts after all if it is a `known` label, as "NA" may be.
    """
    found = find(table, name, place, faulty=True)
    values = table.columns[found]
    if table.cells is None or values.ndim > 1:
        return values
    if not is_text(values) or found in table.faults:
        return table.cells(found)
    if known and missing(values).any():
        written = table.cells(found)
        return np.where(np.isin(written, list(known)), written, values)
    return values


def amounts(table: Table, name: str, place: str) -> Array:
    """A column that is known to be numbers, though in this table they may look like dates, as 45352 does."""
    found = find(table, name, place)
    if table.columns[found].dtype.kind == "M" and table.cells:
        with suppress(ValueError):
            return np.array([float(cell or "nan") for cell in table.cells(found)])
    return table.columns[found]


def is_text(values: Array) -> bool:
    return values.dtype.kind in "OU"


def is_number(values: Array) -> bool:
    return values.dtype.kind in "fiub"


def missing(values: Array) -> Array:
    """For each row, whether it lacks a usable value."""
    if is_text(values):
        return np.asarray(values == "")
    return np.asarray(~np.isfinite(values).all(tuple(range(1, values.ndim))))


def folded(values: Array) -> tuple[Array, list[str]]:
    """Text in which labels that differ only in case and spaces take their commonest spelling, and those that did."""
    distinct, index = factorize(values)
    spellings: dict[str, str] = {}
    for place in np.argsort(-np.bincount(index), kind="stable"):
        spellings.setdefault(plain(distinct[place]), " ".join(distinct[place].split()))
    chosen = np.array([spellings[plain(label)] for label in distinct], object)
    changed = [f"{label!r} as {new!r}" for label, new in zip(distinct, chosen, strict=True) if label != new]
    return (chosen[index] if changed else values), changed


def as_text(values: Array) -> Array:
    """Labels, with whole numbers written without a point."""
    if is_text(values):
        return values
    distinct, index = np.unique(values, return_inverse=True)
    names = [str(value).removesuffix(".0") for value in distinct]
    return np.where(missing(values), "", np.array(names, object)[index])


def factorize(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each row's place among them."""
    if not is_text(values):
        return np.unique(values, return_inverse=True)
    distinct = sorted(set(values))  # hashing: sorting a million Python strings takes seconds
    place = {value: index for index, value in enumerate(distinct)}
    return np.array(distinct, object), np.fromiter(map(place.__getitem__, values), int, len(values))


def select(table: Table, where: Where, place: str) -> Array:
    """For each row, whether it passes a row filter."""
    keep = np.ones(len(table), bool)
    for name, wanted in where.items():
        values = column(table, name, place)
        try:
            if isinstance(wanted, Bounds):
                keep &= ~missing(values)
                if wanted.low is not None:
                    keep &= values >= _like(values, wanted.low)
                if wanted.high is not None:
                    keep &= values <= _like(values, wanted.high)
            else:
                keep &= np.isin(
                    values, [_like(values, one) for one in (wanted if isinstance(wanted, list) else [wanted])]
                )
        except ValueError:
            raise InputError(f"{place}.{name}: {wanted!r} is not of the same kind as that column's values.") from None
        if not keep.any():
            raise InputError(f"{place}.{name}: no row is left after this filter. Check its value against the file.")
    return keep


def _like(values: Array, value: Any) -> Any:
    if is_text(values):
        return value if isinstance(value, str) else str(value).removesuffix(".0")
    return float(value) if is_number(values) else np.datetime64(value)


@dataclass(frozen=True, eq=False)
class Selection:
    """Some rows of a table: the `Columns` that a section is given."""

    table: Table
    rows: Array | slice

    def has(self, name: str) -> bool:
        return bool(matches(self.table.columns, name))

    def values(self, name: str, place: str) -> Array:
        return column(self.table, name, place)[self.rows]

    def text(self, name: str, place: str) -> Array:
        return as_text(self.values(name, place))

    def where(self, wanted: Where, place: str) -> "Selection":
        rows = np.arange(len(self.table))[self.rows]
        return Selection(self.table, rows[select(self.table, wanted, place)[rows]])
