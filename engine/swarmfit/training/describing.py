"""The parts of a result that are about the model and its data."""

import numpy as np

from swarmfit.contracts.model import Explanation, Problem
from swarmfit.data.dataset import Dataset
from swarmfit.machine.arrays import Array
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist
from swarmfit.training.result import (
    DataSummary,
    FittedConstant,
    Formula,
    FrontPoint,
    ModelSummary,
    Result,
    SideScores,
    Stretch,
)
from swarmfit.training.scoring import Scorecard

HISTORY_EPOCHS = 400
BAND_POINTS = 100


def describe(result: Result, finalist: Finalist, dataset: Dataset, evaluator: ModelEvaluator, test: Scorecard) -> None:
    encoding, visible = dataset.encoding, dataset.visible
    held = 0 if visible.crossed or not visible.folds else len(visible.folds[0].held)
    training = len(visible.folds[0].training) if held else len(visible.problem.rows)
    gaps = finalist.graph.coverage.gaps if finalist.graph.coverage else ()
    variant, on = finalist.bound.variant, "training" if evaluator.rounds.on_training else "validation"
    explanation = finalist.lowered.explanation
    result.model = ModelSummary(
        use=variant.model.name,
        parameters=finalist.graph.parameters,
        options=variant.table,
        formula=explanation and _formula(explanation, visible.problem),
    )
    result.objective = evaluator.objective.model_copy(update={"metric": evaluator.judge.metric, "on": on})
    result.data = DataSummary(
        task=encoding.task,
        inputs=[each.name for each in encoding.inputs],
        predict=[each.name for each in encoding.answers],
        classes=list(encoding.classes),
        rows={"training": training, "validation": held, "test": len(dataset.test)},
        folds=len(visible.folds) if visible.crossed else 0,
        outer_folds=len(dataset.outer) if test else 0,
        unsupported=[Stretch(input=encoding.input_names[feature], low=low, high=high) for feature, low, high in gaps],
        notes=dataset.notes,
        notice=evaluator.brief.notice,
    )
    result.scores = SideScores(training=finalist.training, validation=finalist.validation, test=test)
    result.history, result.baselines = thinned(finalist.lowered.history), []


def front_points(front: list[Finalist], chosen: Finalist) -> list[FrontPoint]:
    return [
        FrontPoint(
            point=number,
            error=each.error,
            size=round(each.size or 0),
            chosen=each is chosen,
            model=each.bound.variant.table,
            parameters=each.graph.parameters,
        )
        for number, each in enumerate(front, 1)
    ]


def thinned(history: Array | None) -> list[tuple[int, float]]:
    """Some epochs and their losses."""
    if history is None or not len(history):
        return []
    epochs = np.unique(np.geomspace(1, len(history), HISTORY_EPOCHS).round().astype(int))
    return [(int(epoch), float(history[epoch - 1])) for epoch in epochs if np.isfinite(history[epoch - 1])]


def _formula(explanation: Explanation, problem: Problem) -> Formula:
    constants = [FittedConstant(**constant._asdict()) for constant in explanation.constants]
    formula = Formula(text=explanation.text, latex=explanation.latex, constants=constants)
    if not explanation.uncertainty:
        return formula
    x, shares = problem.rows.x, np.linspace(0, 1, BAND_POINTS)
    if x.shape[1] == 1:
        places = np.unique(np.append(np.quantile(x, shares), x.min() + np.ptp(x) * shares))[:, None]
    else:  # on lines between rows, since the corners of their box may be out of the sensor's reach
        first, second = np.random.default_rng(0).integers(len(x), size=(2, 10 * BAND_POINTS))
        places = x[first] + (x[second] - x[first]) * np.tile(shares, 10)[:, None]
    widths = explanation.uncertainty(places).reshape(len(places), -1).max(1)
    if np.isfinite(widths).all():
        formula.next_point = dict(zip(problem.input_names, places[widths.argmax()].tolist(), strict=False))
        formula.band = list(zip(places[:, 0].tolist(), widths.tolist(), strict=True)) if x.shape[1] == 1 else []
    return formula
