"""`compare`: optimizers head to head."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from typing import Any, Unpack

from swarmfit.api.handles import Comparison
from swarmfit.comparison.gathering import carry_through, require_room
from swarmfit.comparison.heat import Heat
from swarmfit.comparison.planning import plan, with_budget
from swarmfit.contracts.errors import InputError
from swarmfit.contracts.optimizer import Optimizer
from swarmfit.contracts.source import Function
from swarmfit.host.job import Host, HostOptions
from swarmfit.runs.storage import Folder, locked
from swarmfit.scenario.files import ScenarioLike, load_scenario, with_data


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

    An optimizer is a name, a name with options such as "NAME:population=20", or a class. Finished runs are reused from
    `out`, or from the other comparisons in `under`. The other keywords are as in `run`.
    """
    several = [scenarios] if isinstance(scenarios, str | os.PathLike | Mapping | type) else list(scenarios)
    rivals = optimizers.split(",") if isinstance(optimizers, str) else list(optimizers)
    host = Host.of(host_options).including([*several, *rivals])
    entrants = [rival.strip() if isinstance(rival, str) else rival.__name__ for rival in rivals]
    if not entrants or seeds < 1 or len(set(entrants)) < len(entrants):
        raise InputError("Give at least one seed and one optimizer, each once. For a second copy, write NAME:seed=1.")
    heats: list[Heat] = []
    for given in several:
        named = {"name": given.__name__, "function": {"use": given.__name__}} if isinstance(given, type) else given
        scenario = with_budget(load_scenario(named, with_data(changes, data), host.registry), evaluations, seconds)
        while scenario.name in {heat.scenario.name for heat in heats}:
            scenario = scenario.model_copy(update={"name": f"{scenario.name}+"})
        heats += plan(scenario, entrants, range(seed, seed + seeds), data, replace(host, jobs=1))
    require_room(out, heats)

    comparison = Comparison.create(out, under, "compare", host.registry)
    reported = out is not None or under is not None
    with locked(comparison.folder), ThreadPoolExecutor(1) as meanwhile:
        if host.jobs > 1:  # scipy and matplotlib take a second to load
            meanwhile.submit(import_module, "swarmfit.comparison.analysis")
        if host.jobs > 1 and reported:
            meanwhile.submit(import_module, "swarmfit.reports.comparison_report")
        carry_through(comparison.folder, heats, under if out is None else None, host)
        if reported:
            meanwhile.shutdown()
            from swarmfit.reports.comparison_report import write_comparison_report

            write_comparison_report(comparison.folder)
    return comparison
