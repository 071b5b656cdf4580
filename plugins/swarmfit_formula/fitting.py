"""Least squares for many forms at once, with no starting values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from swarmfit import Array, thread_map
from swarmfit_formula.kernels import population
from swarmfit_formula.points import Points
from swarmfit_formula.tapes import Batch, Tape, batch_of

MOST_SHAPES = 12
CHUNK_ROWS = 4096
ROWS_WORTH_A_THREAD = 4000


class Effort(NamedTuple):
    scans: tuple[int, ...]
    """How many starting places are scanned, for 1, 2 and more shape constants."""
    descents: tuple[int, ...]
    """From how many of the best of those Levenberg-Marquardt descends."""
    iterations: int
    rounds: int
    """Of the linear solve, where a link or a divisor makes it iterate."""
    tolerance: float
    spans: tuple[float, ...]
    """How far from 0 the starting places lie, in turn."""


QUICK = Effort((12, 40, 80), (1, 2, 3), 30, 2, 1e-3, (3.3,))
THOROUGH = Effort((300, 1200, 3000), (6, 12, 24), 150, 8, 1e-13, (2, 4, 4, 8, 14))
"""For the user's own law, which may be written in any way and is fitted alone."""


@dataclass(frozen=True, eq=False)
class Fits:
    tapes: tuple[Tape, ...]
    constants: Array
    """Forms x constants, the linear ones first."""
    amplitudes: Array
    """Forms x constants: how far each moves the weighted fit in a way that those before it cannot."""
    squares: Array
    """The sum of squared weighted residuals of each form, which is infinite if it failed."""

    def take(self, index: list[int]) -> "Fits":
        tapes = tuple(self.tapes[each] for each in index)
        return Fits(tapes, self.constants[index], self.amplitudes[index], self.squares[index])

    def predict(self, x: Array) -> Array:
        """Forms x rows, for x as rows x inputs. NaN for a form that failed."""
        chunks = [self.trace(x[start : start + CHUNK_ROWS])[0] for start in range(0, max(len(x), 1), CHUNK_ROWS)]
        return np.concatenate(chunks, axis=1)

    def trace(self, x: Array) -> tuple[Array, Array]:
        """As `predict`, and for each form whether a divisor changes sign among these rows."""
        y, poles = np.empty((len(self.tapes), len(x))), np.empty(len(self.tapes), bool)
        batch = batch_of(self.tapes)
        room = np.empty((batch.steps.shape[1], len(x))), np.empty((2, len(x)))
        population.evaluate(*batch, np.array(x.T, float, order="C"), self.constants, y, poles, *room)
        y[~np.isfinite(y) | np.isinf(self.squares)[:, None]] = np.nan
        return y, poles


def fit(
    tapes: Sequence[Tape], noises: Sequence[int], points: Points, jobs: int = 1, thorough: Sequence[bool] = ()
) -> Fits:
    """`noises` has the kind of noise for each form, and `thorough` whether it gets that effort."""
    batch = batch_of(tuple(tapes))
    shape = len(tapes), int((batch.layouts[:, 3] + batch.layouts[:, 4]).max())
    fits = Fits(tuple(tapes), np.zeros(shape), np.zeros(shape), np.full(len(tapes), np.inf))
    weights = points.weights[list(noises)] if any(noises) else np.ones((len(tapes), len(points)))

    def solve(part: slice) -> None:
        effort = THOROUGH if thorough and thorough[part.start] else QUICK
        forms = Batch(*(array[part] for array in batch))
        results = fits.constants[part], fits.amplitudes[part], fits.squares[part]
        room = population.Room.of(batch.steps.shape[1], len(points), shape[1], max(effort.scans))
        population.fit(*forms, points.x, points.y, weights[part], *_plan(effort), effort.tolerance, *results, *room)

    size = 1 if any(thorough) else max(1, ROWS_WORTH_A_THREAD // len(points))
    thread_map(solve, [slice(start, start + size) for start in range(0, len(tapes), size)], jobs)
    return fits


@cache
def _plan(effort: Effort) -> tuple[Array, Array]:
    """For each number of shape constants, the starting places and the counts that `population.fit` takes."""
    starts = np.zeros((MOST_SHAPES + 1, max(effort.scans), MOST_SHAPES))
    counts = [(0, 1, 1, max(effort.rounds, 6), 1)]
    strides = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31])  # their multiples spread evenly and never line up
    for shapes in range(1, MOST_SHAPES + 1):
        scans, descents = effort.scans[min(shapes, 3) - 1], effort.descents[min(shapes, 3) - 1]
        index = np.arange(scans)[:, None] + 0.5
        unit = np.hstack([index / scans, index * strides % 1])
        starts[shapes, :scans] = (2 * unit - 1) * np.resize(effort.spans, scans)[:, None]
        counts.append((scans, descents, effort.iterations, effort.rounds, 1))
    return starts, np.array(counts, np.int64)
