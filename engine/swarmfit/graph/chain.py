"""The graph: the saved model, what `predict` runs, and what every target consumes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from swarmfit.graph.branches import Join, Product, Select, Sum, Tangents
from swarmfit.graph.coverage import Coverage
from swarmfit.graph.layers import Activation, Clamp, Conv2d, Dense, Exp, Log, Pool, Power, Scale, Softmax
from swarmfit.graph.operator import Chain, Op, Shape, run_chain, walk
from swarmfit.graph.pieces import Piecewise, Surface
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import thread_map

CHUNK_VALUES = 2**16  # keeps each operator's output in the processor's cache

BASIC: tuple[type[Op], ...] = (Clamp, Scale, Log, Exp, Dense, Conv2d, Pool, Activation, Softmax, Piecewise)
"""What a target is taken to support, unless it says otherwise."""
FURTHER: tuple[type[Op], ...] = (Power, Surface, Select, Sum, Product, Join, Tangents)
OPERATORS = {op.name: op for op in BASIC + FURTHER}
"""The built-in operators. Plugins register more."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A chain of operators from inputs to outputs, both in the data's own units. An operator may hold branches.

    A run's graph opens with a `Clamp`, where it saturates. The host adds that and the coverage.
    """

    input_shape: Shape
    """(features,) or (channels, height, width)."""
    ops: Chain
    coverage: Coverage | None = None

    @cached_property
    def shapes(self) -> list[Shape]:
        """The shape of one row at the input and after each operator."""
        shapes = [self.input_shape]
        for op in self.ops:
            shapes.append(op.output_shape(shapes[-1]))
        return shapes

    @property
    def operators(self) -> set[str]:
        """The names of its operators, those inside branches included."""
        return {op.name for op in walk(self.ops)}

    @property
    def parameters(self) -> int:
        return sum(op.parameters for op in walk(self.ops))

    @property
    def covered(self) -> Coverage | None:
        """Its coverage. A graph that has none covers the range of the clamp that it opens with, if there is one."""
        if self.coverage is None and self.ops and isinstance(clamp := self.ops[0], Clamp):
            return Coverage(clamp.low, clamp.high, clamp.low, clamp.high)
        return self.coverage

    def predict(self, x: Array, jobs: int = 1) -> Array:
        """Rows x outputs, for rows of `input_shape`."""
        x = self._shaped(x)
        step = len(x) if len(x) <= 256 else max(16, CHUNK_VALUES // self._widest)
        chunks = [x[start : start + step] for start in range(0, len(x), step)] if len(x) else [x]
        return np.concatenate(thread_map(self._run, chunks, jobs))

    def flags(self, x: Array, y: Array | None = None) -> dict[str, Array]:
        """For "out_of_range" and each flag of `Coverage`, which rows have it. Give `y` if it was predicted already."""
        x, endless = self._shaped(x), np.array(np.inf)
        coverage = self.covered or Coverage(-endless, endless, -endless, endless)
        flags = coverage.flags(x, self.predict(x) if y is None else y)
        return {"out_of_range": flags["below_range"] | flags["above_range"]} | flags

    def outside(self, x: Array) -> Array:
        """For each row, whether an input lies beyond the calibrated range."""
        return self.flags(x)["out_of_range"]

    def without_tangents(self) -> "Graph":
        """A curve that saturates at the ends of its calibrated range, where this one continues along its tangents."""
        if len(self.ops) != 2 or not isinstance(tangents := self.ops[1], Tangents):
            return self
        clamp = Clamp(np.array([tangents.low]), np.array([tangents.high]))
        coverage = self.coverage and replace(self.coverage, near_low=clamp.low, near_high=clamp.high)
        return Graph(self.input_shape, (clamp, *tangents.curve), coverage)

    def expanded(self, kept: Collection[str]) -> "Graph":
        """The same function, with each operator that is not `kept` written in others where it has a way."""

        def expand(chain: Chain) -> Chain:
            found: list[Op] = []
            for op in chain:
                others = None if op.name in kept else op.expanded()
                found += [op.with_chains(tuple(map(expand, op.chains)))] if others is None else expand(others)
            return tuple(found)

        return replace(self, ops=expand(self.ops))

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, numbers and text, which JSON keeps exactly."""
        stored = {"input_shape": [int(size) for size in self.input_shape], "ops": [op.to_dict() for op in self.ops]}
        return stored | ({"coverage": self.coverage.to_dict()} if self.coverage else {})

    @classmethod
    def from_dict(cls, stored: dict[str, Any], find: Callable[[str], type[Op]] = OPERATORS.__getitem__) -> "Graph":
        """`find` gives the class of an operator by its name. By default it knows the built-in ones."""

        def read(op: dict[str, Any]) -> Op:
            return find(op["op"]).from_dict(op, read)

        coverage = Coverage.from_dict(stored["coverage"]) if "coverage" in stored else None
        return cls(tuple(stored["input_shape"]), tuple(map(read, stored["ops"])), coverage)

    @cached_property
    def _widest(self) -> int:
        """The most values that one row has at any point."""
        inner = (
            Graph(shape, chain)._widest for op, shape in zip(self.ops, self.shapes, strict=False) for chain in op.chains
        )
        return max([*map(prod, self.shapes), *inner])

    def _shaped(self, x: Array) -> Array:
        return np.asarray(x).reshape(len(x), *self.input_shape)

    def _run(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            y = run_chain(self.ops, x.astype(np.float64, copy=False))
        return y.reshape(len(y), prod(y.shape[1:]))
