"""The model and the rows that a run keeps, which are all that predicting and deploying need."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.model import Rows
from swarmfit.data.encoding import Encoding
from swarmfit.data.writing import write_csv
from swarmfit.graph.chain import OPERATORS, Graph
from swarmfit.graph.operator import Op
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.runs.storage import read_json, replacing, write_json
from swarmfit.training.searching import Tested

PROBES = 32
GOLDEN = (5**0.5 - 1) / 2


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
    reach: float = 0
    """How far it continues beyond its rows, unless its candidate says. In format 1, no model did."""

    def write(self, path: Path, registry: Registry) -> None:
        path.parent.mkdir(exist_ok=True)
        graph = stored_graph(self.graph, registry)
        write_json(path, vars(self) | {"graph": graph, "encoding": self.encoding.to_dict()})

    @classmethod
    def read(cls, path: Path, registry: Registry) -> "SavedModel":
        stored = read_json(path)
        try:
            del stored["format"]
            return cls(read_graph(stored.pop("graph"), registry), Encoding.from_dict(stored.pop("encoding")), **stored)
        except SwarmfitError:
            raise
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged. Restore it from a copy.") from None


def stored_graph(graph: Graph, registry: Registry) -> dict[str, Any]:
    """With the plugin that each of its other operators came from, and outputs to tell whether that has changed."""
    origins = {}
    for name in sorted(graph.operators - set(OPERATORS)):
        if name not in registry.names("operator"):
            raise SwarmfitError(
                f"The model uses the operator {name!r}, so its run could not be opened again. Its plugin must register "
                "that in the hook swarmfit_operators."
            )
        entry = registry.find(name, "operator")
        origins[name] = name if entry.origin == "Python" else Path(entry.origin).name
    return graph.to_dict() | ({"plugins": origins, "probes": _probed(graph).tolist()} if origins else {})


def read_graph(stored: dict[str, Any], registry: Registry) -> Graph:
    def find(name: str) -> type[Op]:
        if name in OPERATORS:
            return OPERATORS[name]
        if name not in registry.names("operator"):
            raise InputError(
                f"This run's model needs the operator {name!r} of the plugin {stored['plugins'][name]}. Install that "
                "plugin or, if it is a file, give it with --plugin."
            )
        return registry.load("operator", name)

    graph = Graph.from_dict(stored, find)
    if "probes" in stored:
        then = np.array(stored["probes"])
        if not np.allclose(_probed(graph), then, rtol=0, atol=1e-6 * np.abs(then).max()):
            raise InputError(
                f"The operators of {', '.join(sorted(set(stored['plugins'].values())))} no longer compute what they "
                "did in this run. Restore that plugin, or train again."
            )
    return graph


def _probed(graph: Graph) -> Array:
    """Its outputs at fixed places that are spread over its range."""
    shares = (np.arange(PROBES * prod(graph.input_shape)) * GOLDEN % 1).reshape(PROBES, *graph.input_shape)
    low, high = (graph.coverage.low, graph.coverage.high) if graph.coverage else (0, 1)
    return np.nan_to_num(graph.predict(low + shares * (high - low)), posinf=0, neginf=0)


def write_rows(folder: Path, seen: Rows, test: Rows) -> None:
    with replacing(folder / "rows.npz") as file:
        np.savez(file, x=seen.x, y=seen.y, test_x=test.x, test_y=test.y)


def write_tested(folder: Path, tested: Tested, encoding: Encoding) -> None:
    """Each test row's answer beside the scored model's, so that a rival can be scored on the same rows."""
    true, predicted = encoding.decode(tested.answers), encoding.decode(tested.predicted)
    true = {f"true_{name.removeprefix('predicted_')}": true[name] for name in true if name.startswith("predicted_")}
    with replacing(folder / "test.csv") as file:
        write_csv({"row": tested.places} | true | predicted, file)


def read_rows(folder: Path) -> tuple[Rows, Rows]:
    """The non-test rows and the test rows."""
    try:
        with np.load(folder / "rows.npz", allow_pickle=False) as stored:
            return Rows(stored["x"], stored["y"]), Rows(stored["test_x"], stored["test_y"])
    except (FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile):
        raise InputError(
            f"{folder / 'rows.npz'} is missing or damaged. Restore it, or delete it and resume the run."
        ) from None
