"""Hands a run's graph to targets, and keeps what they built only if it has no problem."""

import re
import shutil
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from swarmfit.contracts.errors import DeployError, InputError, SwarmfitError
from swarmfit.contracts.model import Problem, Rows
from swarmfit.contracts.target import Brief, Deployment, Target
from swarmfit.contracts.validation import validate
from swarmfit.graph.chain import Graph
from swarmfit.host.blame import blame
from swarmfit.host.job import Host
from swarmfit.machine.threads import thread_map
from swarmfit.runs.folder import RunFolder, conclude
from swarmfit.runs.saved import SavedModel, read_rows
from swarmfit.runs.storage import PARTIAL, locked, new_folder
from swarmfit.scenario.files import set_key
from swarmfit.scenario.schema import Scenario, Use
from swarmfit.training.limits import too_large, too_wrong
from swarmfit.training.result import Build, Result
from swarmfit.training.scoring import Scorer
from swarmfit.training.sizing import size_of, sized_on
from swarmfit.training.targets import brief_of, open_target, suited

Builder = Callable[[Target, Graph, Brief, Path], Deployment]

FIGURES = ("flash_bytes", "ram_bytes", "instructions_mean", "instructions_max", "max_deviation", "vectors")
SATURATES = "This target cannot continue a curve beyond its rows, so there it saturates, unlike `predict`."


def deploy(run: RunFolder, target: str, options: dict[str, Any], point: int | None, host: Host) -> Result:
    """The run's result, with this deployment alone."""
    model = run.model_at(point)
    with locked(run.folder):
        result = run.typed_result
        if point is None and (faults := _faults_of_model(result)):
            fix = "Deploy a point of its front with --point, if you accept that" if result.points else "Run it again"
            raise SwarmfitError(f"Nothing was built for {run.folder}. {faults[0]} {fix}.")
        given = deepcopy(next((section.options for section in run.scenario.deploy if section.use == target), {}))
        for key, value in options.items():
            set_key(given, key, value, host.registry)
        section = validate(Use, given | {"use": target}, "deploy")
        builds, problems = deploy_all(run, model, [section], host, point=point)
        run.write_result(result.model_copy(update={"deploy": result.deploy + builds}))
    result.deploy, result.problems = builds, problems
    conclude(run, result)
    return result


def deploy_all(
    run: RunFolder,
    model: SavedModel,
    sections: Sequence[Use],
    host: Host,
    builder: Builder | None = None,
    point: int | None = None,
) -> tuple[list[Build], list[str]]:
    """What each target built, and what went wrong.

    `builder` replaces `Target.deploy`. The objective's limits do not bind a `point` that the user picked.
    """
    seen, test = read_rows(run.folder)
    if model.saw_test:
        seen, test = seen.join(test), test.take(np.arange(0))
    scenario, encoding = run.scenario, model.encoding
    brief = brief_of(scenario, encoding, Problem(encoding.task, seen))
    error = None if model.error is None else np.array(model.error)
    notice = " ".join(filter(None, [brief.notice, _caution(run, point)]))
    brief = replace(brief, error=error, allowed_deviation=model.allowed_deviation, notice=notice)
    scorer = Scorer(encoding.task, host.registry)
    targets = [(section, open_target(section, brief.problem, host.registry)) for section in sections]

    def build(section: Use, target: Target, folder: Path) -> Build:
        graph = suited(model.graph, target, section.use)
        with blame("target", section.use):
            built = builder(target, graph, brief, folder) if builder else target.deploy(graph, brief, folder)
            scores = scorer(built.predict(test.x), test.y) if len(test) else {}
            problems = [] if built.verified else [f"{section.use}: verification failed. {' '.join(built.notes)}"]
            if point is None:
                problems += _broken(scenario, section, built, graph, seen, test, scorer)
        notes = [*built.notes, SATURATES] if "tangents" in model.graph.operators - graph.operators else built.notes
        values = dict(built.details) | {name: np.asarray(getattr(built, name)).item() for name in FIGURES}
        values |= {"target": section.use, "emulator": built.emulator, "verified": bool(built.verified), "point": point}
        return Build(**values, folder=None, options=section.options, test=scores, notes=list(notes), problems=problems)

    def kept(job: tuple[Use, Target]) -> Build | str:
        partial = Path(mkdtemp(PARTIAL, ".", run.folder))
        try:
            (work := partial / "firmware").mkdir()
            if not (found := build(*job, work)).problems:
                folder = new_folder(run.folder / "firmware", found.target)
                for each in work.iterdir():
                    each.rename(folder / each.name)
                found.folder = folder.relative_to(run.folder).as_posix()
            return found
        except DeployError as failure:
            return f"{job[0].use}: {failure}"
        finally:
            shutil.rmtree(partial)

    if targets:
        host.say(f"Building and verifying for {', '.join(section.use for section in sections)}.")
    outcomes = thread_map(kept, targets, host.jobs)
    builds = [outcome for outcome in outcomes if isinstance(outcome, Build)]
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return builds, failures + [problem for each in builds for problem in each.problems]


def _faults_of_model(result: Result) -> list[str]:
    """Its problems that no other target or option could mend. Those of a build start with its target's name."""
    if not result.model:
        raise InputError("This run minimised a plain function, so it has no model.")
    return [problem for problem in result.problems if not re.match(r"[\w.-]+: ", problem)]


def _caution(run: RunFolder, point: int | None) -> str:
    """For the files of a point that the user takes although it misses the limit."""
    limit = run.scenario.objective.limit
    if point and limit:
        result = run.typed_result
        if result.points[point - 1].error > limit or _faults_of_model(result):
            return f"CAUTION: this model was not shown to meet the error limit of {limit:g}."
    return ""


def _broken(
    scenario: Scenario, section: Use, built: Deployment, graph: Graph, seen: Rows, test: Rows, scorer: Scorer
) -> list[str]:
    """The limits that this build does not keep."""
    objective, counted = scenario.objective, sized_on(scenario)
    problems, where = [], f"{section.use}: in its arithmetic,"
    if counted and counted.use == section.use:
        problems = too_large(objective, size_of(built, objective.size), f"{section.use}: the build")
    if limit := objective.largest_error:
        problems += too_wrong(objective, scorer, graph, seen, built.predict(seen.x), f"{where} the training rows")
        if built.input_rounding > limit:
            problems.append(
                f"{section.use}: rounding an input to a whole code moves an output by {built.input_rounding:.3g}, "
                f"over the limit of {limit:g}. Use finer input codes, or a narrower range."
            )
    if objective.limit and len(test):
        problems += too_wrong(objective, scorer, graph, test, built.predict(test.x), f"{where} the test rows", seen)
    return problems
