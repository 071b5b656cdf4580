"""Polynomials of several inputs, as sums of products of Chebyshev polynomials, fitted by least squares."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from swarmfit import Array
from swarmfit_curves.surface import Cloud

MAX_DEGREE = 20
CHUNK_ROWS = 2048
LEAST_SINGULAR = 1e-9
"""Terms are undetermined if the least singular value of their basis is below this share of the greatest."""


class Series(NamedTuple):
    terms: Array
    """Inputs x terms: the degree of each term in each input."""
    weights: Array
    """Terms x outputs."""

    def powers(self) -> Array:
        """Outputs x the rising powers of each input."""
        sizes = self.terms.max(1) + 1
        tensor = np.zeros((*sizes, self.weights.shape[1]))
        tensor[tuple(self.terms)] = self.weights
        for size in sizes:  # each turn converts the first axis and puts it last
            tensor = np.tensordot(tensor, chebyshev_powers()[:size, :size], (0, 0))
        return tensor


@lru_cache(1024)
def terms_of(degrees: tuple[int, ...], total_degree: int | None) -> Array:
    """Inputs x terms: the degree of each term in each input."""
    terms = np.indices([degree + 1 for degree in degrees]).reshape(len(degrees), -1)
    return terms if total_degree is None else terms[:, terms.sum(0) <= total_degree]


def factors_of(x: Array, degree: int) -> Array:
    """Inputs x degrees x rows: the Chebyshev polynomials of each input."""
    return np.ascontiguousarray(chebyshev.chebvander(x.T, degree).transpose(0, 2, 1))


def basis_of(factors: Array, terms: Array) -> Array:
    """Rows x terms."""
    basis = factors[0][terms[0]]
    for index in range(1, len(terms)):
        basis *= factors[index][terms[index]]
    return basis.T


def fit_series(cloud: Cloud, degrees: tuple[int, ...], total_degree: int | None = None) -> Series | None:
    """No degree goes beyond what the levels of its input can show. None if the rows do not determine the terms."""
    shown = tuple(min(degree, count - 1) for degree, count in zip(degrees, cloud.level_counts, strict=True))
    return cloud.once(_solve, shown, total_degree)


def _solve(cloud: Cloud, degrees: tuple[int, ...], total_degree: int | None) -> Series | None:
    terms = terms_of(degrees, total_degree)
    count = terms.shape[1]
    if count > cloud.set_points:
        return None
    if len(cloud.x) <= CHUNK_ROWS:
        basis, y = basis_of(cloud.once(_factors), terms), cloud.y
    else:
        triangle = _factorise(cloud, terms)
        basis, y = triangle[:, :count], triangle[:, count:]
    weights, _, rank, _ = np.linalg.lstsq(basis, y, LEAST_SINGULAR)
    return Series(terms, weights) if rank == count else None


def _factors(cloud: Cloud) -> Array:
    return factors_of(cloud.x, min(max(cloud.level_counts) - 1, MAX_DEGREE))


def _factorise(cloud: Cloud, terms: Array) -> Array:
    """R of [basis | y], built a chunk of rows at a time so that memory does not grow with the rows."""
    triangle = np.empty((0, terms.shape[1] + cloud.y.shape[1]))
    for start in range(0, len(cloud.x), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        rows = np.hstack([basis_of(factors_of(cloud.x[chunk], terms.max()), terms), cloud.y[chunk]])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, rows]), mode="r"))
    return triangle


@cache
def chebyshev_powers() -> Array:
    """Row k is the Chebyshev polynomial of degree k in rising powers."""
    return np.array([np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, MAX_DEGREE - k)) for k in range(MAX_DEGREE + 1)])
