"""Min-max scaling, so that no fit depends on units and no square overflows."""

from typing import NamedTuple

import numpy as np

from swarmfit.graph.layers import Scale
from swarmfit.machine.arrays import Array


class Scaling(NamedTuple):
    """scaled = (value - centre) / spread, for each feature or channel. A constant one has no spread and scales to 0."""

    centre: Array
    spread: Array

    @classmethod
    def minmax(cls, values: Array, low: float = -1) -> "Scaling":
        """The scaling under which rows of features, or of images, run from `low` to 1."""
        pooled = (0, *range(2, values.ndim))  # the rows, and an image's height and width
        least = values.min(pooled, keepdims=True)[0].astype(float)
        most = values.max(pooled, keepdims=True)[0].astype(float)
        spread = most / (1 - low) - least / (1 - low)  # divided first, as the range itself may overflow
        return cls(least - low * spread, spread)

    @property
    def divisor(self) -> Array:
        """The spread, or 1 where there is none."""
        return np.where(self.spread > 0, self.spread, 1)

    def shrink(self, values: Array) -> Array:
        shifted = values - self.centre
        shifted /= self.divisor
        return shifted

    def restore(self, scaled: Array) -> Array:
        return scaled * self.spread + self.centre

    def inward(self) -> Scale:
        """The operator that scales values. It gives 0 for any value of a feature that was constant."""
        gain = np.divide(1, self.spread, out=np.zeros_like(self.spread), where=self.spread > np.finfo(float).tiny)
        return Scale(gain, -self.centre * gain)

    def outward(self) -> Scale:
        """The operator that restores scaled values."""
        return Scale(self.spread, self.centre)
