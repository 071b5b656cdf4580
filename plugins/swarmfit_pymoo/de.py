"""Differential evolution."""

from typing import Any, Literal

from pydantic import Field
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import FitnessSurvival

import swarmfit
from swarmfit_pymoo.adapter import MAX_POPULATION, Adapter


class DeOptions(swarmfit.Options):
    population: int = Field(40, ge=5, le=MAX_POPULATION)
    """The number of individuals."""
    base: Literal["best", "rand"] = "best"
    """The individual that a scaled difference of two others is added to: the best, or a random one."""
    weight: float = Field(0.5, gt=0, le=2)
    """What that difference is multiplied by, usually called F."""
    crossover_rate: float = Field(0.7, ge=0, le=1)
    """The chance that each coordinate comes from the mutant, usually called CR."""


class De(Adapter):
    Options = DeOptions
    options: DeOptions

    def build(self) -> Any:
        options = self.options
        return DE(options.population, variant=f"DE/{options.base}/1/bin", F=options.weight, CR=options.crossover_rate)

    def best(self, individuals: Any, count: int) -> Any:
        return FitnessSurvival().do(self.problem, individuals, n_survive=count)
