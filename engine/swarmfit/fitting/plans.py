"""What `fit` searches, by the shape and size of the non-test rows."""

from typing import Any

import numpy as np

from swarmfit.contracts.model import Problem
from swarmfit.machine.arrays import Array

EITHER = {"choice": [False, True]}
LARGE_TABLE = 10_000
BAYES_WEIGHTS = 300
"""An epoch of bayes grows with the square of the weights."""
RESTRAINTS = {
    "regression": ((0.03, 0), (0.3, 0), (3, 0), (0.3, 0.1), (0.3, 0.3)),
    "classification": ((0.03, 0), (0.3, 0), (3, 0), (0.1, 0.25), (0.3, 0.6)),
}
"""Weight decay times the rows, and jitter. A large table needs only the first two."""


def plan(problem: Problem, sized: bool, deployed: bool) -> dict[str, Any]:
    """The split, model, objective and optimizer sections.

    `sized` asks for models of many sizes, and `deployed` for none that a small chip could not hold.
    """
    if problem.task == "regression" and problem.input_shape == (1,):
        sections = _curve(problem, sized)
    elif len(problem.input_shape) > 1:
        sections = _images(problem, sized)
    else:
        sections = _table(problem, sized, deployed)
    return {"split": {}, "objective": {}, "optimizer": {"use": "grid", "evaluations": 2000}} | sections


def _choice(*values: Any) -> dict[str, Any]:
    return {"choice": list(values)}


def _curve(problem: Problem, sized: bool) -> dict[str, Any]:
    x, y = problem.rows.x[:, 0], problem.rows.y
    levels = len(np.unique(x))
    if len(x) <= 3:  # nothing can be held out, so nothing could choose between models
        return {"model": {"use": "table", "knots": "all"}}
    families: list[dict[str, Any]] = [
        {"use": "spline", "kind": _choice("cubic", "monotone"), "smoothing": "auto", "derivative": _choice(3, 2)},
        {"use": "spline", "kind": _choice("cubic", "monotone"), "smoothing": 0},
        {"use": "table", "knots": "all"},
        {"use": "polynomial", "degree": {"low": 1, "high": int(np.clip(levels // 3, 2, 10))}},
    ]
    if sized:
        families += [
            {
                "use": "spline",
                "segments": _choice(*(n for n in (2, 3, 4, 6, 8, 12, 16, 24, 32) if n < max(3, levels / 2))),
            },
            {"use": "table", "reach": 0, "knots": _choice(*(n for n in (3, 5, 9, 17, 33, 65) if n < max(4, levels)))},
        ]
    model = {"log_inputs": EITHER, "log_output": EITHER, "choice": families}
    if len(np.unique(y, axis=0)) <= len(y) / 3 and levels > len(np.unique(y, axis=0)):
        model["level_means"] = EITHER
    objective = {"monotonic": True} if y.shape[1] == 1 and looks_monotonic(x, y[:, 0]) else {}
    return {"split": {"folds": 10 if len(x) < 5000 else 3}, "model": model, "objective": objective}


def looks_monotonic(x: Array, y: Array) -> bool:
    """Whether noise explains all that a monotonic curve cannot."""
    from scipy.optimize import isotonic_regression

    _, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    means = np.bincount(level, y) / counts
    rising = means[-1] >= means[0]
    misfit = isotonic_regression(means, weights=counts, increasing=rising).x - means
    if len(means) < 8:
        return not misfit.any()
    noise = np.sqrt(np.mean(np.diff(means, 3) ** 2) / 20)  # third differences cancel a smooth curve
    return bool(np.sqrt(np.mean(misfit**2)) <= noise)


def _table(problem: Problem, sized: bool, deployed: bool) -> dict[str, Any]:
    """Small nets that find their own weight decay, and wide ones at several strengths of decay and jitter."""
    rows, ends = len(problem.rows), problem.input_shape[0] + problem.outputs
    regression, large = problem.task == "regression", len(problem.rows) > LARGE_TABLE
    net = {"use": "mlp", "committee": 1 if sized else 4}
    widths = (1, 2, 3, 4, 6, 8, 12, 16, 24) if sized else (2, 4, 8, 16)
    small: list[Any] = [width for width in widths if width * ends < BAYES_WEIGHTS and (width <= 8 or not large)]
    small += [[12, 8]] * (regression and not large and 12 * ends < BAYES_WEIGHTS)
    families: list[dict[str, Any]] = [{"use": "linear"}]
    families += [net | {"trainer": "bayes", "hidden": _choice(*small)}] * bool(small)
    wide = _choice([64, 64]) if regression else _choice(128, [64, 64])
    if sized or deployed:
        wide = _choice(8, 16, 32, [16, 16], [32, 32]) if sized else _choice([16, 16])
    for decay, jitter in RESTRAINTS[problem.task][: 2 if large else None]:
        restraint = {"weight_decay": float(f"{decay / rows:.2g}"), "jitter": jitter}
        families.append(net | {"trainer": "adam", "activation": "relu", "hidden": wide} | restraint)
    return {"model": {"choice": families}}


def _images(problem: Problem, sized: bool) -> dict[str, Any]:
    filters = _choice(2, 4, 8, 16) if sized else _choice(8, 16)
    layers = [{"conv": filters, "size": min(3, *problem.input_shape[1:])}]
    layers += [{"pool": 2}] * (min(problem.input_shape[1:]) >= 6)
    layers += [{"conv": 16, "size": 3}, {"pool": 2}] * (min(problem.input_shape[1:]) >= 14)
    dense = {"dense": _choice(8, 32) if sized else 32}
    return {"split": {"validation": 0.2}, "model": {"use": "cnn", "layers": [*layers, dense]}}
