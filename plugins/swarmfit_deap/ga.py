"""The generation loop. DEAP selects, pairs and varies; this decides who is scored and when to stop."""

import random
from typing import Literal, Self

import numpy as np
from deap import algorithms, base, tools
from pydantic import Field, model_validator

import swarmfit
from swarmfit import Array, Optimizer, Scores, Search, require_memory
from swarmfit_deap.operators import Cost, Individual, Variation, roulette, values_of

MAX_POPULATION = 5_000  # DEAP's roulette takes time in the square of the population
# After so many generations with nothing new, every child mutates, then every child is random, and then the search ends.
IDLE_TO_MUTATE, IDLE_TO_REDRAW, IDLE_TO_END = 20, 25, 100
RETRIES = 3  # further mutations of a child that repeats a discrete candidate
MUTATION_RATES = {"redraw": 0.01, "gaussian": 0.3}


class GaOptions(swarmfit.Options):
    population: int = Field(30, ge=2, le=MAX_POPULATION)
    """The number of individuals."""
    generations: int | None = Field(None, ge=1)
    """Stop after this many generations, the random first one included, if the budget has not run out before."""
    selection: Literal["roulette", "tournament"] = "tournament"
    """How parents are picked: with odds that fall as the cost rises, or as the best of a few."""
    tournament_size: int = Field(3, ge=1, le=100)
    """How many individuals compete in a tournament."""
    crossover: Literal["layers", "blend"] = "blend"
    """Swap whole blocks, such as one layer's weights or biases, or draw each gene around the parents' two values."""
    crossover_rate: float = Field(0.9, ge=0, le=1)
    """The chance that a pair of parents is crossed."""
    mutation: Literal["redraw", "gaussian"] = "gaussian"
    """Draw a whole individual afresh, or add a normal step to some of its genes."""
    mutation_rate: float | None = Field(None, ge=0, le=1)
    """The chance that an individual mutates. By default 0.01 for "redraw" and 0.3 for "gaussian"."""
    gene_rate: float = Field(0.05, ge=0, le=1)
    """The chance that a Gaussian mutation moves each gene. It always moves at least one."""
    sigma: float = Field(0.1, gt=0, le=1)
    """The standard deviation of a Gaussian step, as a share of the gene's range."""
    elite: int = Field(1, ge=0)
    """How many of the fittest are carried over unchanged."""

    @model_validator(mode="after")
    def _room_for_children(self) -> Self:
        if self.elite >= self.population:
            raise ValueError(f"elite ({self.elite}) must be below population ({self.population}); lower it")
        return self


class Ga(Optimizer):
    Options = GaOptions
    options: GaOptions

    def __init__(self, search: Search, options: GaOptions) -> None:
        super().__init__(search, options)
        require_memory(
            48 * options.population * search.dimensions,
            f"A population of {options.population:,} in {search.dimensions:,} dimensions",
            "Lower optimizer.population.",
        )
        variation = Variation(search, self.rng, options.sigma, options.gene_rate)
        self.toolbox = base.Toolbox()
        self.toolbox.register("clone", Individual.clone)
        self.toolbox.register("mate", getattr(variation, options.crossover))
        self.mutate = getattr(variation, options.mutation)
        if options.selection == "roulette":
            self.toolbox.register("select", roulette)
        else:
            self.toolbox.register("select", tools.selTournament, tournsize=options.tournament_size)
        rate = options.mutation_rate
        self.mutation_rate = MUTATION_RATES[options.mutation] if rate is None else rate
        self.discrete = bool(search.levels.any())
        self.generation = 0
        self.population: list[Individual] = []
        self.unscored: list[list[Individual]] = []
        """For each point of the batch that is out, the individuals that are that candidate."""
        self.seen: dict[bytes, tuple[float, bool]] = {}
        """By key, the cost and feasibility of each starting point and each candidate with no real number in it."""

    def start_from(self, points: Array, scores: Scores) -> None:
        if not len(points):
            return
        succeeded = []
        results = zip(points.copy(), self._keys(points), scores.costs.tolist(), scores.feasible.tolist(), strict=True)
        for genes, key, cost, feasible in results:
            if key not in self.seen:
                self.seen[key] = cost, feasible
                if cost < np.inf:
                    succeeded.append(Individual(genes, Cost((cost,)), feasible, key))
        self.population = tools.selBest(succeeded, self.options.population)

    def ask(self) -> Array | None:
        for idle in range(IDLE_TO_END):
            if self.generation == self.options.generations:
                break
            if idle >= IDLE_TO_MUTATE and self.mutation_rate == 0:
                break
            parents = self.population
            self.population = self._next_generation(idle)
            self.generation += 1
            self.unscored = self._inherit_scores(parents)
            if self.unscored:
                return np.array([twins[0].genes for twins in self.unscored])
        return None

    def tell(self, points: Array, scores: Scores) -> None:
        has_real_numbers = np.any(self._used(points)[:, self.search.levels == 0], axis=1)
        results = zip(self.unscored, scores.costs.tolist(), scores.feasible.tolist(), has_real_numbers, strict=True)
        for twins, cost, feasible, real in results:
            for individual in twins:
                individual.fitness.values, individual.feasible = (cost,), feasible
            if not real:
                self.seen[twins[0].key] = cost, feasible

    def _next_generation(self, idle: int) -> list[Individual]:
        options = self.options
        if self.generation == 0:
            return self._topped_up(self.population)
        if all(individual.fitness.values[0] == np.inf for individual in self.population):
            return self._topped_up([])  # there is nothing to select for
        elite = tools.selBest(self.population, options.elite)
        if idle >= IDLE_TO_REDRAW:
            return self._topped_up(elite)
        parents = self.toolbox.select(self.population, options.population - options.elite)
        # Mutation comes after, since it is far cheaper to ask which genes count for all the children at once.
        children = algorithms.varAnd(parents, self.toolbox, options.crossover_rate, mutpb=0)
        rate = 1.0 if idle >= IDLE_TO_MUTATE else self.mutation_rate
        self._mutate([child for child in children if random.random() < rate])
        if self.discrete and self.options.mutation == "gaussian" and rate > 0:
            self._mutate_repeats(children)
        return elite + children

    def _topped_up(self, kept: list[Individual]) -> list[Individual]:
        genes = self.rng.random((self.options.population - len(kept), self.search.dimensions))
        return kept + [Individual(row, Cost()) for row in genes]

    def _mutate(self, children: list[Individual]) -> None:
        if not children:
            return
        for child, used in zip(children, self._used(_genes(children)), strict=True):
            child.genes = self.mutate(child.genes, used)
            del child.fitness.values

    def _mutate_repeats(self, children: list[Individual]) -> None:
        """On a discrete space, copies of the best candidate would otherwise soon fill the population."""
        for _ in range(RETRIES):
            keys = self._keys(_genes(children))
            children = [child for child, key in zip(children, keys, strict=True) if key in self.seen]
            if not children:
                break
            self._mutate(children)

    def _inherit_scores(self, parents: list[Individual]) -> list[list[Individual]]:
        """Gives a known candidate its score. Returns the new ones, with the individuals that are each."""
        changed = [child for child in self.population if not child.fitness.valid]
        if not changed:
            return []
        by_key = {parent.key: parent for parent in parents}
        new: dict[bytes, list[Individual]] = {}
        for child, key in zip(changed, self._keys(_genes(changed)), strict=True):
            child.key = key
            if key in by_key:
                child.fitness.wvalues, child.feasible = by_key[key].fitness.wvalues, by_key[key].feasible
            elif key in self.seen:
                cost, child.feasible = self.seen[key]
                child.fitness.values = (cost,)
            else:
                new.setdefault(key, []).append(child)
        return list(new.values())

    def _used(self, points: Array) -> Array:
        if not self.discrete:
            return np.ones(points.shape, bool)  # with no choice to make, all count
        return self.search.used(points)

    def _keys(self, points: Array) -> list[bytes]:
        """Equal for points that are the same candidate: they have the same value in each coordinate that counts."""
        if self.discrete:
            levels = self.search.levels
            values = np.where(levels > 0, values_of(points, levels), points)
            points = np.where(self.search.used(points), values, -1)
        return [point.tobytes() for point in points]


def _genes(individuals: list[Individual]) -> Array:
    return np.array([individual.genes for individual in individuals])
