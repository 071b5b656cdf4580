"""Fits and evaluates a whole population of forms.

Shape constants are found by variable projection: Levenberg-Marquardt moves them alone, and each of its trials solves
for the linear constants. Arrays that hold one entry for each form are padded to the largest, as `tapes.Batch` says.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from swarmfit import Array
from swarmfit_formula.kernels import inner, outer
from swarmfit_formula.kernels.linear import PLAIN, RECIPROCAL, combine, least_squares, linked, unlinked
from swarmfit_formula.kernels.steps import DIVIDE, run

SCAN_ROWS = 48
"""Starting places are judged on this many rows, which the caller spreads over the range."""
FIRST_STEP: Any = np.int64(0)  # for a literal 0, numba would compile `run` a second time
NUDGE = 1e-6
LONGEST_STEP = 1.5
HALVINGS = 10
ROWS_FOR_A_RETRY = 3
"""For each constant. With fewer, a form whose first solution has a pole only bends to fit a single row."""
SETTLED = 1e-9
# The rows of `Room.work`, and of `Room.vectors`.
ABOVE, BELOW, RESIDUAL, SLOPE, TARGET, WEIGHT, FIRST_Z, FIRST_SLOPE, BEST_RESIDUAL = range(9)
LINEAR, LINEAR_TRIAL, AT, TRIAL, STEP, SHAPES = range(6)


@inner
def _solve(
    values: Array,
    slots: Array,
    layout: Array,
    rows: int,
    rounds: int,
    work: Array,
    columns: Array,
    triangle: Array,
    vectors: Array,
) -> float:
    """The linear constants that minimise the sum of (weight * (link(above / below) - y))^2, and that sum.

    The first round is linearised around z = unlinked(y). If that puts a pole among the rows, the second leaves out the
    constants of the divisor. The rest are Gauss-Newton steps, each halved until it helps.
    The constants go to vectors[LINEAR], and the weighted residuals to work[BEST_RESIDUAL].
    """
    above, count, link = layout[2], layout[3], layout[5]
    linear, trial = vectors[LINEAR], vectors[LINEAR_TRIAL]
    best = math.inf
    for turn in range(1 if link == PLAIN and above == count else rounds):
        is_first = best == math.inf
        solved = above if is_first and turn > 0 else count
        for i in range(rows):
            if is_first:
                z, scale, miss = work[FIRST_Z, i], work[FIRST_SLOPE, i], 0.0
                if solved == above:
                    scale /= values[slots[1], i]
            else:
                z, scale, miss = work[ABOVE, i] / work[BELOW, i], work[SLOPE, i] / work[BELOW, i], work[RESIDUAL, i]
            work[ABOVE, i], work[BELOW, i] = scale, -scale * z
            columns[solved, i] = scale * (z * values[slots[1], i] - values[slots[0], i]) - miss
        for k in range(solved):
            side, slot = int(k >= above), slots[2 + k]
            for i in range(rows):
                columns[k, i] = work[side, i] * values[slot, i]
        if not least_squares(columns, solved, rows, triangle, trial):
            break
        for k in range(solved, count):
            trial[k] = 0.0
        total = math.inf
        for _ in range(1 if is_first else HALVINGS):
            total = _misfit(values, slots, layout, rows, trial, work)
            if total < best * (1 + SETTLED):
                break
            for k in range(count):
                trial[k] = (trial[k] + linear[k]) / 2
        if total < best:
            _copy(trial, linear, count)
            _copy(work[RESIDUAL], work[BEST_RESIDUAL], rows)
            settled, best = total > best * (1 - SETTLED), total
            if settled:
                break
        elif not is_first or solved == above or rows < ROWS_FOR_A_RETRY * count:
            break
    return best


@inner
def _misfit(values: Array, slots: Array, layout: Array, rows: int, linear: Array, work: Array) -> float:
    """The sum of squared weighted residuals with these constants. Infinite if their divisor changes sign."""
    combine(values, slots, layout[2], layout[3], linear, rows, work)
    if _changes_sign(work[BELOW, :rows]):
        return math.inf
    total = 0.0
    for i in range(rows):
        y, slope = linked(layout[5], work[ABOVE, i] / work[BELOW, i])
        work[RESIDUAL, i], work[SLOPE, i] = work[WEIGHT, i] * (y - work[TARGET, i]), work[WEIGHT, i] * slope
        total += work[RESIDUAL, i] * work[RESIDUAL, i]
    return total


class Room(NamedTuple):
    """The working arrays of one thread."""

    values: Array
    """Steps x rows."""
    work: Array
    """Its rows are named above."""
    columns: Array
    jacobian: Array
    triangle: Array
    vectors: Array
    """Its rows are named above."""
    scanned: Array

    @classmethod
    def of(cls, steps: int, rows: int, constants: int, scans: int) -> "Room":
        size = constants + 1
        shapes = (steps, rows), (9, rows), (size, rows + size), (size, rows), (size, size), (6, size), (scans,)
        return cls(*(np.zeros(shape) for shape in shapes))


@outer
def fit(
    steps: Array,
    numbers: Array,
    slots: Array,
    layouts: Array,
    links: Array,
    x: Array,
    y: Array,
    weights: Array,
    starts: Array,
    efforts: Array,
    tolerance: float,
    constants: Array,
    amplitudes: Array,
    places: Array,
    squares: Array,
    values: Array,
    work: Array,
    columns: Array,
    jacobian: Array,
    triangle: Array,
    vectors: Array,
    scanned: Array,
) -> None:
    """For each form f, the constants that minimise squares[f] = the sum of (weights[f] * (f(x) - y))^2.

    x: inputs x rows; y: rows; weights: forms x rows; squares: forms, left infinite for a form that fails.
    constants, amplitudes and places: forms x constants, as `fitting.Fits` describes them.
    With p shape constants, efforts[p] holds how many of the places starts[p] to scan, from how many of the best to
    descend, the most steps of a descent, and the rounds of `_solve` in a descent and in a scan.
    The last arguments are a `Room`.
    """
    rows, few = len(y), min(len(y), SCAN_ROWS)
    at, trial, step, shapes = vectors[AT], vectors[TRIAL], vectors[STEP], vectors[SHAPES]
    for f in range(len(layouts)):
        layout, tape, figures, terms = layouts[f], steps[f], numbers[f], slots[f]
        moving, length, count, free, link = layout[0], layout[1], layout[3], layout[4], layout[5]
        if count + free > rows or free >= len(efforts):
            continue
        _aim(y, weights[f], link, links[f, 0], links[f, 1], work)
        run(tape, figures, FIRST_STEP, moving, x, rows, values, shapes, at)
        scans, descents, iterations, rounds = efforts[free, 0], efforts[free, 1], efforts[free, 2], efforts[free, 3]
        for start in range(scans):
            run(tape, figures, moving, length, x, few, values, shapes, starts[free, start])
            scanned[start] = _solve(values, terms, layout, few, efforts[free, 4], work, columns, triangle, vectors)

        for _ in range(descents):
            if scans and not _take_best(scanned, scans, starts[free], free, trial):
                break
            cost, damping = math.inf, 1e-6
            for _ in range(iterations):
                run(tape, figures, moving, length, x, rows, values, shapes, trial)
                found = _solve(values, terms, layout, rows, rounds, work, columns, triangle, vectors)
                if found < cost:
                    cost, damping = found, damping / 10
                    if cost < squares[f]:
                        for k in range(count):
                            constants[f, k], amplitudes[f, k] = vectors[LINEAR, k], abs(triangle[k, count])
                        _copy(shapes, constants[f, count:], free)
                        _copy(trial, places[f], free)
                    _copy(work[BEST_RESIDUAL], jacobian[free], rows)
                    _copy(trial, at, free)
                    for k in range(free):
                        nudge = NUDGE * min(max(abs(at[k]), 1e-4), 1.0)
                        trial[k] += nudge
                        run(tape, figures, moving, length, x, rows, values, shapes, trial)
                        _solve(values, terms, layout, rows, rounds, work, columns, triangle, vectors)
                        trial[k] = at[k]
                        for i in range(rows):
                            jacobian[k, i] = (jacobian[free, i] - work[BEST_RESIDUAL, i]) / nudge
                elif cost == math.inf:
                    break
                else:
                    damping = max(30 * damping, 1e-3)
                promised = _step(jacobian, free, rows, damping, columns, triangle, step)
                if cost < squares[f]:
                    squares[f] = cost
                    for k in range(free):
                        amplitudes[f, count + k] = triangle[k, k] if promised >= 0 else 0.0
                if not promised > tolerance * cost:
                    break
                for k in range(free):
                    trial[k] = at[k] + step[k]


@inner
def _aim(y: Array, weights: Array, link: int, gain: float, offset: float, work: Array) -> None:
    """The answers and weights with the link's gain and offset undone, and the z and slope at which it gives each."""
    largest = 0.0
    for i in range(len(y)):
        work[TARGET, i], work[WEIGHT, i] = (y[i] - offset) / gain, weights[i] * gain
        largest = max(largest, abs(work[TARGET, i]))
    for i in range(len(y)):
        work[FIRST_Z, i] = unlinked(link, work[TARGET, i], 1e-3 * largest)
        work[FIRST_SLOPE, i] = work[WEIGHT, i] * linked(link, work[FIRST_Z, i])[1]


@inner
def _take_best(scanned: Array, scans: int, starts: Array, count: int, place: Array) -> bool:
    """Copy the start with the least cost to `place`, and strike it out. False if none is left."""
    chosen = 0
    for start in range(scans):
        if scanned[start] < scanned[chosen]:
            chosen = start
    _copy(starts[chosen], place, count)
    found, scanned[chosen] = scanned[chosen] < math.inf, math.inf
    return found


@inner
def _copy(source: Array, target: Array, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inner
def _step(
    jacobian: Array, count: int, rows: int, damping: float, columns: Array, triangle: Array, step: Array
) -> float:
    """The step s that minimises |J s - r|^2 + damping * |diag(J) s|^2, and the fall in |r|^2 that it promises.

    jacobian: (count + 1) x rows, with r last. The result is -1 if there is no such step.
    """
    for k in range(count + 1):
        square = 0.0
        for i in range(rows):
            columns[k, i] = jacobian[k, i]
            square += jacobian[k, i] * jacobian[k, i]
        for j in range(count):
            columns[k, rows + j] = math.sqrt(max(damping, 1e-14) * square) + 1e-100 if j == k else 0.0
    if not least_squares(columns, count, rows + count, triangle, step):
        return -1.0
    promised, longest = 0.0, LONGEST_STEP
    for k in range(count):
        promised += triangle[k, count] * triangle[k, count]
        longest = max(longest, abs(step[k]))
    for k in range(count):
        step[k] *= LONGEST_STEP / longest
    return promised


@outer
def evaluate(
    steps: Array,
    numbers: Array,
    slots: Array,
    layouts: Array,
    links: Array,
    x: Array,
    constants: Array,
    y: Array,
    poles: Array,
    values: Array,
    sums: Array,
) -> None:
    """y[f] = form f at x, and poles[f] = whether any of its divisors changes sign among those rows.

    x: inputs x rows; constants: forms x constants; y: forms x rows. Room: values, steps x rows; sums, 2 x rows.
    """
    rows = x.shape[1]
    for f in range(len(layouts)):
        layout = layouts[f]
        length, above, count, link = layout[1], layout[2], layout[3], layout[5]
        run(steps[f], numbers[f], FIRST_STEP, length, x, rows, values, constants[f, count:], sums[0, :0])
        combine(values, slots[f], above, count, constants[f], rows, sums)
        for i in range(rows):
            y[f, i] = links[f, 0] * linked(link, sums[0, i] / sums[1, i])[0] + links[f, 1]
        poles[f] = _changes_sign(sums[0] if link == RECIPROCAL else sums[1])
        for s in range(length):
            if steps[f, s, 0] == DIVIDE and _changes_sign(values[steps[f, s, 2]]):
                poles[f] = True


@inner
def _changes_sign(values: Array) -> bool:
    low, high = 0.0, 0.0
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    return low < 0 < high
