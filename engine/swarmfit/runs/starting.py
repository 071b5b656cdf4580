"""Starts and resumes runs."""

import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from swarmfit.contracts.errors import InputError
from swarmfit.data.dataset import Dataset
from swarmfit.host.job import Host
from swarmfit.host.provenance import code_hashes, versions
from swarmfit.runs.deploying import deploy_all
from swarmfit.runs.folder import RunFolder, conclude
from swarmfit.runs.keeping import write_manifest, write_models
from swarmfit.runs.storage import MANIFEST, PARTIAL, Folder, is_vacant, locked, read_json, replacing
from swarmfit.search.journal import Journal
from swarmfit.training.delivering import ModelSearcher
from swarmfit.training.planning import plan
from swarmfit.training.result import Result
from swarmfit.training.searching import Delivery, Searcher

Closing = Callable[[RunFolder, Result], object]
"""A last step, such as drawing the report, without which a run does not count as finished."""

MODEL_FILES = ("model.json", "rows.npz", "compared.json")


def require_vacant(out: Folder | None) -> None:
    if out is not None and not is_vacant(Path(out)):
        raise InputError(f"{out} exists already, and a run is never overwritten. Name a new folder, or resume it.")


def start(run: RunFolder, searcher: Searcher, closing: Closing | None) -> None:
    with locked(run.folder):
        require_vacant(run.folder)
        write_manifest(run, searcher.scenario, _dataset(searcher), searcher.plugins)
        _carry_out(run, searcher, closing)


def resume(run: RunFolder, data: Any, host: Host, closing: Closing) -> None:
    """A finished run is left alone, except that model files which it has lost are made again."""
    manifest = read_json(run.folder / MANIFEST)
    with locked(run.folder):
        finished = (run.folder / "result.json").is_file() and run.typed_result.status == "finished"
        lost = _lost_files(run) if finished else []
        if finished and not lost:
            return conclude(run, run.typed_result)
        replayable = "code" in manifest and run.journal(0).is_file()
        if lost and not replayable:
            raise InputError(
                f"{run.folder} has lost {lost[0]}, and its search cannot be replayed. Restore the file from a copy, or "
                "make a new run."
            )
        searcher = plan(run.scenario, host, data)
        if "code" in manifest:
            _require_same(run, manifest, searcher)
        else:
            _begin_again(run, searcher)
        for leftover in run.folder.glob(f".*{PARTIAL}/"):
            shutil.rmtree(leftover)
        if lost:
            return _restore(run, searcher, lost)
        if (run.folder / "firmware").is_dir():
            host.say(f"What is in {run.folder / 'firmware'} now was built before this run ended, and stays unlisted.")
        return _carry_out(run, searcher, closing)


def _dataset(searcher: Searcher) -> Dataset | None:
    return searcher.dataset if isinstance(searcher, ModelSearcher) else None


def _lost_files(run: RunFolder) -> list[str]:
    result = run.typed_result
    names = [*MODEL_FILES, *(f"front/{point.point}.json" for point in result.points)] if result.model else []
    return [name for name in names if not (run.folder / name).is_file()]


def _require_same(run: RunFolder, manifest: dict[str, Any], searcher: Searcher) -> None:
    """Scores in the journal hold only for the rows and the code that gave them."""
    if (dataset := _dataset(searcher)) and dataset.fingerprint != manifest["rows"]:
        raise InputError(f"The data has changed since {run.folder} began. Restore it, or start a new run.")
    for name, now in versions(searcher.plugins).items():
        if name != "python" and (then := manifest["versions"].get(name, now)) != now:
            raise InputError(
                f"{run.folder} began with {name} {then}, and this is {now}. Install that one, or start a new run."
            )
    present = code_hashes(searcher.plugins, run.registry).values()
    for name, digest in manifest["code"].items():
        if digest not in present:
            raise InputError(f"{name} has changed since {run.folder} began. Restore it, or start a new run.")


def _begin_again(run: RunFolder, searcher: Searcher) -> None:
    """A run of format 1 does not say which code gave its scores, so they are not replayed."""
    searcher.host.say(f"{run.folder} was begun by an earlier swarmfit, so its search starts again.")
    if run.journal(0).is_file():
        run.journal(0).replace(run.folder / "journal-earlier.jsonl")
    write_manifest(run, searcher.scenario, _dataset(searcher), searcher.plugins)


def _search(run: RunFolder, searcher: Searcher) -> None:
    @contextmanager
    def journal(number: int) -> Iterator[Journal]:
        with run.journal(number).open("a+b") as file:
            yield Journal(file)

    searcher.search(journal)


def _restore(run: RunFolder, searcher: Searcher, lost: list[str]) -> None:
    result = run.typed_result
    searcher.loop.most_evaluations, searcher.loop.most_seconds = result.evaluations, None
    _search(run, searcher)
    _keep_models(run, searcher, searcher.deliver())
    searcher.host.say(f"Made {', '.join(lost)} again from the journal.")
    conclude(run, result)


def _keep_models(run: RunFolder, searcher: Searcher, delivery: Delivery) -> None:
    if isinstance(searcher, ModelSearcher):
        write_models(run, delivery, searcher.dataset, searcher.evaluator)


def _carry_out(run: RunFolder, searcher: Searcher, closing: Closing | None) -> None:
    scenario, host = searcher.scenario, searcher.host
    if not (copy := run.folder / "scenario.toml").exists():
        with replacing(copy) as file:
            tomli_w.dump(scenario.to_dict(), file)
    delivery = None
    try:
        _search(run, searcher)
        delivery = searcher.deliver()
        _keep_models(run, searcher, delivery)
        run.write_result(result := delivery.result)
        if scenario.deploy and result.problems:
            result.problems.append("No firmware was built.")
        elif scenario.deploy:
            result.deploy, result.problems = deploy_all(run, run.model, scenario.deploy, host)
        if closing:
            closing(run, result)
        result.status = "finished"
        run.write_result(result)
    except KeyboardInterrupt:
        if delivery is None and len(searcher.loop.archive.points):
            _keep_models(run, searcher, delivery := searcher.deliver(quick=True))
            delivery.result.status = "interrupted"
            run.write_result(delivery.result)
            host.say(f"The best model of {searcher.loop.evaluations:,} evaluations is kept in {run.folder}.")
        plugins = [f"--plugin={extra.path}" for extra in host.registry.files]
        host.say(f"Continue with: {shlex.join(['swarmfit', 'resume', str(run.folder), *plugins])}")
        raise
    conclude(run, result)
