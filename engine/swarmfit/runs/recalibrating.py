"""New parameters for firmware in the field."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.model import Rows
from swarmfit.contracts.source import Table
from swarmfit.contracts.target import Brief, Deployment, Target
from swarmfit.data.columns import matches
from swarmfit.data.dataset import Dataset
from swarmfit.data.preparing import prepare
from swarmfit.data.reading import for_other_file, read_tables
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import one_blas_thread
from swarmfit.runs.deploying import deploy_all
from swarmfit.runs.folder import RunFolder, conclude
from swarmfit.runs.images import find_image, flashed, images_of, record_recalibration, section_of
from swarmfit.runs.keeping import write_manifest, write_models
from swarmfit.runs.saved import SavedModel, read_rows
from swarmfit.runs.starting import require_vacant
from swarmfit.runs.storage import Folder, locked
from swarmfit.scenario.files import load_scenario
from swarmfit.scenario.schema import Scenario
from swarmfit.training.describing import describe
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist
from swarmfit.training.limits import unmet
from swarmfit.training.result import BaselineScores, Result, SideScores
from swarmfit.training.retraining import RESTARTS, made_worse, require_determined, require_one_drift, retrain
from swarmfit.training.searching import Delivery
from swarmfit.training.targets import brief_of

AnyRun = TypeVar("AnyRun", bound=RunFolder)

FEW_CONSTANTS = 8
"""A model with no more parameters than this may be recalibrated from just as many points."""


def recalibrate(
    old: AnyRun, data: Any, target: str | None, narrow: bool, changes: Mapping[str, Any], out: Folder | None, host: Host
) -> AnyRun:
    require_vacant(out)
    if old.typed_result.recalibrated:
        raise InputError(f"{old.folder} is itself a recalibration. Name the run whose firmware was flashed.")
    images = [find_image(old, target)] if target else images_of(old)
    if len(points := {image.point for image in images}) > 1:
        folders = ", ".join(map(flashed, images))
        raise InputError(f"This run's images hold different models. Name one with --target: {folders}.")
    point = next(iter(points), None)
    model, unbound = old.model_at(point), {"objective.limit": None} if point else {}
    scenario, dataset = _new_rows(old.scenario, model, data, unbound | dict(changes), host)
    old_rows = Rows.join(*read_rows(old.folder))
    _check_coverage(old_rows.x, dataset, narrow)
    brief = brief_of(scenario, model.encoding, dataset.visible.problem)
    evaluator = ModelEvaluator(scenario, dataset.visible, brief, host)
    with one_blas_thread():
        finalist, result = _retrained(model, old_rows, dataset, evaluator)

    with locked(old.folder):
        new = type(old).create(out, old.folder / "recalibrations", "update", old.registry)
        new.within = old
        write_manifest(new, scenario, dataset, [finalist.bound.variant.model.entry])
        write_models(new, Delivery(result, finalist), dataset, evaluator)
        new.write_result(result)
        for image in [] if result.problems else images:
            builder = partial(_blob, old.folder / flashed(image))
            builds, problems = deploy_all(new, new.model, [section_of(image)], host, builder)
            result.deploy += [build.model_copy(update={"image": image.folder}) for build in builds]
            result.problems += problems
        result.status = "finished"
        new.write_result(result)
        where = new.folder.resolve() if out is not None else new.folder.relative_to(old.folder)
        record_recalibration(old, images, where.as_posix())
    conclude(new, result)
    return new


def _blob(deployed: Path, target: Target, graph: Graph, brief: Brief, folder: Path) -> Deployment:
    return target.recalibrate(graph, brief, deployed, folder)


def _retrained(old: SavedModel, old_rows: Rows, dataset: Dataset, evaluator: ModelEvaluator) -> tuple[Finalist, Result]:
    rows, old_error = dataset.visible.problem.rows, None if old.error is None else np.array(old.error)
    require_determined(old.graph, old_rows, old_error, evaluator.candidates.restore(old.candidate), evaluator)
    require_one_drift(old.graph, dataset.visible)
    if not (finalist := retrain(old.candidate, evaluator)):
        raise SwarmfitError(
            f"The model's {old.graph.parameters:,} parameters could not be trained on the {len(rows):,} new rows. "
            "Add rows, or run a new search."
        )
    result = Result(name=evaluator.scenario.name, seed=evaluator.scenario.seed, evaluations=RESTARTS, recalibrated=True)
    describe(result, finalist, dataset, evaluator, {})
    before = SideScores(validation=evaluator.judge.scorer(old.graph.predict(rows.x), rows.y))
    result.baselines = [BaselineScores(name="before recalibration", scores=before)]
    result.problems = made_worse(old.graph, old_error, finalist, rows) + unmet(finalist, evaluator)
    return finalist, result


def _new_rows(
    before: Scenario, model: SavedModel, data: Any, changes: Mapping[str, Any], host: Host
) -> tuple[Scenario, Dataset]:
    """The old scenario with its choice frozen, and every new row trained on and cross-validated."""
    assert before.data
    fields, in_file = model.encoding, isinstance(data, str | os.PathLike)
    section = for_other_file(before.data, host).model_dump(mode="json", exclude={"notice"})
    section |= {"inputs": [each.name for each in fields.inputs], "predict": [each.name for each in fields.answers]}
    section |= {"path": data if in_file else None, "task": fields.task}
    values = {"name": before.name, "seed": before.seed, "data": section, "model": model.candidate["model"]}
    values["objective"] = before.objective.model_dump(mode="json", include={"metric", "monotonic", "limit"})
    draft = load_scenario(values | {"split": {"test": 0}}, changes, host.registry)
    tables: dict[str, Table] = read_tables(draft, host, None if in_file else data)

    # A filter or a grouping applies where the new file has its column.
    def has(name: str | bool | None) -> bool:
        return bool(isinstance(name, str) and matches(tables["data"].columns, name))

    section["where"] = {name: wanted for name, wanted in section["where"].items() if has(name)}
    split = {"test": 0, "time": False, "group": before.split.group if has(before.split.group) else False}
    scenario = load_scenario(values | {"split": split}, changes, host.registry)
    dataset = prepare(scenario, tables, frozen=fields)
    visible = replace(dataset.visible, reach=model.reach)
    if visible.set_points.max() + 1 <= model.graph.parameters <= FEW_CONSTANTS:  # it needs every point
        visible = replace(visible, folds=[], crossed=False)
        scenario = scenario.model_copy(update={"objective": scenario.objective.model_copy(update={"on": "training"})})
    return scenario, replace(dataset, visible=visible)


def _check_coverage(old: Array, dataset: Dataset, narrow: bool) -> None:
    """The new model is calibrated only within the new rows, so the device would lose what they do not cover.

    That is counted in the old rows' levels, since a thermistor's last ohms span far more degrees than its first.
    """
    if old.ndim > 2:
        return
    needed = 0.9 if old.shape[1] == 1 else 0.5  # the extremes of many scattered inputs vary from sample to sample
    for name, before, now in zip(dataset.encoding.input_names, old.T, dataset.visible.problem.rows.x.T, strict=True):
        levels = np.unique(before)
        covered = np.ptp(np.interp([now.min(), now.max()], levels, np.linspace(0, 1, len(levels))))
        loss = (
            f"The new rows cover {name!r} from {now.min():g} to {now.max():g}, and the old ones from {levels[0]:g} to "
            f"{levels[-1]:g}. The device is not calibrated beyond the new range."
        )
        if len(levels) > 1 and covered < needed and not narrow:
            raise InputError(f"{loss} Add readings near both ends, or accept that with --narrow.")
        if len(levels) > 1 and covered < (0.99 if old.shape[1] == 1 else 0.8):
            dataset.notes.append(loss)
