"""From a scenario to a search that is checked and ready to run."""

from dataclasses import replace
from typing import Any

from swarmfit.contracts.source import Table
from swarmfit.data.preparing import prepare
from swarmfit.data.reading import read_tables
from swarmfit.host.job import Host
from swarmfit.scenario.files import load_scenario
from swarmfit.scenario.schema import Scenario
from swarmfit.training.delivering import ModelSearcher
from swarmfit.training.searching import FunctionSearcher, Searcher
from swarmfit.training.sections import open_sections


def plan(scenario: Scenario, host: Host, data: Any = None) -> Searcher:
    """`data` takes the place of the scenario's file."""
    if not scenario.data:
        open_sections(scenario, host.registry)
        return FunctionSearcher(scenario, host)
    return plan_on(scenario, read_tables(scenario, host, data), host)


def plan_on(scenario: Scenario, tables: dict[str, Table], host: Host, notes: list[str] | None = None) -> ModelSearcher:
    """`notes` are from an earlier look at the same tables."""
    sections = open_sections(scenario, host.registry)
    dataset = prepare(scenario, tables, list(sections.values()))
    dataset = replace(dataset, notes=list(dict.fromkeys([*(notes or ()), *dataset.notes])))
    if dataset.settled:
        settled = {f"data.{key}": value for key, value in dataset.settled.items()}
        scenario = load_scenario(scenario.to_dict(), settled, host.registry)
    return ModelSearcher(scenario, dataset, host, sections)
