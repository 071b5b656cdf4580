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
LIKELY = 3.3
"""A shape constant's likely places lie within this distance of 0."""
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
    decades: int
    """If not 0, every other starting place has sizes from this many decades below 1 to as many above."""


QUICK = Effort((12, 40, 80), (1, 2, 3), 30, 2, 1e-3, 0)
EXHAUSTIVE = Effort((300, 3000, 12_000), (6, 40, 150), 150, 8, 1e-9, 7)
"""For the first fit of the user's own law, which may be written in any way."""
FROM_A_START = Effort((1, 1, 1), (1, 1, 1), 150, 8, 1e-13, 0)
"""For its later fits, which start where that one ended."""


@dataclass(frozen=True, eq=False)
class Fits:
    tapes: tuple[Tape, ...]
    constants: Array
    """Forms x constants, the linear ones first."""
    amplitudes: Array
    """Forms x constants: how far each moves the weighted fit in a way that those before it cannot."""
    places: Array
    """Forms x constants: those of the shape constants, from which another fit can start."""
    squares: Array
    """The sum of squared weighted residuals of each form, which is infinite if it failed."""

    def take(self, index: list[int]) -> "Fits":
        tapes = tuple(self.tapes[each] for each in index)
        return Fits(tapes, self.constants[index], self.amplitudes[index], self.places[index], self.squares[index])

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


class Task(NamedTuple):
    """One form to fit."""

    tape: Tape
    noise: int = 0
    effort: Effort = QUICK
    start: Array | None = None


def fit(tasks: Sequence[Task], points: Points, jobs: int = 1) -> Fits:
    tapes, noises = [task.tape for task in tasks], [task.noise for task in tasks]
    batch = batch_of(tuple(tapes))
    shape = len(tapes), int((batch.layouts[:, 3] + batch.layouts[:, 4]).max())
    fits = Fits(tuple(tapes), np.zeros(shape), np.zeros(shape), np.zeros(shape), np.full(len(tapes), np.inf))
    weights = points.weights[noises] if any(noises) else np.ones((len(tapes), len(points)))

    def solve(part: slice) -> None:
        effort, start = tasks[part.start].effort, tasks[part.start].start
        starts, counts = _plan(effort)
        if start is not None:
            starts = starts.copy()
            starts[:, 0, : len(start)] = start
        forms = Batch(*(array[part] for array in batch))
        results = fits.constants[part], fits.amplitudes[part], fits.places[part], fits.squares[part]
        room = population.Room.of(batch.steps.shape[1], len(points), shape[1], max(effort.scans))
        population.fit(*forms, points.x, points.y, weights[part], starts, counts, effort.tolerance, *results, *room)

    alike = all(task.effort is QUICK for task in tasks)
    size = max(1, ROWS_WORTH_A_THREAD // len(points)) if alike else 1
    thread_map(solve, [slice(start, start + size) for start in range(0, len(tapes), size)], jobs)
    return fits


def likely_places(shapes: int, count: int) -> Array:
    """Count x shape constants, spread evenly."""
    return _plan(QUICK._replace(scans=(count,) * 3))[0][shapes, :, :shapes]


@cache
def _plan(effort: Effort) -> tuple[Array, Array]:
    """For each number of shape constants, the starting places and the counts that `population.fit` takes."""
    starts = np.zeros((MOST_SHAPES + 1, max(effort.scans), MOST_SHAPES))
    counts = [(0, 1, 1, 10 * effort.rounds, 1)]
    strides = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31])  # their multiples spread evenly and never line up
    for shapes in range(1, MOST_SHAPES + 1):
        scans, descents = effort.scans[min(shapes, 3) - 1], effort.descents[min(shapes, 3) - 1]
        index = np.arange(scans)[:, None] + 0.5
        unit = np.hstack([index / scans, index * strides % 1])
        signed = 2 * unit - 1
        starts[shapes, :scans] = LIKELY * signed
        if effort.decades:
            sizes = 10 ** (effort.decades * (2 * np.abs(signed) - 1))
            starts[shapes, :scans:2] = np.arcsinh(np.sign(signed) * sizes)[::2]
        counts.append((scans, descents, effort.iterations, effort.rounds, 1))
    return starts, np.array(counts, np.int64)
