"""The graph: the saved model, what `predict` runs, and what every target consumes."""

from dataclasses import dataclass, fields
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from swarmfit.ops import OPERATORS, Array, Clamp, Conv2d, Dense, Op, Piecewise
from swarmfit.threads import thread_map

CHUNK_VALUES = 2**16  # keeps each operator's output in the processor's cache


@dataclass(frozen=True, eq=False)
class Graph:
    """A chain of operators from inputs to outputs, both in the data's own units.

    A run's graph opens with a `Clamp` to the calibrated range, which the host adds to what the model lowered.
    """

    input_shape: tuple[int, ...]
    """(features,) or (channels, height, width)."""
    ops: tuple[Op, ...]

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """The shape of one row at the input and after each operator."""
        x = np.ones((1, *self.input_shape))
        shapes = [self.input_shape]
        with np.errstate(all="ignore"):
            for op in self.ops:
                x = op(x)
                shapes.append(x.shape[1:])
        return shapes

    @property
    def parameters(self) -> int:
        """The fitted numbers: weights that are not zero by construction, biases, inner knots and coefficients."""
        layers = sum(np.count_nonzero(op.weight) + op.bias.size for op in self.ops if isinstance(op, Dense | Conv2d))
        pieces = sum(op.coefficients.size + len(op.knots) - 2 for op in self.ops if isinstance(op, Piecewise))
        return int(layers + pieces)

    def predict(self, x: Array, jobs: int = 1) -> Array:
        """Rows x outputs, for rows of `input_shape`."""
        x = np.asarray(x).reshape(len(x), *self.input_shape)
        step = len(x) if len(x) <= 256 else max(16, CHUNK_VALUES // max(map(prod, self.shapes)))
        chunks = [x[start : start + step] for start in range(0, len(x), step)] if len(x) else [x]
        return np.concatenate(thread_map(self._run, chunks, jobs))

    def outside(self, x: Array) -> Array:
        """For each row, whether an input lies beyond the calibrated range, where the graph saturates."""
        x = np.asarray(x).reshape(len(x), *self.input_shape)
        if not isinstance(first := self.ops[0], Clamp):
            return np.zeros(len(x), bool)
        return np.asarray(((x < first.low) | (x > first.high)).any(tuple(range(1, x.ndim))))

    def _run(self, x: Array) -> Array:
        x = x.astype(np.float64, copy=False)
        with np.errstate(all="ignore"):
            for op in self.ops:
                x = op(x)
        return x.reshape(len(x), prod(x.shape[1:]))

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, numbers and text, which JSON keeps exactly."""
        ops = [
            {"op": op.name} | {field.name: np.asarray(getattr(op, field.name)).tolist() for field in fields(op)}
            for op in self.ops
        ]
        return {"input_shape": [int(size) for size in self.input_shape], "ops": ops}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Graph":
        def build(op: str, **values: Any) -> Op:
            kind = OPERATORS[op]
            arrays = {field.name for field in fields(kind) if field.type is Array}
            return kind(**{key: np.array(value, float) if key in arrays else value for key, value in values.items()})

        return cls(tuple(stored["input_shape"]), tuple(build(**op) for op in stored["ops"]))
