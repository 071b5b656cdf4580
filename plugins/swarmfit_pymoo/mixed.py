"""pymoo's real-coded operators, extended to a cube in which some dimensions are integers or choices."""

from collections.abc import Iterator
from itertools import islice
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

MATINGS = 3  # pymoo's 100 attempts at new children are wasted once the parents' neighbours are used up
DRAWS = 20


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
    """Drops children that are the same candidate as one another, a member of the population, or one in `seen`."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.used = search.used
        self.seen: set[bytes] = set()

    def keys(self, points: Array) -> list[bytes]:
        return [point.tobytes() for point in points * self.used(points)] if len(points) else []

    def do(self, children: Any, *others: Any, **_: Any) -> Any:
        known = {key for population in others for key in self.keys(population.get("X"))}
        kept = []
        for index, key in enumerate(self.keys(children.get("X"))):
            if key not in known and key not in self.seen:
                known.add(key)
                kept.append(index)
        return children[kept]


class MixedOptions(swarmfit.Options):
    population: int = Field(40, ge=2, le=MAX_POPULATION)
    """The number of individuals, and of children in each generation."""


class Mixed(Adapter):
    """It never repeats a discrete candidate. On a grid, where all are, it stops only when none is left."""

    Options = MixedOptions
    multi_objective = True

    def __init__(self, search: Search, options: MixedOptions) -> None:
        self.snap, self.unseen = Snap(search.levels), Unseen(search)
        self.operators = {"mutation": Step(search), "repair": self.snap, "eliminate_duplicates": self.unseen}
        super().__init__(search, options)
        self.algorithm.mating.n_max_iterations = MATINGS

    def ask(self) -> Array | None:
        points = super().ask()
        batch, size, spares = (
            Population.empty() if points is None else self.batch,
            self.options.population,
            self._spares(),
        )
        while len(batch) < size and (more := next(spares, None)) is not None:
            batch = Population.merge(batch, self.unseen.do(Population.new(X=more), batch))[:size]
        self.batch = batch
        return batch.get("X") if len(batch) else None

    def tell(self, points: Array, scores: Scores) -> None:
        discrete = ~self.search.used(points)[:, self.search.levels == 0].any(1)
        self.unseen.seen.update(self.unseen.keys(points[discrete]))
        super().tell(points, scores)

    def _spares(self) -> Iterator[Array]:
        """Points to fill a short batch: random ones, and where chance finds too few that are new, the grid in order."""
        size, levels = self.options.population, self.search.levels
        for _ in range(DRAWS):
            yield self.snap.points(self.rng.random((size, len(levels))))
        grid = self.search.every() if self.search.every else iter(())
        while chunk := list(islice(grid, DRAWS * size)):
            yield self.rng.permutation(np.array(chunk))
