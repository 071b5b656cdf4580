"""Turns points of the cube into candidates for a model: its options, its vector, and a seed."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import islice, pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Candidate
from swarmfit.data.dataset import Visible
from swarmfit.host.blame import blame
from swarmfit.host.job import Host
from swarmfit.host.limits import MAX_DIMENSIONS
from swarmfit.machine.arrays import Array
from swarmfit.machine.hashing import mix, row_hashes
from swarmfit.search.space import Space
from swarmfit.training.variants import Variant, Variants

MOST_STARTS = 10_000


class BoundCandidate(NamedTuple):
    """A candidate, and the model that it is for."""

    variant: Variant
    candidate: Candidate

    def to_dict(self) -> dict[str, Any]:
        vector = None if self.candidate.vector is None else self.candidate.vector.tolist()
        return {"model": self.variant.table, "vector": vector, "seed": self.candidate.seed}


class Candidates:
    """The cube has the searched options, then the longest version of each part of a vector, then vectors of choices."""

    def __init__(self, model: Mapping[str, Any], visible: Visible, seed: int, host: Host, place: str = "model") -> None:
        self.seed, self.variants = seed, Variants(visible, host, place)
        self._variant_at = lru_cache(maxsize=4096)(self._variant_or_none)
        alternatives = self.variants.alternatives(model)
        self.space = Space(alternatives, [self.variants.intervals(table["use"]) for table in alternatives], place)
        self.space.free_fractions(self.variants.accepts)
        self.extremes = [self.variants.of(table) for table in self.space.extremes()]
        """Variants in which each choice and each end of each range occurs."""
        vectors = [variant.vector for variant in self.extremes if variant.vector]
        self.parts = tuple(max(sizes) for sizes in zip_longest(*(each.parts for each in vectors), fillvalue=0))
        if sum(self.parts) > MAX_DIMENSIONS:
            raise InputError(
                f"{place}: {sum(self.parts):,} numbers to search, and the limit is {MAX_DIMENSIONS:,}. "
                "Use a smaller model, or search its options only."
            )
        self._edges = np.cumsum([0, *self.parts]).tolist()
        self._reals = slice(len(self.space.dimensions), len(self.space.dimensions) + sum(self.parts))
        counts = list(dict.fromkeys(each.choices for each in vectors if each.choices))
        edges = np.cumsum([self._reals.stop, *map(len, counts)]).tolist()
        self.genes = {each: slice(*span) for each, span in zip(counts, pairwise(edges), strict=True)}
        """Where each kind of vector of choices lies in the cube."""

    @property
    def levels(self) -> Array:
        options = [each.levels for each in self.space.dimensions]
        return np.array([*options, *[0] * sum(self.parts), *(count for each in self.genes for count in each)], int)

    @property
    def unordered(self) -> Array:
        options = [each.unordered for each in self.space.dimensions]
        return np.array([*options, *[False] * sum(self.parts), *[True] * sum(map(len, self.genes))], bool)

    @property
    def blocks(self) -> tuple[slice, ...]:
        sizes = [*[1] * len(self.space.dimensions), *self.parts, *[1] * sum(map(len, self.genes))]
        return tuple(slice(start, end) for start, end in pairwise(np.cumsum([0, *sizes]).tolist()) if end > start)

    def used(self, points: Array) -> Array:
        """Which coordinates bear on their candidate."""
        used, start = self.space.used(points), self._reals.start
        if self.parts or self.genes:
            used[:, start:] = False
            for row, variant in zip(used, self.variants_at(points), strict=True):
                if variant and variant.vector:
                    row[self.genes.get(variant.vector.choices, slice(0))] = True
                    for edge, size in zip(self._edges, variant.vector.parts, strict=False):
                        row[start + edge : start + edge + size] = True
        return used

    def starts(self, exhaust: bool) -> Array:
        """The vectors of choices that the models suggest and, to `exhaust` the options, each other variant too."""
        found, size = [], len(self.levels)
        for options in islice(self.space.every(), MOST_STARTS) if exhaust or self.genes else ():
            point = np.append(options, np.full(size - len(options), 0.5))
            (variant,) = self.variants_at(point[None])
            if variant and variant.vector and (counts := variant.vector.choices) in self.genes:
                with blame("model", variant.model.name):
                    for genes in variant.model.model.starts(variant.options):
                        point[self.genes[counts]] = (np.asarray(genes) + 0.5) / counts
                        found.append(point.copy())
            elif exhaust:
                found.append(point)
        return np.array(found).reshape(len(found), size)

    def decode(self, points: Array) -> list[BoundCandidate | None]:
        """None stands for options that the model refuses in this combination."""
        variants = self.variants_at(points)
        digests = np.array([variant.digest if variant else 0 for variant in variants], np.uint64)
        vectors: list[Array | None] = [None] * len(points)
        by_kind: dict[Any, list[int]] = {}
        for index, variant in enumerate(variants):
            if variant and variant.vector:
                by_kind.setdefault(variant.vector, []).append(index)
        for (low, high, parts, counts), rows in by_kind.items():
            if counts in self.genes:
                found = np.minimum(points[rows, self.genes[counts]] * counts, np.array(counts) - 1).astype(int)
                digests[rows] ^= row_hashes(found)
            elif parts and self.parts:
                shares = points[:, self._reals] if len(rows) == len(points) else points[rows, self._reals]
                digests[rows] ^= row_hashes(shares)
                found = self._shortened(shares, parts) * (high - low) + low
            else:
                continue
            for row, vector in zip(rows, found, strict=True):
                vectors[row] = vector
        return [
            variant and BoundCandidate(variant, Candidate(variant.options, vector, seed))
            for variant, vector, seed in zip(variants, vectors, self._seeds(digests), strict=True)
        ]

    def unsearched(self) -> BoundCandidate:
        """The middle of every range, with any vector left to the model."""
        middle = self.space.decode(np.full((1, len(self.levels)), 0.499))[0]
        return self.plain(self.variants.of(self.space.build(middle.tolist())))

    def plain(self, variant: Variant) -> BoundCandidate:
        (seed,) = self._seeds(np.array([variant.digest], np.uint64))
        return BoundCandidate(variant, Candidate(variant.options, None, seed))

    def restore(self, stored: Mapping[str, Any]) -> BoundCandidate:
        variant = self.variants.of(stored["model"])
        kind = int if variant.vector and variant.vector.choices else float
        vector = None if stored["vector"] is None else np.array(stored["vector"], kind)
        return BoundCandidate(variant, Candidate(variant.options, vector, stored["seed"]))

    def variants_at(self, points: Array) -> list[Variant | None]:
        return [self._variant_at(tuple(values)) for values in self.space.decode(points).tolist()]

    def _seeds(self, digests: Array) -> list[int]:
        return (mix(digests + np.uint64((self.seed + 1) * 0x9E3779B97F4A7C15 % 2**64)) >> np.uint64(1)).tolist()

    def _shortened(self, shares: Array, parts: tuple[int, ...]) -> Array:
        """The start of each part. A combination of choices can outgrow every extreme; it then reuses numbers."""
        if parts == self.parts:
            return shares
        runs = [np.arange(start, end) for start, end in pairwise(self._edges)]
        runs += [runs[0][:0]] * (len(parts) - len(runs))
        whole = np.arange(shares.shape[1])
        taken = [np.resize(run if len(run) else whole, size) for size, run in zip(parts, runs, strict=False)]
        return shares[:, np.concatenate(taken)]

    def _variant_or_none(self, values: tuple[float, ...]) -> Variant | None:
        try:
            return self.variants.of(self.space.build(values))
        except InputError:
            return None
