"""The simple models that every result is shown beside."""

from contextlib import suppress
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.data.dataset import Visible
from swarmfit.graph.chain import Graph
from swarmfit.graph.layers import Dense
from swarmfit.host.job import Host
from swarmfit.scenario.schema import FAR, Scenario
from swarmfit.training.candidates import BoundCandidate, Candidates
from swarmfit.training.scoring import Scorecard, Scorer

MOST_FEATURES = 1000  # beyond this the standing baseline is no longer a quick aside


def baselines_of(scenario: Scenario, visible: Visible, host: Host) -> dict[str, BoundCandidate]:
    """The scenario's baselines by name, and for columns the model whose plugin offers it as the standing one."""

    def unsearched(table: dict[str, Any]) -> BoundCandidate:
        return Candidates(table, visible, scenario.seed, host, "baseline").unsearched()

    found = {each.name or each.use: unsearched({"use": each.use} | each.options) for each in scenario.baseline}
    standing, shape = host.registry.in_role("model", "baseline"), visible.problem.input_shape
    named = {each.use for each in scenario.baseline}
    if standing and standing not in named and len(shape) == 1 and shape[0] <= MOST_FEATURES:
        with suppress(InputError):
            found = {standing: unsearched({"use": standing, "extrapolate": FAR})} | found
    return found


def constant_name(task: str) -> str:
    return "mean" if task == "regression" else "majority class"


def constant_graph(visible: Visible) -> Graph:
    """The model that ignores its inputs."""
    problem = visible.problem
    weight = np.zeros((problem.outputs, problem.rows.x[0].size))
    return Graph(problem.input_shape, (Dense(weight, problem.rows.y.mean(0)),))


def constant_validation(visible: Visible, scorer: Scorer) -> Scorecard:
    if not visible.folds:
        return {}
    y = visible.problem.rows.y
    predicted = np.vstack([np.tile(y[part.training].mean(0), (len(part.held), 1)) for part in visible.folds])
    return scorer(predicted, np.vstack([y[part.held] for part in visible.folds]))
