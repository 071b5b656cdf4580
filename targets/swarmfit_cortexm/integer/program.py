"""A chain of stages: the integer reference, and the bytes of its parameters."""

from dataclasses import dataclass
from functools import cached_property
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.integer.guarding import Check
from swarmfit_cortexm.integer.layer import Layer
from swarmfit_cortexm.integer.stage import Arithmetic, Stage

CHUNK_VALUES = 2**15  # keeps each stage's arrays in the processor's cache
STACK_BUFFERS = 256  # larger buffers are static, since a firmware's stack is small


class Turns(NamedTuple):
    members: int = 1
    stages: int = 0
    """How many of the first stages each member runs."""


@dataclass(frozen=True, eq=False)
class Program:
    input_shape: tuple[int, ...]
    arithmetic: Arithmetic
    stages: tuple[Stage, ...]
    checks: tuple[Check, ...] = ()

    def run(self, codes: Array) -> tuple[Array, Array]:
        """Rows x outputs in counts, and what `predict` returns for each row."""
        channels = self.input_shape[0]
        codes = np.moveaxis(codes.reshape(len(codes), channels, *(self.input_shape[1:] or (1, 1))), 1, -1)
        counts, status = np.empty((len(codes), self.stages[-1].size), np.int64), np.zeros(len(codes), np.int64)
        step = max(1, CHUNK_VALUES // max(prod(self.input_shape), *(stage.size for stage in self.stages)))
        for start in range(0, len(codes), step):
            q = codes[start : start + step]
            for stage in self.stages:
                q = stage(q, status[start : start + step])
            counts[start : start + step] = q.reshape(len(q), -1)
        for check in self.checks:
            check({"input": codes, "output": counts}[check.reads], status)
        return counts, status

    @property
    def parts(self) -> tuple[Stage, ...]:
        """All that has tables, in their order in the blob. Small ones lead, where the Cortex-M0 reaches them sooner."""
        return (*self.checks, *self.stages)

    @property
    def parameters(self) -> bytes:
        """As C lays them out, padded to whole flash phrases."""
        packed = b"".join(table.tobytes() for stage in self.parts for table in stage.tables.values())
        return packed + bytes(-len(packed) % 8)

    @cached_property
    def turns(self) -> Turns:
        """A committee of convolutional nets runs one member at a time, so that only one member's images are stored."""
        layers: list[Layer] = []
        for stage in self.stages[1:]:
            if not isinstance(stage, Layer):
                break
            layers.append(stage)
            if stage.shape[:2] == (1, 1):
                members = gcd(*(layer.groups for layer in layers[1:]))
                return Turns(members, len(layers) + 1) if members > 1 and layers[0].groups == 1 else Turns()
        return Turns()

    @cached_property
    def functions(self) -> list[Stage]:
        """The stages as the C has them: those that members take turns in have the shape of one member."""
        members, repeated = self.turns
        return [
            stage.member(members) if index < repeated and isinstance(stage, Layer) else stage
            for index, stage in enumerate(self.stages)
        ]

    @property
    def routines(self) -> set[str]:
        return set().union(*(stage.routines for stage in self.functions))

    def buffer(self, index: int) -> str:
        """Stages write to two buffers in turn. A third gathers what the members found."""
        return "gathered" if index == self.turns.stages - 1 else "ab"[index % 2]

    @property
    def buffers(self) -> dict[str, dict[bool, int]]:
        """For each, the most values that it holds, by whether they are short."""
        buffers: dict[str, dict[bool, int]] = {}
        for index, stage in enumerate(self.functions[:-1]):
            sizes = buffers.setdefault(name := self.buffer(index), {})
            sizes[stage.short] = max(
                sizes.get(stage.short, 0), (self.stages[index] if name == "gathered" else stage).size
            )
        return buffers

    @property
    def buffer_bytes(self) -> int:
        return sum(
            max(size * (2 if short else 4) for short, size in buffer.items()) for buffer in self.buffers.values()
        )
