"""The optimizer contract: propose points in the unit cube, hear how they scored. It sees no data and no model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from swarmfit.contracts import options as typed
from swarmfit.machine.arrays import Array

INFEASIBLE = 1e30


@dataclass(frozen=True)
class Search:
    """What an optimizer may know of the search."""

    levels: Array
    """For each dimension, 0 if it is continuous. Otherwise the number of its values: value i of n is [i/n, (i+1)/n)."""
    unordered: Array
    """For each dimension, whether it is a choice, whose neighbouring values are not alike."""
    blocks: tuple[slice, ...]
    """Runs of dimensions that belong together, such as one layer's weights. Each dimension is in exactly one."""
    objectives: int
    evaluations: int
    """The budget; a billion where only time limits it. The host cuts the last batch to fit, and does not tell it."""
    seed: int
    every: Callable[[], Iterator[Array]] | None = None
    """Where no dimension is continuous: yields one point for each distinct candidate."""
    used: Callable[[Array], Array] = lambda points: np.ones(points.shape, bool)
    """For points x dimensions, which coordinates count. An option of a choice that was not taken does not."""

    @property
    def dimensions(self) -> int:
        return len(self.levels)


@dataclass(frozen=True)
class Scores:
    """How a batch did, in the order of its points."""

    objectives: Array
    """Points x objectives, to minimise. Every objective of a failed candidate is infinite; none is ever NaN."""
    violations: Array
    """For each point, 0 if it meets the constraints, more the further it is from them, and infinite if it failed."""

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        objectives = np.concatenate([part.objectives for part in parts])
        return cls(objectives, np.concatenate([part.violations for part in parts]))

    @property
    def feasible(self) -> Array:
        return self.violations == 0

    @property
    def costs(self) -> Array:
        """One number for each point that orders them across batches: feasible, then infeasible, then failed (inf)."""
        return np.where(self.feasible, self.objectives[:, 0], INFEASIBLE * (1 + self.violations))


class Optimizer(ABC):
    """The host alternates `ask` and `tell`, and resumes a run by replaying them on a new instance.

    So all randomness must come from `self.rng`, or from the global generators of NumPy and `random`: around every
    call, the constructor included, the host swaps in a state of those that is seeded and private to this search.
    """

    Options: ClassVar[type[typed.Options]] = typed.Options
    multi_objective: ClassVar[bool] = False

    def __init__(self, search: Search, options: Any) -> None:
        self.search = search
        self.options = options
        self.rng = np.random.default_rng(search.seed)

    def start_from(self, points: Array, scores: Scores) -> None:  # noqa: B027
        """Where the model knows good points, the host scores them first and calls this once, before the first `ask`.

        There may be any number of them, some failed. An optimizer may take the best as its first population.
        """

    @abstractmethod
    def ask(self) -> Array | None:
        """The next batch, of any size, as points x dimensions within [0, 1]; None when there is nothing left to try."""

    @abstractmethod
    def tell(self, points: Array, scores: Scores) -> None:
        """The last batch and its scores."""
