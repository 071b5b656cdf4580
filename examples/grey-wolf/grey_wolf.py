"""The grey wolf optimizer: each wolf moves to the mean of three points, one near each of the pack's leaders."""

import numpy as np
from pydantic import Field

import swarmfit


class GreyWolf(swarmfit.Optimizer):
    class Options(swarmfit.Options):
        population: int = Field(30, ge=3)
        """Wolves in the pack."""

    def __init__(self, search: swarmfit.Search, options: Options) -> None:
        super().__init__(search, options)
        self.pack = self.rng.random((options.population, search.dimensions))
        self.leaders, self.costs = self.pack[:0], np.empty(0)
        self.spent = 0

    def ask(self) -> swarmfit.Array:
        return self.pack

    def tell(self, points: swarmfit.Array, scores: swarmfit.Scores) -> None:
        costs = np.append(self.costs, scores.costs)
        best = costs.argsort(kind="stable")[:3]
        self.leaders, self.costs = np.vstack([self.leaders, points])[best], costs[best]
        self.spent += len(points)
        reach = 2 * max(0, 1 - self.spent / self.search.evaluations)
        step, weight = self.rng.random((2, 3, *points.shape))
        # The rule is stated for a box around the origin, so the cube is centred first.
        leaders, wolves = self.leaders[:, None] - 0.5, points - 0.5
        aims = leaders - reach * (2 * step - 1) * np.abs(2 * weight * leaders - wolves)
        self.pack = np.clip(aims.mean(0) + 0.5, 0, 1)


@swarmfit.hookimpl
def swarmfit_optimizers() -> list[swarmfit.Plugin]:
    return [swarmfit.Plugin("gwo", "Grey wolf optimizer", GreyWolf)]
