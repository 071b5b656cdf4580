"""Where a least-squares spline's knots go. These are kernels, as each size on each fold takes several fits.

A knot's place is a rank: 2.5 is halfway from the third point to the fourth. Knots at least one rank apart leave a point
for every coefficient (the Schoenberg-Whitney condition), however unevenly the inputs lie.
"""

import numpy as np

from swarmfit import Array, kernel

ROUNDS = 8
ANCHOR_REACH = 0.4  # of the way to the next knot; below a half, the point says more about this knot than that one


@kernel(fastmath=False)
def at_ranks(x: Array, ranks: Array, degree: int) -> Array:
    """The knots' positions. A table's knot with no point close by moves onto one, or its value could be anything."""
    knots, nearest = np.empty(len(ranks)), np.empty(len(ranks))
    for index in range(len(ranks)):
        below = min(int(ranks[index]), len(x) - 2)
        share = ranks[index] - below
        knots[index] = (1 - share) * x[below] + share * x[below + 1]
        nearest[index] = x[below + 1] if share > 0.499 else x[below]  # at 0.5, rounding could send two to one point
    moved = degree == 1
    while moved:
        moved, before = False, knots.copy()
        for index in range(1, len(ranks) - 1):
            reach = nearest[index] - before[index]
            if abs(reach) > ANCHOR_REACH * abs(before[index - 1 if reach < 0 else index + 1] - before[index]):
                knots[index], moved = nearest[index], True
    return knots


@kernel(fastmath=False)
def spaced(ranks: Array, degree: int) -> Array:
    """Nearby ranks with the same ends that leave a point for every coefficient."""
    margin, inner, found = (degree + 1) // 2, len(ranks) - 2, ranks.copy()
    last = ranks[-1] - margin - inner + 1
    rising, falling = -np.inf, np.inf
    for step in range(inner):
        rising = max(rising, min(max(ranks[step + 1] - step, margin), last))
        found[step + 1] = rising
    for step in range(inner - 1, -1, -1):
        falling = min(falling, min(max(ranks[step + 1] - step, margin), last))
        found[step + 1] = (found[step + 1] + falling) / 2 + step
    return found


def place(x: Array, y: Array, counts: Array, segments: int, degree: int) -> Array:
    """The ranks of knots that give each segment about the same squared error, which is what minimises their sum.

    Knots gather where the curve bends. Where the error is only noise, they keep equal numbers of rows between them.
    """
    ranks = best = spaced(np.linspace(0, len(x) - 1, segments + 1), degree)
    least, y = np.inf, np.ascontiguousarray(y)
    for _ in range(ROUNDS if 1 < segments < len(x) - degree else 0):
        errors = squared_errors(x, y, counts, at_ranks(x, ranks, degree), degree)
        if (total := errors.sum()) < least:
            best, least = ranks, total
        if not total > 0:
            break
        ranks = spaced(_evened(ranks, errors, degree), degree)
    return best


def _evened(ranks: Array, errors: Array, degree: int) -> Array:
    segments = len(ranks) - 1
    running = np.zeros(len(errors))
    (errors[1:] + errors[:-1]).cumsum(out=running[1:])
    at_knots = np.interp(ranks, np.arange(len(errors)), running / errors.sum())
    need = np.zeros(len(ranks))
    # A segment's squared error grows as its length to the power 2 degree + 3.
    ((at_knots[1:] - at_knots[:-1] + 1e-3 / segments) ** (1 / (2 * degree + 3))).cumsum(out=need[1:])
    return np.interp(np.arange(len(ranks)) / segments * need[-1], need, ranks)


@kernel(fastmath=False)
def squared_errors(x: Array, y: Array, counts: Array, knots: Array, degree: int) -> Array:
    """counts * |y - s(x)|^2 for the spline s that minimises their sum. `x` rises, and `y` is points x outputs.

    Each point's row of B-splines is rotated into a banded triangle (Givens), which is then solved.
    """
    width, outputs, size = degree + 1, y.shape[1], len(knots) - 1 + degree
    basis, first = np.zeros((len(x), width)), np.zeros(len(x), np.int64)
    band, row = np.zeros((size, width + outputs)), np.empty(width + outputs)  # each ends with its answers
    segment = 0
    for point in range(len(x)):
        while segment < len(knots) - 2 and x[point] >= knots[segment + 1]:
            segment += 1
        first[point], basis[point, 0] = segment, 1
        for order in range(1, width):  # Cox and de Boor's recurrence
            carried = 0.0
            for at in range(order):
                left, right = knots[max(segment + at + 1 - order, 0)], knots[min(segment + at + 1, len(knots) - 1)]
                share = basis[point, at] / (right - left)
                basis[point, at], carried = carried + (right - x[point]) * share, (x[point] - left) * share
            basis[point, order] = carried
        for at in range(width + outputs):
            row[at] = np.sqrt(counts[point]) * (basis[point, at] if at < width else y[point, at - width])
        for step in range(width):
            line, length = segment + step, np.hypot(band[segment + step, 0], row[step])
            if length > 0:
                cosine, sine = band[line, 0] / length, row[step] / length
                for at in range(step, width + outputs):
                    column = at - step if at < width else at
                    old = band[line, column]
                    band[line, column], row[at] = cosine * old + sine * row[at], cosine * row[at] - sine * old
    errors = np.zeros(len(x))
    for output in range(outputs):
        weights = np.zeros(size + degree)
        for line in range(size - 1, -1, -1):
            rest = band[line, width + output]
            for at in range(1, width):
                rest -= band[line, at] * weights[line + at]
            weights[line] = rest / band[line, 0]
        for point in range(len(x)):
            error = y[point, output]
            for at in range(width):
                error -= basis[point, at] * weights[first[point] + at]
            errors[point] += counts[point] * error * error
    return errors
