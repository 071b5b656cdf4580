"""The two optimizers that learn nothing from their scores."""

from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.optimizer import Optimizer, Scores, Search
from swarmfit.contracts.options import Options
from swarmfit.host.limits import require_memory
from swarmfit.machine.arrays import Array

COUNTED = 10_000
"""A smaller grid is counted, so that progress knows where it ends."""


class BlindOptions(Options):
    population: Annotated[int, Field(ge=1, le=100_000)] = 64
    """Candidates in each batch."""


class Blind(Optimizer):
    Options = BlindOptions
    multi_objective = True

    def __init__(self, search: Search, options: Any) -> None:
        super().__init__(search, options)
        require_memory(32 * options.population * search.dimensions, "This population", "Lower optimizer.population.")

    def tell(self, points: Array, scores: Scores) -> None:
        pass


class Random(Blind):
    def ask(self) -> Array:
        return self.rng.random((self.options.population, self.search.dimensions))


class Grid(Blind):
    def __init__(self, search: Search, options: Any) -> None:
        super().__init__(search, options)
        if search.every is None:
            raise InputError("optimizer.use: grid needs whole-number ranges or choices only. Use another optimizer.")
        self.points = search.every()

    def __length_hint__(self) -> int:
        assert self.search.every
        count = sum(1 for _ in islice(self.search.every(), COUNTED))
        return count if count < COUNTED else self.search.evaluations

    def ask(self) -> Array | None:
        batch = list(islice(self.points, self.options.population))
        return np.array(batch) if batch else None
