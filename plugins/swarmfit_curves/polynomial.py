"""Least squares in the Chebyshev basis, where one QR factorisation of a fold serves every degree."""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from pydantic import Field

import swarmfit
from swarmfit import Array, Candidate
from swarmfit.ops import Piecewise
from swarmfit_curves.curve import Curve, Points

MAX_DEGREE = 20
CHUNK_ROWS = 2048


class PolynomialOptions(swarmfit.Options):
    degree: int = Field(3, ge=1, le=MAX_DEGREE)
    """The highest power of the input."""


class Polynomial(Curve):
    Options = PolynomialOptions

    def pieces(self, points: Points, candidate: Candidate) -> Piecewise | None:
        terms = candidate.options.degree + 1
        if terms > len(points):
            return None
        triangle = points.once(_factorise)[:terms]
        if not triangle.diagonal().all():
            return None
        series = np.linalg.solve(triangle[:, :terms], triangle[:, MAX_DEGREE + 1 :])
        stretch = np.ptp(self.ends) / 2  # extrapolation widens both ends alike
        powers = series.T @ _powers()[:terms, :terms] * stretch ** np.arange(terms)
        return Piecewise(np.array([-stretch, stretch]), powers[:, None])


def _factorise(points: Points) -> Array:
    """R of the weighted [basis | y], built a chunk of rows at a time so that memory does not grow with the rows."""
    triangle = np.empty((0, MAX_DEGREE + 1 + points.y.shape[1]))
    for start in range(0, len(points), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        rows = np.hstack([chebyshev.chebvander(points.x[chunk], MAX_DEGREE), points.y[chunk]])
        rows *= np.sqrt(points.counts[chunk, None])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, rows]), mode="r"))
    return triangle


@cache
def _powers() -> Array:
    """Row k is the Chebyshev polynomial of degree k in rising powers."""
    return np.array([np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, MAX_DEGREE - k)) for k in range(MAX_DEGREE + 1)])
