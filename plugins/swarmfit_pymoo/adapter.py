"""A pymoo algorithm behind ask and tell."""

from abc import abstractmethod
from typing import Any

import numpy as np
from pymoo.config import Config
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

from swarmfit import Array, Optimizer, Scores, Search, require_memory

MAX_POPULATION = 5_000  # pymoo compares every pair of individuals

Config.warnings["not_compiled"] = False  # it would be printed on standard output


class Adapter(Optimizer):
    def __init__(self, search: Search, options: Any) -> None:
        super().__init__(search, options)
        size = options.population
        require_memory(
            size * (160 * search.dimensions + 16 * size),
            f"A population of {size:,} in {search.dimensions:,} dimensions",
            "Lower optimizer.population.",
        )
        # A hypervolume needs two objectives, and the same one twice ranks points as it does alone.
        objectives = max(search.objectives, 2) if self.multi_objective else 1
        self.problem = Problem(n_var=search.dimensions, n_obj=objectives, n_ieq_constr=1, xl=0.0, xu=1.0)
        self.algorithm = self.build().setup(self.problem, seed=search.seed, termination=NoTermination())
        self.batch: Any = None
        self.starters = Population.empty()
        """Scored individuals that wait for random ones to fill the first population."""

    @abstractmethod
    def build(self) -> Any:
        """The pymoo algorithm."""

    @property
    def wanted(self) -> int:
        """How many points the next batch should have."""
        return self.options.population - len(self.starters)

    def start_from(self, points: Array, scores: Scores) -> None:
        if len(points):
            self.start_with(self.scored(Population.new(X=points.copy()), scores))

    def start_with(self, individuals: Any) -> None:
        """Makes the best of these scored individuals the first population, or a part of it."""
        succeeded = individuals[[bool(np.isfinite(individual.CV[0])) for individual in individuals]]
        best = self.best(succeeded, self.options.population)
        if len(best) == self.options.population:
            self.algorithm.ask()  # pymoo sets itself up in its first ask, whose random points are not needed
            self.algorithm.tell(infills=best)
        else:
            self.starters = best

    def best(self, individuals: Any, count: int) -> Any:
        algorithm = self.algorithm
        return algorithm.survival.do(self.problem, individuals, n_survive=count, random_state=algorithm.random_state)

    def ask(self) -> Array | None:
        self.batch = self.propose()
        return self.batch.get("X") if len(self.batch) else None

    def propose(self) -> Any:
        batch = self.algorithm.ask()
        return Population.empty() if batch is None else batch[: self.wanted]

    def tell(self, points: Array, scores: Scores) -> None:
        batch = self.scored(self.batch, scores)
        if len(self.starters):
            batch, self.starters = Population.merge(self.starters, batch), Population.empty()
        elif np.isinf(scores.violations).all() and not self.algorithm.is_initialized:
            return  # there is nothing to select for, so the next batch is drawn afresh
        self.algorithm.tell(infills=batch)

    def scored(self, individuals: Any, scores: Scores) -> Any:
        # An objective that is not finite would collapse pymoo's front. A failure is a violation alone.
        failed = np.isinf(scores.violations)
        objectives = np.zeros((len(individuals), self.problem.n_obj))
        objectives[~failed] = scores.objectives[~failed]
        for individual, values, violation in zip(individuals, objectives, scores.violations[:, None], strict=True):
            individual.F, individual.G, individual.CV = values, violation, violation
        return individuals
