"""Where the data vouches for a model, and the flags of a row that lies elsewhere."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarmfit.machine.arrays import Array


class Gap(NamedTuple):
    """A stretch of one input for which the data cannot vouch. Its two ends are not part of it."""

    feature: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Coverage:
    """Bounds are in the data's own units, and broadcast over a row as those of `Clamp` do."""

    low: Array
    high: Array
    """The calibrated range: a row beyond it is "below_range" or "above_range"."""
    near_low: Array
    near_high: Array
    """A row beyond these is "far_out_of_range" too. They lie between the calibrated range and the graph's clamp."""
    gaps: tuple[Gap, ...] = ()
    """A row in one of these is "unsupported"."""
    answers: Array | None = None
    """2 x outputs. A row whose output is below the first or above the second is "unsupported" too."""

    def flags(self, x: Array, y: Array) -> dict[str, Array]:
        """For each flag, which rows have it. `y` is the graph's output for `x`."""

        def any_input(found: Array) -> Array:
            return np.asarray(found.any(tuple(range(1, x.ndim))))

        unsupported = np.zeros(len(x), bool)
        for feature, low, high in self.gaps:
            unsupported |= (x[:, feature] > low) & (x[:, feature] < high)
        if self.answers is not None:
            unsupported |= ((y < self.answers[0]) | (y > self.answers[1])).any(1)
        return {
            "below_range": any_input(x < self.low),
            "above_range": any_input(x > self.high),
            "far_out_of_range": any_input((x < self.near_low) | (x > self.near_high)),
            "unsupported": unsupported,
        }

    def to_dict(self) -> dict[str, Any]:
        arrays = {key: value.tolist() for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        return arrays | {"gaps": [list(gap) for gap in self.gaps]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Coverage":
        arrays = {key: np.array(value, float) for key, value in stored.items() if key != "gaps"}
        return cls(**arrays, gaps=tuple(Gap(*gap) for gap in stored["gaps"]))
