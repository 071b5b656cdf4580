"""The final training of a candidate, and its scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarmfit.contracts.model import Fold, Rows
from swarmfit.graph.chain import Graph
from swarmfit.ops import Array, Clamp
from swarmfit.search.candidates import Pick
from swarmfit.search.evaluation import ModelEvaluator, backtracking
from swarmfit.training.metrics import score

SWEEP = 2**16


@dataclass(frozen=True, eq=False)
class Finished:
    pick: Pick
    graph: Graph
    history: Array | None
    scores: dict[str, dict[str, Any]]
    """On the training and validation rows."""
    residuals: Array | None
    """Its errors on validation rows."""


def train_graph(pick: Pick, fold: Fold) -> tuple[Graph, Array | None] | None:
    """The graph and the training curve, or None if the training failed."""
    family = pick.recipe.family
    trained = family.train([pick.candidate], fold)
    if not np.isfinite(family.predict(trained, fold.training.x[:1000], 1)).all():
        return None
    return family.graph(trained, 0), trained.history(0)


def turns_back(graph: Graph, evaluator: ModelEvaluator) -> bool:
    if not evaluator.objective.monotonic:
        return False
    clamp = graph.ops[0]
    assert isinstance(clamp, Clamp)
    return bool(backtracking(graph.predict(evaluator.sweep(clamp, SWEEP))[:, 0]) > 0)


def finish(pick: Pick, evaluator: ModelEvaluator, quick: bool = False) -> Finished | None:
    """None if the training failed. `quick` trains no longer than the search did."""
    visible, task, family = evaluator.visible, evaluator.visible.problem.task, pick.recipe.family
    fold = replace(evaluator.final, final=False) if quick else evaluator.final
    if not (outcome := train_graph(pick, fold)):
        return None
    graph, history = outcome
    fitted = graph.predict(fold.training.x, family.model.jobs)
    if not np.isfinite(fitted).all():
        return None
    scores = {"training": score(fitted, fold.training.y, task), "validation": {}}
    if not visible.folds:
        return Finished(pick, graph, history, scores, None)
    if fold.validation:
        predicted, y = graph.predict(fold.validation.x, family.model.jobs), fold.validation.y
    else:  # it has trained on every visible row, so its held-out error comes from siblings that have not
        rounds = evaluator.final_rounds
        if quick:
            rounds = [replace(each, fold=replace(each.fold, final=False)) for each in rounds]
        parts = [family.predict(family.train([pick.candidate], each.fold), each.judged.x, 1)[0] for each in rounds]
        predicted, y = np.vstack(parts), np.vstack([each.judged.y for each in rounds])
    if not np.isfinite(predicted).all():
        return None
    return Finished(pick, graph, history, scores | {"validation": score(predicted, y, task)}, predicted - y)


def test_scores(graph: Graph, test: Rows, task: str) -> dict[str, Any]:
    return score(graph.predict(test.x), test.y, task) if len(test) else {}
