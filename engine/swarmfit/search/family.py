"""A model plugin bound to a run's rows, with the log scaling and the input clamp that the host adds to any model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.model import Candidate, Fold, Model, Problem, Rows, Trained
from swarmfit.graph.chain import Graph
from swarmfit.host.registry import blame
from swarmfit.ops import Array, Clamp, Exp, Log, Op, Scale
from swarmfit.scenario.schema import ModelKeys


class Family:
    def __init__(self, key: ModelKeys, kind: type[Model], problem: Problem, jobs: int) -> None:
        if key.log_output and problem.task == "classification":
            raise InputError("model.log_output: this applies to regression only. Remove it.")
        if key.log_inputs and len(problem.input_shape) > 1:
            raise InputError("model.log_inputs: this applies to columns, not images. Remove it.")
        if key.level_means and (problem.task == "classification" or len(problem.input_shape) > 1):
            raise InputError("model.level_means: this applies to regression on columns only. Remove it.")
        self.name, self._average = key.use, key.level_means
        x = problem.rows.x
        axes = (0,) if x.ndim == 2 else (0, 2, 3)
        ends = np.array([x.min(axes, keepdims=True)[0], x.max(axes, keepdims=True)[0]], float)
        self._x_shift = _shifts(x) if key.log_inputs else None
        self.clamp = Clamp(*(self._widened(ends, key.extrapolate) if key.extrapolate else ends))
        self._y_shift = _shifts(problem.rows.y) if key.log_output else None
        self._folds: dict[Fold, Fold] = {}
        with blame("model", self.name):
            reach = self._x(np.array([self.clamp.low, self.clamp.high])) if key.extrapolate else None
            self.model = kind(Problem(problem.task, self._rows(problem.rows), reach), jobs)

    def train(self, candidates: Sequence[Candidate], fold: Fold) -> Trained:
        if fold not in self._folds:
            validation = fold.validation and self._rows(fold.validation)
            training = _level_means(fold.training) if self._average else fold.training
            self._folds[fold] = replace(fold, training=self._rows(training), validation=validation)
        with blame("model", self.name), np.errstate(all="ignore"):
            return self.model.train(candidates, self._folds[fold])

    def predict(self, trained: Trained, x: Array, count: int) -> Array:
        """Candidates x rows x outputs in the data's units, for inputs within the calibrated range."""
        with blame("model", self.name), np.errstate(all="ignore"):
            predicted = np.asarray(trained.predict(self._x(x)), float)
            if predicted.shape != (shape := (count, len(x), self.model.problem.outputs)):
                raise SwarmfitError(
                    f"The model {self.name!r} predicted an array of shape {predicted.shape}. "
                    f"It must be candidates x rows x outputs: {shape}."
                )
            return predicted if self._y_shift is None else np.exp(predicted) - self._y_shift

    def graph(self, trained: Trained, index: int) -> Graph:
        with blame("model", self.name):
            graph = trained.graph(index)
        ops: list[Op] = [self.clamp]
        if self._x_shift is not None:
            ops += [Scale(np.ones_like(self._x_shift), self._x_shift), Log()]
        ops += graph.ops
        if self._y_shift is not None:
            ops += [Exp(), Scale(np.ones_like(self._y_shift), -self._y_shift)]
        return Graph(graph.input_shape, tuple(ops))

    def _widened(self, ends: Array, share: float) -> Array:
        """On the scale that the model sees, so that a logarithm stays defined."""
        ends = self._x(ends)
        ends = ends + share * (ends - ends[::-1])
        if self._x_shift is None:
            return ends
        return np.maximum(np.exp(ends.clip(-700, 700)), 1e-9 * self._x_shift) - self._x_shift

    def _x(self, x: Array) -> Array:
        return x if self._x_shift is None else np.log(x + self._x_shift)

    def _rows(self, rows: Rows) -> Rows:
        return Rows(self._x(rows.x), rows.y if self._y_shift is None else np.log(rows.y + self._y_shift), rows.soft)


def _level_means(rows: Rows) -> Rows:
    answers, level, counts = np.unique(rows.y, axis=0, return_inverse=True, return_counts=True)
    return Rows(np.column_stack([np.bincount(level.ravel(), values) / counts for values in rows.x.T]), answers)


def _shifts(columns: Array) -> Array:
    """What to add before a logarithm: nothing if all is positive, else enough to put the lowest value one step up."""
    low = columns.min(0)
    above = np.where(columns > low, columns - low, np.inf).min(0)
    step = np.where(np.isfinite(above), np.maximum(above, 1e-4 * np.ptp(columns, 0)), 1)
    return np.where(low > 0, 0, step - low)
