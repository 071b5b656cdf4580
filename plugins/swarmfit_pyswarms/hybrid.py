"""The hybrid swarm: after its move, a particle may cross with another and may mutate."""

import numpy as np
from pydantic import Field

from swarmfit import Array
from swarmfit_pyswarms.pso import MAX_POPULATION, Pso, PsoOptions


class HybridOptions(PsoOptions):
    population: int = Field(15, ge=2, le=MAX_POPULATION)
    """The number of particles."""
    crossover_rate: float = Field(0.2, ge=0, le=1)
    """The chance that a particle moves to a point between its own best and the best of a fitter-than-usual mate."""
    mutation_rate: float = Field(0.1, ge=0, le=1)
    """The chance that one of a particle's coordinates is drawn afresh."""


class HybridPso(Pso):
    Options = HybridOptions
    options: HybridOptions

    def move(self) -> tuple[Array, Array]:
        position, velocity = super().move()
        crossing, mutating = self.rng.random((2, len(position)))
        children = np.flatnonzero(crossing < self.options.crossover_rate)
        if len(children):
            position[children], velocity[children] = self._cross(self.turn.start + children)
        mutants = np.flatnonzero(mutating < self.options.mutation_rate)
        if len(mutants):
            coordinates = self.rng.integers(self.search.dimensions, size=len(mutants))
            position[mutants, coordinates] = self.rng.random(len(mutants))
        return position, velocity

    def _cross(self, parents: Array) -> tuple[Array, Array]:
        """Each parent mates with the better of two other particles."""
        swarm, size = self.swarm, self.options.population
        first, second = (parents + self.rng.integers(1, size, (2, len(parents)))) % size
        mates = np.where(swarm.pbest_cost[first] <= swarm.pbest_cost[second], first, second)
        share = self.rng.random((len(parents), self.search.dimensions))
        share = np.where(self.search.unordered, share.round(), share)  # nothing lies between two choices
        position = share * swarm.pbest_pos[parents] + (1 - share) * swarm.pbest_pos[mates]
        return position, share * swarm.velocity[parents] + (1 - share) * swarm.velocity[mates]
