"""Columns mapped onto [-1, 1], so that no fit depends on units and no square overflows."""

from typing import NamedTuple

import numpy as np

from swarmfit import Array


class Span(NamedTuple):
    middle: Array
    radius: Array
    """Half of each column's range, or 1 for a constant column."""

    @classmethod
    def of(cls, columns: Array) -> "Span":
        low, high = columns.min(0).astype(float) / 2, columns.max(0).astype(float) / 2
        return cls(low + high, np.where(high > low, high - low, 1))

    def shrink(self, columns: Array) -> Array:
        shifted = columns - self.middle
        shifted /= self.radius
        return shifted

    def restore(self, columns: Array) -> Array:
        return columns * self.radius + self.middle
