"""pymoo's real-coded operators, extended to a cube in which some dimensions are integers or choices."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from pydantic import Field
from pymoo.core.duplicate import DuplicateElimination
from pymoo.core.population import Population
from pymoo.core.repair import Repair
from pymoo.core.variable import get
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.crossover.ux import UX
from pymoo.operators.mutation.pm import PM, mut_pm

import swarmfit
from swarmfit import Array, Scores, Search
from swarmfit_pymoo.adapter import MAX_POPULATION, Adapter

MUTATIONS = 5
DRAWS = 20


def values_of(x: Array, levels: Array) -> Array:
    """Which of its `levels` values each discrete coordinate stands for, from 0."""
    return np.minimum(np.floor(x * levels), levels - 1)


class Snap(Repair):  # type: ignore[misc]
    """Moves each discrete coordinate to the middle of its value, so that equal candidates are equal points."""

    def __init__(self, levels: Array) -> None:
        super().__init__()
        self.discrete = np.flatnonzero(levels)
        self.levels = levels[self.discrete]

    def _do(self, problem: Any, x: Array, **_: Any) -> Array:
        return self.points(x)

    def points(self, x: Array) -> Array:
        x[:, self.discrete] = (values_of(x[:, self.discrete], self.levels) + 0.5) / self.levels
        return x


class Cross(SBX):  # type: ignore[misc]
    """Simulated binary crossover of numbers, and uniform crossover of choices, since nothing lies between two."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.choices = np.flatnonzero(search.unordered)
        self.uniform = UX()

    def _do(self, problem: Any, x: Array, *arguments: Any, **named: Any) -> Array:
        """`x` is 2 parents x matings x dimensions."""
        if len(self.choices) == problem.n_var:
            return self.uniform._do(problem, x, **named)
        children = super()._do(problem, x, *arguments, **named)
        if len(self.choices):
            children[:, :, self.choices] = self.uniform._do(problem, x[:, :, self.choices], **named)
        return children


class Step(PM):  # type: ignore[misc]
    """Polynomial mutation of the coordinates that count. An integer moves by at least one, and a choice to another."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.search = search
        self.integers = np.flatnonzero((search.levels > 0) & np.logical_not(search.unordered))
        self.choices = np.flatnonzero((search.levels > 1) & search.unordered)

    def _do(self, problem: Any, x: Array, *_: Any, random_state: np.random.Generator, **__: Any) -> Array:
        used = self.search.used(x)
        rates = 1 / np.maximum(used.sum(1), 2)  # pymoo's rule, of one coordinate on average and at most half
        etas = get(self.eta, size=len(x))
        mutated = mut_pm(x, problem.xl, problem.xu, etas, rates, at_least_once=False, random_state=random_state)
        if len(self.integers):
            mutated[:, self.integers] = self._whole_steps(x[:, self.integers], mutated[:, self.integers])
        if len(self.choices):
            before = x[:, self.choices]
            moved = mutated[:, self.choices] != before
            mutated[:, self.choices] = np.where(moved, self._other_choices(before, random_state), before)
        return np.where(used, mutated, x)

    def _whole_steps(self, before: Array, after: Array) -> Array:
        one, step = 1 / self.search.levels[self.integers], after - before
        return np.where(np.abs(step) < one, np.clip(before + np.sign(step) * one, 0, 1), after)

    def _other_choices(self, before: Array, rng: np.random.Generator) -> Array:
        levels = self.search.levels[self.choices]
        shifts = rng.integers(1, levels, before.shape)
        return ((values_of(before, levels) + shifts) % levels + 0.5) / levels


class Unseen(DuplicateElimination):  # type: ignore[misc]
    """Drops children that are the same candidate as one another, a member of the population, or one in `seen`."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.used = search.used
        self.seen: set[bytes] = set()

    def keys(self, points: Array) -> list[bytes]:
        if not len(points):
            return []
        return [point.tobytes() for point in np.where(self.used(points), points, 0)]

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
        self.snap, self.step, self.unseen = Snap(search.levels), Step(search), Unseen(search)
        self.operators = {
            "crossover": Cross(search),
            "mutation": self.step,
            "repair": self.snap,
            "eliminate_duplicates": self.unseen,
        }
        super().__init__(search, options)
        if search.levels.any():
            # pymoo mates up to 100 times to replace repeated children. With real numbers a repeat is a rare accident.
            # With discrete ones it is the rule once the parents are alike, and `_spares` finds new points far sooner.
            self.algorithm.mating.n_max_iterations = 1

    def start_from(self, points: Array, scores: Scores) -> None:
        if len(points):
            points = self.snap.points(points.copy())
            distinct = self.unseen.do(self.scored(Population.new(X=points), scores))
            self.unseen.seen.update(self.unseen.keys(points))
            self.start_with(distinct)

    def propose(self) -> Any:
        batch = super().propose()
        spares = self._spares()
        while len(batch) < self.wanted:
            points = next(spares, None)
            if points is None:
                break
            new = self.unseen.do(Population.new(X=points), batch, self.algorithm.pop)
            batch = Population.merge(batch, new)[: self.wanted]
        return batch

    def tell(self, points: Array, scores: Scores) -> None:
        has_real_numbers = self.search.used(points)[:, self.search.levels == 0].any(1)
        self.unseen.seen.update(self.unseen.keys(points[~has_real_numbers]))
        super().tell(points, scores)

    def _spares(self) -> Iterator[Array]:
        """Points to fill a short batch: ever further mutants of the population, random ones, then the whole grid."""
        if self.algorithm.is_initialized:
            mutants = self.algorithm.pop.get("X")
            for _ in range(MUTATIONS):
                mutants = self.snap.points(self.step._do(self.problem, mutants, random_state=self.rng))
                yield mutants
        size = self.options.population
        for _ in range(DRAWS):
            yield self.snap.points(self.rng.random((size, self.search.dimensions)))
        if self.search.every:
            grid = self.search.every()
            while chunk := list(islice(grid, DRAWS * size)):
                yield self.rng.permutation(np.array(chunk))
