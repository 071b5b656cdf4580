"""The figures of a run, and its report."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from swarmfit.contracts.model import Rows
from swarmfit.data.encoding import Encoding
from swarmfit.graph.chain import Graph
from swarmfit.reports.document import Drawing, Section, log_axis, write_report
from swarmfit.reports.summary import run_summary
from swarmfit.runs.handle import Run
from swarmfit.runs.saved import read_rows
from swarmfit.runs.storage import read_json
from swarmfit.scenario.files import shareable

DOTS = 1500


def write_run_report(run: Run, result: dict[str, Any]) -> Path:
    drawings: dict[str, Drawing] = {}
    if len(result.get("convergence", ())) > 1 and not result["front"]:
        drawings["convergence"] = partial(_convergence, result)
    if result["front"]:
        drawings["front"] = partial(_front, result)
    if result.get("history"):
        drawings["training"] = partial(_training, result)
    if "model" in result and result["data"]["classes"]:
        drawings["confusion"] = partial(_confusion, result)
    elif "model" in result:
        compared, encoding = read_json(run.folder / "compared.json"), run.model.encoding
        graph = Graph.from_dict(compared["scored"]) if compared["scored"] else run.graph
        sides = {
            side: rows.take(np.arange(0, len(rows), -(-len(rows) // DOTS)))
            for side, rows in zip(("non-test rows", "test rows"), read_rows(run.folder), strict=True)
            if len(rows)
        }
        graphs = {name: Graph.from_dict(stored) for name, stored in compared["baselines"].items() if name != "mean"}
        if graph.input_shape == (1,):
            drawings["fit"] = partial(_curves, {result["model"]["use"]: graph} | graphs, sides, encoding)
        else:
            drawings["fit"] = partial(_against_answer, graph, sides, encoding, residual=False)
        drawings["residuals"] = partial(_against_answer, graph, sides, encoding, residual=True)
    page = run_summary(result)
    page.parts += result["problems"]
    manifest = read_json(run.folder / "run.json")
    return write_report(run.folder, [Section(page, drawings)], [shareable(manifest["scenario"])], manifest["versions"])


def _convergence(result: dict[str, Any], axes: Axes) -> None:
    evaluations, best = zip(*result["convergence"], (result["evaluations"], result["best"]), strict=True)
    axes.step(evaluations, best, where="post")
    objective = result.get("objective")
    label = f"best {objective['on']} {objective['metric']}" if objective else "best value"
    axes.set(title="Convergence of the search", xlabel="evaluations", ylabel=label)
    log_axis(axes, "y", best, always=True)


def _front(result: dict[str, Any], axes: Axes) -> None:
    front = result["front"]
    if "model" not in result:
        axes.plot(*np.array([point["objectives"][:2] for point in front]).T, ".")
        axes.set(title="Front", xlabel="objective 1", ylabel="objective 2")
        return
    sizes, errors, objective = [p["size"] for p in front], [p["error"] for p in front], result["objective"]
    axes.step(sizes, errors, "o-", where="post")
    for point in front:
        at = point["size"], point["error"]
        axes.annotate(str(point["point"]), at, xytext=(4, 4), textcoords="offset points")
        if point["chosen"]:
            axes.plot(*at, "*", markersize=14, color="C1", label="delivered")
    if objective["limit"]:
        axes.axhline(objective["limit"], color="C6", linestyle="--", label="limit")
    axes.set(title="Error against size", xlabel=objective["size"], ylabel=f"{objective['on']} {objective['metric']}")
    log_axis(axes, "x", sizes)
    log_axis(axes, "y", errors)
    axes.legend()


def _training(result: dict[str, Any], axes: Axes) -> None:
    searched = f"{result['model']['use']} by {result['optimizer']['use']}" if "optimizer" in result else "model"
    curves = {searched: result["history"]} | {each["name"]: each["history"] for each in result["baselines"]}
    curves = {name: curve for name, curve in curves.items() if curve}
    lines = [axes.plot(*np.array(curve).T)[0] for curve in curves.values()]
    axes.set(title="Final training", xlabel="epoch", ylabel="training loss (scaled)")
    log_axis(axes, "x", [epoch for curve in curves.values() for epoch, _ in curve])
    log_axis(axes, "y", [loss for curve in curves.values() for _, loss in curve])
    axes.legend(lines, list(curves))


def _confusion(result: dict[str, Any], axes: Axes) -> None:
    side = next(side for side in ("test", "validation", "training") if result["scores"][side])
    counts, classes = np.array(result["scores"][side]["confusion"]), result["data"]["classes"]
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
        answer = rows.y[:, 0]
        axes.plot(answer, graph.predict(rows.x)[:, 0] - residual * answer, "o", markersize=3.5, alpha=0.7, label=side)
    axes.axline((answer[0], 0 if residual else answer[0]), slope=0 if residual else 1, color="C6", linewidth=1)
    title, label = ("Residuals", "predicted minus true") if residual else ("Fit", "predicted")
    axes.set(title=title, xlabel=encoding.output_names[0], ylabel=label)
    axes.legend()
