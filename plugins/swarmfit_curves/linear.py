"""Ridge and logistic regression. Every run trains this as a baseline, so it imports nothing but NumPy."""

from math import prod
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

import swarmfit
from swarmfit import Array, Candidate, Fold, Goal, Graph, Model, Problem, Rows, Scaling, require_memory
from swarmfit.ops import Activation, Dense, Op, Softmax
from swarmfit_curves.logistic import fit_logistic
from swarmfit_curves.ridge import Ridge, eigen


class LinearOptions(swarmfit.Options):
    ridge: Annotated[float, Field(ge=0)] | Literal["auto"] = "auto"
    """The penalty on the squared weights of standardised inputs; 0 is plain least squares. "auto" picks it from the
    training rows, as the one under which they are likeliest."""


class Axes:
    """The principal axes of standardised training rows, along which a penalty shrinks each weight by itself."""

    def __init__(self, x: Array) -> None:
        x = x.reshape(len(x), -1)
        self.scaling = Scaling.minmax(x)
        self.centred = self.scaling.shrink(x)
        self.mean = np.ones(len(x)) @ self.centred / len(x)
        self.centred -= self.mean
        deviation = np.sqrt(np.einsum("ij,ij->j", self.centred, self.centred) / len(x))
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        if len(x) >= x.shape[1]:
            power, axes = eigen(self.centred.T @ self.centred * gain * gain[:, None])
        else:
            standard = self.centred * gain
            power, scores = eigen(standard @ standard.T)
            axes = standard.T @ scores / np.sqrt(power)
        self.singular = np.sqrt(power)
        self.axes = axes * gain[:, None]
        """Features x directions, to multiply `centred` by."""

    def dense(self, weights: Array, bias: Array) -> Dense:
        """The layer on raw inputs, for weights as outputs x directions."""
        weight = weights @ self.axes.T / self.scaling.divisor
        return Dense(weight, bias - weight @ self.scaling.restore(self.mean))


class Regression:
    def __init__(self, rows: Rows) -> None:
        self.axes = axes = Axes(rows.x)
        self.scaling = Scaling.minmax(rows.y)
        y = self.scaling.shrink(rows.y)
        self.mean = y.mean(0)
        y -= self.mean
        projected = axes.axes.T @ (axes.centred.T @ y) / axes.singular[:, None]
        self.ridge = Ridge(axes.singular, projected, np.square(y).sum(0), len(y) - 1)
        del axes.centred  # as large as the data, and no fit needs it again

    def ops(self, penalty: float | None) -> tuple[Op, ...]:
        return (
            self.axes.dense((self.ridge.weights(penalty) * self.scaling.spread).T, self.scaling.restore(self.mean)),
        )


class Classification:
    def __init__(self, rows: Rows) -> None:
        self.axes = axes = Axes(rows.x)
        self.y = np.ascontiguousarray(rows.y.T, float)
        self.features = np.ones((1 + len(axes.singular), len(rows)))
        np.matmul(axes.axes.T, axes.centred.T, out=self.features[1:])
        del axes.centred

    def ops(self, penalty: float | None) -> tuple[Op, ...]:
        weights = fit_logistic(self.features, self.y, penalty)
        return self.axes.dense(weights[:, 1:], weights[:, 0]), Activation("sigmoid") if len(self.y) == 1 else Softmax()


class Linear(Model):
    Options = LinearOptions

    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        rows, features = len(problem.rows), prod(problem.input_shape)
        require_memory(
            8 * (rows * (3 * features + 8 * problem.outputs) + 4 * min(rows, features) ** 2),
            f"A linear model of {rows:,} rows and {features:,} inputs",
            "Use fewer rows or inputs.",
        )
        self.solver = Regression if problem.task == "regression" else Classification
        self.prepared: WeakKeyDictionary[Fold, Regression | Classification] = WeakKeyDictionary()

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        is_curve = len(goal.levels) == 1  # where a polynomial of degree 1 is the same line
        if len(problem.input_shape) > 1 or (is_curve and not goal.last_resort):
            return []
        return [{}]

    def fit(self, candidate: Candidate, fold: Fold) -> Graph:
        if fold not in self.prepared:
            self.prepared[fold] = self.solver(fold.training)
        ridge = candidate.options.ridge
        return Graph(self.problem.input_shape, self.prepared[fold].ops(None if ridge == "auto" else ridge))
