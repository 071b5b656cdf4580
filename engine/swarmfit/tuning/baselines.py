"""The simple models that every result is shown beside."""

from contextlib import suppress
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.data.dataset import Dataset
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host
from swarmfit.ops import Dense
from swarmfit.scenario.schema import FAR, Scenario
from swarmfit.search.candidates import Candidates, Pick
from swarmfit.training.metrics import score

LINEAR_FEATURES = 1000  # beyond this a linear model is no longer a quick aside


def baseline_picks(scenario: Scenario, dataset: Dataset, host: Host) -> dict[str, Pick]:
    """The scenario's baselines by name, and a linear model where one applies."""
    problem = dataset.visible.problem

    def pick(table: dict[str, Any]) -> Pick:
        return Candidates(table, problem, scenario.seed, host, "baseline").unsearched()

    picks = {each.name or each.use: pick({"use": each.use} | each.options) for each in scenario.baseline}
    named = {each.use for each in scenario.baseline}
    if "linear" not in named and len(problem.input_shape) == 1 and problem.input_shape[0] <= LINEAR_FEATURES:
        with suppress(InputError):
            picks = {"linear": pick({"use": "linear", "extrapolate": FAR})} | picks
    return picks


def constant(dataset: Dataset) -> tuple[str, Graph, dict[str, Any]]:
    """The model that ignores its inputs: its name, graph and validation scores."""
    problem, folds = dataset.visible.problem, dataset.visible.folds
    y = problem.rows.y
    graph = Graph(problem.input_shape, (Dense(np.zeros((problem.outputs, problem.rows.x[0].size)), y.mean(0)),))
    validation = {}
    if folds:
        predicted = np.vstack([np.tile(y[train].mean(0), (len(held), 1)) for train, held in folds])
        validation = score(predicted, np.vstack([y[held] for _, held in folds]), problem.task)
    return "mean" if problem.task == "regression" else "majority class", graph, validation
