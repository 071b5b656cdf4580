"""Cutting one input of a function into segments, so that polynomials follow the function along it.

The error of a tensor product is about the sum of the errors along its inputs, so each input is cut on its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.integer.fixed import Unfit
from swarmfit_cortexm.integer.stage import Codes
from swarmfit_cortexm.integer.surface import Axis, basis, nodes_of

SAMPLES = (np.arange(12) + 0.5) / 12
INNER_LINES, OUTER_LINES = 10, 4
ROUNDS = 4


@dataclass(frozen=True, eq=False)
class AxisFitter:
    function: Callable[[Array], Array]
    """Rows of codes, whole or not, to rows x outputs in counts."""
    allowed: Callable[[Array, Array], Array]
    """The error allowed at such outputs, given which of their rows are outside the calibrated range."""
    clamp: Codes
    calibrated: Codes
    channel: int

    def through(self, degree: int, codes: Array) -> Axis:
        """With knots at these codes, and at both ends."""
        first = self.clamp.first[self.channel]
        last = max(self.clamp.last[self.channel], first + 1)
        return Axis(degree, np.union1d(np.clip(codes, first, last), [first, last]).astype(float))

    def spread(self, degree: int, most_nodes: int) -> Axis:
        """Segments that each have about the error that is allowed."""
        axis = self.through(degree, np.zeros(0))
        for _ in range(ROUNDS):
            misfit = self.misfit(axis)
            if axis.segments == 1 and misfit[0] <= 1:
                break
            # No segment asks for more than a few others at once, as a kink inside it would inflate the count.
            need = np.clip((misfit / 0.8) ** (1 / (degree + 1)), 0.05, 8)
            if need.sum() * degree > most_nodes:
                raise Unfit("it needs too many patches")
            axis = self._evened(axis, need, int(np.ceil(need.sum())))
        return axis

    def spread_over(self, degree: int, segments: int) -> Axis:
        """So many segments, with errors that are as even as a few rounds make them."""
        axis = self._evened(self.through(degree, np.zeros(0)), np.ones(1), segments)
        tried = []
        for _ in range(3 * ROUNDS):
            tried.append((self.misfit(axis), axis))
            need = (tried[-1][0] + 1e-6) ** (1 / (degree + 2))  # a little less than it asks, or the knots would swing
            axis = self._evened(axis, need, segments)
        return min(tried, key=lambda entry: entry[0].max())[1].split_into(segments)

    def refine(self, axis: Axis, most_nodes: int) -> Axis:
        """Halve segments until all are close enough."""
        while axis.nodes <= most_nodes:
            poor = (self.misfit(axis) > 1) & (np.diff(axis.knots) > 1)
            if not poor.any():
                return axis
            middles = np.rint((axis.knots[:-1] + axis.knots[1:]) / 2)
            axis = self.through(axis.degree, np.append(axis.knots, middles[poor]))
        raise Unfit("it needs too many patches")

    def misfit(self, axis: Axis) -> Array:
        """For each segment, its largest error on any of the lines, as a share of what is allowed."""
        start, length = axis.knots[:-1, None], np.diff(axis.knots)[:, None]
        first, last = (end[self.channel] for end in self.calibrated)
        nodes, to_coefficients = nodes_of(axis.degree)
        # The tolerance tightens at the ends of the calibrated range, so they are among the samples.
        samples = np.hstack([np.rint(start + length * SAMPLES), np.tile([first, last], (axis.segments, 1))])
        samples = np.clip(samples, start, start + length)
        places = np.hstack([start + length * nodes, samples])

        codes = np.tile(self._lines, (*places.shape, 1, 1))  # segments x places x lines x inputs
        codes[..., self.channel] = places[..., None]
        y = self.function(codes).reshape(*codes.shape[:3], -1)
        values, exact = y[:, : len(nodes)], y[:, len(nodes) :]
        weights = basis((samples - start) / length, axis.degree) @ to_coefficients
        fitted = (weights @ values.reshape(axis.segments, len(nodes), -1)).reshape(exact.shape)
        sampled = codes[:, len(nodes) :]
        outside = ((sampled < self.calibrated.first) | (sampled > self.calibrated.last)).any(-1)
        shares = np.abs(fitted - exact) / self.allowed(exact, np.asarray(outside))
        return np.nan_to_num(shares.max((1, 2, 3)), nan=1e30, posinf=1e30)

    def _evened(self, axis: Axis, need: Array, segments: int) -> Axis:
        """With knots that give each new segment an equal part of what the old ones need."""
        total = np.concatenate([[0], np.cumsum(need)])
        knots = np.interp(np.linspace(0, total[-1], segments + 1), total, axis.knots)
        return self.through(axis.degree, np.rint(knots))

    @cached_property
    def _lines(self) -> Array:
        """Where the other inputs stand: at the corners of both ranges, and at some places within each."""
        random, inputs = np.random.default_rng(0), len(self.clamp.first)
        sides = np.array(list(product((0, 1), repeat=inputs)))
        lines = []
        for codes, count in ((self.calibrated, INNER_LINES), (self.clamp, OUTER_LINES)):
            strata = np.argsort(random.random((count, inputs)), axis=0)  # a Latin hypercube
            shares = np.concatenate([sides, (strata + 0.5) / count])
            lines.append(np.rint(codes.first + shares * (codes.last - codes.first)))
        found = np.concatenate(lines)
        found[:, self.channel] = 0
        return np.unique(found, axis=0)
