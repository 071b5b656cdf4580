"""A pymoo algorithm behind ask and tell."""

from abc import abstractmethod
from typing import Any

import numpy as np
from pymoo.config import Config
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

    @abstractmethod
    def build(self) -> Any:
        """The pymoo algorithm."""

    def ask(self) -> Array | None:
        self.batch = self.algorithm.ask()
        return self.batch.get("X") if self.batch is not None and len(self.batch) else None

    def tell(self, points: Array, scores: Scores) -> None:
        failed = np.isinf(scores.violations)
        if failed.all() and not self.algorithm.is_initialized:
            return  # there is nothing to select for, so the next batch is drawn afresh
        # An objective that is not finite would collapse pymoo's front. A failure is a violation alone.
        objectives = np.where(failed[:, None], 0, scores.objectives) * np.ones(self.problem.n_obj)
        for individual, values, violation in zip(self.batch, objectives, scores.violations[:, None], strict=True):
            individual.F, individual.G, individual.CV = values, violation, violation
        self.algorithm.tell(infills=self.batch)
