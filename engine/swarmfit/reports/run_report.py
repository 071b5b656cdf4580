"""The figures of a run, and its report."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from swarmfit.contracts.model import Rows
from swarmfit.data.encoding import Encoding
from swarmfit.graph.chain import Graph
from swarmfit.reports.document import Chapter, Drawing, log_axis, write_report
from swarmfit.reports.run_summary import run_summary
from swarmfit.runs.folder import RunFolder
from swarmfit.runs.saved import read_graph, read_rows
from swarmfit.runs.storage import MANIFEST, read_json
from swarmfit.scenario.files import shareable
from swarmfit.training.result import ModelSummary, Result

DOTS = 1500


def write_run_report(run: RunFolder, result: Result) -> Path:
    drawings: dict[str, Drawing] = {}
    if len(result.convergence) > 1 and not result.front:
        drawings["convergence"] = partial(_convergence, result)
    if result.front:
        drawings["front"] = partial(_front, result)
    if result.history:
        drawings["training"] = partial(_training, result)
    if result.data and result.data.classes:
        drawings["confusion"] = partial(_confusion, result)
    elif result.model:
        drawings |= _regression(run, result.model)
    page = run_summary(result, run.registry)
    if result.model and (formula := result.model.formula) and formula.latex:
        page.parts.append(f"In LaTeX: {formula.latex}")
    page.parts += result.problems
    manifest = read_json(run.folder / MANIFEST)
    return write_report(run.folder, [Chapter(page, drawings)], [shareable(manifest["scenario"])], manifest["versions"])


def _regression(run: RunFolder, model: ModelSummary) -> dict[str, Drawing]:
    compared, encoding = read_json(run.folder / "compared.json"), run.model.encoding
    graph = read_graph(compared["scored"], run.registry) if compared["scored"] else run.graph
    sides = {
        side: rows.take(np.arange(0, len(rows), -(-len(rows) // DOTS)))
        for side, rows in zip(("non-test rows", "test rows"), read_rows(run.folder), strict=True)
        if len(rows)
    }
    drawings: dict[str, Drawing] = {}
    if graph.input_shape == (1,):
        rivals = {
            name: read_graph(each, run.registry) for name, each in compared["baselines"].items() if name != "mean"
        }
        drawings["fit"] = partial(_curves, {model.use: graph} | rivals, sides, encoding)
    else:
        drawings["fit"] = partial(_against_answer, graph, sides, encoding, residual=False)
    if model.formula and model.formula.band:
        drawings["residuals"] = partial(_within_band, run.graph, model.formula.band, sides, encoding)
    else:
        drawings["residuals"] = partial(_against_answer, graph, sides, encoding, residual=True)
    return drawings


def _convergence(result: Result, axes: Axes) -> None:
    evaluations, best = zip(*result.convergence, (result.evaluations, result.best), strict=True)
    axes.step(evaluations, best, where="post")
    label = f"best {result.objective.metric} in the search" if result.objective else "best value"
    axes.set(title="Convergence of the search", xlabel="evaluations", ylabel=label)
    log_axis(axes, "y", best, always=True)


def _front(result: Result, axes: Axes) -> None:
    if not (objective := result.objective):
        axes.plot(*np.array([solution.objectives[:2] for solution in result.solutions]).T, ".")
        axes.set(title="Front", xlabel="objective 1", ylabel="objective 2")
        return
    sizes, errors = [point.size for point in result.points], [point.error for point in result.points]
    axes.step(sizes, errors, "o-", where="post")
    for point in result.points:
        axes.annotate(str(point.point), (point.size, point.error), xytext=(4, 4), textcoords="offset points")
        if point.chosen:
            axes.plot(point.size, point.error, "*", markersize=14, color="C1", label="delivered")
    if objective.limit:
        axes.axhline(objective.limit, color="C6", linestyle="--", label="limit")
    axes.set(title="Error against size", xlabel=objective.size, ylabel=f"{objective.metric} in the search")
    log_axis(axes, "x", sizes)
    log_axis(axes, "y", errors)
    axes.legend()


def _training(result: Result, axes: Axes) -> None:
    searched = f"{result.model.use} by {result.optimizer['use']}" if result.model and result.optimizer else "model"
    every = {searched: result.history} | {each.name: each.history for each in result.baselines or ()}
    curves = {name: curve for name, curve in every.items() if curve}
    lines = [axes.plot(*np.array(curve).T)[0] for curve in curves.values()]
    axes.set(title="Final training", xlabel="epoch", ylabel="training loss (scaled)")
    log_axis(axes, "x", [epoch for curve in curves.values() for epoch, _ in curve])
    log_axis(axes, "y", [loss for curve in curves.values() for _, loss in curve])
    axes.legend(lines, list(curves))


def _within_band(
    graph: Graph, band: list[tuple[float, float]], sides: dict[str, Rows], encoding: Encoding, axes: Axes
) -> None:
    x, width = np.array(band).T
    axes.fill_between(x, -width, width, alpha=0.2, linewidth=0, label="95% band of the formula")
    for side, rows in sides.items():
        axes.plot(rows.x[:, 0], graph.predict(rows.x)[:, 0] - rows.y[:, 0], "o", markersize=3.5, label=side)
    axes.axhline(0, color="C6", linewidth=1)
    axes.set(title="Residuals", xlabel=encoding.input_names[0], ylabel="predicted minus true")
    axes.legend()


def _confusion(result: Result, axes: Axes) -> None:
    assert result.scores and result.data
    side, scores = next((side, scores) for side, scores in reversed(list(result.scores)) if scores)
    counts, classes = np.array(scores["confusion"]), result.data.classes
    axes.imshow(counts, cmap="Blues", vmin=0)
    axes.grid(False)
    axes.set(title=f"Confusion on the {side} rows", xlabel="predicted class", ylabel="true class")
    if len(classes) <= 20:
        axes.set_xticks(range(len(classes)), classes)
        axes.set_yticks(range(len(classes)), classes)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            axes.text(column, row, str(count or ""), ha="center", va="center", color=colour)


def _curves(graphs: dict[str, Graph], sides: dict[str, Rows], encoding: Encoding, axes: Axes) -> None:
    x, y = (np.concatenate([getattr(rows, name)[:, 0] for rows in sides.values()]) for name in "xy")
    sweep = np.unique(np.append(np.linspace(x.min(), x.max(), 300), np.quantile(x, np.linspace(0, 1, 300))))
    marks = []
    for index, graph in enumerate(graphs.values()):
        style: dict[str, Any] = {"linewidth": 1, "linestyle": "--"} if index else {"linewidth": 2}
        marks += axes.plot(sweep, graph.predict(sweep)[:, 0], **style)
    for rows, face in zip(sides.values(), ("black", "white"), strict=False):
        marks += axes.plot(rows.x[:, 0], rows.y[:, 0], "o", color="black", markerfacecolor=face, markersize=3.5)
    axes.set(title="Fitted curves", xlabel=encoding.input_names[0], ylabel=encoding.output_names[0])
    if y.min() > 0 and y.max() > 1000 * y.min():
        log_axis(axes, "y", y)
        axes.set_ylim(y.min() / 2, y.max() * 2)
    else:
        axes.set_ylim(y.min() - 0.1 * np.ptp(y), y.max() + 0.1 * np.ptp(y))
    axes.legend(marks, [*graphs, *sides])


def _against_answer(graph: Graph, sides: dict[str, Rows], encoding: Encoding, axes: Axes, residual: bool) -> None:
    for side, rows in sides.items():
        answer, predicted = rows.y[:, 0], graph.predict(rows.x)[:, 0]
        axes.plot(answer, predicted - answer if residual else predicted, "o", markersize=3.5, alpha=0.7, label=side)
    axes.axline((answer[0], 0 if residual else answer[0]), slope=0 if residual else 1, color="C6", linewidth=1)
    title, label = ("Residuals", "predicted minus true") if residual else ("Fit", "predicted")
    axes.set(title=title, xlabel=encoding.output_names[0], ylabel=label)
    axes.legend()
