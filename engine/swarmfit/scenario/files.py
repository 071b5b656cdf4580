"""Finds and reads scenario files, and applies `--set` to them."""

import json
import os
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

import numpy as np
import tomli_w

from swarmfit.contracts.errors import InputError, suggest
from swarmfit.contracts.validation import validate
from swarmfit.host.limits import MAX_NESTING, MAX_SCENARIO_BYTES
from swarmfit.host.registry import Registry
from swarmfit.scenario.schema import FORMAT, Budget, ModelKeys, Scenario

ScenarioLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

PATH_KEYS = (("data", "path"), ("split", "test"), ("split", "validation"))
RIVALS = {"validation": "folds", "folds": "validation"}


def locate(name: str | os.PathLike[str], registry: Registry) -> Path:
    if Path(name).is_file():
        return Path(name)
    if str(name) in (known := registry.scenarios):
        return known[str(name)]
    raise InputError(f"{name} is neither a scenario file nor a built-in scenario. {suggest(str(name), known)}")


def load_scenario(given: ScenarioLike, changes: Mapping[str, Any], registry: Registry) -> Scenario:
    """A file, a built-in's name or a mapping, with `changes` such as {"optimizer.use": "ga"} and absolute paths."""
    if isinstance(given, Mapping):
        values = deepcopy(dict(given))
    else:
        path = locate(given, registry)
        values = {"name": path.stem} | read_toml(path)
        _anchor_paths(values, path.parent)
        if "data.path" in changes:
            _drop_notice(values, changes["data.path"])
    known = [*Scenario.model_fields, *registry.names("section")]
    if stray := [key for key in changes if "." not in key and key not in known]:
        raise InputError(f"Cannot set {stray[0]}: name its section too, as in data.predict, model.use or deploy.0.use.")
    for key in sorted(changes, key=lambda key: not key.endswith(".use")):
        set_key(values, key, changes[key], registry)
    _anchor_paths(values, Path())
    if unknown := [key for key in values if key not in known]:
        raise InputError(f"{unknown[0]}: unknown key. {suggest(str(unknown[0]), known)}")
    return parse_scenario(values)


def _drop_notice(values: dict[str, Any], new_path: Any) -> None:
    """A notice credits or describes the scenario's own file, and no other."""
    data = values.get("data")
    if isinstance(data, dict) and not (new_path and Path(str(new_path)).absolute() == Path(str(data.get("path")))):
        data.pop("notice", None)


def with_data(changes: Mapping[str, Any] | None, data: Any) -> dict[str, Any]:
    """Data from Python takes the place of the scenario's file."""
    path = data if isinstance(data, str | os.PathLike) else None
    return dict(changes or {}) | ({} if data is None else {"data.path": path})


def parse_scenario(values: Mapping[str, Any]) -> Scenario:
    values = _plain(values)
    if isinstance(version := values.get("format"), int) and version > FORMAT:
        raise InputError(
            f"This scenario has format {version}, and this swarmfit reads up to {FORMAT}. Upgrade swarmfit."
        )
    return validate(Scenario, values)


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_SCENARIO_BYTES:
        raise InputError(f"{path} is over the limit of 1 MB for a scenario. For a data file, use `swarmfit fit`.")
    try:
        values = tomllib.loads(path.read_text(json.detect_encoding(path.read_bytes()), "replace"))
    except RecursionError:
        raise InputError(f"{path} is nested more than {MAX_NESTING} deep.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write key = value with ordinary spaces, text in straight quotes, a "
            "point in decimals, true and false in lower case, and / in paths. For a data file, use `swarmfit fit`."
        ) from None
    if "\N{REPLACEMENT CHARACTER}" in str(values):  # in a comment it does no harm
        raise InputError(f"{path} has letters in an encoding that TOML does not allow. Save it as UTF-8.")
    return values


def shareable(values: Mapping[str, Any]) -> str:
    """A scenario as TOML for other people to read: its files are named without their folders."""
    values = deepcopy(dict(values))
    for section, key in PATH_KEYS:
        if isinstance(path := values.get(section, {}).get(key), str):
            values[section][key] = PureWindowsPath(path).name  # which takes either kind of slash
    return tomli_w.dumps(values)


def parse_value(text: str) -> Any:
    """A value from the command line: TOML where it is that, and plain text otherwise."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text


def set_key(values: dict[str, Any], dotted: str, value: Any, registry: Registry) -> None:
    *path, key = dotted.split(".")
    table: Any = values
    try:
        for step in path:
            table = table[int(step)] if isinstance(table, list) else table.setdefault(step, {})
        if path in (["optimizer"], ["model"]) and key == "use" and isinstance(value, str) and table.get(key) != value:
            _switch_plugin(table, path[0], value, registry)
        if path == ["split"] and key in RIVALS:
            table.pop(RIVALS[key], None)
        table[int(key) if isinstance(table, list) else key] = deepcopy(value)
    except (ValueError, IndexError, TypeError, AttributeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"Cannot set {dotted}: there is no such place. A list takes a number from 0, as in deploy.0.use."
        ) from None


def _switch_plugin(table: dict[str, Any], kind: str, name: str, registry: Registry) -> None:
    """Drop the old plugin's options. Between optimizers only the population means the same."""
    known = set(registry.load(kind, name, f"{kind}.use").Options.model_fields)
    if kind == "optimizer":
        kept = set(Budget.model_fields) | (known & {"population"})
    else:
        kept = set(ModelKeys.model_fields) | known
    for key in set(table) - kept:
        del table[key]


def _anchor_paths(values: dict[str, Any], folder: Path) -> None:
    for section, key in PATH_KEYS:
        table = values.get(section)
        if isinstance(table, dict) and isinstance(path := table.get(key), str | os.PathLike):
            number = parse_value(str(path).removesuffix("%")) if section == "split" else None
            if isinstance(number, int | float):
                table[key] = number / 100 if str(path).endswith("%") else number
            else:
                table[key] = str((folder / Path(path).expanduser()).absolute())


def _plain(value: Any, depth: int = 0) -> Any:
    """What TOML could hold: Python's own numbers and lists, and no keys for None."""
    if depth > MAX_NESTING:
        raise InputError(f"The scenario is nested more than {MAX_NESTING} deep. Flatten its choices.")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(inner, depth + 1) for key, inner in value.items() if inner is not None}
    return [_plain(inner, depth + 1) for inner in value] if isinstance(value, list | tuple | range) else value
