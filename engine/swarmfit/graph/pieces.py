"""Polynomial pieces: a curve of one input, and a surface of several."""

from dataclasses import dataclass

import numpy as np

from swarmfit.graph.operator import Op
from swarmfit.machine.arrays import Array


@dataclass(frozen=True, eq=False)
class Piecewise(Op):
    """Polynomials of one feature between rising knots, constant beyond the first and the last.

    `coefficients` is outputs x segments x (degree + 1), in rising powers of u, which runs from -1 to 1 over a segment.
    """

    name = "piecewise"
    knots: Array
    coefficients: Array

    def __call__(self, x: Array) -> Array:
        at = np.clip(x.reshape(len(x)), self.knots[0], self.knots[-1])
        segment, u = _locate(self.knots, at)
        y = np.zeros((len(self.coefficients), len(at)))
        for power in reversed(range(self.coefficients.shape[2])):
            y = y * u + self.coefficients[:, segment, power]
        return y.T

    @property
    def parameters(self) -> int:
        return self.coefficients.size + len(self.knots) - 2


@dataclass(frozen=True, eq=False)
class Surface(Op):
    """Polynomials of several features on a grid of knots. Beyond the grid, the outer patches carry on.

    `knots` has one rising array for each feature. For two features, `coefficients` is outputs x segments of the first
    x segments of the second x powers of the first x powers of the second, with powers of u as in `Piecewise`.
    """

    name = "surface"
    knots: tuple[Array, ...]
    coefficients: Array

    def __call__(self, x: Array) -> Array:
        segments, places = zip(*map(_locate, self.knots, x.T), strict=True)
        values = self.coefficients[(slice(None), *segments)]  # outputs x rows x the powers of each feature
        for u in reversed(places):
            values = np.einsum("or...p,rp->or...", values, np.vander(u, values.shape[-1], increasing=True))
        return values.T

    @property
    def parameters(self) -> int:
        return int(np.count_nonzero(self.coefficients)) + sum(len(knots) - 2 for knots in self.knots)


def _locate(knots: Array, x: Array) -> tuple[Array, Array]:
    """Each value's segment, and its place there, which runs from -1 to 1."""
    segment = np.searchsorted(knots[1:-1], x, side="right")
    return segment, 2 * (x - knots[segment]) / np.diff(knots)[segment] - 1
