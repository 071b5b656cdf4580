"""Turns `fit`'s arguments into a scenario."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.source import Table
from swarmfit.data.dataset import Dataset
from swarmfit.data.preparing import prepare
from swarmfit.data.reading import read_tables, split_part
from swarmfit.data.split import TOO_FEW_POINTS
from swarmfit.host.job import Host
from swarmfit.machine.threads import one_blas_thread
from swarmfit.scenario.files import load_scenario
from swarmfit.scenario.schema import Scenario, Use
from swarmfit.training.candidates import Candidates
from swarmfit.training.delivering import ModelSearcher
from swarmfit.training.limits import CLEARLY
from swarmfit.training.planning import plan_on
from swarmfit.training.suggestions import goal_of, looks_monotonic, suggestions
from swarmfit.training.targets import open_target

GRID_EVALUATIONS = 2000
LONG_CURVE = 5000
"""A curve of fewer rows is cross-validated in ten folds, and a longer one in three."""


@dataclass(frozen=True)
class Request:
    """The arguments of `fit`."""

    data: Any
    predict: str | Sequence[str]
    inputs: str | Sequence[str]
    task: str | None
    test: Any
    deploy: Sequence[str]
    max_error: float | None
    max_flash: int | None
    formula: str | None
    seconds: float | None
    changes: Mapping[str, Any]
    seed: int

    @property
    def sized(self) -> bool:
        return self.max_error is not None or self.max_flash is not None


def compose(request: Request, host: Host) -> ModelSearcher:
    """A first look at the rows settles the columns and the task. Those decide what is searched."""
    if not isinstance(request.test, str | os.PathLike | Real | None):
        raise InputError("test takes a share or a file. For rows that you hold, pass test=0 and score run.predict.")
    data, in_file = request.data, isinstance(request.data, str | os.PathLike)
    values: dict[str, Any] = {
        "name": split_part(data)[0].name.partition(".")[0] if in_file else "model",
        "seed": request.seed,
        "data": {"path": data if in_file else None, "predict": request.predict, "inputs": request.inputs},
        "split": {"test": request.test},
        "deploy": [{"use": target} for target in request.deploy],
    }
    values["data"]["task"] = "regression" if request.formula else request.task
    draft = load_scenario(values, request.changes, host.registry)
    tables = read_tables(draft, host, None if in_file else data)
    if request.formula and not request.inputs:
        values["data"]["inputs"] = _named_in(request.formula, tables["data"], draft)
        draft = load_scenario(values, request.changes, host.registry)
    dataset = prepare(draft, tables)
    encoding = dataset.encoding
    names = [field.name for field in encoding.inputs]
    if request.deploy and draft.data and not draft.data.inputs and len(names) > 1 and not isinstance(data, tuple):
        raise InputError(f"Firmware needs to know what the chip measures. Choose --inputs from: {', '.join(names)}.")

    values["data"] |= {"predict": [field.name for field in encoding.answers], "inputs": names, "task": encoding.task}
    values["split"] |= _split(draft, dataset, tables["data"])
    values["objective"] = _objective(request, dataset, host)
    with one_blas_thread():
        values |= _search(request, draft, values["objective"].get("target"), dataset, host)
    return plan_on(load_scenario(values, request.changes, host.registry), tables, host, dataset.notes)


def _named_in(formula: str, table: Table, draft: Scenario) -> list[str]:
    answers = draft.data.predict if draft.data else ()
    named = [name for name in table.columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", formula, re.IGNORECASE)]
    return [name for name in named if name not in answers]


def _split(draft: Scenario, dataset: Dataset, table: Table) -> dict[str, Any]:
    problem = dataset.visible.problem
    split: dict[str, Any] = {"refit": True if isinstance(draft.split.test, str) else "all"}
    if dataset.timed or draft.split.validation or table.spans is not None:
        return split
    if len(problem.input_shape) > 1:
        return split | {"validation": 0.2, "test": 0.2 if draft.split.test is None else draft.split.test}
    if problem.task == "regression" and problem.input_shape == (1,) and dataset.visible.folds:
        return split | {"folds": 10 if len(problem.rows) < LONG_CURVE else 3}
    return split


def _objective(request: Request, dataset: Dataset, host: Host) -> dict[str, Any]:
    problem, objective = dataset.visible.problem, dict[str, Any]()
    is_curve = problem.task == "regression" and (problem.input_shape, problem.outputs) == ((1,), 1)
    if is_curve and dataset.visible.folds and not request.formula:
        objective["monotonic"] = looks_monotonic(problem.rows.x[:, 0], problem.rows.y[:, 0])
    if not request.sized:
        return objective
    objective |= {"limit": request.max_error, "max_size": request.max_flash}
    objective["size"] = "flash" if request.deploy or request.max_flash else "parameters"
    if request.max_flash and not request.deploy:
        objective["target"] = host.registry.find("", "target", "--max-flash").plugin.name
    if request.max_error is not None and problem.task == "regression":
        objective["metric"] = "max_error"
        if dataset.visible.set_points.max() + 1 == TOO_FEW_POINTS + 1:  # only two of them can be held out
            objective["margin"] = 1 - CLEARLY
    elif request.max_error is not None:
        if request.max_error >= 1:
            raise InputError("For classes, --max-error is an error rate. Give a share below 1, such as 0.05.")
        objective["metric"] = "error_rate"
    return objective


def _search(request: Request, draft: Scenario, sized_on: str | None, dataset: Dataset, host: Host) -> dict[str, Any]:
    """The model and optimizer sections. A grid serves unless a model has more to search than can be listed."""
    visible, registry = dataset.visible, host.registry
    sections = [*draft.deploy, Use(use=sized_on)] if sized_on else draft.deploy
    targets = [(each.use, open_target(each, visible.problem, registry)) for each in sections]
    goal = goal_of(visible, request.sized, bool(request.deploy), request.formula)
    tables, evaluations = suggestions(visible, goal, targets, host)
    model = tables[0] if len(tables) == 1 else {"choice": tables}
    optimizer: dict[str, Any] = {"use": "grid", "evaluations": GRID_EVALUATIONS, "seconds": request.seconds}
    if evaluations:
        evaluations += len(Candidates(model, visible, request.seed, host).starts(exhaust=True))
        use = registry.in_role("optimizer", "fit-front" if request.sized else "fit") or "random"
        optimizer |= {"use": use, "exhaust": True, "evaluations": None if request.seconds else evaluations}
    return {"model": model, "optimizer": optimizer}
