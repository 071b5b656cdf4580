"""Polynomial patches on a grid: a function of a few inputs, with a degree and knots for each.

Along one input, with t from 0 to 1 over a segment, a polynomial of degree d is kept as d + 1 nodes (a, q..., b):

    a + t * (b - a + (1 - t) * q(t - 1/2))

That takes d products, as Horner's rule does. But neighbours share the value at their common end, so the surface has
no steps, and at degree 1 its nodes are a plain table. Several inputs apply this rule one after another.
"""

from dataclasses import dataclass
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.integer import fixed
from swarmfit_cortexm.integer.fixed import ACCUMULATOR, PORT, Unfit, integers
from swarmfit_cortexm.integer.guarding import Load
from swarmfit_cortexm.integer.stage import Stage, Work, halves, records

MOST_INPUTS = 4
LEVEL_BITS = 30  # of the inputs, as they are loaded
PLACE_BITS = 29  # of t


def takes_shape(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 and 2 <= shape[0] <= MOST_INPUTS


class Axis(NamedTuple):
    """How one input is cut."""

    degree: int
    knots: Array
    """In codes, which need not be whole."""
    own: bool = False
    """Whether they are the graph's own degree and knots."""

    @property
    def segments(self) -> int:
        return len(self.knots) - 1

    @property
    def nodes(self) -> int:
        return self.segments * self.degree + 1

    @property
    def places(self) -> Array:
        """For each node, a code at which the surface meets the function."""
        inner = self.knots[:-1, None] + np.diff(self.knots)[:, None] * nodes_of(self.degree)[0][:-1]
        return np.append(inner, self.knots[-1])

    def split_into(self, segments: int) -> "Axis":
        """With its longest segments halved, until there are so many."""
        knots = self.knots
        while len(knots) <= segments:
            longest = int(np.diff(knots).argmax())
            knots = np.insert(knots, longest + 1, knots[longest : longest + 2].mean())
        return self._replace(knots=knots)


@dataclass(frozen=True, eq=False)
class Surface(Stage):
    kind = "surface"
    degrees: tuple[int, ...]
    segments: tuple[int, ...]
    rough: bool
    """Whether its products leave out their carries, which saves the Cortex-M0 a third of each."""

    @classmethod
    def of(cls, axes: tuple[Axis, ...], counts: Array, loading: Load, rough: bool) -> "Surface":
        """`counts` is the function on the grid of the axes' places, with the outputs last."""
        if not np.abs(counts).max() <= PORT:
            raise Unfit("its outputs outgrow 32 bits")
        counts = np.moveaxis(counts, -1, 0)
        per_output, grid = (slice(None), *[None] * len(axes)), tuple(range(1, counts.ndim))
        base = np.rint((counts.max(grid) + counts.min(grid)) / 2)
        nodes = counts - base[per_output] + 0.5  # the half makes the final shift round
        for dimension, axis in enumerate(axes, 1):
            nodes = np.moveaxis(_as_nodes(np.moveaxis(nodes, dimension, -1), axis.degree), -1, dimension)
        down = np.minimum(np.floor(np.log2(ACCUMULATOR / _peak(nodes, axes))), 30)
        if down.min() < 0:
            raise Unfit("its patches outgrow 32 bits")

        levels = [loading.levels(channel, axis.knots) for channel, axis in enumerate(axes)]
        length = np.maximum(np.concatenate([np.diff(knots) for knots in levels]), 1)
        up = 31 - fixed.bit_length(length)
        tables = {
            "segment": records(
                start=("i4", np.concatenate([knots[:-1] for knots in levels])),
                gain=("i4", (2 ** (32 + PLACE_BITS) - 1) // (length << up)),
                up=("u1", up),
            ),
            "scale": records(base=("i4", base), down=("u1", down)),
            "node": integers(nodes * 2.0 ** down[per_output]).astype("<i4").ravel(),
        }
        degrees, segments = tuple(axis.degree for axis in axes), tuple(axis.segments for axis in axes)
        return cls(tables, (1, 1, len(counts)), False, False, degrees, segments, rough)

    @property
    def nodes(self) -> list[int]:
        """Along each input."""
        return [degree * segments + 1 for degree, segments in zip(self.degrees, self.segments, strict=True)]

    @property
    def strides(self) -> list[int]:
        """How far apart two outputs' nodes lie, and then two neighbours along each input."""
        return [prod(self.nodes[channel:]) for channel in range(len(self.degrees) + 1)]

    def __call__(self, q: Array, status: Array) -> Array:
        q = q.reshape(len(q), -1)
        start, gain, up = (self.column("segment", name) for name in ("start", "gain", "up"))
        where = np.broadcast_to(np.arange(self.size) * self.strides[0], (len(q), self.size))
        places = []
        for channel, degree in enumerate(self.degrees):
            first = sum(self.segments[:channel])
            index = np.searchsorted(start[first + 1 : first + self.segments[channel]], q[:, channel], side="right")
            t = fixed.multiply_high((q[:, channel] - start[first + index]) << up[first + index], gain[first + index])
            column = (slice(None), *[None] * (where.ndim - 1))
            places.append(fixed.centred(t, 32 - PLACE_BITS)[column])
            steps = (index * degree)[column][..., None] + np.arange(degree + 1)
            where = where[..., None] + steps * self.strides[channel + 1]
        values = self.tables["node"].astype(np.int64)[where]
        for u in reversed(places):
            values = self._along(values, u)
        return (self.column("scale", "base") + (values >> self.column("scale", "down"))).reshape(len(q), *self.shape)

    def _along(self, nodes: Array, u: Array) -> Array:
        """The polynomial whose nodes lie along the last axis, at a `centred` fraction."""
        multiply = fixed.multiply_rough if self.rough else fixed.multiply_high
        slope = nodes[..., -1] - nodes[..., 0]
        if nodes.shape[-1] > 2:
            arch = nodes[..., 1]
            for index in range(2, nodes.shape[-1] - 1):
                arch = multiply(arch, u) + nodes[..., index]
            slope = slope + (arch >> 1) - multiply(arch, u)
        return nodes[..., 0] + (slope >> 1) + multiply(slope, u)

    @property
    def routines(self) -> set[str]:
        return {"multiply_high", "centred", "multiply_rough"} if self.rough else {"multiply_high", "centred"}

    @property
    def work(self) -> Work:
        rows = [self.size * prod(degree + 1 for degree in self.degrees[:axis]) for axis in range(len(self.degrees))]
        arches = sum(count for count, degree in zip(rows, self.degrees, strict=True) if degree > 1)
        terms = sum(count * max(degree - 2, 0) for count, degree in zip(rows, self.degrees, strict=True))
        searches = sum(len(halves(segments)) for segments in self.segments)
        return {
            "surface": (1, self.size),
            "axis": (len(self.degrees), len(self.degrees)),
            "halving": (searches, searches),
            "chord": (0, sum(rows)),
            "arch": (int(arches > 0), arches),
            "arch term": (int(terms > 0), terms),
        }


def basis(t: Array, degree: int) -> Array:
    """The weight of each node at each `t`, along a new last axis."""
    arches = [t * (1 - t) * (t - 0.5) ** power for power in range(degree - 2, -1, -1)]
    return np.stack([1 - t, *arches, t], axis=-1)


@cache
def nodes_of(degree: int) -> tuple[Array, Array]:
    """Where from 0 to 1 a segment meets the function, and the matrix from its values there to its nodes."""
    t = (1 - np.cos(np.pi * np.arange(degree + 1) / degree)) / 2
    return t, np.linalg.inv(basis(t, degree))


def _by_segment(values: Array, degree: int) -> Array:
    """The last axis as segments x nodes, in which each shared end appears twice."""
    return np.lib.stride_tricks.sliding_window_view(values, degree + 1, axis=-1)[..., ::degree, :]


def _as_nodes(values: Array, degree: int) -> Array:
    nodes = _by_segment(values, degree) @ nodes_of(degree)[1].T
    return np.concatenate([nodes[..., :-1].reshape(*values.shape[:-1], -1), values[..., -1:]], axis=-1)


def _peak(nodes: Array, axes: tuple[Axis, ...]) -> Array:
    """For each output, a bound on every value that `_along` meets."""
    bound, peak = np.abs(nodes), np.ones(len(nodes))
    for axis in reversed(axes):
        segments = _by_segment(bound, axis.degree)
        peak = np.maximum(peak, segments.sum(-1).reshape(len(nodes), -1).max(1))
        bound = (np.maximum(segments[..., 0], segments[..., -1]) + segments[..., 1:-1].sum(-1) / 4).max(-1)
    return peak
