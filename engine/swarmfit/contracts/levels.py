"""Finds the levels that a quantity was set to, although its readings of each may jitter."""

import numpy as np

from swarmfit.machine.arrays import Array

TIGHT = 0.25
"""A level's readings spread over at most this share of the way to the next level."""
NARROW = 0.05
"""And over at most this share of the whole range."""
LOST = 2
"""Levels have two readings each on average, less this many in all that may have been left out."""
MOST_JITTERED = 1000
"""A column with more distinct values than this is thinned before its levels are sought."""


def find_levels(values: Array) -> Array:
    """For each value, the number of its level, from 0 in rising order.

    Equal values share a level. So do values that lie close together and far from the rest, if most levels then have
    several readings. Otherwise each distinct value is a level of its own.
    """
    distinct, exact = np.unique(values, return_inverse=True)
    if len(distinct) < 4:
        return exact
    sample = distinct[:: -(-len(distinct) // MOST_JITTERED)]
    borders = _borders(sample)
    jitters = np.mean(np.bincount(np.searchsorted(borders, sample)) > 1) >= 0.4
    clustered = np.searchsorted(borders, values)
    readings = np.bincount(clustered)
    repeats = np.mean(readings > 1) >= 0.6 and len(values) >= 2 * len(readings) - LOST
    return clustered if jitters and repeats else exact


def _borders(values: Array) -> Array:
    """Where rising values divide into levels. Each run is cut at its widest step until it is tight."""
    steps = np.diff(values)
    widest_allowed = NARROW * (values[-1] - values[0])
    cuts: list[int] = []
    runs = [(0, len(values) - 1, np.inf, np.inf)]  # first, last, and the steps to the values before and after
    while runs:
        first, last, before, after = runs.pop()
        if values[last] - values[first] <= min(TIGHT * before, TIGHT * after, widest_allowed):
            continue
        if steps[first:last].max() * TIGHT < steps[first:last].min():
            cuts += range(first, last)  # evenly spread, so nothing within it can be tight
            continue
        cut = first + int(steps[first:last].argmax())
        cuts.append(cut)
        runs += [(first, cut, before, steps[cut]), (cut + 1, last, steps[cut], after)]
    below = np.sort(np.array(cuts, int))
    return values[below] + steps[below] / 2
