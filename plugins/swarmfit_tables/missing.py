"""Numbers that stand for "not measured"."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from swarmfit import Array


def mark_missing(columns: dict[str, Array], markers: Sequence[float | str]) -> list[str]:
    """Replaces the declared markers by NaN. Returns notes on that, and on values that look like undeclared ones."""
    declared = []
    for marker in markers:
        with suppress(ValueError):
            declared.append(float(marker))
    count = 0
    suspects = defaultdict(list)
    for name, values in columns.items():
        if values.dtype.kind != "f":
            continue
        if declared and (marked := np.isin(values, np.array(declared, values.dtype))).any():
            values = columns[name] = np.where(marked, np.nan, values)
            count += marked.sum()
        if values.ndim == 1 and (suspect := _suspect(values)):
            suspects[suspect].append(name)
    return [f"{count:,} cell(s) hold a value listed in `missing`."] * bool(count) + [
        f"{value:g} recurs far below all other values of {', '.join(map(repr, names[:3]))}"
        f"{f' and {len(names) - 3} more' * (len(names) > 3)}. If it means 'not measured', set missing = {value:g}."
        for value, names in suspects.items()
    ]


def _suspect(values: Array) -> float | None:
    lowest = np.fmin.reduce(values)
    if not lowest <= -99 or np.count_nonzero(values == lowest) < 2:
        return None
    others = values[values > lowest]
    return float(lowest) if len(others) > 2 and others.min() > lowest / 4 else None
