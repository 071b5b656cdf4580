"""Trains a scored choice again on all rows, test rows included, and checks that nothing was lost by it."""

import numpy as np

from swarmfit.contracts.model import Fold, Rows
from swarmfit.graph.chain import Graph
from swarmfit.search.evaluation import ModelEvaluator
from swarmfit.tuning.finishing import Finished, train_graph, turns_back

SLACK = 1.5  # a refit that fits all rows this much worse than its forerunner has landed in a poor minimum
ROUNDING = 1e-12


def refit(finished: Finished, test: Rows, evaluator: ModelEvaluator, size: float | None) -> Graph | None:
    """None if the refit is worse, bends back or outgrows a limit. `size` is the scored model's, as measured."""
    objective, whole = evaluator.objective, evaluator.visible.problem.rows.join(test)
    pick = evaluator.candidates.on(whole).restore(finished.pick.to_dict())
    if not (outcome := train_graph(pick, Fold(whole, final=True))) or turns_back(outcome[0], evaluator):
        return None
    graphs = finished.graph, outcome[0]
    if size and objective.max_size:
        old, new = (evaluator.sized(graph, finished.residuals)[0] for graph in graphs)
        if new > old and size + (new - old) * SLACK > objective.max_size:
            return None
    before, after = (evaluator.cost(graph.predict(whole.x, pick.recipe.family.model.jobs), whole.y) for graph in graphs)
    allowed = min(before * SLACK, max(objective.limit or np.inf, before)) + ROUNDING * np.ptp(whole.y)
    return outcome[0] if after <= allowed else None
