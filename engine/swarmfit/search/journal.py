"""The journal: a line of JSON for each batch, appended as it is scored. A resumed run replays it."""

import json
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from pydantic_core import to_json

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.optimizer import Scores
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import row_hashes


class Batch(NamedTuple):
    scores: Scores
    dropped: Array
    """Which points a race dropped before they had their full score."""
    seconds: float
    """Since the search began."""
    work: float


def read_line(line: bytes) -> tuple[Batch, dict[str, Any]] | None:
    """The batch and all the keys of a line, or None if it is torn or damaged."""
    try:
        entry = json.loads(line if line.endswith(b"\n") else b"")
        objectives = np.array(entry["objectives"], float).reshape(entry["points"], -1)
        violations = np.array(entry.get("violations", np.zeros(len(objectives))), float)
        dropped = np.zeros(len(objectives), bool)
        dropped[entry.get("dropped", [])] = True
        return Batch(Scores(objectives, violations), dropped, entry["seconds"], entry["work"]), entry
    except (ValueError, KeyError, TypeError, IndexError):
        return None


class Journal:
    def __init__(self, file: BinaryIO) -> None:
        """`file` is open for reading and appending. It may be in memory."""
        self.file = file
        self.file.seek(0)
        self._replaying = True

    def replay(self, points: Array) -> Batch | None:
        """The next batch as it was recorded, or None once the record ends."""
        if not self._replaying:
            return None
        start = self.file.tell()
        if not (found := read_line(self.file.readline())):  # what follows is simply computed again
            self.file.truncate(self.file.seek(start))
            self._replaying = False
            return None
        batch, entry = found
        if entry.get("hash") != _hash(points):
            raise InputError(
                f"{self.file.name}: the optimizer now proposes other points than it did. Resume with the library "
                "versions listed in run.json and the same plugins, or start a new run."
            )
        return batch

    def record(self, points: Array, batch: Batch, described: dict[str, Any]) -> None:
        entry = {"points": len(points), "hash": _hash(points), "seconds": round(batch.seconds, 6), "work": batch.work}
        entry["objectives"] = batch.scores.objectives.ravel().tolist()
        if batch.scores.violations.any():
            entry["violations"] = batch.scores.violations.tolist()
        if batch.dropped.any():
            entry["dropped"] = np.flatnonzero(batch.dropped).tolist()
        self.file.write(to_json(entry | described) + b"\n")
        self.file.flush()


def _hash(points: Array) -> str:
    return f"{row_hashes(row_hashes(points).view(np.float64)[None])[0]:016x}"
