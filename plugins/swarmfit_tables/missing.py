"""Numbers that stand for "not measured"."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from swarmfit import Array

PLAIN_FROM = 3
"""A value that sits far below this many columns of measurements, and is in no other, is a marker, declared or not."""


def mark_missing(columns: dict[str, Array], markers: Sequence[float | str] | None) -> tuple[list[str], dict[str, Any]]:
    """Replaces markers by NaN. Returns notes on those that were not declared, and the option that declares them."""
    numbers = {name: values for name, values in columns.items() if values.dtype.kind == "f"}
    known, notes = [], []
    for marker in markers or ():
        with suppress(ValueError):
            known.append(float(marker))
    suspects = defaultdict(list)
    for name, values in numbers.items() if markers is None else ():
        if values.ndim == 1 and (suspect := _suspect(values)):
            suspects[suspect].append(name)
    for value, names in suspects.items():
        more = f" and {len(names) - 3} more" * (len(names) > 3)
        found = f"{value:g} recurs far below all other values of {', '.join(map(repr, names[:3]))}{more}."
        elsewhere = any((values == value).any() for name, values in numbers.items() if name not in names)
        if not elsewhere and sum(len(np.unique(numbers[name])) > 10 for name in names) >= PLAIN_FROM:
            known.append(value)
            notes.append(f"{found} It is read as 'not measured'; if it is a number, set data.missing = [].")
        else:
            notes.append(f"{found} If it means 'not measured', set data.missing = {value:g}.")
    for name, values in numbers.items():
        if known and (marked := np.isin(values, np.array(known, values.dtype))).any():
            columns[name] = np.where(marked, np.nan, values)
    return notes, {"missing": known} if known and markers is None else {}


def _suspect(values: Array) -> float | None:
    lowest = np.fmin.reduce(values)
    if not lowest <= -99 or np.count_nonzero(values == lowest) < 2:
        return None
    others = values[values > lowest]
    return float(lowest) if len(others) > 2 and others.min() > lowest / 4 else None
