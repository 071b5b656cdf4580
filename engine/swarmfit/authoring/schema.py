"""The JSON Schema of scenario files, with the options of the plugins at hand."""

from typing import Any, Unpack

from pydantic.json_schema import models_json_schema

from swarmfit.contracts.source import Function
from swarmfit.host.job import Host, HostOptions
from swarmfit.scenario.schema import ModelKeys, Scenario
from swarmfit.search.space import Choice, Range

SECTIONS = {"model": "model", "optimizer": "optimizer", "target": "deploy", "source": "data"}


def scenario_schema(**host_options: Unpack[HostOptions]) -> dict[str, Any]:
    registry = Host.of(host_options).registry
    entries = [entry for kind in SECTIONS for entry in registry.of_kind(kind)]
    tables = {entry.plugin.name: entry.load().Options for entry in registry.of_kind("section")}
    kinds: list[Any] = [
        Scenario,
        ModelKeys,
        Range,
        Choice,
        *tables.values(),
        *(entry.load().Options for entry in entries),
    ]
    refs, schema = models_json_schema([(kind, "validation") for kind in dict.fromkeys(kinds)])
    searched = [refs[Range, "validation"], refs[Choice, "validation"], {"type": "array"}]
    definitions = schema["$defs"] | {"Searched": {"anyOf": searched}}

    def defined(kind: Any) -> dict[str, Any]:
        return definitions[refs[kind, "validation"]["$ref"].rpartition("/")[2]]

    def searchable(field: dict[str, Any]) -> dict[str, Any]:
        return {"anyOf": [field, {"$ref": "#/$defs/Searched"}]}

    rules: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        section = "function" if issubclass(entry.load(), Function) else SECTIONS[entry.kind]
        kind = entry.load().Options
        home = refs[kind, "validation"]["$ref"]
        options = {key: {"$ref": f"{home}/properties/{key}"} for key in defined(kind)["properties"]}
        if section == "model":
            options = {key: searchable(field) for key, field in options.items()}
        required = (
            [] if registry.in_role(entry.kind, "default") == entry.plugin.name and section != "deploy" else ["use"]
        )
        chosen = {"type": "object", "properties": {"use": {"const": entry.plugin.name}}, "required": required}
        if section == "model":
            chosen["not"] = {"required": ["choice"]}
        rules.setdefault(section, []).append({"if": chosen, "then": {"properties": options}})
    top = defined(Scenario)
    fields = top["properties"]
    fields |= {name: refs[kind, "validation"] for name, kind in tables.items()}
    top["additionalProperties"] = False
    fields["model"]["properties"] = {key: searchable(field) for key, field in defined(ModelKeys)["properties"].items()}
    for section, conditions in rules.items():
        fields[section] |= (
            {"items": {"allOf": [fields[section].get("items", {}), *conditions]}}
            if section == "deploy"
            else {"allOf": conditions}
        )
    return (
        {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        | top
        | {"title": "swarmfit scenario", "$defs": definitions}
    )
