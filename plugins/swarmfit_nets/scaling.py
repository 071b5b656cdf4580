"""The maps between the data's own units and those that a net trains in."""

from typing import NamedTuple

import numpy as np

from swarmfit import Array, ops

WIDEST_SWING = 8
"""The most standard units that a feature's range may span, so that a rare value cannot saturate every unit."""


class Scaling(NamedTuple):
    """scaled = (value - centre) / spread, for each feature or channel. A constant one scales to 0."""

    centre: Array
    spread: Array

    @classmethod
    def minmax(cls, values: Array, low: float = -1) -> "Scaling":
        """The scaling under which `values` run from `low` to 1."""
        least, most = (extreme(values, _pooled(values), keepdims=True)[0].astype(float) for extreme in (np.min, np.max))
        spread = most / (1 - low) - least / (1 - low)  # divided first, as the range itself may overflow
        return cls(least - low * spread, spread)

    @classmethod
    def standard(cls, values: Array) -> "Scaling":
        """The scaling that gives `values` a mean of 0 and a standard deviation of 1, or less if they have outliers."""
        box = cls.minmax(values)
        boxed = box.inward()(values)  # whose squares neither overflow nor vanish
        mean, deviation = (moment(boxed, _pooled(values), keepdims=True)[0] for moment in (np.mean, np.std))
        return cls(box.centre + box.spread * mean, box.spread * np.maximum(deviation, 2 / WIDEST_SWING))

    def inward(self) -> ops.Scale:
        gain = np.divide(1, self.spread, out=np.zeros_like(self.spread), where=self.spread > np.finfo(float).tiny)
        return ops.Scale(gain, -self.centre * gain)

    def outward(self) -> ops.Scale:
        return ops.Scale(self.spread, self.centre)


def _pooled(values: Array) -> tuple[int, ...]:
    """The axes that share one scale: the rows, and an image's height and width."""
    return (0, *range(2, values.ndim))
