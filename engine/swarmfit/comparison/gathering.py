"""Reuses a comparison's finished heats, carries out the rest, and writes the result."""

import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

from swarmfit.comparison.heat import PLAIN, Heat
from swarmfit.comparison.workers import carry_out
from swarmfit.contracts.errors import InputError
from swarmfit.host.job import Host, Progress
from swarmfit.host.provenance import versions
from swarmfit.runs.folder import Stored
from swarmfit.runs.storage import HEATS, Folder, is_vacant, read_json, replacing, write_json
from swarmfit.search.trials import as_columns, read_trials


def of_scenario(result: dict[str, Any], field: str, scenario: dict[str, Any]) -> list[dict[str, Any]]:
    return [entry for entry in result[field] if entry["scenario"] == scenario["name"]]


class ComparisonFolder(Stored):
    @property
    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"comparison": str(self.folder)} | read_json(self.folder / "comparison.json")

    def trials(self) -> dict[str, list[Any]]:
        """Every evaluation of every search, with its scenario, optimizer and seed, as columns for pandas or polars."""

        def rows() -> Iterator[dict[str, Any]]:
            for heat in self.result.get("heats", ()):
                if (journal := self.folder / HEATS / f"{heat.pop('key')}.jsonl").is_file():
                    with journal.open("rb") as lines:
                        yield from (heat | row for row in read_trials(lines))

        return as_columns(rows())


def require_room(out: Folder | None, heats: list[Heat]) -> None:
    if out is not None and not is_vacant(Path(out)) and not (Path(out) / HEATS).is_dir():
        raise InputError(f"{out} exists already and is not a comparison. Name a new folder.")
    if out is not None:
        _require_extension(Path(out), heats)


def carry_through(folder: Path, heats: list[Heat], earlier: Folder | None, host: Host) -> None:
    """Finished heats are reused, from `folder` or from the comparisons under `earlier`."""
    (folder / HEATS).mkdir(exist_ok=True)
    stores = list(Path(earlier).glob(f"*/{HEATS}/")) if earlier else []
    records = _gather(heats, folder / HEATS, stores, host)
    from swarmfit.comparison.analysis import analyse

    listed = [
        {"scenario": heat.scenario.name, "optimizer": heat.entrant, "seed": heat.scenario.seed, "key": heat.key}
        for heat in heats
    ]
    used = {heat.scenario.optimizer.use for heat in heats}
    libraries = versions(host.registry.find(name, "optimizer") for name in sorted(used))
    write_json(folder / "comparison.json", analyse(heats, records) | {"heats": listed, "versions": libraries})


def _require_extension(folder: Path, heats: list[Heat]) -> None:
    """A comparison may grow in its folder, but no other may replace its result."""
    if not (folder / "comparison.json").is_file():
        return
    old = ComparisonFolder(folder).result
    planned = {(each.scenario.name, each.entrant, each.scenario.seed): each.scenario for each in heats}

    def task(settings: dict[str, Any]) -> dict[str, Any]:
        budget = [settings.get("optimizer", {}).get(key) for key in ("evaluations", "seconds")]
        return settings | {"seed": None, "optimizer": budget}

    for scenario in old["scenarios"]:
        for entry, seed in product(of_scenario(old, "optimizers", scenario), scenario["seeds"]):
            new = planned.get((scenario["name"], entry["name"], seed))
            if not new or (entry["name"] != PLAIN and task(new.to_dict()) != task(scenario["settings"])):
                raise InputError(
                    f"{folder} holds another comparison: this one lacks {entry['name']} on {scenario['name']} with "
                    f"seed {seed} and those settings. Name a new folder, or only add scenarios, optimizers and seeds."
                )


def _gather(heats: list[Heat], store: Path, earlier: list[Path], host: Host) -> dict[str, dict[str, Any]]:
    records = {}
    for heat in heats:
        for folder in (store, *earlier):
            with suppress(InputError):
                records[heat.key] = read_json(folder / f"{heat.key}.json")
                if folder != store:
                    with suppress(FileNotFoundError):
                        shutil.copy(folder / f"{heat.key}.jsonl", store)
                    write_json(store / f"{heat.key}.json", records[heat.key])
                break
    if records:
        host.say(f"Reusing {len(records)} finished runs of {len(heats)}.")
    waiting = list({heat.key: heat for heat in heats if heat.key not in records}.values())
    began = perf_counter()
    try:
        with closing(carry_out(waiting, host)) as outcomes:
            for done, (heat, record) in enumerate(outcomes, 1):
                records[heat.key] = record
                if journal := record.pop("journal", None):
                    with replacing(store / f"{heat.key}.jsonl") as file:
                        file.write(journal)
                if "failure" not in record:
                    write_json(store / f"{heat.key}.json", record)
                seconds = perf_counter() - began
                progress = Progress(done, len(waiting), seconds, None, seconds * (len(waiting) / done - 1), "runs")
                if host.told_to_stop(progress):
                    break
    except KeyboardInterrupt:
        host.say(f"{len(records)} of {len(heats)} runs are kept. Repeat the command to continue.")
        raise
    return records
