"""Trains a frozen choice on another unit's rows, and checks that those rows can settle it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Fold, Rows
from swarmfit.data.dataset import Visible
from swarmfit.data.outliers import FEWEST_POINTS
from swarmfit.data.setpoints import means, measured_inputs
from swarmfit.data.split import TOO_FEW_POINTS
from swarmfit.graph.chain import Graph
from swarmfit.machine.arrays import Array
from swarmfit.training.candidates import BoundCandidate
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist, finish, lower, turns_back
from swarmfit.training.metrics import mse

RESTARTS = 8
WORSE = 2
"""An error counts as clearly worse from this many times another."""
NEGLIGIBLE = 2e-4
"""Of the answer's range: an error that no estimate of the old model's can make count."""
PLAIN_SHIFT = 0.005
"""Of the answer's range: a point must stray from the others' drift by this much to be taken for a mistake."""


def retrain(stored: Mapping[str, Any], evaluator: ModelEvaluator) -> Finalist | None:
    """The old start can land badly on new rows, so a few other seeds compete with it in validation."""
    frozen = evaluator.candidates.restore(stored)
    candidate, vector = frozen.candidate, frozen.variant.vector
    kept = candidate.vector if vector and vector.choices else None  # choices are the form, and not a start
    others = [candidate._replace(seed=candidate.seed ^ step, vector=kept) for step in range(1, RESTARTS)]
    batch = [frozen, *(frozen._replace(candidate=other) for other in others)]
    for index in evaluator.score(batch).costs.argsort(kind="stable"):
        if (finalist := finish(batch[index], evaluator)) and not turns_back(finalist.graph, evaluator):
            return finalist
    return None


def require_determined(
    old: Graph, old_rows: Rows, old_error: Array | None, bound: BoundCandidate, evaluator: ModelEvaluator
) -> None:
    """Rows that cannot even give back the old curve from its own exact values cannot give the new one."""
    visible = evaluator.visible
    rows, count = visible.problem.rows, int(visible.set_points.max()) + 1
    before = len(np.unique(old_rows.x.reshape(len(old_rows), -1), axis=0))
    if count >= before or count >= 10 * old.parameters:
        return
    advice = f"The {count:,} new points cannot determine this model's {old.parameters:,} parameters"
    if count < old.parameters and (count <= TOO_FEW_POINTS or not measured_inputs(rows.x)) and 2 * count < before:
        raise InputError(f"{advice}; the run had {before:,}. Add rows, or fit a smaller model to these.")
    if visible.problem.task != "regression" or not measured_inputs(rows.x):
        return
    inside = old_rows.x[((old_rows.x >= rows.x.min(0)) & (old_rows.x <= rows.x.max(0))).all(1)]
    exact = replace(rows, y=old.predict(rows.x))
    if not len(inside) or not (lowered := lower(bound, Fold(exact, final=True))):
        return
    misses = np.abs(lowered.graph.predict(inside) - old.predict(inside))
    if limit := evaluator.objective.largest_error:
        too_far = misses.max() > limit / 2
    else:
        usual = np.maximum(0 if old_error is None else WORSE * old_error, NEGLIGIBLE * np.ptp(old_rows.y, 0))
        too_far = (np.sqrt(np.square(misses).mean(0)) > usual).any()
    if too_far:
        worst = inside[misses.max(1).argmax()]
        at = ", ".join(f"{name} = {value:.6g}" for name, value in zip(visible.problem.input_names, worst, strict=True))
        raise InputError(
            f"{advice}: between them it could be off by {misses.max():.3g}. Add rows, first near {at}, or fit a "
            "smaller model to these."
        )


def require_one_drift(old: Graph, visible: Visible) -> None:
    """With no point to spare, a model passes through a mistake, so the old curve must vouch for the points."""
    rows, points = visible.problem.rows, visible.set_points
    count, is_calibration = points.max() + 1, visible.problem.task == "regression" and measured_inputs(rows.x)
    if not is_calibration or not 3 <= count < FEWEST_POINTS or count > old.parameters:
        return
    x = means(rows.x, points)
    for was, now in zip(old.predict(x).T, means(rows.y, points).T, strict=True):
        shifts, terms = now - was, np.column_stack([np.ones(len(was)), was - was.mean()])
        worst = int(np.abs(shifts).argmax())
        others = np.arange(len(was)) != worst
        expected = terms[worst] @ np.linalg.lstsq(terms[others], shifts[others])[0]
        usual = max(WORSE * np.abs(shifts[others]).max(), PLAIN_SHIFT * np.ptp(now))
        if abs(shifts[worst] - expected) > usual and not old.outside(x[[worst]])[0]:
            at = ", ".join(
                f"{name} = {value:.6g}" for name, value in zip(visible.problem.input_names, x[worst], strict=True)
            )
            raise InputError(
                f"The point at {at} gives {now[worst]:.6g}, where the old curve and the other points suggest "
                f"{was[worst] + expected:.4g}. Correct it, or add points to show that it is right."
            )


def made_worse(old: Graph, old_error: Array | None, new: Finalist, rows: Rows) -> list[str]:
    """Whether the new model is clearly worse on rows that it did not see than the old one is on the same rows."""
    if new.residuals is None:
        return []
    after = float(np.sqrt(np.square(new.residuals).mean()))
    before = float(np.sqrt(mse(old.predict(rows.x), rows.y)))
    usual = 0 if old_error is None else float(np.sqrt(np.square(old_error).mean()))
    if after <= max(before, WORSE * usual, NEGLIGIBLE * np.ptp(rows.y)):
        return []
    return [
        f"The recalibration would make this unit worse: its held-out RMSE is {after:.4g}, and the parameters in use "
        f"give {before:.4g} on the same rows. Keep those, or add rows."
    ]
