"""Writes a first scenario or a first plugin."""

import json
import keyword
import os
import re
import shutil
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from jinja2 import Environment, PackageLoader

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Problem, Rows
from swarmfit.data.columns import find
from swarmfit.data.reading import Reader, split_part
from swarmfit.data.roles import assign_roles
from swarmfit.host.job import Host, HostOptions
from swarmfit.host.registry import Registry
from swarmfit.runs.storage import Folder, slug
from swarmfit.scenario.files import PATH_KEYS, read_toml
from swarmfit.scenario.schema import Data


def _render(template: str, **values: Any) -> str:
    environment = Environment(loader=PackageLoader("swarmfit.authoring"), keep_trailing_newline=True, trim_blocks=True)
    environment.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(f"{template}.jinja").render(**values)


def _require_free(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already, and nothing is overwritten. Choose another name.")


def new_scenario(
    source: str, predict: str | None = None, out: Folder | None = None, **host_options: Unpack[HostOptions]
) -> Path:
    """A commented scenario for a data file, or a copy of a built-in scenario with its data."""
    host = Host.of(host_options)
    source = source or host.registry.find("", "scenario").plugin.name
    file, part = split_part(source)
    path = Path(out or f"{slug(file.name.partition('.')[0])}.toml")
    _require_free(path)
    if source in host.registry.scenarios and not file.is_file():
        return _copy_built_in(host.registry.scenarios[source], path)
    table = Reader(Data(), host).read(source)
    answer = find(table, predict or (table.predict or list(table.columns))[-1], "--predict")
    roles = assign_roles(table, np.ones(len(table), bool), Data(predict=(answer,)), (), [])
    relative = Path(os.path.relpath(file, path.parent)).as_posix() + (f"#{part}" if part else "")
    shape = table.columns[roles.inputs[0]].shape[1:]
    x = np.zeros((0, *shape) if len(shape) > 1 else (0, len(roles.inputs)))
    problem = Problem("classification" if roles.classify else "regression", Rows(x, np.zeros((0, 1))))
    model, lines = _starter(problem, host.registry)
    optimizer = host.registry.find("", "optimizer")
    values = {"path": relative, "roles": roles, "model": model, "lines": lines, "optimizer": optimizer.plugin.name}
    values |= {"population": "population" in optimizer.load().Options.model_fields}
    _write(path, _render("scenario.toml", **values, target=host.registry.in_role("target", "default")))
    return path


def _starter(problem: Problem, registry: Registry) -> tuple[str, str]:
    """The first model with lines for this problem, and those."""
    for entry in sorted(registry.of_kind("model"), key=lambda entry: "default" not in entry.plugin.roles):
        if (lines := entry.load().starter(problem)) is not None:
            return entry.plugin.name, lines.rstrip()
    raise InputError("No installed model offers a scenario to start from. `swarmfit fit` writes one as it runs.")


def _copy_built_in(original: Path, path: Path) -> Path:
    values = read_toml(original)
    names = [name for section, key in PATH_KEYS if isinstance(name := values.get(section, {}).get(key), str)]
    copies = {original.parent / name: path.parent / name for name in names}
    for data, copy in copies.items():
        if not (copy.is_file() and copy.read_bytes() == data.read_bytes()):
            _require_free(copy)
    for data, copy in (copies | {original: path}).items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(data, copy)
    return path


def new_plugin(name: str, kind: str = "optimizer") -> Path:
    """A folder `name` in the working directory, with an installable package, a working plugin and its test."""
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]*[A-Za-z0-9])?", name):
        raise InputError(f"{name!r} cannot name a package. Use letters, digits and hyphens, starting with a letter.")
    if name in {entry.plugin.name for entry in Host.of({}).registry.entries}:
        raise InputError(f"There is a plugin called {name!r} already. Choose another name.")
    _require_free(folder := Path(name))
    package = f"swarmfit_{name.replace('-', '_').lower()}"
    title = name.title().replace("-", "").replace("_", "")
    title = f"{title}Plugin" if keyword.iskeyword(title) else title
    values = {"name": name, "kind": kind, "package": package, "title": title}
    files = {
        "pyproject.toml": "pyproject.toml",
        f"{package}/__init__.py": "hooks.py",
        f"{package}/{kind}.py": f"{kind}.py",
        f"tests/test_{package}.py": "test.py",
    }
    for path, template in files.items():
        _write(folder / path, _render(template, **values))
    return folder


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
