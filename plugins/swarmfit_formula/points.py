"""The rows of one training as the kernels take them, with a weight for each under each kind of noise."""

from functools import cached_property

import numpy as np

from swarmfit import Array, Rows, find_levels
from swarmfit_formula.genes import NOISES

MOST_ROWS = 1000
"""A search thins a larger table to this many. The winner is fitted to all of them."""
SLOPE_GROUPS = 16


class Points:
    def __init__(self, rows: Rows, most: int | None = None) -> None:
        """At most `most` of the rows, ordered so that any first few of them spread over the range."""
        order = np.lexsort(rows.x.T[::-1])
        spread = np.arange(len(order)) * (5**0.5 - 1) / 2 % 1
        spread[-1] = 0
        order = order[spread.argsort(kind="stable")][:most]
        self.x = np.ascontiguousarray(rows.x[order].T, float)
        """Inputs x rows."""
        self.y = np.ascontiguousarray(rows.y[order, 0], float)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def weights(self) -> Array:
        """Kinds of noise x rows, each with a geometric mean of 1. A kind that cannot apply weighs rows alike."""
        sizes = {"relative": np.abs(self.y)}
        if len(self.x) == 1:
            slopes = _slopes(self.x[0], self.y)
            sizes |= {"in the reading": slopes, "relative in the reading": slopes * np.abs(self.x[0])}
        weights = np.ones((len(NOISES), len(self)))
        for kind, name in enumerate(NOISES):
            size = sizes.get(name)
            if size is not None and (size > 0).any():
                # No real noise vanishes where the signal crosses zero.
                size = np.maximum(size, np.sort(size[size > 0])[:2].mean() / 2)
                weights[kind] = np.exp(np.log(size).mean()) / size
        return weights


def _slopes(x: Array, y: Array) -> Array:
    """|dy/dx| at each row, from the lines between the means of neighbouring groups of rows."""
    level = find_levels(x)
    count = level.max() + 1
    group = level * min(count, SLOPE_GROUPS) // count
    members = np.bincount(group)
    steps = np.abs(np.diff(np.bincount(group, y) / members) / np.diff(np.bincount(group, x) / members))
    if len(steps) < 2 or not steps.any():
        return np.ones(len(x))
    logs = np.log(np.maximum(steps, 0.05 * np.minimum(np.r_[steps[1:], steps[-2]], steps.mean()) + 1e-9 * steps.max()))
    logs = np.r_[2 * logs[0] - logs[1], logs, 2 * logs[-1] - logs[-2]]
    return np.exp(np.interp(x, np.bincount(group, x) / members, (logs[1:] + logs[:-1]) / 2))
