"""Takes a scenario from its search to a delivered model and the result that describes it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarmfit.contracts.errors import SwarmfitError
from swarmfit.contracts.model import Problem
from swarmfit.contracts.target import Brief
from swarmfit.data.dataset import Dataset
from swarmfit.data.encoding import Encoding
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host
from swarmfit.machine.threads import one_blas_thread
from swarmfit.scenario.schema import Scenario
from swarmfit.search.evaluation import ModelEvaluator
from swarmfit.search.function import FunctionEvaluator
from swarmfit.search.journal import Journal
from swarmfit.search.loop import Loop
from swarmfit.search.sizing import open_target
from swarmfit.tuning.baselines import baseline_picks, constant
from swarmfit.tuning.chances import forecasts
from swarmfit.tuning.finishing import Finished, finish, test_scores, turns_back
from swarmfit.tuning.front import Point, build_front, preference
from swarmfit.tuning.limits import unmet
from swarmfit.tuning.refitting import refit


@dataclass(eq=False)
class Delivery:
    result: dict[str, Any]
    finished: Finished | None = None
    """The model that the scores describe. None for a plain function."""
    refitted: Graph | None = None
    """The same choice trained on all rows, which is then the one delivered."""
    front: list[Point] = field(default_factory=list)
    baselines: dict[str, Graph] = field(default_factory=dict)


def brief_of(scenario: Scenario, encoding: Encoding, problem: Problem) -> Brief:
    notice = scenario.data.notice if scenario.data else ""
    return Brief(scenario.name, encoding.input_names, encoding.output_names, problem, notice=notice)


class Tuner:
    """Building one checks the whole scenario against its plugins and rows; nothing is trained before `search`."""

    def __init__(self, scenario: Scenario, dataset: Dataset | None, host: Host) -> None:
        self.scenario, self.dataset, self.host = scenario, dataset, host
        self.evaluator: ModelEvaluator | FunctionEvaluator
        if dataset:
            brief = brief_of(scenario, dataset.encoding, dataset.visible.problem)
            self.evaluator = ModelEvaluator(scenario, dataset.visible, brief, host)
            self.baselines = baseline_picks(scenario, dataset, host)
            for section in scenario.deploy:
                open_target(section, brief, host.registry)
        else:
            assert scenario.function
            self.evaluator = FunctionEvaluator(scenario.function, host.registry)
        self.loop = Loop(scenario, self.evaluator, host)

    def search(self, journal: Journal | None = None) -> None:
        cluster: AbstractContextManager[Any] = nullcontext()
        if self.host.scheduler:
            from swarmfit.search.cluster import spread

            cluster = spread(self.scenario, self.evaluator, self.host)
        with one_blas_thread(), cluster as remote:
            self.loop.run(journal, remote)

    def deliver(self, quick: bool = False, extras: bool = True) -> Delivery:
        """`quick` is for an interrupted run. Without `extras` there are no baselines, and sizes are not measured."""
        loop, archive = self.loop, self.loop.archive
        if not len(archive.points):
            fix = "Lower the learning rate, narrow the searched ranges, or use a model with fewer parameters."
            why = fix if self.dataset else "The function must return finite numbers, and never did."
            raise SwarmfitError(f"All {loop.evaluations:,} candidates failed. {why}")
        result = {
            "name": self.scenario.name,
            "seed": self.scenario.seed,
            "optimizer": {"use": loop.budget.use} | loop.options.model_dump(mode="json"),
            "evaluations": loop.evaluations,
            "failed": loop.failed,
            "stopped": loop.stopped,
            "seconds": loop.seconds,
            "work": loop.work,
            "best": archive.best,
            "convergence": loop.convergence,
            "front": [],
            "deploy": [],
            "problems": [] if archive.best is not None else ["No candidate met the constraints; this is the nearest."],
        }
        if isinstance(self.evaluator, FunctionEvaluator):
            x, values = self.evaluator.decode(archive.points).tolist(), archive.objectives.tolist()
            solutions = [{"x": at, "objectives": found} for at, found in zip(x, values, strict=True)]
            return Delivery(result | solutions[0] | {"front": solutions if self.evaluator.objectives > 1 else []})
        with one_blas_thread():
            return self._deliver_model(result, self.evaluator, quick, extras and not quick)

    def _deliver_model(self, result: dict[str, Any], evaluator: ModelEvaluator, quick: bool, extras: bool) -> Delivery:
        objective, dataset = self.scenario.objective, self.dataset
        assert dataset
        front = build_front(self.loop.archive, evaluator, self.host, extras) if objective.size and not quick else []
        errors, sizes = [point.error for point in front], [point.size for point in front]
        chosen = front[preference(errors, sizes, objective)[0]] if front else None
        finished = chosen.finished if chosen else self._leader(evaluator, quick, result["problems"])
        delivery = Delivery(result | describe(finished, dataset, evaluator), finished, front=front)
        result = delivery.result
        result["front"] = [
            {"point": number, "error": point.error, "size": round(point.size), "chosen": point is chosen}
            | {"model": point.finished.pick.recipe.table, "parameters": point.finished.graph.parameters}
            for number, point in enumerate(front, 1)
        ]
        if not quick:
            result["problems"] += unmet(
                objective, evaluator.metric, (chosen.error, chosen.size) if chosen else None, result["scores"]
            )
        if extras:
            self._add_baselines(delivery, dataset, evaluator)
        if self.scenario.split.refit == "all" and len(dataset.test) and not quick:
            delivery.refitted = refit(finished, dataset.test, evaluator, chosen.size if chosen else None)
            result["refit"] = "done" if delivery.refitted else "rejected"
            result["model"]["parameters"] = (delivery.refitted or finished.graph).parameters
        result |= forecasts(self.scenario, dataset, finished.graph, delivery.refitted or finished.graph)
        return delivery

    def _leader(self, evaluator: ModelEvaluator, quick: bool, problems: list[str]) -> Finished:
        bent = None
        for pick in evaluator.candidates.decode(self.loop.archive.points):
            if finished := pick and finish(pick, evaluator, quick):
                if not turns_back(finished.graph, evaluator):
                    return finished
                bent = bent or finished
        if not bent:
            raise SwarmfitError("The best candidates all diverged in their final training. Lower final_epochs.")
        problems.append("The curve is not monotonic. Try a smaller model or more evaluations.")
        return bent

    def _add_baselines(self, delivery: Delivery, dataset: Dataset, evaluator: ModelEvaluator) -> None:
        def add(name: str, graph: Graph, validation: dict[str, Any], history: Any = None) -> None:
            delivery.baselines[name] = graph
            scores = {"validation": validation, "test": test_scores(graph, dataset.test, dataset.encoding.task)}
            delivery.result["baselines"].append({"name": name, "scores": scores, "history": _curve(history)})

        add(*constant(dataset))
        for name, pick in self.baselines.items():
            if finished := finish(pick, evaluator):
                add(name, finished.graph, finished.scores["validation"], finished.history)


def describe(finished: Finished, dataset: Dataset, evaluator: ModelEvaluator) -> dict[str, Any]:
    """The part of a result that is about the model. This is where the test rows score it."""
    encoding, visible, recipe = dataset.encoding, dataset.visible, finished.pick.recipe
    held = 0 if visible.crossed or not visible.folds else len(visible.folds[0][1])
    training = len(visible.folds[0][0]) if held else len(visible.problem.rows)
    return {
        "model": {"use": recipe.family.name, "parameters": finished.graph.parameters, "options": recipe.table},
        "objective": evaluator.objective.model_dump(mode="json") | {"metric": evaluator.metric},
        "data": {
            "task": encoding.task,
            "inputs": [each.name for each in encoding.inputs],
            "predict": [each.name for each in encoding.answers],
            "classes": list(encoding.classes),
            "rows": {"training": training, "validation": held, "test": len(dataset.test)},
            "folds": len(visible.folds) if visible.crossed else 0,
            "test_rows_outside": int(finished.graph.outside(dataset.test.x).sum()),
            "notes": dataset.notes,
            "notice": evaluator.brief.notice,
        },
        "scores": finished.scores | {"test": test_scores(finished.graph, dataset.test, encoding.task)},
        "history": _curve(finished.history),
        "baselines": [],
    }


def _curve(history: Any) -> list[tuple[int, float]]:
    """Up to 400 epochs and their losses."""
    if history is None or not len(history):
        return []
    epochs = np.unique(np.geomspace(1, len(history), 400).round().astype(int))
    return [(int(epoch), float(history[epoch - 1])) for epoch in epochs if np.isfinite(history[epoch - 1])]
