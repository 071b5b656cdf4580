"""`compare`: plans the runs, reuses those that are finished, carries out the rest and writes the result."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any, Unpack

from swarmfit.comparison.planning import plan, with_budget
from swarmfit.comparison.summary import comparison_summary, of_scenario
from swarmfit.comparison.trial import PLAIN, Trial
from swarmfit.comparison.workers import carry_out
from swarmfit.contracts.errors import InputError
from swarmfit.contracts.optimizer import Optimizer
from swarmfit.contracts.source import Function
from swarmfit.host.job import Host, HostOptions, Progress
from swarmfit.runs.handle import Stored
from swarmfit.runs.storage import TRIALS, Folder, is_vacant, locked, read_json, versions, write_json
from swarmfit.scenario.files import ScenarioLike, load_scenario, with_data


class Comparison(Stored):
    @property
    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"comparison": str(self.folder)} | read_json(self.folder / "comparison.json")

    def __repr__(self) -> str:
        return comparison_summary(self.result).text()

    def _repr_html_(self) -> str:
        return comparison_summary(self.result).html()


def compare(
    scenarios: ScenarioLike | type[Function] | Iterable[ScenarioLike | type[Function]],
    optimizers: str | Sequence[str | type[Optimizer]],
    *,
    seeds: int = 10,
    seed: int = 0,
    evaluations: int | None = None,
    seconds: float | None = None,
    data: Any = None,
    changes: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    under: Folder | None = None,
    **host_options: Unpack[HostOptions],
) -> Comparison:
    """Run each optimizer on each scenario with `seeds` seeds from `seed` on, beside random search and plain training.

    An optimizer is a name, a name with options such as "pso:population=20", or a class. Finished runs are reused from
    `out`, or from the other comparisons in `under`. The other keywords are as in `run`.
    """
    several = [scenarios] if isinstance(scenarios, str | os.PathLike | Mapping | type) else list(scenarios)
    rivals = optimizers.split(",") if isinstance(optimizers, str) else list(optimizers)
    host = Host.of(host_options).including([*several, *rivals])
    entrants = [rival.strip() if isinstance(rival, str) else rival.__name__ for rival in rivals]
    if not entrants or seeds < 1 or len(set(entrants)) < len(entrants):
        raise InputError("Give at least one seed and one optimizer, each once. For a second copy, write pso:seed=1.")
    if out is not None and not is_vacant(Path(out)) and not (Path(out) / TRIALS).is_dir():
        raise InputError(f"{out} exists already and is not a comparison. Name a new folder.")
    trials: list[Trial] = []
    for given in several:
        named = {"name": given.__name__, "function": {"use": given.__name__}} if isinstance(given, type) else given
        scenario = with_budget(load_scenario(named, with_data(changes, data), host.registry), evaluations, seconds)
        while scenario.name in {trial.scenario.name for trial in trials}:
            scenario = scenario.model_copy(update={"name": f"{scenario.name}+"})
        trials += plan(scenario, entrants, range(seed, seed + seeds), data, replace(host, jobs=1))

    if out is not None:
        _require_extension(Path(out), trials)
    comparison = Comparison.create(out, under, "compare")
    (comparison.folder / TRIALS).mkdir(exist_ok=True)
    with locked(comparison.folder):
        earlier = Path(under).glob(f"*/{TRIALS}/") if under and out is None else ()
        reported = out is not None or under is not None
        with ThreadPoolExecutor(1) as meanwhile:  # scipy and matplotlib take a second to load
            for name in ["analysis", *["report"] * reported] if host.jobs > 1 else []:
                meanwhile.submit(import_module, f"swarmfit.comparison.{name}")
            records = _gather(trials, comparison.folder / TRIALS, list(earlier), host)
        from swarmfit.comparison.analysis import analyse

        write_json(comparison.folder / "comparison.json", analyse(trials, records) | {"versions": versions()})
        if reported:
            from swarmfit.comparison.report import write_comparison_report

            write_comparison_report(comparison.folder)
    return comparison


def _require_extension(folder: Path, trials: list[Trial]) -> None:
    """A comparison may grow in its folder, but no other may replace its result."""
    if not (folder / "comparison.json").is_file():
        return
    old = Comparison(folder).result
    planned = {(each.scenario.name, each.entrant, each.scenario.seed): each.scenario for each in trials}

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


def _gather(trials: list[Trial], store: Path, earlier: list[Path], host: Host) -> dict[str, dict[str, Any]]:
    records = {}
    for trial in trials:
        for folder in (store, *earlier):
            with suppress(InputError):
                records[trial.key] = read_json(folder / f"{trial.key}.json")
                if folder != store:
                    write_json(store / f"{trial.key}.json", records[trial.key])
                break
    if records:
        host.say(f"Reusing {len(records)} finished runs of {len(trials)}.")
    waiting = list({trial.key: trial for trial in trials if trial.key not in records}.values())
    began = perf_counter()
    try:
        with closing(carry_out(waiting, host)) as outcomes:
            for done, (trial, record) in enumerate(outcomes, 1):
                records[trial.key] = record
                if "failure" not in record:
                    write_json(store / f"{trial.key}.json", record)
                seconds = perf_counter() - began
                progress = Progress(done, len(waiting), seconds, None, seconds * (len(waiting) / done - 1), "runs")
                if host.told_to_stop(progress):
                    break
    except KeyboardInterrupt:
        host.say(f"{len(records)} of {len(trials)} runs are kept. Repeat the command to continue.")
        raise
    return records
