"""Scores points of the cube with a plain function."""

from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.optimizer import Scores, Search
from swarmfit.contracts.source import Function
from swarmfit.contracts.validation import validate
from swarmfit.host.blame import blame
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Use
from swarmfit.search import trials


class FunctionEvaluator:
    work = 0.0

    def __init__(self, section: Use, registry: Registry) -> None:
        kind = registry.load("source", section.use, "function.use")
        if not issubclass(kind, Function):
            raise InputError(f"function.use: {section.use!r} reads data. Name it under [data] instead.")
        self.name = section.use
        with blame("function", self.name):
            self.function: Function = kind(validate(kind.Options, section.options, "function", ["use"]))
            self.low, self.high = np.asarray(self.function.low, float), np.asarray(self.function.high, float)
        self.objectives = self.function.objectives

    def search(self, evaluations: int, seed: int) -> Search:
        count = len(self.low)
        blocks = tuple(slice(index, index + 1) for index in range(count))
        return Search(np.zeros(count, int), np.zeros(count, bool), blocks, self.objectives, evaluations, seed)

    def decode(self, points: Array) -> Array:
        return np.minimum(self.low + points * (self.high - self.low), self.high)

    def starts(self) -> Array:
        return np.empty((0, len(self.low)))

    def describe(self, points: Array) -> dict[str, Any]:
        return trials.coordinates(self.decode(points))

    def __call__(self, points: Array, effort: float = 1) -> Scores:
        with blame("function", self.name):
            values, violations = self.function.evaluate(self.decode(points))
            objectives = np.array(values, float)
        if objectives.size != len(points) * self.objectives:
            raise SwarmfitError(
                f"The function {self.name!r} gave an array of shape {objectives.shape} for {len(points)} points and "
                f"{self.objectives} objective(s). Set objectives to the number of values that it returns."
            )
        objectives = objectives.reshape(len(points), self.objectives)
        violations = np.zeros(len(points)) if violations is None else np.maximum(np.ravel(violations), 0.0)
        failed = ~(np.isfinite(objectives).all(1) & np.isfinite(violations))
        objectives[failed] = violations[failed] = np.inf
        return Scores(objectives, violations)
