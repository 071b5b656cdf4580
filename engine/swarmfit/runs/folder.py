"""A run's folder, opened."""

import shutil
import warnings
import weakref
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self, Unpack

import numpy as np
from pydantic import ValidationError

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.data.reading import table_for
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host, HostOptions
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.runs.prediction import Prediction, predict_table
from swarmfit.runs.saved import SavedModel
from swarmfit.runs.storage import MANIFEST, Folder, is_vacant, new_folder, read_json, write_json
from swarmfit.scenario.files import parse_scenario
from swarmfit.scenario.schema import Scenario
from swarmfit.search.trials import as_columns, read_trials
from swarmfit.training.result import Result
from swarmfit.training.sections import open_sections


class Stored:
    """A folder with a result in it."""

    def __init__(self, folder: Path, registry: Registry | None = None) -> None:
        self.folder = folder
        self.registry = registry or Registry()
        """The plugins that it was made or opened with."""
        self.within: Stored | None = None
        """What holds this folder, so that a temporary one stays for as long as this is used."""

    @classmethod
    def create(cls, out: Folder | None, under: Folder | None, name: str, registry: Registry) -> Self:
        """In the folder `out`, or a new one in `under`, or else a temporary one that goes when the object does."""
        if out is not None:
            Path(out).mkdir(parents=True, exist_ok=True)
            return cls(Path(out), registry)
        if under is not None:
            return cls(new_folder(Path(under), name), registry)
        stored = cls(Path(mkdtemp(prefix="swarmfit-")), registry)
        weakref.finalize(stored, shutil.rmtree, stored.folder, ignore_errors=True)
        return stored

    def save(self, folder: Folder) -> Path:
        """Copy everything to a new folder. Do this to keep a result that was made without `out`."""
        if not is_vacant(Path(folder)):
            raise InputError(f"{folder} exists already, and nothing is overwritten. Name a new folder.")
        return Path(shutil.copytree(self.folder, folder, dirs_exist_ok=True))


class RunFolder(Stored):
    """A finished or interrupted run."""

    @cached_property
    def scenario(self) -> Scenario:
        return parse_scenario(read_json(self.folder / MANIFEST)["scenario"])

    @property
    def typed_result(self) -> Result:
        self._require("result.json")
        stored = read_json(self.folder / "result.json")
        try:
            return Result.model_validate({key: value for key, value in stored.items() if key != "format"})
        except ValidationError:
            raise InputError(f"{self.folder / 'result.json'} is damaged. Restore it from a copy.") from None

    @property
    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        self._require("result.json")
        return {"run": str(self.folder)} | read_json(self.folder / "result.json")

    def printed(self, result: Result) -> dict[str, Any]:
        return {"run": str(self.folder)} | result.to_dict()

    def write_result(self, result: Result) -> None:
        write_json(self.folder / "result.json", result.to_dict())

    def trials(self) -> dict[str, list[Any]]:
        """Every evaluation of the search, with its options, scores and time, as columns for pandas or polars."""
        if not (journal := self.journal(0)).is_file():
            raise InputError(f"{self.folder} has no journal, so there are no trials to list.")
        with journal.open("rb") as lines:
            return as_columns(read_trials(lines))

    def journal(self, number: int) -> Path:
        """Of the main search, or from 1 on, of an outer fold's."""
        return self.folder / (f"journal-{number}.jsonl" if number else "journal.jsonl")

    def host(self, options: HostOptions) -> Host:
        """For a job on this run. Plugins that it was opened with stay at hand, and new ones join them."""
        host = Host.of(options)
        if extras := [each for each in host.registry.extras if each not in self.registry.extras]:
            self.registry = Registry([*self.registry.extras, *extras])
        return replace(host, registry=self.registry)

    @property
    def scores(self) -> dict[str, dict[str, Any]]:
        """By side ("training", "validation", "test") and metric."""
        return self.result.get("scores", {})

    @cached_property
    def model(self) -> SavedModel:
        if self.scenario.function:
            raise InputError(f"{self.folder} minimised a plain function, so it has no model.")
        self._require("model.json")
        return SavedModel.read(self.folder / "model.json", self.registry)

    def model_at(self, point: int | None) -> SavedModel:
        """That point of the front, or for None the delivered model."""
        if point is None:
            return self.model
        if not 1 <= point <= (count := len(self.typed_result.points)):
            raise InputError(f"There is no point {point}: this run's front has {count} points.")
        return SavedModel.read(self.folder / "front" / f"{point}.json", self.registry)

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
        """The same with probabilities, the sections' columns, and flags; also for a `point` of the front."""
        host = self.host(host_options)
        model = self.model_at(point)
        table, reader = table_for(data, self.scenario, model.encoding, changes or {}, host)
        return predict_table(model, table, reader, open_sections(self.scenario, host.registry), host.jobs)

    def _require(self, name: str) -> None:
        begun, ended = (self.folder / MANIFEST).is_file(), (self.folder / "result.json").is_file()
        if begun and not ended and not (self.folder / name).is_file():
            raise InputError(f"The run {self.folder} has no model yet. Continue it with: swarmfit resume {self.folder}")


class UnmetError(SwarmfitError):
    """The job ended and its model is kept in `run`, but a limit was not met or firmware was not verified."""

    def __init__(self, run: Any, result: Result) -> None:
        super().__init__(" ".join(result.problems))
        self.run, self.typed_result, self.result = run, result, run.printed(result)


def conclude(run: RunFolder, result: Result) -> None:
    if result.problems:
        raise UnmetError(run, result)
