"""The size of a graph, estimated or built, and the error that a target's arithmetic adds to it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from swarmfit.contracts.errors import DeployError, InputError
from swarmfit.contracts.target import Brief, Deployment, Estimate
from swarmfit.graph.chain import Graph
from swarmfit.host.blame import blame
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Scenario, Use
from swarmfit.training.targets import open_target, suited


def sized_on(scenario: Scenario) -> Use | None:
    """The target whose costs are the size, if they are."""
    objective = scenario.objective
    if objective.size in (None, "parameters"):
        return None
    named = [section for section in scenario.deploy if objective.target in (None, section.use)]
    if not named and not objective.target:
        raise InputError(
            f"objective.size: {objective.size} is counted on a target. Add objective.target or [[deploy]]."
        )
    return named[0] if named else Use(use=str(objective.target))


def size_of(costs: Estimate | Deployment, size: str | None) -> float | None:
    if size == "instructions":
        return costs.instructions if isinstance(costs, Estimate) else costs.instructions_max
    return costs.ram_bytes if size == "ram" else costs.flash_bytes


class Sizer:
    """Counts parameters, or asks the target on which the scenario counts size."""

    def __init__(self, scenario: Scenario, brief: Brief, registry: Registry) -> None:
        self.size, section = scenario.objective.size, sized_on(scenario)
        self.name = section.use if section else ""
        self.target = open_target(section, brief.problem, registry) if section else None

    def estimate(self, graph: Graph, brief: Brief, x: Array) -> tuple[float, Array | float]:
        """Its size, infinite if it cannot be built, and what the target's arithmetic adds to its outputs for `x`."""
        if not self.target:
            return graph.parameters, 0
        try:
            with blame("target", self.name):
                estimate = self.target.estimate(suited(graph, self.target, self.name), brief)
                return size_of(estimate, self.size) or 0, estimate.predict(x) - graph.predict(x)
        except DeployError:
            return np.inf, 0

    def measure(self, graph: Graph, brief: Brief) -> float | None:
        """Its size as built, if the target gives one. Raises `DeployError` if it does not build or verify."""
        if not self.target:
            return graph.parameters
        with TemporaryDirectory(prefix="swarmfit-") as folder, blame("target", self.name):
            graph = suited(graph, self.target, self.name)
            if self.size == "flash" and (flash := self.target.weigh(graph, brief, Path(folder))):
                return flash
            built = self.target.deploy(graph, brief, Path(folder))
        if not built.verified:
            raise DeployError(" ".join(built.notes))
        return size_of(built, self.size)
