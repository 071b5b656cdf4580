"""Numbers that stand for "not measured": those that are declared, and those that a file plainly uses so."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from swarmfit import Array

SMALLEST = 99
MOST = 3
"""Markers at one end of a column, such as -999 and -9999."""
HUGE = 1e30
"""No measurement is this large, so such a value need not recur to be a marker."""
_EVEN_ONCE = (-999, -9999, -99999, -999999)
_NINES = re.compile(r"9{2,}|\d9{3,}|9{3,}\d|7{4,}|8{4,}")
_INTEGER_LIMITS = {str(limit) for bits in (7, 8, 15, 16, 31, 32) for limit in (2**bits - 1, -(2**bits))}


def mark_missing(columns: dict[str, Array], declared: Sequence[float | str] | None) -> tuple[list[str], dict[str, Any]]:
    """Replaces markers by NaN. Returns notes on those that were not declared, and the option that declares them."""
    if declared is None:
        return _mark_undeclared(columns)
    for marker in declared:
        with suppress(ValueError):
            _erase(columns, list(columns), float(marker))
    return [], {}


def _mark_undeclared(columns: dict[str, Array]) -> tuple[list[str], dict[str, Any]]:
    series = [
        (name, values)
        for name, column in columns.items()
        if column.dtype.kind == "f" and column.ndim <= 2
        for values in column.reshape(len(column), -1).T
    ]
    suspects = [_suspects(values) for _, values in series]
    witnesses = [values for (_, values), found in zip(series, suspects, strict=True) if not found]
    markers = {
        _as_typed(value)
        for (_, values), found in zip(series, suspects, strict=True)
        for value in found
        if not any(_confirms(other, values, value) for other in witnesses)
    }

    notes, erased, everywhere = [], [], True
    for marker in sorted(markers):
        holders = [(name, values) for name, values in series if _equals(values, marker).any()]
        apart = [name for name, values in holders if _is_outside(values, marker, markers)]
        if 2 * len(apart) < len(holders):
            continue  # an ordinary value in most columns that hold it, as 255 is among pixels
        names = list(dict.fromkeys(apart))
        _erase(columns, names, marker)
        erased.append(marker)
        everywhere = everywhere and len(apart) == len(holders)
        listed = ", ".join(map(repr, names[:3]))
        if len(names) > 3:
            listed += f" and {len(names) - 3} more"
        notes.append(
            f"{marker:.10g} lies far from all other values of {listed}. "
            "It is read as 'not measured'; if it is a number, set data.missing = []."
        )
    # `missing` applies to every column, so it cannot declare a value that is a true number in one of them.
    return notes, {"missing": erased} if erased and everywhere else {}


def _erase(columns: dict[str, Array], names: Sequence[str], marker: float) -> None:
    for name in names:
        if columns[name].dtype.kind == "f" and (marked := _equals(columns[name], marker)).any():
            columns[name] = np.where(marked, np.nan, columns[name])


def _equals(values: Array, marker: float) -> Array:
    with np.errstate(over="ignore"):
        return np.isin(values, np.array(_roundings(marker), values.dtype))


def _roundings(marker: float) -> list[float]:
    """Single precision turns -9999.9 into -9999.900390625, which may be printed as -9999.900391 or -9999.9004."""
    with np.errstate(over="ignore"):
        single = np.float32(marker)
        printed = {float(f"{float(single):.{digits}g}") for digits in range(7, 18)}
        return [marker, *(value for value in printed if np.float32(value) == single and value != marker)]


def _as_typed(value: float) -> float:
    """Undoes the rounding to single precision."""
    with np.errstate(over="ignore"):
        shortest = float(str(np.float32(value)))
    return shortest if value in _roundings(shortest) else float(value)


def _is_customary(value: float) -> bool:
    """Whether it is a run of nines, the limit of an integer type (also scaled, as in 6553.5), or huge."""
    digits = f"{_as_typed(value):.10g}".replace(".", "")
    spelled = _NINES.fullmatch(digits.lstrip("-")) or {digits, digits.lstrip("-")} & _INTEGER_LIMITS
    return abs(value) >= HUGE or (abs(value) >= SMALLEST and bool(spelled))


def _suspects(values: Array) -> list[float]:
    """The values at either end of a column that look like markers."""
    found = []
    for sign, end in ((-1, np.fmin.reduce(values)), (1, np.fmax.reduce(values))):
        if not SMALLEST <= sign * end < np.inf:
            continue
        # Nearly all columns are cleared by these two checks, without being sorted.
        sample = values[:: len(values) // 2000 + 1]
        if len(np.unique(sample[sign * sample > 0.75 * abs(end)])) > MOST:
            continue
        if not _is_customary(end) and np.count_nonzero(values == end) < 2:
            continue
        levels, counts = np.unique(sign * values[np.isfinite(values)], return_counts=True)
        for first in range(len(levels) - 1, max(len(levels) - 1 - MOST, 1), -1):
            value = float(sign * levels[first])
            recurs = counts[first:].sum() > 1 or abs(value) >= HUGE or value in _EVEN_ONCE
            if recurs and _stands_out(value, sign * levels[:first][::-1]):
                found += [float(sign * level) for level in levels[first:]]
            if not _is_customary(value):
                break
    return found


def _stands_out(value: float, rest: Array) -> bool:
    """`rest` are the column's other distinct values, nearest first. The odder a value, the less far it need be."""
    gap = abs(value - rest[0])
    if abs(value) < SMALLEST or gap < abs(value) / 4:
        return False
    if _is_customary(value) and value < 0 and rest[0] > value / 4:
        return True
    steps = np.abs(np.diff(np.arcsinh([value, rest[0], rest[1]])))
    if steps[0] < 1.5 * steps[1]:
        return False  # the next step of a logarithmic series
    if _is_customary(value) or (value < 0 and rest[0] > value / 4):
        tail = rest[: max(5, len(rest) // 10)]
        return bool(gap > 3 * np.ptp(tail))
    return bool(len(rest) >= 10 and gap > 100 * np.ptp(rest))


def _confirms(other: Array, values: Array, value: float) -> bool:
    """Whether another column follows this one, and sets the same rows apart on the same side, as at a set point."""
    known = np.isfinite(other) & np.isfinite(values)
    rows, rest = known & (values == value), known & (values != value)
    if not rows.any() or rest.sum() < 3 or abs(value) >= HUGE:
        return False
    above, below = other[rows].min() - other[rest].max(), other[rest].min() - other[rows].max()
    if max(above, below) <= 2 * np.ptp(other[rows]) or np.ptp(other[rest]) == 0:
        return False
    ranks = [np.searchsorted(np.sort(each[rest]), each[rest]) for each in (values, other)]
    same_side = (above > 0) == (value > values[rest].max())
    correlation = np.corrcoef(ranks)[0, 1]
    return bool(correlation > 0.5 if same_side else correlation < -0.5)


def _is_outside(values: Array, marker: float, markers: set[float]) -> bool:
    """Whether a value that is a marker in one column is well beyond the measurements of this one."""
    measured = np.isfinite(values)
    for each in markers:
        measured &= ~_equals(values, each)
    rest, margin = values[measured], abs(marker) / 4
    return bool((rest >= marker + margin).all() or (rest <= marker - margin).all())
