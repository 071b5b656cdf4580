"""The knots that a graph has of its own, as codes. They make the first draft of a curve or a surface."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swarmfit import Array, Graph, ops
from swarmfit_cortexm.frame import Frame

STEPS, ROUNDS = 64, 6  # of the search for the code at a knot


class Bends(NamedTuple):
    degree: int
    codes: Array
    """They need not be whole."""


def own_bends(frame: Frame, channel: int) -> Bends | None:
    """Along one input. None if it feeds no `Piecewise` and no `Surface`."""
    degrees, codes = [], []
    for before, feature, degree, knots in _knotted(frame.graph.ops, ()):
        found = _crossings(frame, channel, Graph(frame.graph.input_shape, before), feature, knots)
        if found is not None:
            degrees.append(degree)
            codes.append(found)
    return Bends(max(1, *degrees), np.concatenate(codes)) if degrees else None


def _knotted(chain: ops.Chain, before: ops.Chain) -> Iterator[tuple[ops.Chain, int, int, Array]]:
    """For each feature that meets polynomial pieces: the operators that lead there, its index, degree and knots."""
    for op in chain:
        if isinstance(op, ops.Piecewise):
            yield before, 0, op.coefficients.shape[2] - 1, op.knots
        elif isinstance(op, ops.Surface):
            powers = op.coefficients.shape[-len(op.knots) :]
            for feature, knots in enumerate(op.knots):
                yield before, feature, powers[feature] - 1, knots[1:-1]
        elif isinstance(op, ops.Tangents):
            yield from _knotted(op.curve, (*before, ops.Clamp(np.array([op.low]), np.array([op.high]))))
        elif isinstance(op, ops.Sum | ops.Product | ops.Join):
            for branch in op.branches:
                yield from _knotted(branch, before)
        before = (*before, op)


def _crossings(frame: Frame, channel: int, before: Graph, feature: int, levels: Array) -> Array | None:
    """The codes of one input at which a feature that is monotonic in it passes each level. None if it does not move."""

    def feature_at(codes: Array) -> Array:
        rows = np.tile(frame.calibrated.first.astype(float), (codes.size, 1))
        rows[:, channel] = codes.ravel()
        return before.predict(frame.values(rows))[:, feature].reshape(codes.shape)

    first, last = (float(end[channel]) for end in frame.clamp)
    start, end = feature_at(np.array([first, last]))
    if start == end:
        return None
    noise = 1e-12 * abs(end - start)
    levels = levels[(levels > min(start, end) + noise) & (levels < max(start, end) - noise)]
    low, width = np.full(len(levels), first), last - first
    for _ in range(ROUNDS if len(levels) else 0):
        width /= STEPS
        values = feature_at(low[:, None] + width * np.arange(1, STEPS))
        low += width * np.count_nonzero((levels[:, None] - values) * (end - start) > 0, axis=1)
    return low
