"""`Run`: a run folder, opened."""

import shutil
import warnings
import weakref
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self, Unpack

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.data.reading import table_for
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host, HostOptions
from swarmfit.machine.arrays import Array
from swarmfit.reports.summary import run_summary
from swarmfit.runs.prediction import Prediction, predict_table
from swarmfit.runs.saved import SavedModel
from swarmfit.runs.storage import Folder, is_vacant, new_folder, read_json
from swarmfit.scenario.files import parse_scenario
from swarmfit.scenario.schema import Scenario


class Stored:
    """A folder with a result in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def create(cls, out: Folder | None, under: Folder | None, name: str) -> Self:
        """In the folder `out`, or a new one in `under`, or else a temporary one that goes when the object does."""
        if out is not None:
            Path(out).mkdir(parents=True, exist_ok=True)
            return cls(Path(out))
        if under is not None:
            return cls(new_folder(Path(under), name))
        stored = cls(Path(mkdtemp(prefix="swarmfit-")))
        weakref.finalize(stored, shutil.rmtree, stored.folder, ignore_errors=True)
        return stored

    def save(self, folder: Folder) -> Path:
        """Copy everything to a new folder. Do this to keep a result that was made without `out`."""
        if not is_vacant(Path(folder)):
            raise InputError(f"{folder} exists already, and nothing is overwritten. Name a new folder.")
        return Path(shutil.copytree(self.folder, folder, dirs_exist_ok=True))


class Run(Stored):
    """A finished or interrupted run."""

    @cached_property
    def scenario(self) -> Scenario:
        return parse_scenario(read_json(self.folder / "run.json")["scenario"])

    @property
    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        self._require("result.json")
        return {"run": str(self.folder)} | read_json(self.folder / "result.json")

    @property
    def scores(self) -> dict[str, dict[str, Any]]:
        """By side ("training", "validation", "test") and metric."""
        return self.result.get("scores", {})

    @cached_property
    def model(self) -> SavedModel:
        if self.scenario.function:
            raise InputError(f"{self.folder} minimised a plain function, so it has no model.")
        self._require("model.json")
        return SavedModel.read(self.folder / "model.json")

    def model_at(self, point: int | None) -> SavedModel:
        """That point of the front, or for None the delivered model."""
        if point is None:
            return self.model
        if not 1 <= point <= (count := len(self.result["front"])):
            raise InputError(f"There is no point {point}: this run's front has {count} points.")
        return SavedModel.read(self.folder / "front" / f"{point}.json")

    @property
    def graph(self) -> Graph:
        return self.model.graph

    def predict(self, data: Any) -> Array:
        """A number or class label for each row of an array, a DataFrame or a file; a row for several outputs."""
        found = self.predictions(data)
        for message in found.warnings:
            warnings.warn(message, stacklevel=2)
        values = [values for name, values in found.predicted.items() if name.startswith("predicted_")]
        if self.model.encoding.classes == ("False", "True") and not np.isnan(found.outputs).any():
            return np.asarray(values[0] == "True")
        if self.model.encoding.classes and values[0].dtype == float and (values[0] % 1 == 0).all():
            return values[0].astype(int)
        return values[0] if len(values) == 1 else np.column_stack(values)

    def predictions(
        self,
        data: Any,
        changes: dict[str, Any] | None = None,
        point: int | None = None,
        **host_options: Unpack[HostOptions],
    ) -> Prediction:
        """The same with class probabilities, chances, and flags for odd rows; also for a `point` of the front."""
        host, model = Host.of(host_options), self.model_at(point)
        table, reader = table_for(data, self.scenario, model.encoding, changes or {}, host)
        return predict_table(model, table, reader, self.scenario.chances, host.jobs)

    def _require(self, name: str) -> None:
        if (self.folder / "run.json").is_file() and not (self.folder / name).is_file():
            raise InputError(f"The run {self.folder} has no model yet. Continue it with: swarmfit resume {self.folder}")

    def __repr__(self) -> str:
        return run_summary(self.result).text()

    def _repr_html_(self) -> str:
        return run_summary(self.result).html()


class UnmetError(SwarmfitError):
    """The job ended and its model is kept in `run`, but a limit was not met or firmware was not verified."""

    def __init__(self, run: Run, result: dict[str, Any]) -> None:
        super().__init__(" ".join(result["problems"]))
        self.run, self.result = run, result
