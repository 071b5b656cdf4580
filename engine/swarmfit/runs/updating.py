"""New parameters for firmware in the field."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from swarmfit.contracts.target import Brief, Deployment, Target
from swarmfit.data.dataset import prepare, read_tables
from swarmfit.data.reading import for_other_file
from swarmfit.errors import InputError, SwarmfitError, suggest
from swarmfit.host import Host, HostOptions
from swarmfit.metrics import score
from swarmfit.registry import blame
from swarmfit.runs.deploying import as_run, deploy_all, save_result
from swarmfit.runs.handle import Run, UnmetError
from swarmfit.runs.running import keep, require_vacant, write_manifest
from swarmfit.runs.saved import SavedModel, write_rows
from swarmfit.runs.storage import Folder, locked
from swarmfit.scenario import Scenario, Use
from swarmfit.scenario_files import load_scenario
from swarmfit.search.evaluation import ModelEvaluator
from swarmfit.threads import one_blas_thread
from swarmfit.tuning.finishing import finish, turns_back
from swarmfit.tuning.tuner import Delivery, brief_of, describe
from swarmfit.validation import validate

RESTARTS = 8


def recalibrate(
    run: Run | Folder,
    data: Any,
    *,
    target: str | None = None,
    changes: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Run:
    """Train a run's chosen model again on new rows, and write a parameter blob for each image that it deployed.

    `target` narrows that to one target, or to one folder under `firmware`. The result is a run of its own, by
    default under the old one's `recalibrations`; the old one is not changed.
    """
    old, host = as_run(run), Host.of(host_options)
    require_vacant(out)
    images = _deployed(old, target) if old.result["deploy"] or target else []
    if old.result.get("recalibrated"):
        raise InputError(f"{old.folder} is itself a recalibration. Name the run whose firmware was flashed.")
    if len(points := {image.get("point") for image in images}) > 1:
        raise InputError("This run's images hold different points of its front. Name one with --target.")
    model = (
        SavedModel.read(old.folder / "front" / f"{point}.json") if (point := next(iter(points), None)) else old.model
    )
    scenario = _scenario(old, model, data, changes or {}, host)
    in_file = isinstance(data, str | Path)
    dataset = prepare(scenario, read_tables(scenario, host, None if in_file else data), model.encoding)
    evaluator = ModelEvaluator(scenario, dataset.visible, brief_of(scenario, dataset), host)
    frozen = evaluator.candidates.restore(model.candidate)
    with one_blas_thread():
        # The old start can land badly on new rows, so a few other seeds compete with it in validation.
        others = [
            frozen.candidate._replace(seed=frozen.candidate.seed ^ step, vector=None) for step in range(1, RESTARTS)
        ]
        picks = [frozen, *(frozen._replace(candidate=other) for other in others)]
        trained = (finish(picks[index], evaluator) for index in evaluator.score(picks).costs.argsort(kind="stable"))
        finished = next((each for each in trained if each and not turns_back(each.graph, evaluator)), None)
    if not finished:
        raise SwarmfitError("The model's layout could not be trained on the new rows. Add rows, or run a new search.")
    rows = dataset.visible.problem.rows
    result: dict[str, Any] = {"name": scenario.name, "seed": scenario.seed, "evaluations": len(picks)}
    result |= describe(finished, dataset, evaluator) | {"recalibrated": True, "front": [], "problems": []}
    before = score(model.graph.predict(rows.x), rows.y, model.encoding.task)
    result["baselines"] = [
        {"name": "before recalibration", "scores": {"validation": before, "test": {}}, "history": []}
    ]

    new = Run.create(out, old.folder / "recalibrations", "update")
    with locked(new.folder):
        write_manifest(new, scenario, dataset)
        write_rows(new.folder, rows, dataset.test)
        result = keep(new, Delivery(result, finished), dataset, "finished", [])
        for image in images:

            def build(chip: Target, brief: Brief, folder: Path, at: Path = old.folder / image["folder"]) -> Deployment:
                return chip.recalibrate(new.graph, brief, at, folder)

            entries, problems = deploy_all(new, new.model, [_section(image)], host, build)
            result["deploy"] += [entry | {"image": image["folder"]} for entry in entries]
            result["problems"] += problems
        limit, reached = scenario.objective.limit, result["scores"]["validation"].get(evaluator.metric)
        if limit and reached and reached > limit:
            result["problems"].append(f"Validation {evaluator.metric} is {reached:.4g}, over the limit of {limit:g}.")
        save_result(new, result)
    if result["problems"]:
        raise UnmetError(new, new.result)
    return new


def upload(run: Run | Folder, port: str, *, target: str | None = None, **host_options: Unpack[HostOptions]) -> str:
    """Send a run's parameters to the demo firmware at a pyserial URL, from its latest recalibration if it has one."""
    run, host = as_run(run), Host.of(host_options)
    updates = [path.parent for path in (run.folder / "recalibrations").glob("update*/result.json")]
    if updates:
        run = Run(max(updates, key=lambda folder: (len(folder.name), folder.name)))
    images = _deployed(run, target)
    if len(images) > 1:
        raise InputError(
            f"Say which firmware the device runs, with --target: {', '.join(e['target'] for e in images)}."
        )
    if problems := images[0]["problems"] or (run.result["problems"] if run.result.get("recalibrated") else []):
        raise SwarmfitError(f"Nothing was sent, since {run.folder} has problems. {' '.join(problems)}")
    section, folder = _section(images[0]), run.folder / images[0]["folder"]
    kind = host.registry.load("target", section.use)
    host.say(f"Sending the parameters in {folder}.")
    with blame("target", section.use):
        return kind(validate(kind.Options, section.options, "deploy")).upload(folder, port)


def _section(image: dict[str, Any]) -> Use:
    return validate(Use, {"use": image["target"]} | image["options"])


def _deployed(run: Run, target: str | None) -> list[dict[str, Any]]:
    """The latest deployment of each target that has parameters to update, or the one named."""
    entries = run.result["deploy"]
    if not entries:
        raise InputError(f"{run.folder} has no firmware. {' '.join(run.result['problems']) or 'Deploy it first.'}")
    latest = {entry["target"]: entry for entry in entries}
    if target is None:
        return list(latest.values())
    named = {Path(entry.get("image", entry["folder"])).name: entry for entry in entries}
    named = named | latest | {entry.get("image", entry["folder"]): entry for entry in entries}
    if target not in named:
        raise InputError(f"{run.folder} has no firmware for {target!r}. {suggest(target, named)}")
    return [named[target]]


def _scenario(old: Run, model: SavedModel, data: Any, changes: Mapping[str, Any], host: Host) -> Scenario:
    """The old scenario with its choice frozen, and every new row trained on and cross-validated."""
    before = old.scenario
    assert before.data
    section = for_other_file(before.data, host).model_dump(mode="json", exclude_none=True, exclude={"path", "notice"})
    section |= {"path": str(data)} if isinstance(data, str | Path) else {}
    fields = model.encoding
    section |= {"inputs": [each.name for each in fields.inputs], "predict": [each.name for each in fields.answers]}
    kept = before.objective.model_dump(mode="json", exclude_none=True, include={"metric", "monotonic", "limit"})
    values = {"name": before.name, "seed": before.seed, "data": section | {"task": fields.task}, "objective": kept}
    return load_scenario(values | {"split": {"test": 0}, "model": model.candidate["model"]}, changes, host.registry)
