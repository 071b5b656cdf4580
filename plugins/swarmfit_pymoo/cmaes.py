"""CMA-ES from the cma library. pymoo's wrapper around it would tie every infeasible point with every other."""

import warnings
from typing import Any, Literal

import cma
import numpy as np
from pydantic import Field

import swarmfit
from swarmfit import Array, Optimizer, Scores, Search, require_memory
from swarmfit_pymoo.adapter import MAX_POPULATION

MAX_FULL_DIMENSIONS = 100
WORST = 1e100  # stands in for the cost of a failure, since cma takes differences of costs


class CmaesOptions(swarmfit.Options):
    population: int | None = Field(None, ge=4, le=MAX_POPULATION)
    """The points in a generation; by default 4 + 3 ln(dimensions). It doubles at each restart."""
    sigma: float = Field(0.25, gt=0, le=0.5)
    """The first standard deviation, as a share of each range."""
    covariance: Literal["auto", "full", "diagonal"] = "auto"
    """A diagonal covariance learns only each dimension's scale, but far sooner. "auto" is full up to 100 dimensions."""


class Cmaes(Optimizer):
    Options = CmaesOptions
    options: CmaesOptions

    def __init__(self, search: Search, options: CmaesOptions) -> None:
        super().__init__(search, options)
        self.dimensions = max(search.dimensions, 2)  # cma needs two, so a lone dimension gets one that is ignored
        if options.covariance == "auto":
            self.diagonal = self.dimensions > MAX_FULL_DIMENSIONS
        else:
            self.diagonal = options.covariance == "diagonal"
        size = options.population or 4 + int(3 * np.log(self.dimensions))
        require_memory(
            80 * self.dimensions * (size if self.diagonal else size + self.dimensions),
            f"CMA-ES with {size:,} points in {self.dimensions:,} dimensions",
            'Lower optimizer.population, or set optimizer.covariance = "diagonal".',
        )
        self.strategy = self._start(size)
        self.samples: list[Array] = []

    def start_from(self, points: Array, scores: Scores) -> None:
        if np.isfinite(scores.costs).any():
            self.strategy = self._start(self.strategy.popsize, around=points[scores.costs.argmin()])

    def ask(self) -> Array:
        self.samples = self.strategy.ask()
        # Mirrors at the faces fold all space into the cube, in less time than cma's own bounds take.
        return np.abs((np.array(self.samples)[:, : self.search.dimensions] + 1) % 2 - 1)

    def tell(self, points: Array, scores: Scores) -> None:
        costs = np.minimum(scores.costs, WORST)
        if costs.min() == WORST:
            return  # the order of failures says nothing, so the next batch comes from the same distribution
        with warnings.catch_warnings(action="ignore"):  # of flat or ill-conditioned landscapes, which end in a restart
            self.strategy.tell(self.samples, costs.tolist())
            if self.strategy.stop():
                self.strategy = self._start(min(2 * self.strategy.popsize, MAX_POPULATION))

    def _start(self, size: int, around: Array | None = None) -> Any:
        mean = self.rng.uniform(0.25, 0.75, self.dimensions)
        if around is not None:
            mean[: len(around)] = around
        settings = {
            "popsize": size,
            "CMA_diagonal": self.diagonal,
            "maxstd": 0.5,
            "randn": lambda *shape: self.rng.standard_normal(shape),
            "seed": np.nan,
            "tolfun": 0,  # these two are absolute, and a cost may be in any units
            "tolfunhist": 0,
            "verbose": -9,
            "verb_log": 0,
            "signals_filename": "",  # otherwise it takes options from a file in the working directory
        }
        return cma.CMAEvolutionStrategy(mean, self.options.sigma, settings)
