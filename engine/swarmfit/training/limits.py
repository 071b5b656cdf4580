"""Says which of the objective's limits a model or a build does not meet, and where to measure."""

from itertools import pairwise

import numpy as np

from swarmfit.contracts.model import Rows
from swarmfit.data.dataset import Visible
from swarmfit.data.setpoints import means, measured_inputs, set_point_errors, set_points
from swarmfit.data.split import TOO_FEW_POINTS
from swarmfit.graph.chain import Graph
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Objective
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist
from swarmfit.training.scoring import Scorer

CLEARLY = 0.25
"""Of the limit. A held-out error this small is seldom luck."""
LUCKY_POINTS = 5
"""On no more set points than this, even that is often luck."""
NESTED_SLACK = 5
"""A nested test this many times over the limit shows that the choice hangs on one point, and nothing overrules it."""


def too_large(objective: Objective, size: float | None, what: str) -> list[str]:
    if size and objective.max_size and size > objective.max_size:
        unit = f"bytes of {objective.size}" if objective.size in ("flash", "ram") else objective.size
        return [f"{what} needs {size:,.0f} {unit}, over the limit of {objective.max_size:,}."]
    return []


def too_wrong(
    objective: Objective,
    scorer: Scorer,
    graph: Graph,
    rows: Rows,
    predicted: Array,
    what: str,
    others: Rows | None = None,
) -> list[str]:
    """For rows that the model does not flag as unsupported. `others` help to find the set points of a few rows."""
    if not objective.limit or not len(rows):
        return []
    metric = scorer.choose(objective.metric, rows.y.shape[1])
    if objective.largest_error is None:
        error = scorer.measure(metric, predicted[None], rows.y)[0]
    else:
        every = rows.join(others) if others else rows
        counted = ~graph.flags(rows.x, predicted)["unsupported"]
        errors, points = (predicted - rows.y)[counted], set_points(every.x, every.y)[: len(rows)][counted]
        error = np.abs(set_point_errors(errors, points)).max(initial=0)
    if not error <= objective.limit:
        return [f"{what} break the {metric} limit of {objective.limit:g}: they show {error:.4g}."]
    return []


def unmet(finalist: Finalist, evaluator: ModelEvaluator) -> list[str]:
    """What the visible rows show against the delivered model."""
    objective, visible = evaluator.objective, evaluator.visible
    problems = too_large(objective, finalist.size, "No model fits: the smallest")
    if not (limit := objective.limit):
        return problems
    if not visible.folds and objective.on == "validation":
        return [*problems, _too_few(visible, limit)]
    needed = limit * (1 - objective.margin) if objective.size else limit
    if finalist.error > needed:
        which = "No model of that size" if objective.max_size else "No model"
        return [
            *problems,
            f"{which} meets the {evaluator.judge.metric} limit of {limit:g}: it must be shown to stay within "
            f"{needed:.4g}, and the nearest reaches {finalist.error:.4g}.{_where(finalist, evaluator)}",
        ]
    if objective.largest_error and (scatter := finalist.training["rmse"]) > limit:
        problems.append(
            f"Readings of one set point scatter by {scatter:.3g} (RMSE), over the limit of {limit:g}. Average the "
            "readings on the device, or add the input that makes them differ."
        )
    return problems


def clearly_within(finalists: list[Finalist], evaluator: ModelEvaluator) -> Finalist | None:
    """The first that may be delivered although the nested test broke the limit.

    That test chooses from fewer points than there are, so it fails some curves that all of them settle.
    """
    limit = evaluator.objective.largest_error
    if not limit or evaluator.visible.set_points.max() + 1 <= LUCKY_POINTS:
        return None
    clear = (each for each in finalists if each.error <= CLEARLY * limit)
    return next((each for each in clear if not unmet(each, evaluator)), None)


def _too_few(visible: Visible, limit: float) -> str:
    count, problem = visible.set_points.max() + 1, visible.problem
    places = np.sort(means(problem.rows.x.reshape(len(problem.rows), -1), visible.set_points)[:, 0])
    between = ", ".join(f"{(low + high) / 2:.4g}" for low, high in pairwise(places))
    return (
        f"{count} points cannot show that a limit of {limit:g} holds between them: that takes more than "
        f"{TOO_FEW_POINTS}. Measure at {problem.input_names[0]} = {between} too."
    )


def _where(finalist: Finalist, evaluator: ModelEvaluator) -> str:
    """Where the worst error of a calibration comes from."""
    visible, problem = evaluator.visible, evaluator.visible.problem
    features = measured_inputs(problem.rows.x)
    if not (evaluator.judge.bounded and features and finalist.residuals is not None):
        return ""
    alone = np.abs(finalist.residuals).max()
    if evaluator.sizer.target and alone < finalist.error / 2 and alone <= (evaluator.objective.limit or 0):
        return (
            f" In floating point its held-out error is {alone:.4g}, and the rest comes from rounding on "
            f"{evaluator.sizer.name}. Use finer codes for the inputs or the outputs, or allow a larger error."
        )
    rows = np.concatenate([part.held for part in visible.folds])
    if len(rows) != len(finalist.residuals):  # they were sampled
        return ""
    worst = int(np.abs(finalist.residuals).max(1).argmax())
    part = visible.folds[np.searchsorted(np.cumsum([len(part.held) for part in visible.folds]), worst, side="right")]
    x = problem.rows.x[rows[worst]]
    at = ", ".join(f"{problem.input_names[feature]} = {x[feature]:.6g}" for feature in features)
    more = f"more levels of {part.levels.name!r}" if part.levels else "more points"
    return f" Its worst held-out error is at {at}. Measure {more} on both sides of that, or allow a larger error."
