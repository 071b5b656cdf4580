"""Turns points of the cube into candidates for a model: its options, its vector, and a seed."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Candidate, Problem, Rows, Vector
from swarmfit.contracts.options import Interval
from swarmfit.contracts.validation import mentions, validate
from swarmfit.host.job import Host
from swarmfit.host.limits import MAX_DIMENSIONS
from swarmfit.host.registry import blame
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import mix, row_hashes
from swarmfit.scenario.schema import ModelKeys
from swarmfit.search.family import Family
from swarmfit.search.space import Space

HOST_KEYS = tuple(ModelKeys.model_fields)


class Recipe(NamedTuple):
    """One version of `[model]`, with nothing left open."""

    table: dict[str, Any]
    family: Family
    options: Any
    vector: Vector | None
    digest: int


class Pick(NamedTuple):
    recipe: Recipe
    candidate: Candidate

    def to_dict(self) -> dict[str, Any]:
        vector = self.candidate.vector
        return {
            "model": self.recipe.table,
            "vector": None if vector is None else vector.tolist(),
            "seed": self.candidate.seed,
        }


class Candidates:
    """The cube has the searched options first, then the longest version of each part of the model's vector."""

    def __init__(self, model: Mapping[str, Any], problem: Problem, seed: int, host: Host, place: str = "model") -> None:
        self.model, self.problem, self.seed, self.host, self.place = model, problem, seed, host, place
        self._families: dict[bytes, Family] = {}
        self._recipe_at = lru_cache(maxsize=4096)(self._recipe_or_none)
        alternatives = _alternatives(model, place)
        self.space = Space(alternatives, [self._intervals(table["use"]) for table in alternatives], place)
        self.space.free_fractions(self._accepts)
        vectors = [vector.parts for table in self.space.extremes() if (vector := self.recipe(table).vector)]
        self.parts = tuple(max(sizes) for sizes in zip_longest(*vectors, fillvalue=0))
        if sum(self.parts) > MAX_DIMENSIONS:
            raise InputError(
                f"{place}: {sum(self.parts):,} numbers to search, and the limit is {MAX_DIMENSIONS:,}. "
                "Use a smaller model, or search its options only."
            )
        self._edges = np.cumsum([0, *self.parts]).tolist()

    def on(self, rows: Rows) -> "Candidates":
        """The same choices for other rows."""
        return Candidates(self.model, Problem(self.problem.task, rows), self.seed, self.host, self.place)

    @property
    def levels(self) -> Array:
        return np.array([each.levels for each in self.space.dimensions] + [0] * sum(self.parts), int)

    @property
    def unordered(self) -> Array:
        return np.array([each.unordered for each in self.space.dimensions] + [False] * sum(self.parts), bool)

    @property
    def blocks(self) -> tuple[slice, ...]:
        edges = np.cumsum([0] + [1] * len(self.space.dimensions) + list(self.parts)).tolist()
        return tuple(slice(start, end) for start, end in pairwise(edges) if end > start)

    def used(self, points: Array) -> Array:
        """Which coordinates bear on their candidate."""
        used, start = self.space.used(points), len(self.space.dimensions)
        if self.parts:
            used[:, start:] = False
            for row, recipe in zip(used[:, start:], self._recipes(points), strict=True):
                for edge, size in zip(
                    self._edges, recipe.vector.parts if recipe and recipe.vector else (), strict=False
                ):
                    row[edge : edge + size] = True
        return used

    def recipe(self, table: dict[str, Any]) -> Recipe:
        key = to_json([*map(table.get, HOST_KEYS)], fallback=repr)
        if (family := self._families.get(key)) is None:
            named = validate(ModelKeys, {name: table[name] for name in HOST_KEYS if name in table}, self.place)
            family = self._families[key] = Family(named, self._kind(named.use), self.problem, self.host.jobs)
        options = self._options(table, type(family.model))
        with blame("model", family.name):
            vector = family.model.vector(options)
        digest = blake2b(to_json(sorted(table.items()), fallback=repr), digest_size=8).digest()
        return Recipe(table, family, options, vector, int.from_bytes(digest))

    def decode(self, points: Array) -> list[Pick | None]:
        """None stands for options that the model refuses in this combination."""
        recipes, tail = self._recipes(points), points[:, len(self.space.dimensions) :]
        digests = np.array([recipe.digest if recipe else 0 for recipe in recipes], np.uint64)
        if self.parts:
            digests ^= row_hashes(tail) * np.array([bool(recipe and recipe.vector) for recipe in recipes])
        scaled: dict[tuple[float, float], Array] = {}
        picks: list[Pick | None] = []
        for index, (recipe, seed) in enumerate(zip(recipes, self._seeds(digests), strict=True)):
            vector = None
            if recipe and recipe.vector and self.parts:
                low, high, parts, _ = recipe.vector
                if (low, high) not in scaled:
                    scaled[low, high] = tail * (high - low) + low
                vector = scaled[low, high][index]
                if parts != self.parts:
                    vector = self._shorten(vector, parts)
            picks.append(recipe and Pick(recipe, Candidate(recipe.options, vector, seed)))
        return picks

    def unsearched(self) -> Pick:
        """The middle of every range, with any vector left to the model."""
        recipe = self.recipe(self.space.build(self.space.decode(np.full((1, len(self.levels)), 0.499))[0].tolist()))
        return Pick(recipe, Candidate(recipe.options, None, self._seeds(np.array([recipe.digest], np.uint64))[0]))

    def restore(self, stored: Mapping[str, Any]) -> Pick:
        recipe = self.recipe(stored["model"])
        vector = None if stored["vector"] is None else np.array(stored["vector"], float)
        return Pick(recipe, Candidate(recipe.options, vector, stored["seed"]))

    def _recipes(self, points: Array) -> list[Recipe | None]:
        return [self._recipe_at(tuple(values)) for values in self.space.decode(points).tolist()]

    def _seeds(self, digests: Array) -> list[int]:
        return (mix(digests + np.uint64((self.seed + 1) * 0x9E3779B97F4A7C15 % 2**64)) >> np.uint64(1)).tolist()

    def _shorten(self, vector: Array, parts: tuple[int, ...]) -> Array:
        runs = [vector[start:end] for start, end in pairwise(self._edges)]
        # A combination of choices can outgrow every extreme that was sized; it then reuses numbers.
        pairs = zip_longest(parts, runs[: len(parts)])
        return np.concatenate([np.resize(vector if run is None or not len(run) else run, size) for size, run in pairs])

    def _recipe_or_none(self, values: tuple[float, ...]) -> Recipe | None:
        try:
            return self.recipe(self.space.build(values))
        except InputError:
            return None

    def _kind(self, name: str) -> Any:
        return self.host.registry.load("model", name, f"{self.place}.use")

    def _options(self, table: Mapping[str, Any], kind: Any) -> Any:
        own = dict(table)
        for key in HOST_KEYS:
            own.pop(key, None)
        return validate(kind.Options, own, self.place, HOST_KEYS)

    def _accepts(self, table: dict[str, Any]) -> bool:
        try:
            self._options(table, self._kind(table["use"]))
        except InputError:
            return False
        return True

    def _intervals(self, name: str) -> set[str]:
        fields = self._kind(name).Options.model_fields
        return {key for key, field in fields.items() if Interval in mentions(field.annotation)}


def _alternatives(model: Mapping[str, Any], place: str) -> list[Mapping[str, Any]]:
    """One table for each model family. Keys beside `choice` are shared by all."""
    shared = {"use": "mlp"} | {key: value for key, value in model.items() if key != "choice"}
    use = shared["use"]
    if "choice" in model:
        tables = model["choice"]
    elif isinstance(use, Mapping) and isinstance(use.get("choice"), list):
        tables = [{"use": name} for name in use["choice"]]
    elif isinstance(use, str):
        return [shared]
    else:
        raise InputError(f'{place}.use: give a name, or {{ choice = ["mlp", "linear"] }}.')
    if not (tables and isinstance(tables, list) and all(isinstance(table, Mapping) for table in tables)):
        raise InputError(f"{place}.choice: list one table for each model, as in [[model.choice]].")
    return [alternative for table in tables for alternative in _alternatives(shared | table, place)]
