"""Successive halving within one batch: a cheap look at every point, and the full work for the best few.

Nothing carries over from one batch to the next, so a raced search replays from its journal like any other.
"""

from collections.abc import Callable
from math import ceil

import numpy as np

from swarmfit.contracts.optimizer import Scores
from swarmfit.machine.arrays import Array

EFFORTS = (1 / 9, 1 / 3)
KEPT_SHARE = 1 / 3
FEWEST = 2
"""So many always go on, since a cheap look is noisy."""


def race(evaluate: Callable[[Array, float], Scores], points: Array) -> tuple[Scores, Array]:
    """The scores to tell the optimizer, and which points were dropped.

    A dropped point keeps the score of its last look, but never ranks above one that finished.
    """
    running = np.arange(len(points))
    looks: list[tuple[Array, Scores]] = []
    for effort in EFFORTS:
        if len(running) > FEWEST:
            looks.append((running, scores := evaluate(points[running], effort)))
            running = running[_survivors(scores)]
    final = evaluate(points[running], 1)
    objectives, violations = np.empty((len(points), final.objectives.shape[1])), np.empty(len(points))
    for which, scores in (*looks, (running, final)):
        objectives[which], violations[which] = scores.objectives, scores.violations
    dropped = ~np.isin(np.arange(len(points)), running)
    worst = final.objectives[final.feasible, 0].max(initial=-np.inf)
    objectives[dropped, 0] = np.maximum(objectives[dropped, 0], np.nextafter(worst, np.inf))
    return Scores(objectives, violations), dropped


def _survivors(scores: Scores) -> Array:
    """The best share, and any that tie with the last of those. With several objectives, whole fronts go on."""
    ranks = scores.costs
    if scores.objectives.shape[1] > 1 and scores.feasible.any():
        import moocore

        ranks[scores.feasible] = moocore.pareto_rank(scores.objectives[scores.feasible])
    count = max(FEWEST, ceil(KEPT_SHARE * len(ranks)))
    return np.flatnonzero(ranks <= np.sort(ranks)[count - 1])
