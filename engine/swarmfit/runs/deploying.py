"""Hands a run's graph to targets, and records what they built."""

import shutil
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Unpack

import numpy as np

from swarmfit.contracts.errors import DeployError
from swarmfit.contracts.model import Problem, Rows
from swarmfit.contracts.target import Brief, Deployment, Target
from swarmfit.contracts.validation import validate
from swarmfit.host.job import Host, HostOptions
from swarmfit.host.registry import blame
from swarmfit.machine.threads import thread_map
from swarmfit.runs.handle import Run, UnmetError
from swarmfit.runs.saved import SavedModel, read_rows
from swarmfit.runs.storage import PARTIAL, Folder, locked, new_folder, write_json
from swarmfit.scenario.files import set_key
from swarmfit.scenario.schema import Use
from swarmfit.search.sizing import open_target, require_operators, size_of, sized_on
from swarmfit.training.metrics import score
from swarmfit.tuning.limits import too_large, too_wrong
from swarmfit.tuning.tuner import brief_of

FIGURES = ("flash_bytes", "ram_bytes", "instructions_mean", "instructions_max", "max_deviation", "vectors")


def as_run(run: Run | Folder) -> Run:
    return run if isinstance(run, Run) else Run(Path(run))


def deploy(
    run: Run | Folder,
    target: str,
    *,
    options: dict[str, Any] | None = None,
    point: int | None = None,
    **host_options: Unpack[HostOptions],
) -> dict[str, Any]:
    """Emit, build and verify a run's model, or a `point` of its front, in a new folder under its `firmware`.

    `options` are the target's, on top of any that the scenario gives it. Returns the run's result with this
    deployment alone under "deploy".
    """
    run, host = as_run(run), Host.of(host_options)
    model = run.model_at(point)
    with locked(run.folder):
        result = run.result
        given = deepcopy(next((section.options for section in run.scenario.deploy if section.use == target), {}))
        for key, value in (options or {}).items():
            set_key(given, key, value, host.registry)
        section = validate(Use, given | {"use": target}, "deploy")
        entries, problems = deploy_all(run, model, [section], host, limited=point is None)
        entries = [entry | {"point": point} if point else entry for entry in entries]
        save_result(run, result | {"deploy": result["deploy"] + entries})
    result |= {"deploy": entries, "problems": problems}
    if problems:
        raise UnmetError(run, result)
    return result


def save_result(run: Run, result: dict[str, Any]) -> None:
    write_json(run.folder / "result.json", {key: value for key, value in result.items() if key != "run"})


def deploy_all(
    run: Run,
    model: SavedModel,
    sections: Sequence[Use],
    host: Host,
    build: Callable[[Target, Brief, Path], Deployment] | None = None,
    limited: bool = True,
) -> tuple[list[dict[str, Any]], list[str]]:
    """An entry for each target that built something, and what went wrong.

    `build` replaces `Target.deploy`. The objective's limits do not bind a point that the user picked from the front.
    """
    seen, test = read_rows(run.folder)
    if model.saw_test:
        seen, test = seen.join(test), test.take(np.arange(0))
    scenario, encoding = run.scenario, model.encoding
    brief = brief_of(scenario, encoding, Problem(encoding.task, seen))
    error = None if model.error is None else np.array(model.error)
    brief = replace(brief, error=error, allowed_deviation=model.allowed_deviation)
    targets = [(section, open_target(section, brief, host.registry)) for section in sections]

    def one(job: tuple[Use, Target]) -> dict[str, Any] | str:
        section, target = job
        partial = Path(mkdtemp(PARTIAL, ".", run.folder))
        try:
            (work := partial / "firmware").mkdir()
            require_operators(target, section.use, model.graph)
            with blame("target", section.use):
                built = build(target, brief, work) if build else target.deploy(model.graph, brief, work)
                scores = score(built.predict(test.x), test.y, encoding.task) if len(test) else {}
            folder = new_folder(run.folder / "firmware", section.use)
            for each in work.iterdir():
                each.rename(folder / each.name)
        except DeployError as failure:
            return f"{section.use}: {failure}"
        finally:
            shutil.rmtree(partial)
        entry = {"target": section.use, "emulator": built.emulator, "verified": bool(built.verified)}
        entry |= {name: np.asarray(getattr(built, name)).item() for name in FIGURES}
        entry |= {"folder": folder.relative_to(run.folder).as_posix(), "options": section.options, "test": scores}
        problems = [] if built.verified else [f"{section.use}: verification failed. {' '.join(built.notes)}"]
        problems += _broken(run, section, built, seen, scores) if limited else []
        return dict(built.details) | entry | {"notes": list(built.notes), "problems": problems}

    if targets:
        host.say(f"Building and verifying for {', '.join(section.use for section in sections)}.")
    outcomes = thread_map(one, targets, host.jobs)
    entries = [outcome for outcome in outcomes if isinstance(outcome, dict)]
    problems = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return entries, problems + [problem for entry in entries for problem in entry["problems"]]


def _broken(run: Run, section: Use, built: Deployment, seen: Rows, scores: dict[str, Any]) -> list[str]:
    """The limits that this build does not keep."""
    objective, counted = run.scenario.objective, sized_on(run.scenario)
    problems = []
    if counted and counted.use == section.use:
        problems = too_large(objective, size_of(built, objective.size), f"{section.use}: the build")
    metric = run.result["objective"]["metric"]
    where = f"{section.use}: in its arithmetic,"
    if objective.limit and metric == "max_error":
        fitted = score(built.predict(seen.x), seen.y, "regression")
        problems += too_wrong(objective, metric, fitted, f"{where} the training rows")
        if built.input_rounding > objective.limit:
            problems.append(
                f"{section.use}: rounding an input to a whole code moves an output by {built.input_rounding:.3g}, "
                f"over the limit of {objective.limit:g}. Use finer input codes, or a narrower range."
            )
    return problems + too_wrong(objective, metric, scores, f"{where} the test rows")
