"""What `fit` searches: the union of what the installed models suggest for the problem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.levels import find_levels
from swarmfit.contracts.model import Goal
from swarmfit.contracts.target import Target
from swarmfit.data.dataset import Visible
from swarmfit.data.setpoints import MOST_INPUTS, joint, means
from swarmfit.data.split import TOO_FEW_POINTS
from swarmfit.host.blame import blame
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.training.candidates import Candidates
from swarmfit.training.targets import refusals

EITHER = {"choice": [False, True]}


def goal_of(visible: Visible, sized: bool, deployed: bool, formula: str | None) -> Goal:
    problem, x = visible.problem, visible.problem.rows.x
    goal = Goal(sized, deployed, int(visible.set_points.max()) + 1, formula=formula)
    if problem.task != "regression" or x.ndim > 2 or x.shape[1] > MOST_INPUTS:
        return goal
    scales: dict[str, Any] = {"log_inputs": EITHER, "log_output": EITHER}
    if x.shape[1] > 1:
        return replace(goal, levels=tuple(int(find_levels(values).max()) + 1 for values in x.T), scales=scales)
    if _reads_set_answers(visible):
        scales["level_means"] = EITHER
    return replace(goal, levels=(goal.set_points,), scales=scales)


def suggestions(
    visible: Visible, goal: Goal, targets: Sequence[tuple[str, Target]], host: Host
) -> tuple[list[dict[str, Any]], int]:
    """Tables for `[[model.choice]]` that every target can deploy, and the evaluations that they ask for."""
    refused: list[str] = []
    for asked in (goal, replace(goal, last_resort=True)):
        tables: list[dict[str, Any]] = []
        evaluations = 0
        for entry in host.registry.of_kind("model"):
            kind, name = entry.load(), entry.plugin.name
            with blame("model", name):
                offered = kind.suggest(visible.problem, asked) if kind.fits_formulas or not goal.formula else []
            own = [{"use": name} | dict(table) for table in offered]
            wanted = sum(int(table.pop("evaluations", 0)) for table in own)
            reasons = list(refusals(Candidates({"choice": own}, visible, 0, host), targets)) if own and targets else []
            refused += reasons
            if not reasons:
                tables, evaluations = tables + own, evaluations + wanted
        if tables and goal.set_points <= TOO_FEW_POINTS and _reads_set_answers(visible):
            tables = [table | {"level_means": True} for table in tables]
        if tables:
            for reason in dict.fromkeys(refused):
                host.say(f"Not tried, {reason}")
            return tables, evaluations
    what = "fits a formula" if goal.formula else "suggests itself for this data"
    raise InputError(next(iter(refused), f"No installed model {what}. See `swarmfit plugins`, or write a scenario."))


def looks_monotonic(x: Array, y: Array) -> bool:
    """Whether noise explains all that a monotonic curve cannot."""
    from scipy.optimize import isotonic_regression

    level = find_levels(x)
    averages, counts = means(y[:, None], level)[:, 0], np.bincount(level)
    rising = averages[-1] >= averages[0]
    misfit = isotonic_regression(averages, weights=counts, increasing=rising).x - averages
    if len(averages) < 8:
        return bool(np.abs(misfit).max() <= 1e-12 * np.abs(averages).max())
    noise = np.sqrt(np.mean(np.diff(averages, 3) ** 2) / 20)  # third differences cancel a smooth curve
    return bool(np.sqrt(np.mean(misfit**2)) <= noise)


def _reads_set_answers(visible: Visible) -> bool:
    """Whether a curve's answer was set to levels, and its input read several times at each."""
    rows = visible.problem.rows
    if rows.x.shape[1:] != (1,) or visible.problem.task != "regression":
        return False
    levels = joint(map(find_levels, rows.y.T)).max() + 1
    return bool(levels <= len(rows) / 2 and len(np.unique(rows.x)) > levels)
