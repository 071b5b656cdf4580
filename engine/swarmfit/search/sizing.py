"""The size of a graph, and the error that a target's arithmetic adds to it."""

from dataclasses import replace
from typing import Any

import numpy as np

from swarmfit.contracts.errors import DeployError, InputError
from swarmfit.contracts.target import Brief, Deployment, Estimate, Target
from swarmfit.contracts.validation import validate
from swarmfit.graph.chain import Graph
from swarmfit.host.registry import Registry, blame
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Objective, Scenario, Use


def open_target(section: Use, brief: Brief, registry: Registry) -> Target:
    kind: Any = registry.load("target", section.use, "deploy.use")
    with blame("target", section.use):
        target: Target = kind(validate(kind.Options, section.options, "deploy", ["use"]))
        target.check(brief.problem)
    return target


def require_operators(target: Target, name: str, graph: Graph) -> None:
    if lacking := {op.name for op in graph.ops} - target.operators:
        raise DeployError(f"The target {name!r} lacks the operator {min(lacking)!r}. Use another model or target.")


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


def informed(brief: Brief, objective: Objective, residuals: Array | None) -> Brief:
    """The brief for a model with these held-out errors (rows x outputs)."""
    if residuals is None or not len(residuals):
        return brief
    allowed = None
    if objective.limit and objective.metric == "max_error" and (slack := objective.limit - np.abs(residuals).max()) > 0:
        allowed = float(min(slack, objective.limit * max(objective.margin, 0.05)))
    return replace(brief, error=np.sqrt(np.square(residuals).mean(0)), allowed_deviation=allowed)


def size_of(costs: Estimate | Deployment, size: str | None) -> float | None:
    if size == "instructions":
        return costs.instructions if isinstance(costs, Estimate) else costs.instructions_max
    return costs.ram_bytes if size == "ram" else costs.flash_bytes
