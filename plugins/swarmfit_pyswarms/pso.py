"""The global-best swarm. pyswarms computes velocities, positions and personal bests."""

from math import sqrt
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import swarmfit
from swarmfit import Array, Optimizer, Scores, Search, require_memory
from swarmfit_pyswarms.library import backend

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
        return c1 if self.c1 is None else self.c1, c2 if self.c2 is None else self.c2

    @property
    def constriction(self) -> float:
        total = sum(self.pulls)
        return 1.0 if self.inertia == "damped" else 2 / abs(2 - total - sqrt(total**2 - 4 * total))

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
        self.clamp = backend.VelocityHandler("unmodified")
        self.clip = backend.BoundaryHandler("nearest")
        self.moves = 0
        self.turn = slice(0, size)
        """The particles of the batch that is out."""

    def ask(self) -> Array:
        if self.swarm.best_cost == np.inf:
            # At the start, and for as long as every candidate has failed, there is nothing to fly towards.
            self.swarm.position = backend.generate_swarm(*self.swarm.position.shape)
            self.swarm.pbest_pos = self.swarm.position.copy()
        else:
            first = self.moves % self.options.population
            count = 1 if self.options.update == "particle" else self.options.population
            self.turn = slice(first, first + count)
            self.swarm.position[self.turn], self.swarm.velocity[self.turn] = self.move()
            self.moves += count
        return self.swarm.position[self.turn].copy()

    def tell(self, points: Array, scores: Scores) -> None:
        swarm = self.swarm
        swarm.current_cost[self.turn], self.feasible[self.turn] = scores.costs, scores.feasible
        swarm.pbest_pos[self.turn], swarm.pbest_cost[self.turn] = backend.compute_pbest(self._movers())
        leader = swarm.pbest_cost.argmin()
        if swarm.pbest_cost[leader] < swarm.best_cost:
            swarm.best_pos, swarm.best_cost = swarm.pbest_pos[leader].copy(), float(swarm.pbest_cost[leader])

    def move(self) -> tuple[Array, Array]:
        """The next positions and velocities of the particles whose turn it is."""
        movers, options = self._movers(), self.options
        factor, (c1, c2) = options.constriction, options.pulls
        movers.options = {"w": factor * self._inertia(), "c1": factor * c1, "c2": factor * c2}
        movers.velocity = backend.compute_velocity(movers, (-options.max_velocity, options.max_velocity), self.clamp)
        position = backend.compute_position(movers, (0.0, 1.0), self.clip)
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
        if not len(costs) or (mean := costs.mean()) <= (least := costs.min()):
            return HIGH_INERTIA
        standing = (np.minimum(self.swarm.current_cost[self.turn, None], mean) - least) / (mean - least)
        return LOW_INERTIA + (HIGH_INERTIA - LOW_INERTIA) * standing
