"""The journal: a line of JSON for each batch, appended as it is scored. A resumed run replays it."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.optimizer import Scores
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import row_hashes


class Batch(NamedTuple):
    scores: Scores
    seconds: float
    """Since the search began."""
    work: float


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("a+b")
        self._file.seek(0)
        self._replaying = True

    def replay(self, points: Array) -> Batch | None:
        """The next batch as it was recorded, or None once the record ends."""
        if not self._replaying:
            return None
        start = self._file.tell()
        line = self._file.readline()
        try:
            entry = json.loads(line if line.endswith(b"\n") else b"")
            objectives = np.array(entry["objectives"], float).reshape(entry["points"], -1)
            violations = np.array(entry.get("violations", np.zeros(len(objectives))), float)
            batch, recorded = Batch(Scores(objectives, violations), entry["seconds"], entry["work"]), entry["hash"]
        except (ValueError, KeyError, TypeError):  # torn or damaged: what follows is simply computed again
            self._file.truncate(start)
            self._replaying = False
            return None
        if recorded != _hash(points):
            raise InputError(
                f"{self.path}: the optimizer now proposes other points than it did. Resume with the library versions "
                "listed in run.json and the same plugins, or start a new run."
            )
        return batch

    def record(self, points: Array, batch: Batch) -> None:
        entry = {"points": len(points), "hash": _hash(points), "seconds": round(batch.seconds, 6), "work": batch.work}
        entry["objectives"] = batch.scores.objectives.ravel().tolist()
        if batch.scores.violations.any():
            entry["violations"] = batch.scores.violations.tolist()
        self._file.write(to_json(entry) + b"\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def _hash(points: Array) -> str:
    return f"{row_hashes(row_hashes(points).view(np.float64)[None])[0]:016x}"
