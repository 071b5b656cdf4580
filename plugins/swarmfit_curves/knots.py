"""Least-squares splines of a fold's points."""

import numpy as np
from scipy.interpolate import BSpline, make_lsq_spline

from swarmfit import Array
from swarmfit_curves.curve import Points


def padded(knots: Array, degree: int) -> Array:
    """The knot vector of a B-spline, in which the ends repeat."""
    return np.concatenate([[knots[0]] * degree, knots, [knots[-1]] * degree])


def least_squares(points: Points, knots: Array, degree: int) -> BSpline:
    method = "norm-eq" if degree == 1 else "qr"  # the quicker method is safe for knots that `at_ranks` has anchored
    vector, weights = padded(knots, degree), np.sqrt(points.counts)
    return make_lsq_spline(points.x, points.y, vector, degree, weights, check_finite=False, method=method)


def placed(points: Points, segments: int, degree: int, shifts: Array | None = None) -> Array:
    """Knots where the curve bends. `shifts` move each inner one by a share of the way to the next."""
    from swarmfit_curves.placing import at_ranks, spaced  # only a spline or table of a given size needs numba

    ranks = points.once(_ranks, segments, degree)
    if shifts is not None:
        gaps, ranks = np.diff(ranks), ranks.copy()
        ranks[1:-1] += shifts * np.where(shifts < 0, gaps[:-1], gaps[1:])
        ranks = spaced(ranks, degree)
    return at_ranks(points.x, ranks, degree)


def _ranks(points: Points, segments: int, degree: int) -> Array:
    from swarmfit_curves.placing import place

    return place(points.x, points.y, points.counts, segments, degree)
