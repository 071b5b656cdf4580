"""`train`: a search on rows that are numbers already, with nothing checked or written. Estimators build on it."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from swarmfit.contracts.metric import class_of
from swarmfit.contracts.model import Problem
from swarmfit.contracts.options import Options
from swarmfit.data.dataset import Dataset, Visible
from swarmfit.data.encoding import Encoding, Field
from swarmfit.data.grouping import Grouping
from swarmfit.data.split import divide
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host, HostOptions
from swarmfit.host.registry import Registry
from swarmfit.scenario.files import parse_scenario
from swarmfit.training.delivering import ModelSearcher
from swarmfit.training.result import Result


def train(
    scenario: Mapping[str, Any], problem: Problem, classes: Sequence[str] = (), **host_options: Unpack[HostOptions]
) -> tuple[Graph, Result]:
    """`scenario` has no `[data]`. There are no test rows and no baselines. `classes` are the labels."""
    rows, split = problem.rows, dict(scenario.get("split", {})) | {"test": 0}
    parsed = parse_scenario(dict(scenario) | {"data": {}, "split": split})
    folds, crossed = [], False
    if parsed.objective.on == "validation":
        grouping = Grouping(np.arange(len(rows)), classes=class_of(rows.y) if classes else None)
        sides = divide(grouping, parsed.split, parsed.seed, {}, validate=True)
        folds, crossed = sides.folds, sides.crossed
    answer = Field("y", categories=tuple(classes)) if classes else Field("y", rows.y.shape[1:])
    encoding = Encoding((Field("x", problem.input_shape),), (answer,))
    dataset = Dataset(encoding, Visible(problem, folds, crossed, calibration=False), rows.take(np.arange(0)))
    searcher = ModelSearcher(parsed, dataset, Host.of(host_options))
    searcher.search()
    delivery = searcher.deliver(extras=False)
    assert delivery.finalist
    return delivery.finalist.graph, delivery.result


def options_of(kind: str, name: str) -> type[Options]:
    """The options of an installed plugin, such as the "optimizer" of some name."""
    return Registry().load(kind, name).Options
