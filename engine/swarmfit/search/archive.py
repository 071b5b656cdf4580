"""The best points so far: the leaders for one objective, the Pareto front for several."""

import numpy as np

from swarmfit.contracts.optimizer import Scores
from swarmfit.machine.arrays import Array

LEADERS = 8  # runners-up stand in if the winner's final training fails


class Archive:
    """Feasible points in order of the first objective; the least infeasible one while there are none."""

    def __init__(self, dimensions: int, objectives: int) -> None:
        self.points = np.empty((0, dimensions))
        self.objectives = np.empty((0, objectives))
        self.violations = np.empty(0)

    @property
    def best(self) -> float | None:
        return float(self.objectives[0, 0]) if len(self.points) and self.violations[0] == 0 else None

    def add(self, points: Array, scores: Scores) -> None:
        single = self.objectives.shape[1] == 1
        if single and len(self.points) == LEADERS:
            new = (scores.objectives[:, 0] < self.objectives[-1, 0]) & scores.feasible
        else:
            new = np.isfinite(scores.violations)
        if not new.any():
            return
        objectives = np.concatenate([self.objectives, scores.objectives[new]])
        violations = np.concatenate([self.violations, scores.violations[new]])
        order = np.lexsort([*objectives.T[::-1], violations])  # stable, so the earlier of equals stays
        order = order[violations[order] == 0] if violations[order[0]] == 0 else order[:1]
        if single:
            order = order[np.append(True, np.diff(objectives[order, 0]) > 0)][:LEADERS]
        else:
            order = order[undominated(objectives[order])]
        kept = np.concatenate([self.points, points[new]])[order]
        self.points, self.objectives, self.violations = kept, objectives[order], violations[order]


def undominated(ordered: Array) -> Array:
    """Which rows of a lexically ordered matrix no earlier row equals or beats in every column."""
    if ordered.shape[1] == 2:
        return np.append(True, ordered[1:, 1] < np.minimum.accumulate(ordered[:-1, 1]))
    import moocore

    return np.asarray(moocore.is_nondominated(ordered))
