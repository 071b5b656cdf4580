"""Finds plugins through pluggy, and keeps a broken one from harming the rest."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import EntryPoint, distribution, entry_points
from pkgutil import resolve_name
from typing import Any

import pluggy

from swarmfit.contracts.errors import InputError, SwarmfitError, suggest
from swarmfit.host import hooks
from swarmfit.host.files import PluginFile, import_file
from swarmfit.host.hooks import API_VERSION, Plugin

CONTRACTS = {
    "model": ["Model"],
    "optimizer": ["Optimizer"],
    "target": ["Target"],
    "source": ["Source", "Function"],
    "operator": ["ops.Op"],
    "metric": ["Metric"],
    "section": ["Section"],
}
"""For each kind of plugin that is a class, the public names that it may derive from."""
HOOKS = {f"swarmfit_{kind}s": kind for kind in (*CONTRACTS, "scenario", "law")}


def contracts_of(kind: str) -> tuple[type, ...]:
    return tuple(resolve_name(f"swarmfit:{name}") for name in CONTRACTS[kind])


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
        """The class. A scenario or a law is its text."""
        if self.kind not in CONTRACTS:
            return str(self.plugin.code)
        contracts = contracts_of(self.kind)
        code = self.plugin.code
        try:
            loaded = resolve_name(code) if isinstance(code, str) else code
        except Exception as error:
            raise SwarmfitError(f"{self} failed to import: {type(error).__name__}: {error}") from error
        if not (isinstance(loaded, type) and issubclass(loaded, contracts)):
            raise SwarmfitError(f"{self} must be a subclass of swarmfit.{CONTRACTS[self.kind][0]}, and is {loaded!r}.")
        return loaded

    def __str__(self) -> str:
        return f"The {self.kind} {self.plugin.name!r} from {self.origin}"


@cache
def installed() -> tuple[Entry, ...]:
    entries: list[Entry] = []
    disabled = os.environ.get("SWARMFIT_DISABLE", "").split(",")
    own = distribution("swarmfit").entry_points.names  # first, so that they keep their names in a clash
    for point in sorted(entry_points(group="swarmfit"), key=lambda point: (point.name not in own, point.name)):
        if point.name not in disabled:
            for entry in _register(point.name, point.load, point):
                entries.append(checked(entry, entries))
    return tuple(entries)


def offered_by(extra: PluginFile | Plugin) -> list[Entry]:
    if isinstance(extra, PluginFile):
        entries = _register(extra.path, partial(import_file, extra))
        if not entries:
            raise InputError(f"{extra.path} registers nothing. It needs a function marked @swarmfit.hookimpl.")
        return entries
    code = resolve_name(extra.code) if isinstance(extra.code, str) else extra.code
    for kind in CONTRACTS:
        if issubclass(code, contracts_of(kind)):
            return [Entry(kind, extra, "Python")]
    raise InputError(f"The plugin {extra.name!r} derives from none of the contracts, such as swarmfit.Model.")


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


def _listed(offered: Any) -> Iterable[object]:
    return [offered] if isinstance(offered, Plugin) else offered


def checked(entry: Entry, earlier: list[Entry]) -> Entry:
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
