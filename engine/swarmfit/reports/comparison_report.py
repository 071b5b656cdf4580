"""The figures of a comparison, and its report."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from swarmfit.comparison.gathering import of_scenario
from swarmfit.reports.comparison_summary import ranks_page, scenario_page
from swarmfit.reports.document import Chapter, Drawing, log_axis, write_report
from swarmfit.runs.storage import read_json, slug
from swarmfit.scenario.files import shareable

Entries = list[dict[str, Any]]


def write_comparison_report(folder: Path) -> Path:
    result = read_json(folder / "comparison.json")
    sections, settings = [], []
    for number, scenario in enumerate(result["scenarios"], 1):
        entries = of_scenario(result, "optimizers", scenario)
        drawings: dict[str, Drawing] = {}
        if scenario["hypervolume"]:
            drawings["fronts"] = partial(_fronts, entries)
        else:
            drawings["convergence"] = partial(_convergence, entries)
        labels = {"objective": "hypervolume" if scenario["hypervolume"] else "best objective"}
        for field, label in (labels | {"test": f"test {scenario['metric']}"}).items():
            if field in scenario["verdicts"]:
                drawings[field] = partial(_distributions, entries, field, label)
        sections.append(Chapter(scenario_page(result, scenario), drawings, f"{number}-{slug(scenario['name'])}-"))
        rivals = [f"{entry['name']}: {json.dumps(entry['options'], ensure_ascii=False)}" for entry in entries]
        seeds = f"seeds: {scenario['seeds'][0]} to {scenario['seeds'][-1]}"
        settings += [shareable(scenario["settings"]), "\n".join([seeds, *rivals])]
    if result["ranks"]:
        sections.append(Chapter(ranks_page(result), {}))
    return write_report(folder, sections, settings, result["versions"])


def _convergence(entries: Entries, axes: Axes) -> None:
    last = max((count for entry in entries for count in entry["evaluations"] if count), default=1)
    grid = np.unique(np.linspace(max(1, last / 50), last, 200).round())
    lines, values = {}, []
    for index, entry in enumerate(entries):
        curves = [np.array(curve).T for curve in entry["convergence"] if curve]
        if curves:
            best = [np.append(np.nan, found)[np.searchsorted(at, grid, side="right")] for at, found in curves]
            low, median, high = np.quantile(best, [0.25, 0.5, 0.75], axis=0)
            axes.fill_between(grid, low, high, color=f"C{index}", alpha=0.15, linewidth=0)
            lines[entry["name"]] = axes.plot(grid, median, color=f"C{index}")[0]
            values += [*low[np.isfinite(low)], *high[np.isfinite(high)]]
    axes.set(title="Convergence: median and quartiles", xlabel="evaluations", ylabel="best objective")
    log_axis(axes, "y", values)
    axes.legend(list(lines.values()), list(lines))


def _distributions(entries: Entries, field: str, label: str, axes: Axes) -> None:
    samples = [[value for value in entry[field] if value is not None] for entry in entries]
    axes.boxplot(samples, showfliers=False, medianprops={"color": "black"})
    for index, sample in enumerate(samples):
        axes.plot(index + 1 + np.linspace(-0.15, 0.15, len(sample)), sample, "o", markersize=3, color=f"C{index}")
    axes.set_xticks(range(1, len(entries) + 1), [entry["name"].replace(":", "\n") for entry in entries])
    axes.set(title=f"Each seed's {label}", ylabel=label)
    log_axis(axes, "y", [value for sample in samples for value in sample])


def _fronts(entries: Entries, axes: Axes) -> None:
    marks = {}
    for index, entry in enumerate(entries):
        finished = [(volume, front) for volume, front in zip(entry["objective"], entry["front"], strict=True) if front]
        if finished:
            points = np.array(sorted(finished)[len(finished) // 2][1])
            marks[entry["name"]] = axes.plot(points[:, 0], points[:, 1], "o", markersize=3, color=f"C{index}")[0]
    axes.set(title="The front of each one's median seed", xlabel="objective 1", ylabel="objective 2")
    axes.legend(list(marks.values()), list(marks))
