"""What `fit` should try of the nets, and the lines with which a new scenario starts."""

from typing import Any

from swarmfit import Goal, Problem

FEW_POINTS = 100
"""With fewer set points, nested cross-validation trains each candidate some sixty times, so it must be quick."""
LARGE_TABLE = 10_000
BAYES_WEIGHTS = 300
"""An epoch of bayes grows with the square of the weights."""
RESTRAINTS = {
    "regression": ((0.03, 0), (0.3, 0), (3, 0), (0.3, 0.1), (0.3, 0.3)),
    "classification": ((0.03, 0), (0.3, 0), (3, 0), (0.1, 0.25), (0.3, 0.6)),
}
"""Weight decay times the rows, and jitter. A large table needs only the first two."""

MLP_STARTER = """\
hidden = { low = 2, high = 16 }                # a range is searched
activation = { choice = ["tanh", "sigmoid"] }  # and so is a choice
# initial_weights = { low = -0.5, high = 0.5 } # search the starting weights too: PSO-BP or GA-BP
"""
CNN_STARTER = """\
layers = [{ conv = { low = 4, high = 16 }, size = 3 }, { pool = 2 }, { dense = 32 }]  # a range is searched
"""


def suggest_mlps(problem: Problem, goal: Goal) -> list[dict[str, Any]]:
    if len(problem.input_shape) > 1:
        return []
    if len(goal.levels) == 1:  # a curve, which other models fit better and sooner
        return _quick_nets(goal) if goal.last_resort else []
    if goal.levels and goal.set_points < FEW_POINTS:
        return _quick_nets(goal)
    return _small_nets(problem, goal) + _wide_nets(problem, goal)


def suggest_cnns(problem: Problem, goal: Goal) -> list[dict[str, Any]]:
    if len(problem.input_shape) != 3:
        return []
    side = min(problem.input_shape[1:])
    filters = [2, 4, 8, 16] if goal.sized else [8, 16]
    layers: list[dict[str, Any]] = [{"conv": {"choice": filters}, "size": min(3, side)}]
    if side >= 6:
        layers.append({"pool": 2})
    if side >= 14:
        layers += [{"conv": 16, "size": 3}, {"pool": 2}]
    layers.append({"dense": {"choice": [8, 32]} if goal.sized else 32})
    return [{"layers": layers}]


def _quick_nets(goal: Goal) -> list[dict[str, Any]]:
    widths = [1, 2, 3, 5] if goal.sized else [2, 3, 5]
    return [{"trainer": "bayes", "hidden": {"choice": widths}}]


def _small_nets(problem: Problem, goal: Goal) -> list[dict[str, Any]]:
    """Nets that find their own weight decay."""
    large = len(problem.rows) > LARGE_TABLE
    weights_per_unit = problem.input_shape[0] + problem.outputs
    widths: tuple[int, ...] = (1, 2, 3, 4, 6, 8, 12, 16, 24) if goal.sized else (2, 4, 8, 16)
    if large:
        widths = tuple(width for width in widths if width <= 8)
    hidden: list[Any] = [width for width in widths if width * weights_per_unit < BAYES_WEIGHTS]
    if problem.task == "regression" and not large and 12 * weights_per_unit < BAYES_WEIGHTS:
        hidden.append([12, 8])
    if not hidden:
        return []
    return [{"committee": _committee(goal), "trainer": "bayes", "hidden": {"choice": hidden}}]


def _wide_nets(problem: Problem, goal: Goal) -> list[dict[str, Any]]:
    """Nets at several strengths of weight decay and jitter."""
    hidden: list[Any]
    if goal.sized:
        hidden = [8, 16, 32, [16, 16], [32, 32]]
    elif goal.deployed:
        hidden = [[16, 16]]
    elif problem.task == "regression":
        hidden = [[64, 64]]
    else:
        hidden = [128, [64, 64]]
    rows, restraints = len(problem.rows), RESTRAINTS[problem.task]
    net = {"committee": _committee(goal), "trainer": "adam", "activation": "relu", "hidden": {"choice": hidden}}
    return [
        net | {"weight_decay": float(f"{decay / rows:.2g}"), "jitter": jitter}
        for decay, jitter in (restraints[:2] if rows > LARGE_TABLE else restraints)
    ]


def _committee(goal: Goal) -> int:
    return 1 if goal.sized else 4
