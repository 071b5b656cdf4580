"""A model with an operator of its own: a line plus harmonics, as in the error of an angle encoder.

`swarmfit fit` tries it beside the built-in models, and Cortex-M targets compile it as they do any curve.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field
from scipy.optimize import minimize_scalar

import swarmfit
from swarmfit import Array, ops


@dataclass(frozen=True, eq=False)
class Harmonics(ops.Op):
    """x, then the sine and the cosine of x at each frequency."""

    name = "harmonics"
    frequencies: Array

    def __call__(self, x: Array) -> Array:
        angles = x * self.frequencies
        return np.hstack([x, np.sin(angles), np.cos(angles)])


class Periodic(swarmfit.Model):
    class Options(swarmfit.Options):
        harmonics: int = Field(1, ge=1, le=20)
        """How many multiples of the base frequency to use."""

    def __init__(self, problem: swarmfit.Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        if problem.task != "regression" or problem.input_shape != (1,):
            raise swarmfit.InputError("periodic fits a curve of one input. Use another model.")

    @classmethod
    def suggest(cls, problem: swarmfit.Problem, goal: swarmfit.Goal) -> list[dict[str, Any]]:
        is_curve = problem.task == "regression" and problem.input_shape == (1,)
        return [{"harmonics": {"low": 1, "high": 3}}] if is_curve and goal.set_points >= 20 else []

    def fit(self, candidate: swarmfit.Candidate, fold: swarmfit.Fold) -> swarmfit.Graph:
        x, y = fold.training.x, fold.training.y
        multiples = 2 * np.pi / np.ptp(x) * np.arange(1, candidate.options.harmonics + 1)

        def solve(cycles: float) -> tuple[float, swarmfit.Graph]:
            harmonics = Harmonics(cycles * multiples)
            terms = np.column_stack([harmonics(x), np.ones(len(x))])
            weights = np.linalg.lstsq(terms, y)[0]
            graph = swarmfit.Graph((1,), (harmonics, ops.Dense(weights[:-1].T, weights[-1])))
            return float(np.square(terms @ weights - y).sum()), graph

        rough = min(np.arange(0.5, 16, 0.25), key=lambda cycles: solve(cycles)[0])
        bounds = (rough - 0.25, rough + 0.25)
        return solve(minimize_scalar(lambda cycles: solve(cycles)[0], bounds=bounds).x)[1]


@swarmfit.hookimpl
def swarmfit_models() -> list[swarmfit.Plugin]:
    return [swarmfit.Plugin("periodic", "A line plus harmonics of a fitted frequency", Periodic)]


@swarmfit.hookimpl
def swarmfit_operators() -> list[swarmfit.Plugin]:
    return [swarmfit.Plugin(Harmonics.name, "Sines and cosines of one feature", Harmonics)]
