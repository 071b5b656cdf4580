"""The pluggy host: finds plugins, keeps a broken one from harming the rest, and loads each when it is used."""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import EntryPoint, distribution, entry_points
from pathlib import Path
from pkgutil import resolve_name
from traceback import extract_tb
from types import ModuleType
from typing import Any, NamedTuple

import pluggy

import swarmfit
from swarmfit.contracts.errors import InputError, SwarmfitError, suggest
from swarmfit.host import hooks
from swarmfit.host.hooks import API_VERSION, Plugin

HOOKS = {f"swarmfit_{kind}s": kind for kind in ("model", "optimizer", "target", "source")}


class PluginFile(NamedTuple):
    """A one-file plugin with its text, so that a worker on another disk can load it too."""

    path: str
    text: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "PluginFile":
        if not Path(path).is_file():
            raise InputError(f"The plugin file {path} does not exist.")
        return cls(str(Path(path).resolve()), Path(path).read_bytes())


@dataclass(frozen=True)
class Entry:
    """A plugin and where it came from. One with a `fault` is listed but cannot be used."""

    kind: str
    plugin: Plugin
    origin: str
    fault: str = ""
    point: EntryPoint | None = None

    @property
    def version(self) -> str:
        return self.point.dist.version if self.point and self.point.dist else ""

    @property
    def built_in(self) -> bool:
        return bool(self.point and self.point.dist and self.point.dist.name == "swarmfit")

    def load(self) -> Any:
        """The class."""
        contracts = _contracts(self.kind)
        code = self.plugin.code
        try:
            loaded = resolve_name(code) if isinstance(code, str) else code
        except Exception as error:
            raise SwarmfitError(f"{self} failed to import: {type(error).__name__}: {error}") from error
        if not (isinstance(loaded, type) and issubclass(loaded, contracts)):
            raise SwarmfitError(f"{self} must be a subclass of swarmfit.{contracts[0].__name__}, and is {loaded!r}.")
        return loaded

    def __str__(self) -> str:
        return f"The {self.kind} {self.plugin.name!r} from {self.origin}"


class Registry:
    """The installed plugins, and `extras` for one job: files, or `Plugin` descriptors of classes."""

    def __init__(self, extras: Iterable[PluginFile | Plugin] = ()) -> None:
        self.extras = tuple(extras)
        self.entries = list(_installed())
        for extra in self.extras:
            for entry in _offered_by(extra):
                entry = _checked(entry, self.entries)
                if entry.fault:
                    raise InputError(entry.fault)
                self.entries.append(entry)

    def __reduce__(self) -> tuple[Any, ...]:
        return Registry, (self.extras,)

    @property
    def files(self) -> list[PluginFile]:
        return [extra for extra in self.extras if isinstance(extra, PluginFile)]

    @property
    def faults(self) -> list[str]:
        return [entry.fault for entry in self.entries if entry.fault]

    def find(self, name: str, kind: str | None = None, place: str = "") -> Entry:
        entries = [entry for entry in self.entries if kind in (None, entry.kind) or not entry.kind]
        for entry in sorted(entries, key=lambda entry: bool(entry.fault)):
            if entry.plugin.name == name:
                if entry.fault:
                    raise SwarmfitError(entry.fault)
                return entry
        known = [entry.plugin.name for entry in entries if not entry.fault]
        raise InputError(
            f"{place}{': t' if place else 'T'}here is no {kind or 'plugin'} called {name!r}. {suggest(name, known)} "
            "A plugin in a file needs --plugin FILE.py."
        )

    def load(self, kind: str, name: str, place: str = "") -> Any:
        return self.find(name, kind, place).load()

    def fingerprint(self, optimizer: str | None = None) -> str:
        """A hash of one optimizer's source, or of all other code, so that an edit makes stored results stale."""
        digest = hashlib.sha256()
        others = [entry for entry in self.entries if entry.kind in ("model", "target", "source")]
        entries = [self.find(optimizer, "optimizer")] if optimizer else [self.find("random", "optimizer"), *others]
        files = {file.path: file.text + _neighbours(Path(file.path).parent) for file in self.files}
        for entry in entries:
            # A class given from Python can depend on anything in that process, so it never counts as unchanged.
            digest.update(_source(entry.point.module) if entry.point else files.get(entry.origin) or os.urandom(16))
        return digest.hexdigest()


@dataclass(slots=True)
class blame:
    """A context that names the plugin when its code raises something that was not meant for users."""

    kind: str
    name: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error and isinstance(error, Exception) and not isinstance(error, SwarmfitError | OSError | MemoryError):
            what = f"{type(error).__name__}: {str(error).rstrip('.')}"
            raise SwarmfitError(f"The {self.kind} {self.name!r} failed: {what}{_place(error)}.") from error


def _place(error: Exception) -> str:
    """The last line that ran in the first file outside the engine."""
    engine = Path(__file__).parents[1]
    frames = [frame for frame in extract_tb(error.__traceback__) if engine not in Path(frame.filename).parents]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


@cache
def _installed() -> tuple[Entry, ...]:
    entries: list[Entry] = []
    disabled = os.environ.get("SWARMFIT_DISABLE", "").split(",")
    own = distribution("swarmfit").entry_points.names  # first, so that they keep their names in a clash
    for point in sorted(entry_points(group="swarmfit"), key=lambda point: (point.name not in own, point.name)):
        if point.name not in disabled:
            for entry in _register(point.name, point.load, point):
                entries.append(_checked(entry, entries))
    return tuple(entries)


def _offered_by(extra: PluginFile | Plugin) -> list[Entry]:
    if isinstance(extra, PluginFile):
        entries = _register(extra.path, partial(_import_file, extra))
        if not entries:
            raise InputError(f"{extra.path} registers nothing. It needs a function marked @swarmfit.hookimpl.")
        return entries
    code = resolve_name(extra.code) if isinstance(extra.code, str) else extra.code
    for kind in HOOKS.values():
        if issubclass(code, _contracts(kind)):
            return [Entry(kind, extra, "Python")]
    raise InputError(f"The plugin {extra.name!r} is no Model, Optimizer, Target, Source or Function.")


def _register(origin: str, load: Callable[[], object], point: EntryPoint | None = None) -> list[Entry]:
    """Call one module's hooks one by one: pluggy's own loader and hook calls stop at the first that fails."""
    manager = _manager()
    entries = []
    try:
        module = load()
        manager.register(module, origin)
        try:
            for caller in manager.get_hookcallers(module) or ():
                if caller.name not in HOOKS:
                    raise ValueError(f"there is no hook {caller.name!r}. {suggest(caller.name, HOOKS)}")
                for plugin in (plugin for offered in caller() for plugin in _listed(offered)):
                    if not isinstance(plugin, Plugin):
                        raise TypeError(f"{caller.name} must return a list of swarmfit.Plugin, and gave {plugin!r}")
                    entries.append(Entry(HOOKS[caller.name], plugin, origin, point=point))
        finally:
            manager.unregister(module)
    except (Exception, SystemExit) as error:
        fault = f"The plugin {origin} could not be loaded: {type(error).__name__}: {error}"
        return [Entry("", Plugin(origin, "", ""), origin, fault, point)]
    return entries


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


def _contracts(kind: str) -> tuple[type, ...]:
    return (swarmfit.Source, swarmfit.Function) if kind == "source" else (getattr(swarmfit, kind.title()),)


def _listed(offered: Any) -> Iterable[object]:
    return [offered] if isinstance(offered, Plugin) else offered


def _checked(entry: Entry, earlier: list[Entry]) -> Entry:
    fault = entry.fault
    if entry.plugin.api != API_VERSION:
        fault = f"{entry} is for plugin API {entry.plugin.api}, and this swarmfit has API {API_VERSION}. Upgrade one."
    for other in earlier:
        if (other.kind, other.plugin.name) == (entry.kind, entry.plugin.name) and not other.fault:
            fault = f"{entry} is not loaded: {other.origin} has that name already. Rename it."
    return Entry(entry.kind, entry.plugin, entry.origin, fault, entry.point)


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("swarmfit")
    manager.add_hookspecs(hooks)
    return manager


@cache
def _import_file(file: PluginFile) -> ModuleType:
    name = f"swarmfit_file_{hashlib.sha256(file.text).hexdigest()[:16]}"
    path = Path(file.path)
    if not (path.is_file() and path.read_bytes() == file.text):  # on a worker; numba and pydantic read the source
        path = swarmfit.cache_folder() / "plugins" / str(os.getpid()) / f"{name}.py"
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
