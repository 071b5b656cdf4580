"""New parameters for firmware in the field."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from swarmfit.contracts.errors import InputError, SwarmfitError, suggest
from swarmfit.contracts.source import Table
from swarmfit.contracts.target import Brief, Deployment, Target
from swarmfit.contracts.validation import validate
from swarmfit.data.columns import matches
from swarmfit.data.dataset import Dataset, prepare, read_tables
from swarmfit.data.reading import for_other_file
from swarmfit.host.job import Host, HostOptions
from swarmfit.host.registry import blame
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import one_blas_thread
from swarmfit.runs.deploying import as_run, deploy_all, save_result
from swarmfit.runs.handle import Run, UnmetError
from swarmfit.runs.running import keep, require_vacant, write_manifest
from swarmfit.runs.saved import SavedModel, read_rows, write_rows
from swarmfit.runs.storage import Folder, locked, read_json, write_json
from swarmfit.scenario.files import load_scenario
from swarmfit.scenario.schema import Scenario, Use
from swarmfit.search.evaluation import ModelEvaluator
from swarmfit.training.metrics import score
from swarmfit.tuning.finishing import Finished, finish, turns_back
from swarmfit.tuning.limits import too_wrong
from swarmfit.tuning.tuner import Delivery, brief_of, describe

RESTARTS = 8
Image = dict[str, Any]
"""An entry of a result's "deploy"."""


def recalibrate(
    run: Run | Folder,
    data: Any,
    *,
    target: str | None = None,
    narrow: bool = False,
    changes: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Run:
    """Train a run's chosen model again on new rows, and write a parameter blob for each image that it deployed.

    `target` names one image, by its target or its folder. `narrow` accepts rows that cover much less than the old
    range. The result is a run of its own, by default under the old one's `recalibrations`.
    """
    old, host = as_run(run), Host.of(host_options)
    require_vacant(out)
    if old.result.get("recalibrated"):
        raise InputError(f"{old.folder} is itself a recalibration. Name the run whose firmware was flashed.")
    images = [_image(old, target, host)] if target else _images(old, host)
    if len(points := {image.get("point") for image in images}) > 1:
        raise InputError(f"This run's images hold different models. Name one with --target: {_folders(images)}.")
    point = next(iter(points), None)
    model, unbound = old.model_at(point), {"objective.limit": None} if point else {}
    scenario, dataset = _new_rows(old.scenario, model, data, unbound | dict(changes or {}), host)
    _check_coverage(read_rows(old.folder)[0].x, dataset, narrow)
    evaluator = ModelEvaluator(
        scenario, dataset.visible, brief_of(scenario, model.encoding, dataset.visible.problem), host
    )
    finished, rows = _retrain(model, evaluator), dataset.visible.problem.rows
    result: dict[str, Any] = {"name": scenario.name, "seed": scenario.seed, "evaluations": RESTARTS, "front": []}
    result |= describe(finished, dataset, evaluator) | {"recalibrated": True}
    before = {"validation": score(model.graph.predict(rows.x), rows.y, model.encoding.task), "test": {}}
    result["baselines"] = [{"name": "before recalibration", "scores": before, "history": []}]
    result["problems"] = too_wrong(scenario.objective, evaluator.metric, finished.scores["validation"], "The new rows")

    with locked(old.folder):
        new = Run.create(out, old.folder / "recalibrations", "update")
        write_manifest(new, scenario, dataset, host)
        write_rows(new.folder, rows, dataset.test)
        result = keep(new, Delivery(result, finished), dataset, "trained")
        for image in images:

            def build(chip: Target, brief: Brief, folder: Path, at: Path = old.folder / image["folder"]) -> Deployment:
                return chip.recalibrate(new.graph, brief, at, folder)

            entries, problems = deploy_all(new, new.model, [_section(image)], host, build)
            result["deploy"] += [entry | {"image": image["folder"]} for entry in entries]
            result["problems"] += problems
        save_result(new, result | {"status": "finished"})
        where = new.folder.resolve() if out is not None else new.folder.relative_to(old.folder)
        latest = _latest(old) | {image["folder"]: where.as_posix() for image in images}
        write_json(old.folder / "updates.json", {"latest": latest})
    if result["problems"]:
        raise UnmetError(new, new.result)
    return new


def upload(run: Run | Folder, port: str, *, target: str | None = None, **host_options: Unpack[HostOptions]) -> str:
    """Send an image's latest parameters to the demo firmware at a pyserial URL."""
    run, host = as_run(run), Host.of(host_options)
    image: Image | None = _image(run, target, host)
    assert image
    if latest := _latest(run).get(flashed := image["folder"]):
        run = Run(run.folder / latest)
        if not run.folder.is_dir():
            raise InputError(f"The latest recalibration, {run.folder}, has moved. Upload from its new folder.")
        image = next((entry for entry in run.result["deploy"] if entry["image"] == flashed), None)
    problems = run.result["problems"] if run.result.get("recalibrated") else image and image["problems"]
    if problems or not image:
        raise SwarmfitError(f"Nothing was sent, since {run.folder} has problems. {' '.join(problems or ())}")
    section, folder = _section(image), run.folder / image["folder"]
    kind = host.registry.load("target", section.use)
    host.say(f"Sending the parameters in {folder}.")
    with blame("target", section.use):
        return kind(validate(kind.Options, section.options, "deploy")).upload(folder, port)


def _latest(run: Run) -> dict[str, str]:
    """The folder of each image's latest recalibration."""
    return read_json(file)["latest"] if (file := run.folder / "updates.json").is_file() else {}


def _section(image: Image) -> Use:
    return validate(Use, {"use": image["target"]} | image["options"])


def _images(run: Run, host: Host) -> list[Image]:
    """The deployments whose parameters can be updated."""
    entries = run.result["deploy"]
    return [
        each for each in entries if host.registry.load("target", each["target"]).recalibrate is not Target.recalibrate
    ]


def _folders(images: list[Image]) -> str:
    return ", ".join(str(image.get("image", image["folder"])) for image in images)


def _image(run: Run, name: str | None, host: Host) -> Image:
    if not (images := _images(run, host)):
        raise InputError(f"{run.folder} has no firmware to update. {' '.join(run.result['problems']) or 'Deploy it.'}")
    found = [image for image in images if name in (None, image["target"])]
    found = found or [image for image in images if Path(_folders([image])).name == Path(str(name)).name]
    if not found:
        raise InputError(f"{run.folder} has no firmware {name!r}. {suggest(str(name), _folders(images).split(', '))}")
    if len(found) > 1:
        raise InputError(f"Say which image the device runs, with --target: {_folders(found)}.")
    return found[0]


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
    def has(name: str | None) -> bool:
        return bool(name and matches(tables["data"].columns, name))

    section["where"] = {name: wanted for name, wanted in section["where"].items() if has(name)}
    split = {"test": 0, "group": before.split.group if has(before.split.group) else None}
    scenario = load_scenario(values | {"split": split}, changes, host.registry)
    return scenario, prepare(scenario, tables, fields)


def _check_coverage(old: Array, dataset: Dataset, narrow: bool) -> None:
    """The new model saturates beyond the new rows, so the device would lose what they do not cover.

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
            f"{levels[-1]:g}. The device saturates beyond the new range."
        )
        if len(levels) > 1 and covered < needed and not narrow:
            raise InputError(f"{loss} Add readings near both ends, or accept that with --narrow.")
        if len(levels) > 1 and covered < (0.99 if old.shape[1] == 1 else 0.8):
            dataset.notes.append(loss)


def _retrain(model: SavedModel, evaluator: ModelEvaluator) -> Finished:
    """The old start can land badly on new rows, so a few other seeds compete with it in validation."""
    frozen = evaluator.candidates.restore(model.candidate)
    others = [frozen.candidate._replace(seed=frozen.candidate.seed ^ step, vector=None) for step in range(1, RESTARTS)]
    picks = [frozen, *(frozen._replace(candidate=other) for other in others)]
    with one_blas_thread():
        for index in evaluator.score(picks).costs.argsort(kind="stable"):
            if (finished := finish(picks[index], evaluator)) and not turns_back(finished.graph, evaluator):
                return finished
    raise SwarmfitError(
        f"The model's {model.graph.parameters:,} parameters could not be trained on the "
        f"{len(evaluator.visible.problem.rows):,} new rows. Add rows, or run a new search."
    )
