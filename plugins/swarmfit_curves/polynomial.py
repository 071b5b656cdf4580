"""Least squares in the Chebyshev basis. For one input, one QR factorisation of a fold serves every degree."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.polynomial import chebyshev
from pydantic import Field

import swarmfit
from swarmfit import Array, Candidate, Fold, Goal, Graph, InputError, Problem, Trained
from swarmfit.ops import Piecewise
from swarmfit_curves.curve import Points
from swarmfit_curves.levels import count_levels
from swarmfit_curves.series import CHUNK_ROWS, MAX_DEGREE, Series, basis_of, factors_of, fit_series, terms_of
from swarmfit_curves.suggestions import suggest_polynomials
from swarmfit_curves.surface import CurveOrSurface

MAX_TERMS = 2048

Degree = Annotated[int, Field(ge=1, le=MAX_DEGREE)]


class PolynomialOptions(swarmfit.Options):
    degree: Degree | tuple[Degree, ...] = 3
    """The highest power of every input, or a list with one for each. With several inputs, each is lowered to one less
    than the levels of its input."""
    total_degree: int | None = Field(None, ge=1)
    """Drop the terms whose powers add up to more than this. By default every product of powers is kept."""


class Polynomial(CurveOrSurface):
    Options = PolynomialOptions

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        return suggest_polynomials(problem, goal)

    def vector(self, options: PolynomialOptions) -> None:
        degrees = self.for_each_input("degree", options.degree)
        if terms_of(degrees, options.total_degree).shape[1] <= MAX_TERMS:
            return
        levels = count_levels(self.problem.rows)
        shown = tuple(min(degree, count - 1) for degree, count in zip(degrees, levels, strict=True))
        if (terms := terms_of(shown, options.total_degree).shape[1]) > MAX_TERMS:
            raise InputError(
                f"[model] The polynomial would have {terms:,} terms, and the limit is {MAX_TERMS:,}. "
                "Lower degree, or set total_degree."
            )

    def fit(self, candidate: Candidate, fold: Fold) -> Graph | None:
        series = self._series(candidate.options, fold)
        return None if series is None else self.lower(series)

    def train(self, candidates: Sequence[Candidate], fold: Fold) -> Trained:
        return _Polynomials(self, [self._series(candidate.options, fold) for candidate in candidates])

    def lower(self, series: Series) -> Graph:
        powers = series.powers()
        if self.input_count == 1:
            stretch = np.ptp(self.ends) / 2  # extrapolation widens both ends alike
            powers *= stretch ** np.arange(powers.shape[1])
            return self.curve(Piecewise(np.array([-stretch, stretch]), powers[:, None]))
        one_patch = np.expand_dims(powers, tuple(range(1, 1 + self.input_count)))
        return Graph(self.problem.input_shape, (self.surface([np.array([-1.0, 1.0])] * self.input_count, one_patch),))

    def _series(self, options: PolynomialOptions, fold: Fold) -> Series | None:
        degrees = self.for_each_input("degree", options.degree)
        if self.input_count > 1:
            return fit_series(self.cloud(fold), degrees, options.total_degree)
        return _fit_curve(self.points(fold), terms_of(degrees, options.total_degree))


class _Polynomials(Trained):
    """A batch that shares the Chebyshev polynomials of the rows to predict, and builds a graph only when asked."""

    def __init__(self, model: Polynomial, fits: list[Series | None]) -> None:
        self.model = model
        self.fits = fits

    def predict(self, x: Array) -> Array:
        model = self.model
        scaled = model.inputs.shrink(np.reshape(x, (len(x), model.input_count)))
        if model.input_count == 1:
            scaled = scaled.clip(*model.ends)  # as `Piecewise` does
        fitted = {index: series for index, series in enumerate(self.fits) if series is not None}
        degree = max((series.terms.max() for series in fitted.values()), default=0)
        y = np.full((len(self.fits), len(x), model.problem.outputs), np.nan)
        for start in range(0, len(x), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            factors = factors_of(scaled[chunk], degree)
            for index, series in fitted.items():
                y[index, chunk] = basis_of(factors, series.terms) @ series.weights
        return model.outputs.restore(y)

    def graph(self, index: int) -> Graph:
        series = self.fits[index]
        assert series is not None
        return self.model.lower(series)


def _fit_curve(points: Points, terms: Array) -> Series | None:
    count = terms.shape[1]
    if count > len(points):
        return None
    triangle = points.once(_factorise)[:count]
    if not triangle.diagonal().all():
        return None
    return Series(terms, np.linalg.solve(triangle[:, :count], triangle[:, MAX_DEGREE + 1 :]))


def _factorise(points: Points) -> Array:
    """R of the weighted [basis | y], built a chunk of rows at a time so that memory does not grow with the rows."""
    triangle = np.empty((0, MAX_DEGREE + 1 + points.y.shape[1]))
    for start in range(0, len(points), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        rows = np.hstack([chebyshev.chebvander(points.x[chunk], MAX_DEGREE), points.y[chunk]])
        rows *= np.sqrt(points.counts[chunk, None])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, rows]), mode="r"))
    return triangle
