import numpy as np

from swarmfit import Candidate, Fold, Problem, Rows


def rows(x, y):
    return Rows(*(values[:, None] if values.ndim == 1 else values for values in map(np.asarray, (x, y))))


def fit(kind, x, y, /, vector=None, task="regression", training=None, **options):
    """A graph from all the rows, or from those that `training` picks."""
    problem = Problem(task, rows(x, y))
    fold = Fold(problem.rows if training is None else problem.rows.take(training))
    return kind(problem).fit(Candidate(kind.Options(**options), vector, 0), fold)


def rmse(graph, x, y):
    return np.sqrt(np.mean((graph.predict(x)[:, 0] - y) ** 2))
