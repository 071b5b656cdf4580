"""A chain of stages: the integer reference, and the bytes of its parameters."""

from dataclasses import dataclass
from math import prod

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.integer.fixed import SIGMOID_PIECES
from swarmfit_cortexm.integer.stage import Arithmetic, Cost, Stage

CHUNK_VALUES = 2**15  # keeps each stage's arrays in the processor's cache
STACK_BUFFERS = 256  # larger buffers are static, since a firmware's stack is small


@dataclass(frozen=True, eq=False)
class Program:
    input_shape: tuple[int, ...]
    arithmetic: Arithmetic
    stages: tuple[Stage, ...]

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
        return counts, status

    @property
    def parameters(self) -> bytes:
        """As C lays them out, padded to whole flash phrases."""
        packed = b"".join(table.tobytes() for stage in self.stages for table in stage.tables.values())
        return packed + bytes(-len(packed) % 8)

    @property
    def routines(self) -> set[str]:
        return set().union(*(stage.routines for stage in self.stages))

    @property
    def buffers(self) -> list[dict[bool, int]]:
        """Stages write to two buffers in turn. For each, the most values that it holds, by whether they are short."""
        buffers: list[dict[bool, int]] = [{}, {}]
        for index, stage in enumerate(self.stages[:-1]):
            buffer = buffers[index % 2]
            buffer[stage.short] = max(buffer.get(stage.short, 0), stage.size)
        return [buffer for buffer in buffers if buffer]

    @property
    def buffer_bytes(self) -> int:
        return sum(max(size * (2 if short else 4) for short, size in buffer.items()) for buffer in self.buffers)

    @property
    def ram_bytes(self) -> int:
        """A guess: the buffers, and the registers that the stages save on the stack."""
        return self.buffer_bytes + (20 if self.arithmetic.degree else 80)

    def cost(self, dsp: bool) -> Cost:
        costs = [stage.cost(dsp) for stage in self.stages]
        sigmoid = self.arithmetic.sigmoid + 1
        shared = {
            "sigmoid": 60 + sigmoid * (4 * SIGMOID_PIECES if self.arithmetic.wide else 2),
            "horner": 30 if dsp else 70,
            "decay": 60,
        }
        code = sum(cost.code_bytes for cost in costs) + sum(shared.get(name, 0) for name in self.routines)
        return Cost(code, sum(cost.instructions for cost in costs))
