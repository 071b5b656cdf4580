"""Scores predictions by every registered metric of a task."""

from typing import Any, TypeAlias

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError, suggest
from swarmfit.contracts.metric import Metric, class_of
from swarmfit.host.blame import blame
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.training.metrics import NormalisedError, relative_errors

Scorecard: TypeAlias = dict[str, Any]
"""Each score by name, and the number of "rows" behind them. Empty where there were no rows."""


class Scorer:
    def __init__(self, task: str, registry: Registry) -> None:
        self.task, self.known = task, registry.names("metric")
        kinds = {entry.plugin.name: entry.load() for entry in registry.of_kind("metric")}
        self.metrics: dict[str, Metric] = {name: kind() for name, kind in kinds.items() if kind.task == task}

    def choose(self, name: str | None, outputs: int) -> str:
        """The scenario's metric, or the default one."""
        if name is None and self.task == "classification":
            return "log_loss"
        if name is None:
            return "rmse" if outputs == 1 else "nrmse"
        if name not in self.metrics:
            fault = f"{name} does not apply to {self.task}" if name in self.known else f"there is no metric {name!r}"
            raise InputError(f"objective.metric: {fault}. {suggest(name, self.metrics)}")
        return name

    def measure(self, name: str, predicted: Array, y: Array) -> Array:
        """One metric, for candidates x rows x outputs."""
        with blame("metric", name), np.errstate(all="ignore"):
            found = np.asarray(self.metrics[name](predicted, y), float)
        if found.shape != (len(predicted),):
            raise SwarmfitError(f"The metric {name!r} gave the shape {found.shape}, not one score for each candidate.")
        return found

    def __call__(self, predicted: Array, y: Array) -> Scorecard:
        """Every score of one model. One that is not defined on these rows is None."""
        if not len(y):
            return {}
        scores = {name: self.measure(name, predicted[None], y)[0] for name in self.metrics}
        if self.task == "regression":
            with np.errstate(all="ignore"):
                scores["r2"] = 1 - NormalisedError()(predicted, y) ** 2 if (np.ptp(y, 0) > 0).all() else np.nan
                scores["median_relative_error"] = np.median(relative_errors(predicted, y))
        found: Scorecard = {name: float(value) if np.isfinite(value) else None for name, value in scores.items()}
        if self.task == "regression" and y.shape[1] > 1:
            found["outputs"] = [self(predicted[:, [index]], y[:, [index]]) for index in range(y.shape[1])]
        if self.task == "classification":
            classes = max(2, y.shape[1])
            counts = np.bincount(class_of(y) * classes + class_of(predicted), minlength=classes**2)
            found["confusion"] = counts.reshape(classes, classes).tolist()
        return found | {"rows": len(y)}
