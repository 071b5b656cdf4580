"""Nested cross-validation: the whole search and choice, repeated without each outer fold and scored on it."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from swarmfit.data.dataset import Dataset
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host, Progress
from swarmfit.machine.arrays import Array
from swarmfit.search.loop import Loop
from swarmfit.training.baselines import baselines_of, constant_graph, constant_name
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import lower, turns_back
from swarmfit.training.front import preference
from swarmfit.training.searching import Journals


class Nesting:
    def __init__(self, dataset: Dataset, main: ModelEvaluator, host: Host) -> None:
        self.dataset, self.main, self.host = dataset, main, host
        self.positions = np.concatenate([fold.held for fold in dataset.outer])
        """Of the rows that score, fold after fold."""
        self.searched: list[tuple[ModelEvaluator, Loop]] = []

    def search(self, main: Loop, journals: Journals) -> None:
        """Each search gets as many evaluations as the main one had."""
        scenario, quiet, began = self.main.scenario, replace(self.host, callback=None), perf_counter()
        for number, fold in enumerate(self.dataset.outer, 1):
            evaluator = ModelEvaluator(scenario, fold.visible, self.main.brief, quiet)
            evaluator.sized_by = self.main if self.main.sizer.target else None
            loop = Loop(scenario.optimizer, scenario.seed, evaluator, quiet)
            loop.most_evaluations, loop.most_seconds = main.evaluations, None
            with journals(number) as journal:
                loop.run(journal)
            self.searched.append((evaluator, loop))
            seconds, total = perf_counter() - began, len(self.dataset.outer)
            left = seconds * (total / number - 1)
            self.host.told_to_stop(Progress(number, total, seconds, main.archive.best, left, "outer folds"))

    def predictions(self) -> Array | None:
        """Of each fold's own choice on its held-out rows. None if a fold has too few rows for any candidate."""
        return self._predicted([self._choice(evaluator, loop) for evaluator, loop in self.searched])

    def baseline_predictions(self) -> dict[str, Array | None]:
        graphs: dict[str, list[Graph | None]] = {}
        for evaluator, _ in self.searched:
            visible = evaluator.visible
            graphs.setdefault(constant_name(visible.problem.task), []).append(constant_graph(visible))
            for name, bound in baselines_of(evaluator.scenario, visible, self.host).items():
                lowered = lower(bound, evaluator.rounds.final)
                graphs.setdefault(name, []).append(lowered.graph if lowered else None)
        return {name: self._predicted(each) for name, each in graphs.items()}

    def _choice(self, evaluator: ModelEvaluator, loop: Loop) -> Graph | None:
        order = list(range(len(loop.archive.points)))
        if evaluator.objective.size:
            errors, sizes = loop.archive.objectives.T.tolist()
            order = preference(errors, sizes, evaluator.objective)
        graphs = []
        for bound in evaluator.candidates.decode(loop.archive.points[order]):
            if lowered := bound and lower(bound, evaluator.rounds.final):
                if not turns_back(lowered.graph, evaluator):
                    return lowered.graph
                graphs.append(lowered.graph)
        return next(iter(graphs), None)

    def _predicted(self, graphs: list[Graph | None]) -> Array | None:
        x, parts = self.dataset.visible.problem.rows.x, []
        for graph, fold in zip(graphs, self.dataset.outer, strict=False):
            if graph:
                parts.append(graph.predict(x[fold.held]))
        return np.vstack(parts) if len(parts) == len(self.dataset.outer) else None
