"""Opens the scenario's tables that belong to plugins, and gives those a finished model to speak of."""

from collections.abc import Mapping
from typing import Any

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.section import Columns, Scored, Section
from swarmfit.contracts.validation import validate
from swarmfit.data.columns import Selection
from swarmfit.data.dataset import Dataset
from swarmfit.graph.chain import Graph
from swarmfit.host.blame import blame
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Scenario
from swarmfit.training.result import Result


def open_sections(scenario: Scenario, registry: Registry) -> dict[str, Section]:
    sections = {}
    for name, table in scenario.sections.items():
        kind = registry.load("section", name, name)
        if not isinstance(table, Mapping) or not scenario.data or name in Result.model_fields:
            raise InputError(f"{name}: this must be a table, written as [{name}], in a scenario with [data].")
        with blame("section", name):
            sections[name] = kind(validate(kind.Options, table, name))
    return sections


def added_columns(sections: Mapping[str, Section], rows: Columns, outputs: Array) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for name, section in sections.items():
        with blame("section", name):
            columns |= section.columns(rows, outputs)
    return columns


def section_results(
    sections: Mapping[str, Section], dataset: Dataset, scored: Graph, delivered: Graph
) -> dict[str, Any]:
    def predict(rows: Columns) -> dict[str, Array]:
        assert isinstance(rows, Selection)
        columns = {name: values[rows.rows] for name, values in dataset.encoding.pick(rows.table, "data").items()}
        outputs = delivered.predict(dataset.encoding.x(columns))
        return added_columns(sections, rows, outputs) or dataset.encoding.decode(outputs)

    results = {}
    for name, section in sections.items():
        assert dataset.test_rows
        with blame("section", name):
            results[name] = section.result(
                Scored(scored.predict(dataset.test.x), dataset.test.y, dataset.test_rows, predict)
            )
    return results
