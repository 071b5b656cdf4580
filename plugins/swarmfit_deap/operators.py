"""Individuals, and DEAP's operators applied to their genes.

DEAP's operators treat all genes alike and know no bounds. So each is handed only the genes that suit it, numbers or
choices, and the result is kept within [0, 1]. No operator writes into an array: clones share their genes.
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
    key: bytes = b""
    """Equal for two scored individuals that are the same candidate."""
    share: Share = Share((1.0,))  # noqa: RUF009

    def clone(self) -> "Individual":
        fitness = Cost()
        fitness.wvalues = self.fitness.wvalues
        return Individual(self.genes, fitness, self.feasible, self.key)


def roulette(population: list[Individual], count: int) -> list[Individual]:
    """A share is 1 / (1 + gap / median gap), where a gap is a cost less the least: neither units nor sign matter."""
    costs = -np.array([individual.fitness.wvalues[0] for individual in population])
    feasible = np.array([individual.feasible for individual in population])
    gaps = costs - costs.min()
    comparable = feasible if feasible.any() else np.isfinite(gaps)
    typical = gaps[comparable & (gaps > 0)]
    median_gap = np.median(typical) if len(typical) else 1
    shares = 1 / (1 + gaps / median_gap)
    for individual, share in zip(population, shares.tolist(), strict=True):
        individual.share = Share((share,))
    return tools.selRoulette(population, count, fit_attr="share")


class Variation:
    """Crossovers and mutations inside the unit cube."""

    def __init__(self, search: Search, rng: np.random.Generator, sigma: float, gene_rate: float) -> None:
        self.rng = rng
        self.gene_rate = gene_rate
        self.dimensions = search.dimensions
        self.levels = search.levels
        self.unordered = search.unordered.astype(bool)
        self.choices = np.flatnonzero(self.unordered)
        self.ordered = ~self.unordered
        self.movable = search.levels != 1
        # A step much shorter than one value of an integer option would never change it.
        self.steps = np.full(search.dimensions, sigma)
        discrete = search.levels > 0
        self.steps[discrete] = np.maximum(sigma, 1 / search.levels[discrete])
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
        first, second = a.genes.copy(), b.genes.copy()
        numbers = self.ordered & (first != second)  # blending a number with itself would change its last digit
        first[numbers], second[numbers] = tools.cxBlend(first[numbers].tolist(), second[numbers].tolist(), BLEND_REACH)
        if len(choices := self.choices):
            first[choices], second[choices] = tools.cxUniform(first[choices].tolist(), second[choices].tolist(), 0.5)
        a.genes, b.genes = _inside(first), _inside(second)
        return a, b

    def redraw(self, genes: Array, used: Array) -> Array:
        return self.rng.random(self.dimensions)

    def gaussian(self, genes: Array, used: Array) -> Array:
        """Of the genes that count, at least one takes a normal step, or another value if it is a choice."""
        candidates = np.flatnonzero(used & self.movable)
        if not len(candidates):
            return genes
        odds = self.rng.random(len(candidates))
        picked = candidates[odds <= max(self.gene_rate, odds.min())]
        numbers, choices = picked[self.ordered[picked]], picked[self.unordered[picked]]
        genes = genes.copy()
        if len(numbers):
            (genes[numbers],) = tools.mutGaussian(genes[numbers].tolist(), 0, self.steps[numbers].tolist(), indpb=1)
        if len(choices):
            levels = self.levels[choices]
            (shifts,) = tools.mutUniformInt([0] * len(choices), 1, (levels - 1).tolist(), indpb=1)
            genes[choices] = ((values_of(genes[choices], levels) + shifts) % levels + 0.5) / levels
        return _inside(genes)


def values_of(genes: Array, levels: Array) -> Array:
    """Which of its `levels` values each discrete gene stands for, from 0."""
    return np.minimum(np.floor(genes * levels), levels - 1)


def _inside(genes: Array) -> Array:
    return np.minimum(np.maximum(genes, 0), 1)  # np.clip costs three times as much on arrays this short
