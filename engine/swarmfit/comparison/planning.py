"""Lists a comparison's runs, and checks them all before any starts."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from swarmfit.comparison.heat import PLAIN, Heat, searcher_of
from swarmfit.contracts.errors import InputError
from swarmfit.data.dataset import Dataset
from swarmfit.data.preparing import prepare
from swarmfit.data.reading import read_tables
from swarmfit.host.job import Host
from swarmfit.host.provenance import fingerprint
from swarmfit.scenario.files import load_scenario, parse_scenario, parse_value
from swarmfit.scenario.schema import Scenario

MAX_HEATS = 100_000
UNCOMPARED = ("deploy", "baseline", "description")


def entrant_changes(entrant: str) -> dict[str, Any]:
    """ "NAME:population=20" as changes to a scenario."""
    use, *pairs = entrant.split(":")
    changes: dict[str, Any] = {"optimizer.use": use}
    for key, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise InputError(f"--optimizers: {key!r} in {entrant!r} is not KEY=VALUE, as in NAME:population=20.")
        if key in ("evaluations", "seconds", "use"):
            raise InputError(f"--optimizers: {entrant!r} cannot set its own {key}. Every rival gets the same budget.")
        changes[f"optimizer.{key}"] = parse_value(value)
    return changes


def plan(base: Scenario, entrants: Sequence[str], seeds: range, data: Any, host: Host) -> list[Heat]:
    """Each entrant and the baselines, on each seed's split."""
    if len(seeds) * (len(entrants) + 2) > MAX_HEATS:
        raise InputError(f"That is more than the limit of {MAX_HEATS:,} runs for a scenario. Lower --seeds.")
    values = {key: value for key, value in base.to_dict().items() if key not in (*UNCOMPARED, *base.sections)}
    if base.objective.size:
        values["deploy"] = base.to_dict().get("deploy", [])
    if base.split.refit == "all":
        values["split"]["refit"] = True
    variants = {name: load_scenario(values, entrant_changes(name), host.registry) for name in [*entrants, "random"]}
    tables = read_tables(base, host, data) if base.data else None
    if tables:
        # With no epochs the weights are searched, and plain training is what the search replaces.
        model = {key: value for key, value in base.model.items() if (key, value) != ("epochs", 0)}
        variants[PLAIN] = parse_scenario(variants["random"].to_dict() | {"model": model})
    code = {}

    @lru_cache(maxsize=1)
    def rows_of(seed: int) -> Dataset | None:
        return prepare(base.model_copy(update={"seed": seed}), tables, nested=False) if tables else None

    heats = []
    for seed in seeds:
        dataset = rows_of(seed)
        rows = dataset and dataset.fingerprint
        for name, variant in variants.items():
            scenario = variant.model_copy(update={"seed": seed})
            if seed == seeds[0]:
                code[name] = fingerprint(searcher_of(scenario, dataset, host).plugins, host.registry)
            key = _digest([scenario.to_dict(), name == PLAIN, rows, code[name]])
            heats.append(Heat(key, name, scenario, partial(rows_of, seed), host.registry))
    return heats


def with_budget(scenario: Scenario, evaluations: int | None, seconds: float | None) -> Scenario:
    if evaluations is None and seconds is None:
        return scenario
    values = scenario.to_dict()
    budget: Mapping[str, Any] = values.get("optimizer", {}) | {"evaluations": evaluations, "seconds": seconds}
    return parse_scenario(values | {"optimizer": budget})


def _digest(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]
