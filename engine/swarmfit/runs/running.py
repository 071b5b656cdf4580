"""Starts and resumes runs."""

import hashlib
import shlex
import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Unpack

import tomli_w

from swarmfit.contracts.errors import InputError
from swarmfit.data.dataset import Dataset, prepare, read_tables
from swarmfit.graph.chain import Graph
from swarmfit.host.job import Host, HostOptions
from swarmfit.runs.deploying import as_run, deploy_all, save_result
from swarmfit.runs.handle import Run, UnmetError
from swarmfit.runs.saved import SavedModel, write_rows, write_tested
from swarmfit.runs.storage import (
    PARTIAL,
    Folder,
    is_vacant,
    locked,
    read_json,
    replacing,
    versions,
    write_json,
)
from swarmfit.scenario.files import ScenarioLike, load_scenario, with_data
from swarmfit.scenario.schema import Scenario
from swarmfit.search.journal import Journal
from swarmfit.search.sizing import informed
from swarmfit.tuning.finishing import Finished
from swarmfit.tuning.tuner import Delivery, Tuner, brief_of


def run(
    scenario: ScenarioLike,
    *,
    data: Any = None,
    changes: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: Folder | None = None,
    under: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Run:
    """Run a scenario: a file, a built-in's name, or a mapping of the same keys.

    `data` replaces its data file with a DataFrame, a mapping of columns or a pair (X, y). `changes` are dotted keys,
    as with `--set`. The run goes into the new folder `out`, or a new one in `under`; with neither, it lives in a
    temporary folder for as long as the result does, and has no report until `swarmfit.report` asks for one.
    """
    host = Host.of(host_options)
    changes = with_data(changes, data) | ({} if seed is None else {"seed": seed})
    loaded = load_scenario(scenario, changes, host.registry)
    require_vacant(out)
    return start(loaded, load_dataset(loaded, host, data), host, out, under)


def require_vacant(out: Folder | None) -> None:
    if out is not None and not is_vacant(Path(out)):
        raise InputError(f"{out} exists already, and a run is never overwritten. Name a new folder, or resume it.")


def load_dataset(scenario: Scenario, host: Host, data: Any = None) -> Dataset | None:
    return prepare(scenario, read_tables(scenario, host, data)) if scenario.data else None


def start(scenario: Scenario, dataset: Dataset | None, host: Host, out: Folder | None, under: Folder | None) -> Run:
    if dataset and dataset.settled:
        settled = {f"data.{key}": value for key, value in dataset.settled.items()}
        scenario = load_scenario(scenario.to_dict(), settled, host.registry)
    tuner = Tuner(scenario, dataset, host)
    handle = Run.create(out, under, scenario.name)
    with locked(handle.folder):
        require_vacant(handle.folder)
        write_manifest(handle, scenario, dataset, host)
        return _carry_out(handle, tuner, report=out is not None or under is not None)


def write_manifest(handle: Run, scenario: Scenario, dataset: Dataset | None, host: Host) -> None:
    manifest = {"scenario": scenario.to_dict(), "rows": dataset and dataset.fingerprint, "versions": versions()}
    write_json(handle.folder / "run.json", manifest | {"plugins": _plugin_hashes(host)})


def _plugin_hashes(host: Host) -> dict[str, str]:
    return {Path(file.path).name: hashlib.sha256(file.text).hexdigest() for file in host.registry.files}


def resume(run: Run | Folder, *, data: Any = None, **host_options: Unpack[HostOptions]) -> Run:
    """Continue a run that was interrupted or killed, to the result of an unbroken one. A finished run is left alone."""
    handle, host = as_run(run), Host.of(host_options)
    manifest = read_json(handle.folder / "run.json")
    with locked(handle.folder):
        if (handle.folder / "result.json").is_file() and handle.result["status"] == "finished":
            return _concluded(handle)
        dataset = load_dataset(handle.scenario, host, data)
        if dataset and dataset.fingerprint != manifest["rows"]:
            raise InputError(f"The data has changed since {handle.folder} began. Restore it, or start a new run.")
        for name, digest in _plugin_hashes(host).items():
            if manifest["plugins"].get(name, digest) != digest:
                raise InputError(f"{name} has changed since {handle.folder} began. Restore it, or start a new run.")
        if (handle.folder / "firmware").is_dir():
            host.say(
                f"What is in {handle.folder / 'firmware'} now was built before this run ended, and stays unlisted."
            )
        for leftover in handle.folder.glob(f".*{PARTIAL}/"):
            shutil.rmtree(leftover)
        vars(handle).pop("model", None)
        return _carry_out(handle, Tuner(handle.scenario, dataset, host), report=True)


def _carry_out(handle: Run, tuner: Tuner, report: bool) -> Run:
    scenario, dataset, host = tuner.scenario, tuner.dataset, tuner.host
    if not (copy := handle.folder / "scenario.toml").exists():
        with replacing(copy) as file:
            tomli_w.dump(scenario.to_dict(), file)
    if dataset:
        write_rows(handle.folder, dataset.visible.problem.rows, dataset.test)
    delivery = None
    try:
        with closing(Journal(handle.folder / "journal.jsonl")) as journal:
            tuner.search(journal)
        delivery = tuner.deliver()
        result = keep(handle, delivery, dataset, "trained")
        if scenario.deploy:
            entries, problems = deploy_all(handle, handle.model, scenario.deploy, host)
            result |= {"deploy": entries, "problems": result["problems"] + problems}
        if report:
            from swarmfit.reports.run_report import write_run_report

            write_run_report(handle, result)
        save_result(handle, result | {"status": "finished"})
    except KeyboardInterrupt:
        if delivery is None and len(tuner.loop.archive.points):
            keep(handle, tuner.deliver(quick=True), dataset, "interrupted")
            host.say(f"The best model of {tuner.loop.evaluations:,} evaluations is kept in {handle.folder}.")
        plugins = [f"--plugin={extra.path}" for extra in host.registry.files]
        host.say(f"Continue with: {shlex.join(['swarmfit', 'resume', str(handle.folder), *plugins])}")
        raise
    return _concluded(handle)


def keep(handle: Run, delivery: Delivery, dataset: Dataset | None, status: str) -> dict[str, Any]:
    """Write the models, then the result that describes them."""
    if dataset and delivery.finished:
        scenario, encoding = handle.scenario, dataset.encoding
        brief = brief_of(scenario, encoding, dataset.visible.problem)

        def saved(finished: Finished, refitted: Graph | None = None) -> SavedModel:
            known = informed(brief, scenario.objective, finished.residuals)
            error = None if known.error is None else known.error.tolist()
            candidate = finished.pick.to_dict()
            return SavedModel(
                refitted or finished.graph, encoding, candidate, error, known.allowed_deviation, bool(refitted)
            )

        for number, point in enumerate(delivery.front, 1):
            saved(point.finished).write(handle.folder / "front" / f"{number}.json")
        graphs = {"scored": delivery.finished.graph.to_dict() if delivery.refitted else None}
        baselines = {name: graph.to_dict() for name, graph in delivery.baselines.items()}
        write_json(handle.folder / "compared.json", graphs | {"baselines": baselines})
        write_tested(handle.folder, delivery.finished.graph, dataset)
        saved(delivery.finished, delivery.refitted).write(handle.folder / "model.json")
    result = delivery.result | {"status": status, "deploy": []}
    save_result(handle, result)
    return result


def _concluded(handle: Run) -> Run:
    if (result := handle.result)["problems"]:
        raise UnmetError(handle, result)
    return handle
