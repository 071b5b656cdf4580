"""NSGA-II. It has a module to itself because pymoo's crowding distance is slow to import."""

from typing import Any

from pymoo.algorithms.moo.nsga2 import NSGA2

from swarmfit_pymoo.mixed import Mixed


class Nsga2(Mixed):
    def build(self) -> Any:
        return NSGA2(self.options.population, **self.operators)
