"""The model and the rows that a run keeps, which are all that predicting and deploying need."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Rows
from swarmfit.data.dataset import Dataset
from swarmfit.data.encoding import Encoding
from swarmfit.graph.chain import Graph
from swarmfit.reports.export import write_csv
from swarmfit.runs.storage import read_json, replacing, write_json


@dataclass(frozen=True, eq=False)
class SavedModel:
    graph: Graph
    encoding: Encoding
    candidate: dict[str, Any]
    """The frozen choice, from which a recalibration trains again."""
    error: list[float] | None
    allowed_deviation: float | None
    saw_test: bool = False
    """Whether it was refitted on the test rows, which can then score it no more."""

    def write(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        write_json(path, vars(self) | {"graph": self.graph.to_dict(), "encoding": self.encoding.to_dict()})

    @classmethod
    def read(cls, path: Path) -> "SavedModel":
        stored = read_json(path)
        try:
            del stored["format"]
            return cls(Graph.from_dict(stored.pop("graph")), Encoding.from_dict(stored.pop("encoding")), **stored)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged. Restore it from a copy.") from None


def write_rows(folder: Path, seen: Rows, test: Rows) -> None:
    with replacing(folder / "rows.npz") as file:
        np.savez(file, x=seen.x, y=seen.y, test_x=test.x, test_y=test.y)


def write_tested(folder: Path, graph: Graph, dataset: Dataset) -> None:
    """Each test row's answer beside the scored model's, so that a rival can be scored on the same rows."""
    if dataset.test_places is not None and len(test := dataset.test):
        true, predicted = (dataset.encoding.decode(y) for y in (test.y, graph.predict(test.x)))
        true = {f"true_{name.removeprefix('predicted_')}": true[name] for name in true if name.startswith("predicted_")}
        with replacing(folder / "test.csv") as file:
            write_csv({"row": dataset.test_places} | true | predicted, file)


def read_rows(folder: Path) -> tuple[Rows, Rows]:
    """The non-test rows and the test rows."""
    try:
        with np.load(folder / "rows.npz", allow_pickle=False) as stored:
            return Rows(stored["x"], stored["y"]), Rows(stored["test_x"], stored["test_y"])
    except (FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile):
        raise InputError(f"{folder / 'rows.npz'} is missing or damaged. Restore it from a copy.") from None
