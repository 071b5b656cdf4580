"""Leaves out the rows that cannot be used, and says which and why."""

from collections.abc import Mapping

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.source import Table
from swarmfit.data.columns import column, labels, missing
from swarmfit.data.grouping import numbers_of
from swarmfit.data.outliers import Outlier, find_outliers
from swarmfit.data.roles import Roles
from swarmfit.data.setpoints import MOST_INPUTS
from swarmfit.machine.arrays import Array

LISTED = 5


def complete_rows(
    table: Table,
    keep: Array,
    needed: dict[str, str],
    worded: set[str],
    filled: tuple[str, ...],
    side: str,
    notes: list[str],
) -> dict[str, Array]:
    """The needed columns of the rows that lack none of them. Narrows `keep` to those rows."""
    file = "" if side == "data" else f" of the {side} file"
    columns = {
        name: (labels if name in worded else column)(table, name, place if side == "data" else f"split.{side}")
        for name, place in needed.items()
    }
    for name, values in columns.items():
        if (gaps := missing(values) & keep).any():
            rows = f"{gaps.sum():,} {'rows' if gaps.sum() > 1 else 'row'}{file}"
            first = "" if table.lines is None else f" (first on line {table.lines[gaps][0]})"
            notes.append(f"{'Filled' if name in filled else 'Left out'} {rows} where {name!r} is missing{first}.")
            keep &= ~gaps | (name in filled)
    if not keep.any():
        raise InputError(
            " ".join([f"No row{file} is complete.", *notes[-3:], 'Name other inputs, or set fill = "median".'])
        )
    return columns if keep.all() else {name: values[keep] for name, values in columns.items()}


def sound_rows(
    columns: Mapping[str, Array], roles: Roles, places: Array, unit: str, limit: float | None, notes: list[str]
) -> Array:
    """For each row, whether to keep it: all but a calibration's plain mistakes. `places` number them in `unit`s."""
    keep = np.ones(len(places), bool)
    numbers = numbers_of(columns, roles)
    if not numbers or numbers[1].shape[1] > MOST_INPUTS or not np.isfinite(numbers[1]).all():
        return keep
    names, x, y = numbers

    def named(row: int, answer: str) -> str:
        cells = ", ".join(f"{name} = {_shown(columns[name][row])}" for name in (*names, answer))
        return f"{unit} {places[row]} ({cells})"

    def reason(outlier: Outlier) -> str:
        twins = [row for row in np.flatnonzero((x == x[outlier.row]).all(1)) if keep[row]]
        there = "" if outlier.expected is None else f", which gives about {outlier.expected:.5g} there"
        twin = f", and it disagrees with {unit} {places[twins[0]]}" if twins else ""
        return f"it lies far off the curve of the other rows{there}{twin}"

    for answer, values in zip(roles.predict, y.T, strict=True):
        found = find_outliers(x, values, limit)
        for outlier in found:
            if outlier.rival is not None:
                raise InputError(
                    f"Either {named(outlier.row, answer)} or {named(outlier.rival, answer)} is wrong: the other rows "
                    "agree with each, but not with both. Correct or remove one, or measure near them. To keep every "
                    'row as it is, set data.outliers = "keep".'
                )
            keep[outlier.row] = False
        notes += [f"Left out {named(each.row, answer)}: {reason(each)}." for each in found[:LISTED]]
        if rest := [str(places[each.row]) for each in found[LISTED:]]:
            notes.append(f"Left out these {unit}s for the same reason: {', '.join(rest)}.")
    return keep


def _shown(cell: object) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
