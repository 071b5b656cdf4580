"""Least-squares splines, and where their knots go.

A knot's place is a rank: 2.5 is halfway from the third point to the fourth. Knots at least one rank apart leave a point
for every coefficient (the Schoenberg-Whitney condition), however unevenly the inputs lie.
"""

import numpy as np
from scipy.interpolate import BSpline, make_lsq_spline

from swarmfit import Array
from swarmfit_curves.curve import Points

ROUNDS = 8
ANCHOR_REACH = 0.4  # of the way to the next knot; below a half, the point says more about this knot than that one


def padded(knots: Array, degree: int) -> Array:
    """The knot vector of a B-spline, in which the ends repeat."""
    return np.concatenate([[knots[0]] * degree, knots, [knots[-1]] * degree])


def least_squares(points: Points, knots: Array, degree: int) -> BSpline:
    method = "norm-eq" if degree == 1 else "qr"  # the quicker method is safe for knots that `at_ranks` has anchored
    vector, weights = padded(knots, degree), np.sqrt(points.counts)
    return make_lsq_spline(points.x, points.y, vector, degree, weights, check_finite=False, method=method)


def at_ranks(points: Points, ranks: Array, degree: int) -> Array:
    """The knots' positions. A table's knot with no point close by moves onto one, or its value could be anything."""
    below = np.minimum(ranks.astype(int), len(points) - 2)
    share, left, right = ranks - below, points.x[below], points.x[below + 1]
    knots = (1 - share) * left + share * right
    nearest = np.where(share > 0.499, right, left)  # not 0.5, where rounding could send two knots to one point
    if degree > 1:
        return knots
    while True:
        gaps, reach = np.diff(knots), (nearest - knots)[1:-1]
        (loose,) = np.nonzero(np.abs(reach) > ANCHOR_REACH * np.where(reach < 0, gaps[:-1], gaps[1:]))
        if not len(loose):
            return knots
        knots[loose + 1] = nearest[loose + 1]


def spaced(ranks: Array, degree: int) -> Array:
    """Nearby ranks with the same ends that leave a point for every coefficient."""
    margin, steps = (degree + 1) // 2, np.arange(len(ranks) - 2)
    slack = np.clip(ranks[1:-1] - steps, margin, ranks[-1] - margin - len(steps) + 1)
    inner = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2 + steps
    return np.concatenate([ranks[:1], inner, ranks[-1:]])


def place(points: Points, segments: int, degree: int) -> Array:
    """The ranks of knots that give each segment about the same squared error, which is what minimises their sum.

    Knots gather where the curve bends. Where the error is only noise, they keep equal numbers of rows between them.
    """
    everywhere = np.arange(len(points))
    ranks = best = spaced(np.linspace(0, len(points) - 1, segments + 1), degree)
    least = np.inf
    if not 1 < segments < len(points) - degree:  # there is no inner knot, or no room to move one
        return ranks
    for _ in range(ROUNDS):
        spline = least_squares(points, at_ranks(points, ranks, degree), degree)
        errors = np.square(spline(points.x) - points.y).sum(1) * points.counts
        if (total := errors.sum()) < least:
            best, least = ranks, total
        if total == 0:
            break
        running = np.concatenate([[0], np.cumsum(errors[1:] + errors[:-1])])
        shares = np.diff(np.interp(ranks, everywhere, running / total)) + 1e-3 / segments
        # A segment's squared error grows as its length to the power 2 degree + 3.
        need = np.concatenate([[0], np.cumsum(shares ** (1 / (2 * degree + 3)))])
        ranks = spaced(np.interp(np.linspace(0, need[-1], segments + 1), need, ranks), degree)
    return best
