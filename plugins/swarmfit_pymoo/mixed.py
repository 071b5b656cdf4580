"""pymoo's real-coded operators, extended to a cube in which some dimensions are integers or choices."""

from itertools import product
from math import prod
from typing import Any

import numpy as np
from pydantic import Field
from pymoo.core.duplicate import DuplicateElimination
from pymoo.core.population import Population
from pymoo.core.repair import Repair
from pymoo.operators.mutation.pm import PM

import swarmfit
from swarmfit import Array, Scores, Search
from swarmfit_pymoo.adapter import MAX_POPULATION, Adapter

MATINGS_ON_A_GRID = 3  # pymoo's 100 attempts at new children are wasted once the parents' neighbours are used up


class Snap(Repair):  # type: ignore[misc]
    """Moves each discrete coordinate to the middle of its value, so that equal candidates are equal points."""

    def __init__(self, levels: Array) -> None:
        super().__init__()
        self.discrete = np.flatnonzero(levels)
        self.levels = levels[self.discrete]

    def _do(self, problem: Any, x: Array, **_: Any) -> Array:
        return self.points(x)

    def points(self, x: Array) -> Array:
        x[:, self.discrete] = (np.minimum(x[:, self.discrete] * self.levels // 1, self.levels - 1) + 0.5) / self.levels
        return x


class Step(PM):  # type: ignore[misc]
    """Polynomial mutation in which a mutated integer moves by at least one, and a mutated choice is drawn afresh."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.least = np.where(search.levels > 0, 1 / np.maximum(search.levels, 1), 0)
        self.choices = np.flatnonzero(search.unordered)

    def _do(self, problem: Any, x: Array, *arguments: Any, random_state: np.random.Generator, **named: Any) -> Array:
        mutated = super()._do(problem, x, *arguments, random_state=random_state, **named)
        step = mutated - x
        mutated = np.where(np.abs(step) < self.least, np.clip(x + np.sign(step) * self.least, 0, 1), mutated)
        drawn = random_state.random((len(x), len(self.choices)))
        mutated[:, self.choices] = np.where(step[:, self.choices] != 0, drawn, x[:, self.choices])
        return mutated


class Unseen(DuplicateElimination):  # type: ignore[misc]
    """Drops children that repeat one another, a member of the population, or a point in `seen`."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[bytes] = set()

    def do(self, children: Any, *others: Any, **_: Any) -> Any:
        known = {individual.X.tobytes() for population in others for individual in population}
        kept = []
        for index, child in enumerate(children):
            if (key := child.X.tobytes()) not in known and key not in self.seen:
                known.add(key)
                kept.append(index)
        return children[kept]


class MixedOptions(swarmfit.Options):
    population: int = Field(40, ge=2, le=MAX_POPULATION)
    """The number of individuals, and of children in each generation."""


class Mixed(Adapter):
    """On a grid, a space with no continuous dimension, it never repeats a point and stops only when none is left."""

    Options = MixedOptions
    multi_objective = True

    def __init__(self, search: Search, options: MixedOptions) -> None:
        self.snap, self.unseen = Snap(search.levels), Unseen()
        self.operators = {"mutation": Step(search), "repair": self.snap, "eliminate_duplicates": self.unseen}
        super().__init__(search, options)
        # 64 dimensions that vary already hold more points than any search visits.
        self.grid_size = prod(np.sort(search.levels)[-64:].tolist()) if search.levels.all() else None
        if self.grid_size:
            self.algorithm.mating.n_max_iterations = MATINGS_ON_A_GRID

    def ask(self) -> Array | None:
        points = super().ask()
        if not self.grid_size:
            return points
        batch = Population.empty() if points is None else self.batch
        wanted = min(self.options.population, self.grid_size - len(self.unseen.seen))
        while len(batch) < wanted:
            batch = Population.merge(batch, self.unseen.do(Population.new(X=self._draw(self.grid_size)), batch))[
                :wanted
            ]
        self.batch = batch
        return batch.get("X") if wanted else None

    def tell(self, points: Array, scores: Scores) -> None:
        if self.grid_size:
            self.unseen.seen.update(individual.X.tobytes() for individual in self.batch)
        super().tell(points, scores)

    def _draw(self, grid_size: int) -> Array:
        """Random points of the grid. Once chance would seldom find a new one, they come from a list of those left."""
        size, levels = self.options.population, self.search.levels
        if grid_size - len(self.unseen.seen) > max(size, grid_size // 50):
            return self.snap.points(self.rng.random((size, len(levels))))
        grid = (np.array(list(product(*map(range, levels)))) + 0.5) / levels
        left = np.array([point for point in grid if point.tobytes() not in self.unseen.seen])
        return self.rng.permutation(left)[: 2 * size]
