"""Whether a fitted formula behaves between its rows: no pole, no NaN, no spike and no turn that they do not show."""

import numpy as np

from swarmfit import Array, find_levels
from swarmfit_formula.fitting import Fits
from swarmfit_formula.points import Points

STEPS = {1: 97, 2: 17, 3: 8, 4: 5}
"""Even steps along each input, by the number of inputs."""
MOST_LEVELS = {1: 48, 2: 8, 3: 4, 4: 3}
SPIKE = {1: 0.3, 2: 10, 3: 30, 4: 30}
"""How far beyond the answers' range a formula may go, as a share of it. The corners of a box may hold no rows."""
FLAT = 1e-4
"""A step back of less than this share of the answers' range is no turn."""


class Inspection:
    """A grid over the box from `low` to `high`, finer where the rows are close."""

    def __init__(self, points: Points, low: Array, high: Array) -> None:
        inputs = len(points.x)
        self.answers = points.y.min(), points.y.max()
        self.levels, self.at_levels, self.level_counts, axes = [], [], [], []
        for column, start, end in zip(points.x, low, high, strict=True):
            level = find_levels(column)
            means = np.bincount(level, column) / np.bincount(level)
            kept = means[np.unique(np.linspace(0, len(means) - 1, MOST_LEVELS[inputs]).round().astype(int))]
            axis = np.r_[np.linspace(start, end, STEPS[inputs]), kept]
            if inputs == 1:
                axis = np.r_[axis, between(kept, 4)]
                self.turns_shown = _turns((np.bincount(level, points.y) / np.bincount(level))[None], 0)[0]
            self.levels.append(kept)
            self.level_counts.append(len(means))
            axes.append(np.unique(axis))
            self.at_levels.append(np.searchsorted(axes[-1], kept))
        self.shape = tuple(map(len, axes))
        self.grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, inputs)

    def finite(self, fits: Fits) -> Array:
        """For each form, whether it has a value everywhere and no pole."""
        y, poles = fits.trace(self.grid)
        return np.isfinite(y).all(1) & ~poles

    def resolved(self, fits: Fits) -> Array:
        """For each form, whether it turns less often than each input has levels. A wave's alias does not."""
        y = fits.predict(self.grid).reshape(-1, *self.shape)
        resolved = np.ones(len(y), bool)
        for axis, count in enumerate(self.level_counts, 1):
            turns = _turns(np.moveaxis(y, axis, -1), FLAT * np.ptp(self.answers))
            resolved &= turns.reshape(len(y), -1).max(1) < count
        return resolved

    def tame(self, fits: Fits) -> Array:
        """As `finite`, and with no spike."""
        return self._tame(*fits.trace(self.grid))

    def _tame(self, y: Array, poles: Array) -> Array:
        least, most = self.answers
        room = SPIKE[len(self.shape)] * (most - least) + 1e-9 * abs(most)
        return ((y >= least - room) & (y <= most + room)).all(1) & ~poles

    def sound(self, fits: Fits, readings: list[int]) -> Array:
        """As `tame`, and with no turn along its reading but those that show at the rows."""
        y, poles = fits.trace(self.grid)
        sound = self._tame(y, poles)
        for reading in set(readings):
            chosen = np.flatnonzero(sound & (np.array(readings) == reading))
            lines = np.moveaxis(y[chosen].reshape(-1, *self.shape), 1 + reading, -1)
            shown = _turns(lines[..., self.at_levels[reading]], 0)
            if len(self.shape) == 1:
                shown = np.minimum(shown, self.turns_shown)
            others = tuple(range(1, shown.ndim))
            sound[chosen] = _turns(lines, FLAT * np.ptp(self.answers)).max(others) <= shown.max(others)
        return sound


def bulges(fits: Fits, levels: Array, span: float) -> Array:
    """For curves of one input: how many times farther each bows between two levels than its values at them suggest.

    A parabola gives 1. A large figure marks a feature that hides between the rows.
    """
    steps = np.diff(levels)
    y = fits.predict(np.r_[levels, levels[:-1] + steps / 2][:, None])
    at_levels, halfway = y[:, : len(levels)], y[:, len(levels) :]
    curvature = np.abs(np.diff(np.diff(at_levels) / steps) / (steps[1:] + steps[:-1]))
    curvature = np.pad(curvature, ((0, 0), (1, 1)), mode="reflect")
    suggested = np.maximum(curvature[:, 1:], curvature[:, :-1]) * steps**2 / 4 + 2 * FLAT * span
    return (np.abs(halfway - (at_levels[:, 1:] + at_levels[:, :-1]) / 2) / suggested).max(1)


def between(values: Array, parts: int) -> Array:
    """The middles of equal parts of each step between rising values."""
    return (values[:-1, None] + np.diff(values)[:, None] * (np.arange(parts) + 0.5) / parts).ravel()


def _turns(lines: Array, flat: float) -> Array:
    """How often each line, along the last axis, changes direction. One that goes back by under `flat` has no turns."""
    steps = np.diff(lines)
    backwards = np.minimum(np.maximum(steps, 0).sum(-1), np.maximum(-steps, 0).sum(-1))
    return np.where(backwards > flat, np.count_nonzero(np.diff(steps > 0), axis=-1), 0)
