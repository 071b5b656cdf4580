"""The objective: a candidate's error on held-out rows, and what else the rows can show against it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.data.dataset import Visible
from swarmfit.data.setpoints import set_point_errors
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Objective
from swarmfit.training.rounds import Course
from swarmfit.training.scoring import Scorer

Predict = Callable[[Array], Array]
"""Rows x features to candidates x rows x outputs."""

BEND_ROWS = 64


class Judge:
    def __init__(self, objective: Objective, visible: Visible, scorer: Scorer) -> None:
        problem = visible.problem
        self.objective, self.visible, self.scorer = objective, visible, scorer
        self.metric = scorer.choose(objective.metric, problem.outputs)
        self.bounded = objective.largest_error is not None
        """Whether the error must hold everywhere, and not just on average."""
        if objective.monotonic and (problem.input_shape, problem.outputs) != ((1,), 1):
            raise InputError("objective.monotonic: this needs one input and one output. Remove it.")

    @cached_property
    def inspects(self) -> bool:
        """Whether it needs to see each candidate as it would be delivered."""
        return self.bounded or self.objective.monotonic or bool(self.visible.support.coarse)

    def held_out(self, predicted: Array, course: Course) -> Array:
        return self.error(predicted, course.judged.y, course.set_points if self.bounded else course.positions)

    def error(self, predicted: Array, y: Array, set_points: Array) -> Array:
        """For each candidate. A limit is on the curve, so repeated readings of a set point count as their mean."""
        if self.bounded:
            error = np.abs(set_point_errors(predicted - y, set_points)).max((1, 2))
        else:
            error = self.scorer.measure(self.metric, predicted, y)
        if penalty := self.objective.penalty:
            beyond = np.abs(predicted - np.clip(predicted, penalty.low, penalty.high))
            error = error + penalty.weight * beyond.sum((1, 2))
        return error

    def inspect(self, predict: Predict, error: Array) -> Array:
        """The held-out `error`, raised to any that the delivered model shows where no row was held out."""
        rows, support = self.visible.problem.rows, self.visible.support
        if self.bounded:  # a curve's ends are never held out, and that is where sensors bend
            error = np.maximum(error, self.error(predict(rows.x), rows.y, self.visible.set_points))
        if self.bounded and (waypoints := support.waypoints):
            missed = np.abs(predict(waypoints.rows.x) - waypoints.rows.y) + waypoints.doubt
            error = np.maximum(error, missed.max((1, 2)))
        for feature, levels in support.coarse:
            error = np.maximum(error, self._bend(predict, feature, levels))
        return error

    def turning(self, predict: Predict, ends: Array, count: int) -> Array:
        """How far each curve moves against its own direction, as a share of all its movement; 0 if it is monotonic."""
        as_dense_as_rows = np.interp(
            np.linspace(0, len(self._inputs) - 1, count), np.arange(len(self._inputs)), self._inputs
        )
        curves = predict(np.sort(np.append(np.linspace(ends[0], ends[1], count), as_dense_as_rows))[:, None])[:, :, 0]
        steps, noise = np.diff(curves), 1e-13 * np.abs(curves).max(-1, keepdims=True)
        up, down = np.where(steps > noise, steps, 0).sum(-1), -np.where(steps < -noise, steps, 0).sum(-1)
        return np.minimum(up, down) / np.maximum(up + down, 1e-300)

    @cached_property
    def _inputs(self) -> Array:
        return np.sort(self.visible.problem.rows.x[:, 0])

    def _bend(self, predict: Predict, feature: int, levels: Array) -> Array:
        """How far a model strays, between an input's few levels, from the line or parabola through them."""
        rows = self.visible.problem.rows
        sample = rows.take(np.arange(0, len(rows), -(-len(rows) // BEND_ROWS)))
        between = (levels[:-1, None] + np.diff(levels)[:, None] * [0.2, 0.5, 0.8]).ravel()
        x = np.tile(sample.x, (len(levels) + len(between), 1))
        x[:, feature] = np.repeat(np.append(levels, between), len(sample))
        y = predict(x)
        y = y.reshape(len(y), -1, len(sample), y.shape[-1])
        at, nodes = ((values - levels[0]) / np.ptp(levels) for values in (between, levels))
        weights = np.vander(at, len(levels)) @ np.linalg.inv(np.vander(nodes))
        bend = y[:, len(levels) :] - np.einsum("bl,clro->cbro", weights, y[:, : len(levels)])
        answers = np.tile(sample.y, (len(between), 1))
        return self.scorer.measure(self.metric, answers + bend.reshape(len(y), *answers.shape), answers)
