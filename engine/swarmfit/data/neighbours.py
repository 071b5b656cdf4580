"""What the points around a place say of the answer there, and how surely. It needs no model.

A polynomial is fitted to the nearest points, at each degree and on each scale (plain, logarithmic, or that of a
voltage divider). The fit that is surest of itself speaks, and is checked against the next degree up.
"""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from swarmfit.machine.arrays import Array

WINDOWS = {1: (12, 6), 2: (48, 6), 3: (70, 4), 4: (70, 3)}
"""For each number of inputs, the points in a window and the highest total degree."""
FULL_SCALES = np.array([3.3, 5, 1023, 4095, 16383, 65535, np.inf])
FEWEST_SPARE = 2
"""A fit needs this many more points than terms for its scatter to mean anything."""


class Expectation(NamedTuple):
    """Each array has one entry for each place, in the answer's units."""

    value: Array
    doubt: Array
    """The standard error of that value."""
    scatter: Array
    """The standard deviation of the points about their curve."""
    spare: Array
    """The degrees of freedom behind those two."""

    @property
    def spread(self) -> Array:
        """How far a new point may be expected to lie from the value."""
        return np.hypot(self.doubt, self.scatter)

    @property
    def caution(self) -> Array:
        """The spread, widened where few points stand behind it."""
        return self.spread * (1 + 8 / np.maximum(self.spare, 1e-3) ** 1.5)

    def unless(self, better: Array, other: "Expectation") -> "Expectation":
        return Expectation(*(np.where(better, new, old) for old, new in zip(self, other, strict=True)))


def windows(x: Array, at: Array, own: Array | None = None) -> Array:
    """Places x the positions of their nearest points by rank. `own` is a point for each place to do without."""
    size = min(WINDOWS[x.shape[1]][0], len(x) - (own is not None))
    distances = np.zeros((len(at), len(x)))
    for values, places in zip(x.T, at.T, strict=True):
        ordered = np.sort(values)
        distances += np.square(_ranks(ordered, places)[:, None] - _ranks(ordered, values))
    if own is not None:
        distances[np.arange(len(at)), own] = np.inf
    return np.argpartition(distances, size - 1, axis=1)[:, :size]


def expect(x: Array, y: Array, at: Array, window: Array) -> Expectation:
    """For points x inputs and their answers: what each place's window expects there."""
    positive = (x.min(0) > 0) & (at.min(0) > 0)
    scales = [(x, at)]
    if positive.any():
        scales.append((np.log(x, where=positive, out=x.copy()), np.log(at, where=positive, out=at.copy())))
        full = FULL_SCALES[np.searchsorted(FULL_SCALES, np.maximum(x.max(0), at.max(0)), side="right")]
        if (divided := positive & (x.max(0) > full / 3)).any():
            scales.append((_log_ratio(x, full, divided), _log_ratio(at, full, divided)))
    best = None
    with np.errstate(all="ignore"):
        for (inputs, places), logarithmic in product(scales, (False, True) if y.min() > 0 else (False,)):
            found = _surest_degree(inputs[window], (np.log(y) if logarithmic else y)[window], places)
            if logarithmic:
                value = np.exp(found.value)
                size = np.maximum(value, y[window].min(1))  # so that a wild fit towards 0 does not look sure
                found = Expectation(value, found.doubt * size, found.scatter * size, found.spare)
            best = found if best is None else best.unless(found.caution < best.caution, found)
    assert best
    return best


def _log_ratio(x: Array, full: Array, divided: Array) -> Array:
    """The logarithm of the resistance that gives each reading, in the columns that may be a divider's."""
    return np.log(x / np.where(divided, full - x, 1), where=divided, out=x.copy())


def _ranks(ordered: Array, values: Array) -> Array:
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2


def _surest_degree(x: Array, y: Array, at: Array) -> Expectation:
    """`x` is places x window x inputs and `y` places x window."""
    fits = _fits(x, y, at)
    unknown = np.full(len(at), np.inf)
    best = Expectation(fits[0].value, unknown, unknown, np.ones(len(at)))
    for fit, higher in pairwise(fits[1:]):
        # What the next degree would change is error that the scatter alone does not show.
        checked = fit._replace(doubt=np.hypot(fit.doubt, higher.value - fit.value))
        best = best.unless((fit.spare >= FEWEST_SPARE) & (checked.caution < best.caution), checked)
    return best


def _fits(x: Array, y: Array, at: Array) -> list[Expectation]:
    """Least squares at each total degree from 0, by Gram-Schmidt. The place rides along as a last row of no weight."""
    places, size, inputs = x.shape
    low, high = x.min(1, keepdims=True), x.max(1, keepdims=True)
    u = (np.concatenate([x, at[:, None]], 1) - (low + high) / 2) / np.where(high > low, (high - low) / 2, 1)
    most = WINDOWS[inputs][1]
    powers = u[..., None] ** np.arange(most + 1)
    basis = np.zeros((places, 0, size + 1))
    left, value, leverage, spare = y, np.zeros(places), np.zeros(places), np.full(places, size)
    fits = []
    for degree in range(most + 1):
        for exponents in product(range(degree + 1), repeat=inputs):
            if sum(exponents) != degree:
                continue
            term = powers[:, :, range(inputs), exponents].prod(2)
            for _ in range(2):  # once more, for what rounding left
                term = term - ((basis[:, :, :-1] @ term[:, :-1, None]).transpose(0, 2, 1) @ basis)[:, 0]
            length = np.linalg.norm(term[:, :-1], axis=1)
            new = length > 1e-7  # an input with few levels has no high powers
            term = np.where(new[:, None], term / length[:, None], 0)
            weight = (term[:, :-1] * left).sum(1)
            left, value = left - weight[:, None] * term[:, :-1], value + weight * term[:, -1]
            leverage, spare = leverage + term[:, -1] ** 2, spare - new
            basis = np.concatenate([basis, term[:, None]], 1)
        scatter = np.sqrt(np.square(left).sum(1) / np.maximum(spare, 1))
        fits.append(Expectation(value, scatter * np.sqrt(leverage), scatter, spare))
    return fits
