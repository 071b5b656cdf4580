"""The final training of a candidate, and its scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmfit.contracts.model import Explanation, Fold
from swarmfit.contracts.target import Brief
from swarmfit.graph.chain import Graph
from swarmfit.machine.arrays import Array
from swarmfit.training.candidates import BoundCandidate
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.scoring import Scorecard
from swarmfit.training.targets import informed

SWEEP = 2**14


class Lowered(NamedTuple):
    """What one final training gives."""

    graph: Graph
    history: Array | None
    explanation: Explanation | None


@dataclass(frozen=True, eq=False)
class Finalist:
    """A candidate that was trained for delivery."""

    bound: BoundCandidate
    lowered: Lowered
    training: Scorecard
    validation: Scorecard
    error: float
    """As the search judges it."""
    residuals: Array | None = None
    """Its errors on the rows that were held out, fold after fold."""
    size: float | None = None
    """Where size counts."""

    @property
    def graph(self) -> Graph:
        return self.lowered.graph

    def brief(self, evaluator: ModelEvaluator) -> Brief:
        return informed(evaluator.brief, evaluator.objective, self.residuals, self.error)


def lower(bound: BoundCandidate, fold: Fold) -> Lowered | None:
    """None if the training failed."""
    model = bound.variant.model
    trained = model.train([bound.candidate], fold)
    if not np.isfinite(model.predict(trained, fold.training.x[:1000], 1)).all():
        return None
    if not fold.final:
        return Lowered(model.graph(trained, 0), None, None)
    return Lowered(model.graph(trained, 0), trained.history(0), model.explanation(trained, 0))


def turns_back(graph: Graph, evaluator: ModelEvaluator) -> bool:
    if not evaluator.objective.monotonic:
        return False
    assert graph.coverage
    ends = np.array([graph.coverage.low, graph.coverage.high])
    return bool(evaluator.judge.turning(lambda x: graph.predict(x)[None], ends, SWEEP)[0] > 0)


def finish(bound: BoundCandidate, evaluator: ModelEvaluator, quick: bool = False) -> Finalist | None:
    """None if the training failed. `quick` trains no longer than the search did."""
    visible, judge, model = evaluator.visible, evaluator.judge, bound.variant.model
    fold = evaluator.rounds.whole if quick else evaluator.rounds.final
    if not (lowered := lower(bound, fold)):
        return None

    def predict(x: Array) -> Array:
        return lowered.graph.predict(x, model.model.jobs)[None]

    if not np.isfinite(fitted := predict(fold.training.x)).all():
        return None
    training = judge.scorer(fitted[0], fold.training.y)
    if not visible.folds:
        error = judge.error(fitted, fold.training.y, visible.set_points)
        return Finalist(bound, lowered, training, {}, float(error[0]))
    if fold.validation:
        y, points = fold.validation.y, visible.set_points[visible.folds[0].held]
        predicted = predict(fold.validation.x)
    else:  # it has trained on every visible row, so its held-out error comes from siblings that have not
        course = evaluator.rounds.validation(final=not quick)
        parts = [model.predict(model.train([bound.candidate], each.fold), each.judged.x, 1) for each in course.rounds]
        predicted, y, points = np.concatenate(parts, 1), course.judged.y, course.set_points
    if not np.isfinite(predicted).all():
        return None
    validation = judge.scorer(predicted[0], y)
    if visible.crossed:  # a row may be held out with its level of each input
        validation["rows"] = len(np.unique(course.positions))
    error = judge.inspect(predict, judge.error(predicted, y, points))
    return Finalist(bound, lowered, training, validation, float(error[0]), predicted[0] - y)
