"""A table of several inputs: multilinear between entries on a grid, whose values are fitted by least squares."""

from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from swarmfit import Array
from swarmfit_curves.series import CHUNK_ROWS, fit_series
from swarmfit_curves.surface import Cloud

MAX_ENTRIES = 2048
LEAST_SUPPORT = 0.01
"""The rows determine the entries if every combination of those has at least this many rows' worth of weight."""
BENDING = 1e-3
"""Otherwise each bend of the table costs this much, where the miss of a row costs 1. That fills the empty cells."""
SAME_PLACE = 1e-9


class Grid(NamedTuple):
    knots: list[Array]
    """For each input. One that had a single level has a single knot."""
    values: Array
    """Outputs x the knots of each input."""

    def patches(self) -> tuple[list[Array], Array]:
        """The knots and the coefficients of a `Surface`."""
        coefficients = self.values
        for axis, places in enumerate(self.knots, 1):
            if len(places) == 1:
                coefficients = coefficients[..., None]
                continue
            left = coefficients.take(np.arange(len(places) - 1), axis)
            right = coefficients.take(np.arange(1, len(places)), axis)
            coefficients = np.stack([right + left, right - left], -1) / 2
        return [places if len(places) > 1 else np.array([-1.0, 1.0]) for places in self.knots], coefficients


def fit_grid(cloud: Cloud, counts: tuple[int, ...]) -> Grid | None:
    """No input gets more knots than it has levels. None if the rows do not determine even a table of one cell."""
    shown = tuple(map(min, counts, cloud.level_counts))
    if prod(shown) > MAX_ENTRIES or fit_series(cloud, (1,) * len(counts)) is None:
        return None
    return cloud.once(_solve, shown)


def _solve(cloud: Cloud, counts: tuple[int, ...]) -> Grid:
    knots = [cloud.once(_place, index, count) for index, count in enumerate(counts)]
    sizes = [len(places) for places in knots]
    gram, moments = np.zeros((prod(sizes), prod(sizes))), np.zeros((prod(sizes), cloud.y.shape[1]))
    for start in range(0, len(cloud.x), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        basis = _basis(knots, cloud.x[chunk])
        gram += basis.T @ basis
        moments += basis.T @ cloud.y[chunk]
    if np.linalg.eigvalsh(gram)[0] < LEAST_SUPPORT:
        gram += BENDING * _bending(knots)
    return Grid(knots, np.linalg.solve(gram, moments).T.reshape(-1, *sizes))


def _place(cloud: Cloud, index: int, count: int) -> Array:
    """Knots at levels of one input, with about as many levels between each two."""
    level = cloud.levels[index]
    centres = np.sort(np.bincount(level, cloud.x[:, index]) / np.bincount(level))
    knots = centres[np.linspace(0, len(centres) - 1, count).round().astype(int)]
    return knots[np.diff(knots, prepend=-np.inf) > SAME_PLACE]


def _basis(knots: list[Array], x: Array) -> Array:
    """Rows x entries: the share of each entry in each row's value."""
    basis, rows = np.ones((len(x), 1)), np.arange(len(x))
    for places, column in zip(knots, x.T, strict=True):
        if len(places) == 1:
            continue
        cell = np.searchsorted(places[1:-1], column, side="right")
        share = (column - places[cell]) / (places[cell + 1] - places[cell])
        hats = np.zeros((len(x), len(places)))
        hats[rows, cell] = 1 - share
        hats[rows, cell + 1] = share
        basis = (basis[:, :, None] * hats[:, None, :]).reshape(len(x), -1)
    return basis


def _bending(knots: list[Array]) -> Array:
    """Entries x entries: the quadratic form that sums the squared changes of slope along every line of the grid."""
    identities = [np.eye(len(places)) for places in knots]
    entries = prod(map(len, knots))
    form = np.zeros((entries, entries))
    for index, places in enumerate(knots):
        if len(places) < 3:
            continue
        gaps = np.diff(places)[:, None]
        slopes = np.diff(identities[index], axis=0) / gaps
        bends = np.diff(slopes, axis=0) * np.sqrt(gaps[1:] * gaps[:-1])  # 1, -2, 1 where the knots are even
        form += reduce(np.kron, [*identities[:index], bends.T @ bends, *identities[index + 1 :]])
    return form
