"""Which code and which libraries a result came from, so that stored scores are never mixed with others."""

import hashlib
import inspect
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version

from swarmfit.host.discovery import Entry
from swarmfit.host.registry import Registry

LIBRARIES = ("swarmfit", "numpy", "numba", "scipy", "pydantic")


def versions(entries: Iterable[Entry] = ()) -> dict[str, str]:
    """Of Python, the engine's libraries, and these plugins' packages and libraries."""
    names = list(LIBRARIES)
    for entry in entries:
        if entry.point and entry.point.dist:
            names.append(entry.point.dist.name)
        names += entry.plugin.libraries
    found = {name: _version(name) for name in names}
    return {"python": python_version()} | {name: number for name, number in found.items() if number}


def code_hashes(entries: Iterable[Entry], registry: Registry) -> dict[str, str]:
    """A hash of the engine's source and of each plugin's, by the name of its entry point, file or class."""
    files = {file.path: file.text + _neighbours(Path(file.path).parent) for file in registry.files}
    sources = {"swarmfit": _source("swarmfit")}
    for entry in entries:
        if entry.point:
            sources[entry.origin] = _source(entry.point.module)
        elif entry.origin in files:
            sources[Path(entry.origin).name] = files[entry.origin]
        else:
            sources[entry.plugin.name] = _class_source(entry)
    return {name: hashlib.sha256(source).hexdigest()[:16] for name, source in sources.items()}


def fingerprint(entries: Iterable[Entry], registry: Registry) -> list[object]:
    """Changes when a result of these plugins could.

    A class given from Python can depend on anything in that process, so it never counts as unchanged.
    """
    entries = list(entries)
    from_python = any(entry.origin == "Python" for entry in entries)
    return [code_hashes(entries, registry), versions(entries), os.urandom(16).hex() if from_python else ""]


@cache
def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return ""


def _class_source(entry: Entry) -> bytes:
    with suppress(OSError, TypeError):  # one typed at a prompt has none
        return inspect.getsource(entry.load()).encode()
    return b""


@cache
def _source(module: str) -> bytes:
    origin = Path(sys.modules[module.partition(".")[0]].__file__ or sys.modules[module].__file__ or "")
    files = sorted(origin.parent.rglob("*.py")) if origin.stem == "__init__" else [origin]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _neighbours(folder: Path) -> bytes:
    """The source of the modules that were imported from `folder`."""
    names = sorted(each.stem for each in folder.iterdir() if each.stem in sys.modules)
    files = {name: getattr(sys.modules[name], "__file__", None) for name in names}
    return b"".join(_source(name) for name, file in files.items() if file and folder in Path(file).resolve().parents)
