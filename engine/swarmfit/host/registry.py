"""The plugins at hand for one job, by kind, name and role. Each is loaded when it is used."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from swarmfit.contracts.errors import InputError, SwarmfitError, suggest
from swarmfit.host.discovery import Entry, checked, installed, offered_by
from swarmfit.host.files import PluginFile
from swarmfit.host.hooks import Plugin


class Registry:
    """The installed plugins, and `extras` for one job: files, or `Plugin` descriptors of classes."""

    def __init__(self, extras: Iterable[PluginFile | Plugin] = ()) -> None:
        self.extras = tuple(extras)
        self.entries = list(installed())
        for extra in self.extras:
            for entry in offered_by(extra):
                entry = checked(entry, self.entries)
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

    @property
    def scenarios(self) -> dict[str, Path]:
        return {entry.plugin.name: Path(entry.load()) for entry in self.of_kind("scenario")}

    def of_kind(self, kind: str) -> list[Entry]:
        """Those that are not broken."""
        return [entry for entry in self.entries if entry.kind == kind and not entry.fault]

    def names(self, kind: str) -> list[str]:
        return [entry.plugin.name for entry in self.of_kind(kind)]

    def in_role(self, kind: str, role: str) -> str | None:
        """The name of the plugin that plays a role, if any does."""
        return next((entry.plugin.name for entry in self.of_kind(kind) if role in entry.plugin.roles), None)

    def find(self, name: str, kind: str | None = None, place: str = "") -> Entry:
        """An empty name stands for the default of its kind."""
        if kind and not name:
            name = self.in_role(kind, "default") or ""
            if not name:
                raise InputError(f"{place}: no {kind} is installed as the default. {suggest('', self.names(kind))}")
        entries = [entry for entry in self.entries if kind in (None, entry.kind) or not entry.kind]
        for entry in sorted(entries, key=lambda entry: bool(entry.fault)):
            if entry.plugin.name == name:
                if entry.fault:
                    raise SwarmfitError(entry.fault)
                return entry
        known = [entry.plugin.name for entry in entries if not entry.fault]
        start = f"{place}: there" if place else "There"
        raise InputError(
            f"{start} is no {kind or 'plugin'} called {name!r}. {suggest(name, known)} "
            "A plugin in a file needs --plugin FILE.py."
        )

    def load(self, kind: str, name: str, place: str = "") -> Any:
        return self.find(name, kind, place).load()
