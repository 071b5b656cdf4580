"""Finds the set points of a calibration: the settings at which its readings were taken."""

from collections.abc import Iterable

import numpy as np

from swarmfit.contracts.levels import find_levels
from swarmfit.machine.arrays import Array

MOST_INPUTS = 4
"""A regression on no more columns of numbers than this is treated as a calibration."""
MOST_LEVELS = 30
"""A column with more levels than this is as good as continuous."""
FOLLOWS = 0.1
"""An input follows the answer's levels if at most this share of its variance is left within them."""
CLOSE = 0.15
"""The readings of one set point span at most this share of an input's range."""


def joint(labels: Iterable[Array]) -> Array:
    """One number from 0 for each combination of labels, rising with the first."""
    found: Array | None = None
    for each in labels:
        found = each if found is None else np.unique(found * (each.max() + 1) + each, return_inverse=True)[1]
    assert found is not None
    return found


def means(values: Array, labels: Array) -> Array:
    """Labels x columns, for rows x columns."""
    counts = np.bincount(labels)
    return np.column_stack([np.bincount(labels, column) / counts for column in values.T])


def is_amount(values: Array) -> bool:
    """Whether there is anything between its values. There is not between a few whole numbers that count up by one."""
    low, high = values.min(), values.max()
    if high - low > MOST_LEVELS or (values % 1).any():
        return True
    return bool(len(np.unique(values)) <= high - low)


def measured_inputs(x: Array) -> list[int]:
    """The features of a calibration that are amounts. None are, if the rows have too many to be one."""
    if x.ndim != 2:
        return []
    found = []
    for feature, values in enumerate(x.T):
        if not np.isfinite(values).all():
            return []
        if is_amount(values) or (x.shape[1] == 1 and np.ptp(values) > 0):
            found.append(feature)
        if len(found) > MOST_INPUTS:
            return []
    return found


def has_few(levels: Array) -> bool:
    """Whether a column was set to a few levels, with several rows at each."""
    return bool(2 <= levels.max() + 1 <= min(MOST_LEVELS, len(levels) / 2))


def answer_levels(x: Array, y: Array) -> tuple[Array, int] | None:
    """Where the answer is what was set: its levels, and the input that follows them."""
    levels = joint(map(find_levels, y.T))
    if not 2 <= levels.max() + 1 <= len(levels) / 2:
        return None
    left = (x - means(x, levels)[levels]).var(0) / np.maximum(x.var(0), 1e-300)
    left[np.ptp(x, 0) == 0] = np.inf
    return (levels, int(left.argmin())) if left.min() <= FOLLOWS else None


def set_points(x: Array, y: Array) -> Array:
    """For each row, the number of its set point. Rows share one only if they are readings of the same setting."""
    if not measured_inputs(x):
        return np.arange(len(x))
    levels = [find_levels(values) for values in x.T]
    by_inputs = joint(levels)
    if found := answer_levels(x, y):
        by_level, follower = found
        by_answer = joint([by_level, *levels[:follower], *levels[follower + 1 :]])
        readings = x[:, [follower]]
        strays = np.abs(readings - means(readings, by_answer)[by_answer])[:, 0]
        close = np.quantile(strays, 0.95) <= CLOSE / 2 * np.ptp(readings)
        if close and by_answer.max() < by_inputs.max():
            return by_answer
    return by_inputs


def set_point_errors(errors: Array, points: Array) -> Array:
    """The mean error of each set point, as ... x set points x outputs, for errors as ... x rows x outputs."""
    order = np.argsort(points, kind="stable")
    starts = np.flatnonzero(np.diff(points[order], prepend=-1))
    if len(starts) == len(points):
        return errors
    return np.add.reduceat(errors[..., order, :], starts, axis=-2) / np.diff(starts, append=len(points))[:, None]
