"""Trains a scored choice again on all rows, test rows included, and checks that nothing was lost by it."""

from dataclasses import replace

import numpy as np

from swarmfit.contracts.errors import DeployError
from swarmfit.contracts.model import Fold, Rows
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.training.candidates import Candidates
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist, lower, turns_back
from swarmfit.training.judging import Judge

SLACK = 1.5  # a refit that fits all rows this much worse than its forerunner has landed in a poor minimum
ROUNDING = 1e-12


def refit(finalist: Finalist, test: Rows, evaluator: ModelEvaluator, host: Host) -> Finalist | None:
    """None if the refit is worse, bends back or outgrows a limit. Its scores stay those of the scored model."""
    objective, problem = evaluator.objective, evaluator.visible.problem
    rows = problem.rows.join(test)
    whole = replace(evaluator.visible, problem=replace(problem, rows=rows))
    stored = finalist.bound.to_dict()
    bound = Candidates(stored["model"], whole, evaluator.scenario.seed, host).restore(stored)
    if not (lowered := lower(bound, Fold(rows, final=True))) or turns_back(lowered.graph, evaluator):
        return None
    judge, refitted = Judge(objective, whole, evaluator.judge.scorer), replace(finalist, lowered=lowered)

    def error(model: Finalist) -> float:
        def predict(x: Array) -> Array:
            return model.graph.predict(x, host.jobs)[None]

        return float(judge.inspect(predict, judge.error(predict(rows.x), rows.y, whole.set_points))[0])

    before = error(finalist)
    allowed = min(before * SLACK, max(objective.limit or np.inf, before)) + ROUNDING * np.ptp(rows.y)
    if not error(refitted) <= allowed:
        return None
    if finalist.size is None:
        return refitted
    try:
        size = evaluator.sizer.measure(lowered.graph, replace(finalist.brief(evaluator), problem=whole.problem))
    except DeployError:
        return None
    return None if size and size > (objective.max_size or np.inf) else replace(refitted, size=size or finalist.size)
