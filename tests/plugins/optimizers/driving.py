"""Runs an optimizer on a plain function, as the host does."""

from itertools import product

import numpy as np

from swarmfit import Scores, Search
from swarmfit.search.driver import Driver


def space(levels, unordered=(), blocks=None, objectives=1, seed=0):
    """`levels` may be a number of continuous dimensions."""
    levels = np.zeros(levels, int) if isinstance(levels, int) else np.array(levels)
    indices = np.arange(len(levels))
    blocks = blocks or tuple(slice(index, index + 1) for index in indices)

    def every():
        return ((np.array(at) + 0.5) / levels for at in product(*map(range, levels)))

    return Search(levels, np.isin(indices, unordered), blocks, objectives, 10**6, seed, every if levels.all() else None)


def scored(objectives, violations=None):
    objectives = np.array(objectives, float).reshape(len(objectives), -1)
    violations = np.zeros(len(objectives)) if violations is None else violations
    return Scores(objectives, np.where(np.isinf(objectives[:, 0]), np.inf, violations))


def bowl(points):
    return scored(np.square(points - 0.3).sum(1))


def start(kind, search, **options):
    return Driver(kind, search, kind.Options(**options))


def batches(driver, function, evaluations):
    """The driver refuses any point outside the cube."""
    proposed, count = [], 0
    while count < evaluations and (points := driver.ask()) is not None:
        driver.tell(points, function(points))
        proposed.append(points)
        count += len(points)
    return proposed


def run(kind, search, function, evaluations, **options):
    return np.vstack(batches(start(kind, search, **options), function, evaluations))
