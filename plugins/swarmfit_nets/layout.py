"""Lays a stack out for the kernels as steps, buffers and tables, so that no shape needs code of its own."""

from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from swarmfit import Array, require_memory
from swarmfit_nets.kernels.activations import KINDS
from swarmfit_nets.kernels.products import ADD, BIASED, GATED, RECTIFIED, SET
from swarmfit_nets.kernels.steps import PLANES, SUMS, SWEEPS, Program, Step, Tiling, whole_vectors
from swarmfit_nets.kernels.values import LANES
from swarmfit_nets.stack import Conv, Dense, Pool, Shape, Stack
from swarmfit_nets.training import Flip

CACHE_FLOATS = 2**16
"""The values of a pass should stay in the second-level cache."""
CACHE_LINE = 16
MOST_BLOCKS = 16
WINOGRAD_FROM = 7
"""Winograd's method pays where channels x filters is at least this many times channels + filters."""


class MemoryPlan:
    """Where each value of a pass lies in one work array. The last layer's activation is left to the loss."""

    def __init__(self, stack: Stack, flips: tuple[Flip, ...]) -> None:
        shapes = (stack.input_shape, *stack.used[1:])
        cells = sum(map(prod, shapes))
        # Where the weights overflow the cache anyway, more rows in a pass save trips to them.
        pairs = max(CACHE_FLOATS, 2 * stack.size) // (2 * cells * LANES)
        self.blocks = np.arange(min(2 * max(1, pairs), MOST_BLOCKS))
        self.chunk = len(self.blocks) * LANES
        self.floats = 0
        self.tables = [np.arange(max([prod(shape[1:]) for _, shape in stack.weighted], default=1))]
        self.steps: list[Step] = []
        self.values = self._buffer(prod(stack.input_shape))
        self.delta = -1  # the input needs no gradient
        self.weights = 0

        waiting = None  # the activation of the layer before, which the next step takes on if it can
        for layer, shape, after in zip(stack.layers, shapes, shapes[1:], strict=False):
            if isinstance(layer, Pool):
                self._pool(layer, waiting or "linear", shape, after)
            else:
                self._sums(layer, waiting, shape, after)
            waiting = None if isinstance(layer, Pool) else layer.activation

        inputs, outputs = prod(shapes[0]), prod(shapes[-1])
        steps, answers = self._table(self.steps), self._buffer(outputs)
        tables = np.concatenate(self.tables, dtype=np.int32)
        moves, signs = _flip_tables(shapes[0], flips)
        self._program = Program(
            tables, steps, len(self.steps), inputs, outputs, self.values, answers, len(moves), moves, signs
        )
        assert self.floats < 2**31, "the models' limits keep every offset within 32 bits"
        require_memory(4.0 * self.floats, "A pass through this net", "Use fewer or smaller layers.")

    def program(self) -> Program:
        """With a work array of its own, for one thread."""
        return self._program._replace(work=aligned(self.floats))

    def _sums(self, layer: Dense | Conv, before: str | None, shape: Shape, after: Shape) -> None:
        cells, places = prod(shape), prod(after[1:])
        if isinstance(layer, Dense):
            taps, corners = np.arange(cells) * LANES, np.zeros((1, 1), int)
        else:
            grid = _grid(shape)
            taps, corners = grid[:, : layer.height, : layer.width], grid[0, : after[1], : after[2]]
        backward_mode = ADD if taps.size * places > cells else SET
        if before == "relu" and backward_mode == SET and not self.steps[-1].tiling:
            self.steps[-1] = self.steps[-1]._replace(forward_mode=RECTIFIED)
            backward_mode = GATED
        elif before:
            self._activate(before, cells)

        spots, tiling = _grid(corners.shape), 0
        if _suits_winograd(taps.shape, after):
            taps, corners, spots = taps[:, 0, 0], corners[::2, ::2], spots[::2, ::2]
            tiling, size = self._table(self._tiling(shape, after)), 9 * shape[0]
        else:
            size = taps.size
        target = self._buffer(prod(after))
        step = Step(
            *(SUMS, self.values, target, self.delta, target, cells, corners.size),
            corners=self._table(corners, cells),
            size=size,
            taps=self._table(taps),
            units=layer.units,
            weight=self.weights,
            filters=self._table(np.arange(layer.units) * size),
            planes=self._table(np.arange(layer.units) * places * LANES),
            spots=self._table(spots, prod(after)),
            forward_mode=BIASED,
            backward_mode=backward_mode,
            tiling=tiling,
        )
        if isinstance(layer, Dense) and cells >= 2 * LANES and layer.units >= 2 * LANES:
            padded = whole_vectors(cells) * LANES
            step = step._replace(
                by_rows=self._buffer(padded),
                turned_rows=self._table(np.arange(self.chunk) * padded),
                target_rows=self._table(np.arange(LANES), layer.units),
            )
        self.steps.append(step)
        self.values = self.delta = target
        self.weights += layer.units * (size + 1)

    def _tiling(self, shape: Shape, after: Shape) -> Tiling:
        channels, units, tiles = shape[0], after[0], len(self.blocks) * prod(after[1:]) // 4
        sizes = channels * tiles * LANES, units * tiles * LANES, units * channels
        # An odd number of cache lines apart, the planes do not compete for the same sets of the cache.
        inputs, sums, weights = (((size // CACHE_LINE + 1) | 1) * CACHE_LINE for size in sizes)
        return Tiling(
            *(channels, shape[2] * LANES, after[2] * LANES, inputs, sums, weights),
            inputs=self._space(PLANES * inputs),
            sums=self._space(PLANES * sums),
            weights=self._space(PLANES * weights),
            gradient=self._space(PLANES * weights),
            rows=self._table(np.arange(max(channels, units)) * tiles * LANES),
            columns=self._table(np.arange(tiles) * LANES),
            filters=self._table(np.arange(units) * channels),
            kernels=self._table(np.arange(channels) * 9),
        )

    def _activate(self, activation: str, cells: int) -> None:
        delta = self._buffer(cells)
        step = Step(SWEEPS.index("activate"), self.values, self.values, self.delta, delta, cells, cells)
        self.steps.append(step._replace(activation=KINDS.index(activation)))
        self.delta = delta

    def _pool(self, layer: Pool, before: str, shape: Shape, after: Shape) -> None:
        grid, cells, places = _grid(shape), prod(shape), prod(after)
        height, width = after[1] * layer.height, after[2] * layer.width
        target = self._buffer(places)
        delta = self._buffer(places) if self.delta >= 0 else -1
        step = Step(
            *(SWEEPS.index(layer.kind), self.values, target, self.delta, delta, cells, places),
            corners=self._table(grid[:, : height : layer.height, : width : layer.width], cells),
            size=layer.height * layer.width,
            taps=self._table(grid[0, : layer.height, : layer.width]),
            activation=KINDS.index(before),
            choices=self._buffer(places),
        )
        self.steps.append(step)
        self.values, self.delta = target, delta

    def _buffer(self, cells: int) -> int:
        return self._space(cells * self.chunk)

    def _space(self, floats: int) -> int:
        start = self.floats
        self.floats += floats
        return start

    def _table(self, offsets: ArrayLike, cells: int = 0) -> int:
        """Given the `cells` of a buffer, the offsets are repeated for each of its blocks."""
        start, flat = sum(map(len, self.tables)), np.ravel(offsets)
        self.tables.append((self.blocks[:, None] * cells * LANES + flat).ravel() if cells else flat)
        return start


@lru_cache(64)
def lay_out(stack: Stack, flips: tuple[Flip, ...] = ()) -> MemoryPlan:
    return MemoryPlan(stack, flips)


def flat_floats(values: Array) -> Array:
    """As the one array type that the kernels are compiled for, without a copy if it is that already."""
    return np.require(values, np.float32, ["C", "W"]).reshape(-1)


def aligned(floats: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spacious = np.zeros(floats + CACHE_LINE, np.float32)
    start = -spacious.__array_interface__["data"][0] // 4 % CACHE_LINE
    return spacious[start : start + floats]


def _suits_winograd(window: Shape, after: Shape) -> bool:
    if window[1:] != (3, 3) or after[1] % 2 or after[2] % 2 or prod(after[1:]) < 16:
        return False
    return window[0] * after[0] >= WINOGRAD_FROM * (window[0] + after[0])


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
