"""Every evaluation of a journal, as columns that pandas or polars accept."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from swarmfit.machine.arrays import Array
from swarmfit.search.journal import read_line

MOST_COORDINATES = 100
"""A function of more dimensions has its points left out of the journal."""


def coordinates(x: Array) -> dict[str, Any]:
    """A plain function's points for a journal's line. As bytes, they cost far less to write than as numbers."""
    return {"x": b64encode(x.astype("<f8").tobytes()).decode()} if x.shape[1] <= MOST_COORDINATES else {}


def options(tables: Sequence[dict[str, Any] | None], labels: Sequence[str | None] = ()) -> dict[str, Any]:
    """Each point's options for a journal's line. A table that several points share is written once."""
    distinct = {id(table): table for table in tables}
    described: dict[str, Any] = {"options": list(distinct.values())}
    if len(distinct) > 1:
        numbers = {key: number for number, key in enumerate(distinct)}
        described["which"] = [numbers[id(table)] for table in tables]
    return described | ({"labels": labels} if any(labels) else {})


def read_trials(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """One row for each evaluation."""
    count = 0
    for line in lines:
        if not (found := read_line(line)):
            return
        batch, entry = found
        objectives, size = batch.scores.objectives, entry["points"]
        names = ["objective", *(f"objective_{number}" for number in range(2, objectives.shape[1] + 1))]
        x = np.frombuffer(b64decode(entry.get("x", "")), "<f8").reshape(size, -1)
        tables, which = entry.get("options", [None]), entry.get("which", [0] * size)
        for index, (scores, violation) in enumerate(zip(objectives.tolist(), batch.scores.violations, strict=True)):
            count += 1
            row = {"evaluation": count, "seconds": batch.seconds} | dict(zip(names, scores, strict=True))
            row |= {"violation": float(violation), "dropped": bool(batch.dropped[index])}
            row |= {f"x{number}": value for number, value in enumerate(x[index].tolist(), 1)}
            if "labels" in entry:
                row["label"] = entry["labels"][index]
            for key, value in (tables[which[index]] or {}).items():
                row[f"model.{key}" if key in row else key] = value
            yield row


def as_columns(rows: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    """Each column has one type, and None where a row lacks it. Mixed or nested values become JSON text."""
    rows = list(rows)
    columns = {}
    for name in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(name) for row in rows]
        kinds = {type(value) for value in values if value is not None}
        if kinds == {int, float}:
            values = [None if value is None else float(value) for value in values]
        elif len(kinds) > 1 or kinds & {list, dict}:
            values = [value if isinstance(value, str | None) else json.dumps(value) for value in values]
        columns[name] = values
    return columns
