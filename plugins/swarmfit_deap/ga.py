"""The generation loop. DEAP selects, pairs and varies; this decides who is scored and when to stop."""

from typing import Literal, Self

import numpy as np
from deap import algorithms, base, tools
from pydantic import Field, model_validator

import swarmfit
from swarmfit import Array, Optimizer, Scores, Search, require_memory
from swarmfit_deap.operators import Cost, Individual, Variation, roulette

MAX_POPULATION = 5_000  # DEAP's roulette takes time in the square of the population
MAX_IDLE_GENERATIONS = 20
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
        self.toolbox.register("mutate", getattr(variation, options.mutation))
        if options.selection == "roulette":
            self.toolbox.register("select", roulette)
        else:
            self.toolbox.register("select", tools.selTournament, tournsize=options.tournament_size)
        rate = options.mutation_rate
        self.mutation_rate = MUTATION_RATES[options.mutation] if rate is None else rate
        self.generation = 0
        self.population: list[Individual] = []
        self.unscored: list[list[Individual]] = []
        """For each point of the batch that is out, the individuals that have those genes."""

    def ask(self) -> Array | None:
        idle = 0
        while self.generation != self.options.generations:
            converged = idle >= MAX_IDLE_GENERATIONS
            if converged and self.mutation_rate == 0:
                break
            parents = self.population
            # Rather than wait for a rare mutation, a population that has stopped changing gets one for certain.
            self.population = self._breed(1.0 if converged else self.mutation_rate)
            self.generation += 1
            self.unscored = self._inherit_scores(parents)
            if self.unscored:
                return np.array([twins[0].genes for twins in self.unscored])
            idle += 1
        return None

    def tell(self, points: Array, scores: Scores) -> None:
        for twins, cost, feasible in zip(self.unscored, scores.costs.tolist(), scores.feasible.tolist(), strict=True):
            for individual in twins:
                individual.fitness.values, individual.feasible = (cost,), feasible

    def _breed(self, mutation_rate: float) -> list[Individual]:
        options = self.options
        if all(individual.fitness.values[0] == np.inf for individual in self.population):
            # At the start, and for as long as every candidate has failed, there is nothing to select for.
            genes = self.rng.random((options.population, self.search.dimensions))
            return [Individual(row, Cost()) for row in genes]
        parents = self.toolbox.select(self.population, options.population - options.elite)
        children = algorithms.varAnd(parents, self.toolbox, options.crossover_rate, mutation_rate)
        return tools.selBest(self.population, options.elite) + children

    def _inherit_scores(self, parents: list[Individual]) -> list[list[Individual]]:
        """Crossing alike parents changes nothing, so only new genes are left to be scored, each once."""
        known = {parent.genes.tobytes(): parent for parent in parents}
        new: dict[bytes, list[Individual]] = {}
        for child in self.population:
            if child.fitness.valid:
                continue
            if twin := known.get(genes := child.genes.tobytes()):
                child.fitness.wvalues, child.feasible = twin.fitness.wvalues, twin.feasible
            else:
                new.setdefault(genes, []).append(child)
        return list(new.values())
