"""Turns one version of `[model]`, with nothing left open, into a bound model and its typed options."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from pydantic_core import to_json

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Vector
from swarmfit.contracts.options import Interval
from swarmfit.contracts.validation import mentions, validate
from swarmfit.data.dataset import Visible
from swarmfit.host.blame import blame
from swarmfit.host.discovery import Entry
from swarmfit.host.job import Host
from swarmfit.scenario.schema import ModelKeys
from swarmfit.training.binding import BoundModel

HOST_KEYS = tuple(ModelKeys.model_fields)


class Variant(NamedTuple):
    table: dict[str, Any]
    model: BoundModel
    options: Any
    vector: Vector | None
    digest: int


class Variants:
    """Variants that differ only in the model's own options share one bound model, and so its caches."""

    def __init__(self, visible: Visible, host: Host, place: str) -> None:
        self.visible, self.host, self.place = visible, host, place
        self._bound: dict[bytes, BoundModel] = {}

    def of(self, table: dict[str, Any]) -> Variant:
        key = to_json([*map(table.get, HOST_KEYS)], fallback=repr)
        if (bound := self._bound.get(key)) is None:
            keys = validate(ModelKeys, {name: table[name] for name in HOST_KEYS if name in table}, self.place)
            bound = self._bound[key] = BoundModel(keys, self.entry(keys.use), self.visible, self.host)
        options = self._options(table, type(bound.model))
        with blame("model", bound.name):
            vector = bound.model.vector(options)
        digest = blake2b(to_json(sorted(table.items()), fallback=repr), digest_size=8).digest()
        return Variant(table, bound, options, vector, int.from_bytes(digest))

    def accepts(self, table: dict[str, Any]) -> bool:
        try:
            self._options(table, self.entry(table["use"]).load())
        except InputError:
            return False
        return True

    def intervals(self, name: str) -> set[str]:
        """The model's options whose values are ranges themselves, and so are not searched."""
        fields = self.entry(name).load().Options.model_fields
        return {key for key, field in fields.items() if Interval in mentions(field.annotation)}

    def alternatives(self, model: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        """One table for each model that may be chosen. Keys beside `choice` are shared by all."""
        shared = {"use": ""} | {key: value for key, value in model.items() if key != "choice"}
        use = shared["use"]
        if "choice" in model:
            tables = model["choice"]
        elif isinstance(use, Mapping) and isinstance(use.get("choice"), list):
            tables = [{"use": name} for name in use["choice"]]
        elif isinstance(use, str):
            return [shared | {"use": self.entry(use).plugin.name}]
        else:
            raise InputError(f"{self.place}.use: give a name, or a choice of names as {{ choice = [...] }}.")
        if not (tables and isinstance(tables, list) and all(isinstance(table, Mapping) for table in tables)):
            raise InputError(f"{self.place}.choice: list one table for each model, as in [[model.choice]].")
        return [alternative for table in tables for alternative in self.alternatives(shared | table)]

    def entry(self, name: str) -> Entry:
        return self.host.registry.find(name, "model", f"{self.place}.use")

    def _options(self, table: Mapping[str, Any], kind: Any) -> Any:
        own = {key: value for key, value in table.items() if key not in HOST_KEYS}
        return validate(kind.Options, own, self.place, HOST_KEYS)
