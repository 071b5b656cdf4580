"""A model's scores beside its baselines', and what to make of them."""

from collections.abc import Iterator

from swarmfit.contracts.sheet import Cell, Sheet
from swarmfit.reports.page import shown
from swarmfit.training.result import Result
from swarmfit.training.scoring import Scorecard

COLUMNS = {
    "regression": ("rmse", "r2", "max_error", "median_relative_error"),
    "classification": ("error_rate", "log_loss"),
}
LISTED = 12
REFITS = {
    "done": "The delivered model was then refitted on all rows. The scores are from before that refit.",
    "rejected": "A refit on all rows came out worse or too large, so the scored model is the one delivered.",
}


def score_parts(result: Result) -> Iterator[str | Sheet]:
    assert result.data and result.objective and result.scores and result.model
    data, metric, use = result.data, str(result.objective.metric), result.model.use
    side = "test" if result.scores.test else "validation"
    own: Scorecard = getattr(result.scores, side)
    rivals = {
        f"{each.name} (plain)" if each.name == use else each.name: getattr(each.scores, side)
        for each in result.baselines or ()
    }
    names = list(dict.fromkeys([*COLUMNS[data.task], metric]))
    lines = [(use, where, scores) for where, scores in result.scores] + [(who, side, rivals[who]) for who in rivals]
    rows: list[list[Cell]] = [
        [who, where, found["rows"], *map(found.get, names)] for who, where, found in lines if found
    ]
    chose = result.evaluations > 1 and result.objective.on == "validation"
    title = "Scores (validation is optimistic: the search chose on it)" if chose else "Scores"
    yield Sheet("scores", title, ["model", "rows", "count", *map(_heading, names)], rows)
    if 1 < len(outputs := own.get("outputs", ())) <= LISTED:
        labels = data.predict if len(data.predict) == len(outputs) else [str(n + 1) for n in range(len(outputs))]
        rows = [[label, *map(found.get, COLUMNS["regression"])] for label, found in zip(labels, outputs, strict=True)]
        yield Sheet(
            "outputs", f"Each output on the {side} rows", ["output", *map(_heading, COLUMNS["regression"])], rows
        )
    yield from _remarks(result, side, own, rivals)
    if (counts := own.get("confusion")) and len(counts) <= LISTED:
        header = ["true class", *(f"as {label}" for label in data.classes)]
        rows = [[label, *row] for label, row in zip(data.classes, counts, strict=True)]
        yield Sheet("confusion", f"Confusion on the {side} rows", header, rows)


def _heading(metric: str) -> str:
    return metric.replace("_", " ")


def _remarks(result: Result, side: str, own: Scorecard, rivals: dict[str, Scorecard]) -> Iterator[str]:
    assert result.data and result.objective and result.scores
    metric, limit = str(result.objective.metric), result.objective.largest_error
    if not own:
        yield "No row could be held out, so nothing shows how good the model is between its rows."
    elif side != "test":
        yield "There are no test rows, so no test score is claimed."
    elif result.data.outer_folds:
        yield (
            f"The test score repeats the whole choice {result.data.outer_folds} times, each without the rows that "
            "then score it. The delivered model was chosen and trained on all rows."
        )
    if limit and not result.problems and result.scores.training[metric] > limit:
        yield "The limit holds for the mean of each set point's readings. Single readings scatter further."
    elif limit and not result.problems and side == "test" and own[metric] > limit:
        yield (
            "The test score is over the limit because it counts single readings and flagged rows, or because its "
            "repeats had fewer points. The delivered model was shown to stay within the limit where it is not flagged."
        )
    if outside := result.data.test_rows_outside:
        count = f"{outside:,} test rows lie" if outside > 1 else "One test row lies"
        yield f"{count} outside the range of the other rows, where the model extrapolates."
    if (r2 := own.get("r2")) is not None and r2 < 0.05:
        yield f"On the {side} rows the model explains next to nothing (r2 = {shown(r2)})."
    scored = [(found[metric], who) for who, found in rivals.items() if found.get(metric) is not None]
    if own.get(metric) is not None and scored and (best := min(scored))[0] < own[metric] * 0.999:
        figures = f"{metric} {shown(best[0])} against {shown(own[metric])}"
        yield f"The baseline {best[1]!r} wins on the {side} rows: {figures}."
    if result.refit:
        yield REFITS[result.refit]
