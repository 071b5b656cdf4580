"""The global-best swarm. pyswarms' star topology computes the velocities, the positions and the best."""

from math import sqrt
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import swarmfit
from swarmfit import Array, Optimizer, Scores, Search, require_memory
from swarmfit_pyswarms.library import CLAMP, CLIP, STAR, backend

MAX_POPULATION = 100_000
LOW_INERTIA, HIGH_INERTIA = 0.4, 0.9


class PsoOptions(swarmfit.Options):
    population: int = Field(40, ge=2, le=MAX_POPULATION)
    """The number of particles."""
    update: Literal["generation", "particle"] = "generation"
    """When the global best is updated. "particle" often needs fewer evaluations, but scores them one at a time."""
    inertia: Literal["damped", "constriction", "adaptive"] = "damped"
    """How the swarm settles: inertia that starts at 1 and is damped each generation; a constriction factor on the
    whole velocity; or that factor with an inertia from 0.4 for the best particle to 0.9 for those above the mean."""
    damping: float = Field(0.99, gt=0, le=1)
    """What damped inertia is multiplied by after each generation."""
    c1: float | None = Field(None, ge=0, le=100)
    """The pull towards a particle's own best. By default 1.5 with damped inertia, and otherwise 2.05."""
    c2: float | None = Field(None, ge=0, le=100)
    """The pull towards the global best. By default 2 with damped inertia, and otherwise 2.05."""
    max_velocity: float = Field(0.1, gt=0, le=1)
    """The longest step in each dimension, as a share of its range."""

    @property
    def pulls(self) -> tuple[float, float]:
        c1, c2 = (1.5, 2.0) if self.inertia == "damped" else (2.05, 2.05)
        if self.c1 is not None:
            c1 = self.c1
        if self.c2 is not None:
            c2 = self.c2
        return c1, c2

    @property
    def constriction(self) -> float:
        if self.inertia == "damped":
            return 1.0
        total = sum(self.pulls)
        return 2 / abs(2 - total - sqrt(total**2 - 4 * total))

    @model_validator(mode="after")
    def _constrictable(self) -> Self:
        if self.inertia != "damped" and sum(self.pulls) <= 4:
            raise ValueError(f'inertia = "{self.inertia}" needs c1 + c2 above 4; raise them, or leave both out')
        return self


class Pso(Optimizer):
    Options: ClassVar[type[swarmfit.Options]] = PsoOptions
    options: PsoOptions

    def __init__(self, search: Search, options: PsoOptions) -> None:
        super().__init__(search, options)
        size = options.population
        require_memory(
            80 * size * search.dimensions,
            f"A swarm of {size:,} particles in {search.dimensions:,} dimensions",
            "Lower optimizer.population.",
        )
        self.swarm = backend.Swarm(np.zeros((size, search.dimensions)), np.zeros((size, search.dimensions)))
        self.swarm.pbest_pos = self.swarm.position.copy()
        self.swarm.pbest_cost = np.full(size, np.inf)
        self.swarm.current_cost = np.full(size, np.inf)
        self.feasible = np.zeros(size, bool)
        self.placed = 0
        """How many particles have had a first position scored."""
        self.moves = 0
        self.turn = slice(0, size)
        """The particles of the batch that is out."""

    def start_from(self, points: Array, scores: Scores) -> None:
        best = np.argsort(scores.costs, kind="stable")[: self.options.population]
        best = best[np.isfinite(scores.costs[best])]
        if not len(best):
            return
        self.turn = slice(0, len(best))
        self.swarm.position[self.turn] = points[best]
        # At rest, the leader would stay where it is and be scored again.
        limit = self.options.max_velocity
        self.swarm.velocity[self.turn] = self.rng.uniform(-limit, limit, points[best].shape)
        self.tell(points[best], Scores(scores.objectives[best], scores.violations[best]))

    def ask(self) -> Array:
        size = self.options.population
        if self.placed < size:
            self.turn = slice(self.placed, size)
            self.swarm.position[self.turn] = backend.generate_swarm(size - self.placed, self.search.dimensions)
            self.swarm.pbest_pos[self.turn] = self.swarm.position[self.turn]
        else:
            first = self.moves % size
            count = 1 if self.options.update == "particle" else size
            self.turn = slice(first, first + count)
            self.swarm.position[self.turn], self.swarm.velocity[self.turn] = self.move()
            self.moves += count
        return self.swarm.position[self.turn].copy()

    def tell(self, points: Array, scores: Scores) -> None:
        swarm = self.swarm
        swarm.current_cost[self.turn], self.feasible[self.turn] = scores.costs, scores.feasible
        swarm.pbest_pos[self.turn], swarm.pbest_cost[self.turn] = backend.compute_pbest(self._movers())
        swarm.best_pos, swarm.best_cost = STAR.compute_gbest(swarm)
        if swarm.best_cost < np.inf:  # while every candidate has failed, there is nothing to fly towards
            self.placed = max(self.placed, self.turn.stop)

    def move(self) -> tuple[Array, Array]:
        """The next positions and velocities of the particles whose turn it is."""
        movers, options = self._movers(), self.options
        factor, (c1, c2) = options.constriction, options.pulls
        movers.options = {"w": factor * self._inertia(), "c1": factor * c1, "c2": factor * c2}
        movers.velocity = STAR.compute_velocity(movers, (-options.max_velocity, options.max_velocity), CLAMP)
        position = STAR.compute_position(movers, (0.0, 1.0), CLIP)
        # pyswarms' own "invert" strategy looks at the position after clipping, so it never reverses anything.
        clipped = position != movers.position + movers.velocity
        return position, np.where(clipped, -movers.velocity, movers.velocity)

    def _movers(self) -> Any:
        swarm, turn = self.swarm, self.turn
        return backend.Swarm(
            swarm.position[turn],
            swarm.velocity[turn],
            pbest_pos=swarm.pbest_pos[turn],
            pbest_cost=swarm.pbest_cost[turn],
            current_cost=swarm.current_cost[turn],
            best_pos=swarm.best_pos,
        )

    def _inertia(self) -> float | Array:
        if self.options.inertia == "damped":
            return self.options.damping ** (self.moves // self.options.population)
        if self.options.inertia == "constriction":
            return 1.0
        # One failed or infeasible particle would put every other far below the mean.
        costs = self.swarm.current_cost[self.feasible]
        if not len(costs):
            return HIGH_INERTIA
        least, mean = costs.min(), costs.mean()
        if mean <= least:
            return HIGH_INERTIA
        standing = (np.minimum(self.swarm.current_cost[self.turn, None], mean) - least) / (mean - least)
        return LOW_INERTIA + (HIGH_INERTIA - LOW_INERTIA) * standing
