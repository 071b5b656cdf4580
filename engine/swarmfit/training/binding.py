"""A model plugin bound to a run's rows, with what the host adds to any model: logarithms, reach and coverage."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.levels import find_levels
from swarmfit.contracts.model import Candidate, Explanation, Fold, Model, Rows, Trained
from swarmfit.data.dataset import Visible
from swarmfit.data.setpoints import joint, means
from swarmfit.graph.chain import Graph
from swarmfit.graph.layers import Clamp, Exp, Log, Scale
from swarmfit.graph.operator import Chain
from swarmfit.host.blame import blame
from swarmfit.host.discovery import Entry
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import ModelKeys
from swarmfit.training.reach import along_tangents, coverage_of, ends_of


class BoundModel:
    def __init__(self, keys: ModelKeys, entry: Entry, visible: Visible, host: Host) -> None:
        problem = visible.problem
        columns, regression = len(problem.input_shape) == 1, problem.task == "regression"
        if keys.log_output and not regression:
            raise InputError("model.log_output: this applies to regression only. Remove it.")
        if keys.log_inputs and not columns:
            raise InputError("model.log_inputs: this applies to columns, not images. Remove it.")
        if keys.level_means and not (regression and columns):
            raise InputError("model.level_means: this applies to regression on columns only. Remove it.")
        self.entry, self.name, self.keys, self.visible = entry, entry.plugin.name, keys, visible
        self._x_shift = _shifts(problem.rows.x) if keys.log_inputs else None
        self._y_shift = _shifts(problem.rows.y) if keys.log_output else None
        self._folds: dict[Fold, Fold] = {}

        self.calibrated = served = ends_of(problem.rows.x)
        """The least and the greatest input that is not flagged."""
        continues = keys.extrapolate is None and columns and visible.reach > 0
        self._by_tangents = continues and regression and problem.input_shape == (1,)
        if keys.extrapolate:
            self.calibrated = served = self._widened(served, keys.extrapolate)
        elif continues and not self._by_tangents:
            is_category = (served[0] == 0) & (served[1] == 1) & (problem.rows.x % 1 == 0).all(0)
            served = np.where(is_category, served, self._widened(served, visible.reach))
        self._clamp = Clamp(*served)
        reach = self._x(served) if keys.extrapolate or (continues and not self._by_tangents) else None
        laws = tuple(each.load() for each in host.registry.of_kind("law"))
        with blame("model", self.name):
            own = replace(problem, rows=self._rows(problem.rows), reach=reach, laws=laws)
            self.model: Model = entry.load()(own, host.jobs)

    @property
    def has_prior(self) -> bool:
        return type(self.model).expected_error is not Model.expected_error

    def train(self, candidates: Sequence[Candidate], fold: Fold) -> Trained:
        with blame("model", self.name), np.errstate(all="ignore"):
            return self.model.train(candidates, self._own(fold))

    def predict(self, trained: Trained, x: Array, count: int) -> Array:
        """Candidates x rows x outputs in the data's units, for inputs within the calibrated range."""
        with blame("model", self.name), np.errstate(all="ignore"):
            predicted = np.asarray(trained.predict(self._x(x)), float)
            if predicted.shape != (shape := (count, len(x), self.model.problem.outputs)):
                raise SwarmfitError(
                    f"The model {self.name!r} predicted an array of shape {predicted.shape}. "
                    f"It must be candidates x rows x outputs: {shape}."
                )
            return self._answers(predicted)

    def expected_error(
        self, candidates: Sequence[Candidate], fold: Fold, held_out: Array, metric: Callable[[Array, Array], Array]
    ) -> Array:
        def own_metric(predicted: Array, y: Array) -> Array:
            return metric(self._answers(predicted), self._answers(y))

        with blame("model", self.name), np.errstate(all="ignore"):
            return self.model.expected_error(candidates, self._own(fold), held_out, own_metric)

    def graph(self, trained: Trained, index: int) -> Graph:
        with blame("model", self.name):
            lowered = trained.graph(index)
        clamp, ops = self._clamp, self._around(lowered.ops)
        if self._by_tangents:
            answers = self.visible.problem.rows.y
            floor = np.array(-np.inf) if self._y_shift is None else np.where(self._y_shift == 0, 0, -np.inf)
            clamp, tangents = along_tangents(ops, self.calibrated, self.visible.reach, answers, floor)
            ops = (tangents,)
        return Graph(lowered.input_shape, (clamp, *ops), coverage_of(self.calibrated, clamp, self.visible.support))

    def explanation(self, trained: Trained, index: int) -> Explanation | None:
        """A model that was given logarithms would explain those, and not the user's columns."""
        with blame("model", self.name):
            return None if self.keys.log_inputs or self.keys.log_output else trained.explanation(index)

    def _around(self, ops: Chain) -> Chain:
        if self._x_shift is not None:
            ops = (Scale(np.ones_like(self._x_shift), self._x_shift), Log(), *ops)
        if self._y_shift is not None:
            ops = (*ops, Exp(), Scale(np.ones_like(self._y_shift), -self._y_shift))
        return ops

    def _own(self, fold: Fold) -> Fold:
        """The fold as the model sees it, which is the same object each time."""
        if fold not in self._folds:
            validation = fold.validation and self._rows(fold.validation)
            training = _level_means(fold.training) if self.keys.level_means else fold.training
            self._folds[fold] = replace(fold, training=self._rows(training), validation=validation)
        return self._folds[fold]

    def _widened(self, ends: Array, share: float) -> Array:
        """On the scale that the model sees, so that a logarithm stays defined."""
        ends = self._x(ends)
        ends = ends + share * (ends - ends[::-1])
        if self._x_shift is None:
            return ends
        return np.maximum(np.exp(ends.clip(-700, 700)), 1e-9 * self._x_shift) - self._x_shift

    def _x(self, x: Array) -> Array:
        return x if self._x_shift is None else np.log(x + self._x_shift)

    def _answers(self, y: Array) -> Array:
        """From the model's scale to the data's."""
        return y if self._y_shift is None else np.exp(y) - self._y_shift

    def _rows(self, rows: Rows) -> Rows:
        return Rows(self._x(rows.x), rows.y if self._y_shift is None else np.log(rows.y + self._y_shift), rows.soft)


def _level_means(rows: Rows) -> Rows:
    levels = joint(map(find_levels, rows.y.T))
    return Rows(means(rows.x, levels), means(rows.y, levels))


def _shifts(columns: Array) -> Array:
    """What to add before a logarithm: nothing if all is positive, else enough to put the lowest value one step up."""
    low = columns.min(0)
    above = np.where(columns > low, columns - low, np.inf).min(0)
    step = np.where(np.isfinite(above), np.maximum(above, 1e-4 * np.ptp(columns, 0)), 1)
    return np.where(low > 0, 0, step - low)
