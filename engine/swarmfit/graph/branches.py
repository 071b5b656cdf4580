"""Operators that hold other operators: branches that are summed, multiplied or joined, and a curve's tangents."""

from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from swarmfit.graph.operator import Chain, Op, Unfitted, run_chain
from swarmfit.machine.arrays import Array


@dataclass(frozen=True, eq=False)
class Select(Op):
    """These features, in this order. A branch starts with it to read only some of the inputs."""

    name = "select"
    features: tuple[int, ...]

    def __call__(self, x: Array) -> Array:
        return x[:, list(self.features)]


@dataclass(frozen=True, eq=False)
class Branches(Op):
    """Every branch gets the same input. An empty branch passes it on as it is."""

    branches: tuple[Chain, ...]

    @property
    def chains(self) -> tuple[Chain, ...]:
        return self.branches

    def with_chains(self, chains: tuple[Chain, ...]) -> Self:
        return replace(self, branches=chains)

    def outputs(self, x: Array) -> list[Array]:
        return [run_chain(branch, x) for branch in self.branches]


@dataclass(frozen=True, eq=False)
class Sum(Branches):
    """The sum of the branches' outputs, which have one shape."""

    name = "sum"

    def __call__(self, x: Array) -> Array:
        first, *others = self.outputs(x)
        return sum(others, first)


@dataclass(frozen=True, eq=False)
class Product(Branches):
    """The product of the branches' outputs, feature by feature."""

    name = "product"

    def __call__(self, x: Array) -> Array:
        return np.asarray(prod(self.outputs(x)))


@dataclass(frozen=True, eq=False)
class Join(Branches):
    """The branches' features, or channels, side by side."""

    name = "join"

    def __call__(self, x: Array) -> Array:
        return np.concatenate(self.outputs(x), axis=1)


@dataclass(frozen=True, eq=False)
class Tangents(Unfitted):
    """A curve of one feature from `low` to `high`, continued along a straight line at each end.

    `slopes` is 2 x outputs: below `low`, then above `high`.
    """

    name = "tangents"
    low: float
    high: float
    slopes: Array
    curve: Chain

    def __call__(self, x: Array) -> Array:
        inside = np.clip(x, self.low, self.high)
        y, beyond = run_chain(self.curve, inside), x - inside
        return y + beyond * np.where(beyond < 0, *self.slopes) if beyond.any() else y

    @property
    def chains(self) -> tuple[Chain, ...]:
        return (self.curve,)

    def with_chains(self, chains: tuple[Chain, ...]) -> Self:
        return replace(self, curve=chains[0])
