"""Lays a stack out for the kernels as steps, buffers and tables, so that no shape needs code of its own."""

from functools import lru_cache
from math import prod

import numpy as np

from swarmfit import Array, require_memory
from swarmfit_nets.kernels.activations import KINDS
from swarmfit_nets.kernels.steps import SUMS, SWEEPS, Program, Step
from swarmfit_nets.kernels.values import LANES
from swarmfit_nets.stack import Conv, Dense, Pool, Shape, Stack
from swarmfit_nets.training import Flip

CACHE_FLOATS = 2**16
"""The values of a pass should stay in the second-level cache."""
MOST_BLOCKS = 16


class Layout:
    """The last layer's activation is left out, for the loss to apply."""

    def __init__(self, stack: Stack, flips: tuple[Flip, ...]) -> None:
        shapes = (stack.input_shape, *stack.used[1:])
        cells = sum(map(prod, shapes))
        # Where the weights overflow the cache anyway, more rows in a pass save trips to them.
        blocks = min(max(2, max(CACHE_FLOATS, stack.size) // (cells * LANES)), MOST_BLOCKS)
        self.blocks = np.arange(blocks - blocks % 2)
        self.chunk = len(self.blocks) * LANES
        require_memory(16.0 * self.chunk * cells, "A pass through this net", "Use smaller images or fewer filters.")
        self.floats = 0
        self.tables: list[Array] = []
        self._table(np.arange(max([prod(shape[1:]) for _, shape in stack.weighted], default=0)))
        self.steps: list[Step] = []
        self.values, self.delta, self.weights = self._buffer(prod(stack.input_shape)), -1, 0

        waiting = None  # the activation of the layer before, which a pool takes into its own sweep
        for layer, shape, after in zip(stack.layers, shapes, shapes[1:], strict=False):
            if isinstance(layer, Pool):
                self._pool(layer, waiting or "linear", shape, after)
                waiting = None
                continue
            if waiting:
                self._activate(waiting, prod(shape))
            self._sums(layer, shape, after)
            waiting = layer.activation

        outputs = prod(stack.shapes[-1])
        moves, signs = _flip_tables(stack.input_shape, flips)
        self._program = Program(
            np.array(self.steps, np.int64),
            len(self.steps),
            np.concatenate(self.tables).astype(np.int32),
            prod(stack.input_shape),
            outputs,
            self.values,
            self._buffer(outputs),
            len(moves),
            moves,
            signs,
        )

    def program(self) -> Program:
        """With a work array of its own, for one thread."""
        return self._program._replace(work=aligned(self.floats))

    def _sums(self, layer: Dense | Conv, shape: Shape, after: Shape) -> None:
        cells, places = prod(shape), prod(after[1:])
        if isinstance(layer, Dense):
            taps, corners = np.arange(cells) * LANES, np.zeros(1, int)
        else:
            grid = _grid(shape)
            taps, corners = grid[:, : layer.height, : layer.width], grid[0, : after[1], : after[2]]
        target = self._buffer(prod(after))
        step = Step(
            *(SUMS, self.values, target, self.delta, target, cells, places),
            corners=self._table(corners, cells),
            size=taps.size,
            taps=self._table(taps),
            units=layer.units,
            weight=self.weights,
            filters=self._table(np.arange(layer.units) * taps.size),
            planes=self._table(np.arange(layer.units) * places * LANES),
            spots=self._table(np.arange(places) * LANES, prod(after)),
        )
        if isinstance(layer, Dense) and cells >= 2 * LANES and layer.units >= 2 * LANES:
            padded = cells + -cells % LANES
            step = step._replace(
                by_rows=self._buffer(padded),
                turned_rows=self._table(np.arange(self.chunk) * padded),
                target_rows=self._table(np.arange(LANES), layer.units),
            )
        self.steps.append(step)
        self.values = self.delta = target
        self.weights += layer.units * (taps.size + 1)

    def _activate(self, activation: str, cells: int) -> None:
        delta = self._buffer(cells)
        step = Step(SWEEPS.index("activate"), self.values, self.values, self.delta, delta, cells, cells)
        self.steps.append(step._replace(activation=KINDS.index(activation)))
        self.delta = delta

    def _pool(self, layer: Pool, activation: str, shape: Shape, after: Shape) -> None:
        grid, cells, places = _grid(shape), prod(shape), prod(after)
        height, width = after[1] * layer.height, after[2] * layer.width
        target, delta = self._buffer(places), self._buffer(places) if self.delta >= 0 else -1
        step = Step(
            *(SWEEPS.index(layer.kind), self.values, target, self.delta, delta, cells, places),
            corners=self._table(grid[:, : height : layer.height, : width : layer.width], cells),
            size=layer.height * layer.width,
            taps=self._table(grid[0, : layer.height, : layer.width]),
            activation=KINDS.index(activation),
            choices=self._buffer(places),
        )
        self.steps.append(step)
        self.values, self.delta = target, delta

    def _buffer(self, cells: int) -> int:
        start = self.floats
        self.floats += cells * self.chunk
        return start

    def _table(self, offsets: Array, cells: int = 0) -> int:
        """Given the `cells` of a buffer, the offsets are repeated for each of its blocks."""
        start = sum(map(len, self.tables))
        self.tables.append((self.blocks[:, None] * cells * LANES + offsets.ravel() if cells else offsets).ravel())
        return start


@lru_cache(64)
def lay_out(stack: Stack, flips: tuple[Flip, ...] = ()) -> Layout:
    return Layout(stack, flips)


def aligned(floats: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spacious = np.zeros(floats + 16, np.float32)
    start = -spacious.__array_interface__["data"][0] % 64 // 4
    return spacious[start : start + floats]


def _grid(shape: Shape) -> Array:
    return np.arange(prod(shape)).reshape(shape) * LANES


def _flip_tables(shape: Shape, flips: tuple[Flip, ...]) -> tuple[Array, Array]:
    grid = _grid(shape)
    moves, signs = [grid], np.zeros((len(flips) + 1, shape[0], prod(shape[1:]), 2), np.float32)
    signs[0, ..., 0] = 1
    for flip, sign in zip(flips, signs[1:], strict=True):
        moves.append(grid[:, :: -1 if flip.rows else 1, :: -1 if flip.columns else 1])
        sign[:] = np.transpose([flip.gain, flip.offset])[:, None]
    return np.array(moves, np.int32).reshape(len(moves), -1), signs
