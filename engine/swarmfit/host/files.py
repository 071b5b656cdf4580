"""Plugins that are one file, given with --plugin."""

import hashlib
import importlib.util
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from swarmfit.contracts.errors import InputError
from swarmfit.machine.compiling import cache_folder


class PluginFile(NamedTuple):
    """A one-file plugin with its text, so that a worker on another disk can load it too."""

    path: str
    text: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "PluginFile":
        if not Path(path).is_file():
            raise InputError(f"The plugin file {path} does not exist.")
        return cls(str(Path(path).resolve()), Path(path).read_bytes())


@cache
def import_file(file: PluginFile) -> ModuleType:
    name = f"swarmfit_file_{hashlib.sha256(file.text).hexdigest()[:16]}"
    path = Path(file.path)
    if not (path.is_file() and path.read_bytes() == file.text):  # on a worker; numba and pydantic read the source
        path = cache_folder() / "plugins" / str(os.getpid()) / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.text)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(folder := str(path.parent))  # so that it can import the files beside it
    try:
        exec(compile(importlib.util.decode_source(file.text), path, "exec"), module.__dict__)
    finally:
        sys.path.remove(folder)
    return module
