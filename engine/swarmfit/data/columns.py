"""Finds a table's columns by name, and its rows by value."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError, suggest
from swarmfit.contracts.source import Table
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Bounds, Where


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


def labels(table: Table, name: str, place: str) -> Array:
    """A column that is known to be text, though in this table it may look like numbers, as the codes 01 and 02 do."""
    found = find(table, name, place, faulty=True)
    values = table.columns[found]
    if table.cells is None or values.ndim > 1 or (is_text(values) and found not in table.faults):
        return values
    return table.cells(found)


def is_text(values: Array) -> bool:
    return values.dtype.kind in "OU"


def is_number(values: Array) -> bool:
    return values.dtype.kind in "fiub"


def missing(values: Array) -> Array:
    """For each row, whether it lacks a usable value."""
    if is_text(values):
        return np.asarray(values == "")
    return np.asarray(~np.isfinite(values).all(tuple(range(1, values.ndim))))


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
