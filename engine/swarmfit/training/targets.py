"""Opens a scenario's targets, and gives each a graph in the operators that it supports."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from swarmfit.contracts.errors import DeployError
from swarmfit.contracts.model import Fold, Problem
from swarmfit.contracts.target import Brief, Target
from swarmfit.contracts.validation import validate
from swarmfit.data.encoding import Encoding
from swarmfit.graph.chain import Graph
from swarmfit.host.blame import blame
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Objective, Scenario, Use
from swarmfit.training.candidates import Candidates

PROBE_ROWS, PROBE_EFFORT = 200, 1e-3
LEAST_DEVIATION = 0.05
"""Of the limit: what a target's arithmetic may use of it where the objective has no margin."""


def open_target(section: Use, problem: Problem, registry: Registry) -> Target:
    kind: Any = registry.load("target", section.use, "deploy.use")
    with blame("target", section.use):
        target: Target = kind(validate(kind.Options, section.options, "deploy", ["use"]))
        target.check(problem)
    return target


def brief_of(scenario: Scenario, encoding: Encoding, problem: Problem) -> Brief:
    notice = scenario.data.notice if scenario.data else ""
    return Brief(scenario.name, encoding.input_names, encoding.output_names, problem, notice=notice)


def informed(brief: Brief, objective: Objective, residuals: Array | None, error: float) -> Brief:
    """The brief for a model with these held-out residuals (rows x outputs), and this `error` as it was judged."""
    if residuals is None or not len(residuals):
        return brief
    allowed = None
    if (limit := objective.largest_error) and error < limit:
        allowed = float(min(limit - error, limit * max(objective.margin, LEAST_DEVIATION)))
    return replace(brief, error=np.sqrt(np.square(residuals).mean(0)), allowed_deviation=allowed)


def suited(graph: Graph, target: Target, name: str) -> Graph:
    """The same function where the target can deploy that, or else a curve that saturates at the ends of its rows."""
    if target.lacks(graph):
        graph = graph.expanded(target.operators)
    if "tangents" in target.lacks(graph):
        graph = graph.without_tangents()
    if lacking := target.lacks(graph):
        raise DeployError(f"The target {name!r} lacks the operator {min(lacking)!r}. Use another model or target.")
    return graph


def refusals(candidates: Candidates, targets: Iterable[tuple[str, Target]]) -> Iterator[str]:
    """Why a target cannot take one of these models. A hasty training of each shows its operators."""
    targets, rows = list(targets), candidates.variants.visible.problem.rows
    fold = Fold(rows.take(np.arange(0, len(rows), -(-len(rows) // PROBE_ROWS))), effort=PROBE_EFFORT)
    for model, variant in {each.model: each for each in reversed(candidates.extremes) if targets}.items():
        trained = model.train([candidates.plain(variant).candidate], fold)
        if not np.isfinite(model.predict(trained, fold.training.x[:1], 1)).all():
            continue
        for name, target in targets:
            try:
                suited(model.graph(trained, 0), target, name)
            except DeployError as refusal:
                yield f"model.use = {model.name!r}: {refusal}"
