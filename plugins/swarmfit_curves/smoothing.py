"""The smoothing spline as ridge regression: one decomposition of a fold serves every amount of smoothing."""

import numpy as np
from scipy.interpolate import BSpline

from swarmfit import Array
from swarmfit_curves.curve import Points
from swarmfit_curves.knots import padded
from swarmfit_curves.ridge import Ridge, eigen

DENSE_POINTS = 200
"""Up to here, a sparse matrix takes longer to set up than it saves."""


class Smoother:
    """Minimises the mean squared error + width^(2 order) x the mean square of the derivative of that order.

    That square counts for less where knots are close: people measure densely, and `place` puts knots, where a curve
    bends. With even knots and order 2, this is the classic smoothing spline.

    The unknowns are that derivative's coefficients. With the spline's own, the penalty of a few close knots would
    swamp the smooth shapes in rounding error.
    """

    def __init__(self, points: Points, knots: Array, order: int) -> None:
        self.knots, self.order, self.vector = knots, order, padded(knots, 3)
        weights = points.counts / points.counts.sum()
        rows, target = points.once(_reduce, tuple(knots.tolist()))

        integrals = _integrals(knots, order)
        free, penalised = integrals[:, :order], integrals[:, order:]
        rotation, triangle = np.linalg.qr(rows @ free, mode="complete")
        along, across = rotation[:, :order].T, rotation[:, order:].T
        trend = free @ np.linalg.pinv(triangle[:order]) @ along
        left, singular, right = np.linalg.svd(across @ rows @ penalised, full_matrices=False)
        kept = singular > 1e-15 * singular.max(initial=0)
        total = weights @ points.y**2 - np.square(along @ target).sum(0)
        self.ridge = Ridge(singular[kept], left.T[kept] @ across @ target, total, len(points) - order)
        self.trend = trend @ target
        shapes = penalised @ right[kept].T
        self.shapes = shapes - trend @ (rows @ shapes)

    def spline(self, width: float | None) -> BSpline:
        """`width` is a share of the input range. None estimates it from the points."""
        penalty = None if width is None else (2 * width) ** (2 * self.order) / 2  # the range is 2 long
        return BSpline.construct_fast(self.vector, self.trend + self.shapes @ self.ridge.weights(penalty), 3)


def _reduce(points: Points, knots: tuple[float, ...]) -> tuple[Array, Array]:
    """However many the points, at most one row and one target for each coefficient have the same least squares."""
    vector, weights = padded(np.array(knots), 3), points.counts / points.counts.sum()
    if len(points) <= DENSE_POINTS:
        basis = BSpline.construct_fast(vector, np.eye(len(vector) - 4), 3)(points.x)
        weighted = basis.T * weights
        gram = weighted @ basis
    else:
        basis = BSpline.design_matrix(points.x, vector, 3)
        weighted = basis.T.multiply(weights)
        gram = (weighted @ basis).toarray()
    power, axes = eigen(gram)
    return (axes * np.sqrt(power)).T, axes.T @ (weighted @ points.y) / np.sqrt(power)[:, None]


def _integrals(knots: Array, order: int) -> Array:
    """Columns of cubic B-spline coefficients: `order` polynomials, then splines with orthonormal such derivatives."""
    gaps = np.diff(knots)
    spacing = np.log(np.convolve(padded(gaps, 2), [1, 2, 3, 2, 1], "valid"))
    masses = gaps * np.exp((2 * order - 3) * (spacing - spacing.mean()))
    # The integrals of products of the derivative's basis: steps for the third derivative, hats for the second.
    if order == 3:
        products = np.diag(masses)
    else:
        products = np.diag(np.convolve(masses, [1, 1]) / 3) + np.diag(masses / 6, 1) + np.diag(masses / 6, -1)
    columns = np.linalg.inv(np.linalg.cholesky(products)).T
    for degree in range(4 - order, 4):
        vector = padded(knots, degree)
        areas = (vector[degree + 1 : -1] - vector[1 : -degree - 1]) / degree
        integrated = np.zeros((len(columns) + 1, columns.shape[1] + 1))
        integrated[:, 0] = 1  # the constant of integration
        integrated[1:, 1:] = np.cumsum(areas[:, None] * columns, axis=0)
        columns = integrated
    return columns
