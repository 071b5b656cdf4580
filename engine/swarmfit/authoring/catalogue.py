"""Lists the plugins, their options, and the built-in scenarios."""

import json
from typing import Any, Unpack

from swarmfit.contracts.errors import SwarmfitError
from swarmfit.contracts.options import Options
from swarmfit.contracts.sheet import Sheet
from swarmfit.host.discovery import HOOKS, Entry
from swarmfit.host.job import Host, HostOptions
from swarmfit.reports.page import Page
from swarmfit.scenario.files import read_toml


def plugins(name: str | None = None, **host_options: Unpack[HostOptions]) -> dict[str, Any]:
    """Every plugin with its state, or one with its options."""
    registry = Host.of(host_options).registry
    if name is None:
        kinds = [*HOOKS.values(), ""]
        entries = [entry for entry in registry.entries if entry.kind != "scenario" or entry.fault]
        return {"plugins": [_listed(entry) for entry in sorted(entries, key=lambda each: kinds.index(each.kind))]}
    entry = registry.find(name)
    kind = getattr(entry.load(), "Options", Options)
    schema = kind.model_json_schema()
    options = [
        {
            "name": key,
            "values": _values(field, schema),
            "default": field.get("default", "required" if kind.model_fields[key].is_required() else None),
            "description": " ".join(field.get("description", "").split()),
        }
        for key, field in schema["properties"].items()
    ]
    return _listed(entry) | {"options": options}


def _listed(entry: Entry) -> dict[str, Any]:
    fault = entry.fault
    if not fault and not entry.built_in:  # built-ins are tested, and importing them all takes seconds
        try:
            entry.load()
        except SwarmfitError as error:
            fault = str(error)
    about = {"name": entry.plugin.name, "kind": entry.kind, "origin": entry.origin, "version": entry.version}
    return about | {"state": "broken" if fault else "ok", "summary": entry.plugin.summary, "fault": fault}


def _values(field: dict[str, Any], schema: dict[str, Any]) -> str:
    if "$ref" in field:
        return _values(schema["$defs"][field["$ref"].rpartition("/")[2]], schema)
    if members := field.get("anyOf") or field.get("oneOf"):
        return ", ".join(_values(each, schema) for each in members if each.get("type") != "null")
    if "enum" in field or "const" in field:
        return ", ".join(map(str, field.get("enum") or [field["const"]]))
    if field.get("items"):
        return f"[{_values(field['items'], schema)}]"
    return f"{{{', '.join(field['properties'])}}}" if "properties" in field else str(field.get("type", "any"))


def plugins_page(found: dict[str, Any]) -> Page:
    if "options" in found:
        rows = [
            [
                each["name"],
                each["values"],
                None if each["default"] is None else json.dumps(each["default"]),
                each["description"],
            ]
            for each in found["options"]
        ]
        options = Sheet("options", "Options", ["option", "values", "default", "meaning"], rows)
        title = f"{found['name']} ({found['kind']} from {found['origin']}): {found['summary']}"
        return Page(title, [options if rows else "It has no options."])
    header = ["name", "kind", "origin", "version", "state", "summary"]
    sheet = Sheet("plugins", "Plugins", header, [[each[key] for key in header] for each in found["plugins"]])
    return Page("", [sheet, *(each["fault"] for each in found["plugins"] if each["fault"])])


def scenarios(**host_options: Unpack[HostOptions]) -> dict[str, Any]:
    paths = Host.of(host_options).registry.scenarios
    described = {name: read_toml(path).get("description", "") for name, path in paths.items()}
    return {"scenarios": [{"name": name, "description": text} for name, text in described.items()]}


def scenarios_page(found: dict[str, Any]) -> Page:
    rows = [[each["name"], each["description"]] for each in found["scenarios"]]
    return Page("", [Sheet("scenarios", "Built-in scenarios", ["name", "description"], rows)])
