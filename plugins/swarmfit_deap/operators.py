"""Individuals, and the operators that DEAP's toolbox applies to them.

DEAP's own blend and Gaussian operators leave the bounds, know nothing of choices and visit one gene at a time in
Python, so those two work on whole arrays here. No operator writes into an array: clones share their genes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from deap import base, tools

from swarmfit import Array, Search

BLEND_REACH = 0.5


class Cost(base.Fitness):  # type: ignore[misc]
    weights = (-1.0,)


class Share(NamedTuple):
    """A slice of the roulette wheel, which DEAP reads as it would a fitness to maximise."""

    values: tuple[float]


@dataclass(eq=False, slots=True)
class Individual:
    genes: Array
    fitness: Cost
    feasible: bool = False
    share: Share = Share((1.0,))  # noqa: RUF009

    def clone(self) -> "Individual":
        fitness = Cost()
        fitness.wvalues = self.fitness.wvalues
        return Individual(self.genes, fitness, self.feasible)


def roulette(population: list[Individual], count: int) -> list[Individual]:
    """A share is 1 / (1 + gap / median gap), where a gap is a cost less the least: neither units nor sign matter."""
    costs = -np.array([individual.fitness.wvalues[0] for individual in population])
    feasible = np.array([individual.feasible for individual in population])
    gaps = costs - costs.min()
    typical = gaps[(gaps > 0) & (feasible if feasible.any() else gaps < np.inf)]
    shares = 1 / (1 + gaps / (np.median(typical) if len(typical) else 1))
    for individual, share in zip(population, shares.tolist(), strict=True):
        individual.share = Share((share,))
    return tools.selRoulette(population, count, fit_attr="share")


class Variation:
    """Crossovers and mutations inside the unit cube."""

    def __init__(self, search: Search, rng: np.random.Generator, sigma: float, gene_rate: float) -> None:
        self.rng = rng
        self.gene_rate = gene_rate
        self.dimensions = search.dimensions
        self.unordered = search.unordered.astype(bool)
        self.choices = np.flatnonzero(self.unordered)
        # A step much shorter than one value of an integer option would never change it.
        self.steps = np.where(search.levels > 0, np.maximum(sigma, 1 / np.maximum(search.levels, 1)), sigma)
        self.blocks = len(search.blocks)
        self.block_of = np.empty(search.dimensions, int)
        for index, block in enumerate(search.blocks):
            self.block_of[block] = index

    def layers(self, a: Individual, b: Individual) -> tuple[Individual, Individual]:
        """Each block changes sides with even odds."""
        swaps, _ = tools.cxUniform([False] * self.blocks, [True] * self.blocks, 0.5)
        swapped = np.array(swaps)[self.block_of]
        a.genes, b.genes = np.where(swapped, b.genes, a.genes), np.where(swapped, a.genes, b.genes)
        return a, b

    def blend(self, a: Individual, b: Individual) -> tuple[Individual, Individual]:
        """Each gene moves a share of the way to the other parent's, from -0.5 to 1.5. A choice is kept or swapped."""
        share = self.rng.uniform(-BLEND_REACH, 1 + BLEND_REACH, self.dimensions)
        share[self.choices] = share[self.choices] > 0.5
        step = share * (b.genes - a.genes)
        a.genes, b.genes = _inside(a.genes + step), _inside(b.genes - step)
        return a, b

    def redraw(self, individual: Individual) -> tuple[Individual]:
        individual.genes = self.rng.random(self.dimensions)
        return (individual,)

    def gaussian(self, individual: Individual) -> tuple[Individual]:
        """At least one gene takes a normal step, or is drawn afresh if it is a choice."""
        odds = self.rng.random(self.dimensions)
        where = np.flatnonzero(odds <= max(self.gene_rate, odds.min()))
        genes = individual.genes.copy()
        stepped = _inside(genes[where] + self.steps[where] * self.rng.standard_normal(len(where)))
        genes[where] = np.where(self.unordered[where], self.rng.random(len(where)), stepped)
        individual.genes = genes
        return (individual,)


def _inside(genes: Array) -> Array:
    return np.minimum(np.maximum(genes, 0), 1)  # np.clip costs three times as much on arrays this short
