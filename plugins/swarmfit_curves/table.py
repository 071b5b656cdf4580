"""A piecewise linear table: knots placed from the data, values by least squares. A search may move a curve's knots."""

from math import prod
from typing import Annotated, Any, Literal

from pydantic import Field

import swarmfit
from swarmfit import Candidate, Fold, Goal, Graph, InputError, Problem, Vector
from swarmfit.ops import Piecewise
from swarmfit_curves.curve import Points, straight
from swarmfit_curves.grid import MAX_ENTRIES, fit_grid
from swarmfit_curves.knots import least_squares, placed
from swarmfit_curves.levels import count_levels
from swarmfit_curves.monotone import monotone_values
from swarmfit_curves.suggestions import suggest_tables
from swarmfit_curves.surface import CurveOrSurface

MAX_KNOTS = 4097

Knots = Annotated[int, Field(ge=2, le=MAX_KNOTS)] | Literal["all"]


class TableOptions(swarmfit.Options):
    knots: Knots | tuple[Knots, ...] = 9
    """The number of entries along every input, both ends included, or a list with one for each input. "all" has one
    for each distinct input: linear interpolation. With several inputs, none gets more than it has levels."""
    reach: float = Field(0.5, ge=0, le=1)
    """How far the search may move each inner knot from where the data puts it, as a share of the way to the next.
    With 0, or with several inputs, the knots are not searched."""
    monotone: bool = False
    """Make each output only rise or only fall. For one input."""


class Lookup(CurveOrSurface):
    Options = TableOptions

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        return suggest_tables(problem, goal)

    def vector(self, options: TableOptions) -> Vector | None:
        if self.input_count > 1:
            self._check_grid(options)
            return None
        (knots,) = self._knots(options)
        if knots == "all" or knots == 2 or options.reach == 0:
            return None
        return Vector(-1, 1, (knots - 2,))

    def fit(self, candidate: Candidate, fold: Fold) -> Graph | None:
        if self.input_count == 1:
            pieces = self._pieces(self.points(fold), candidate)
            return None if pieces is None else self.curve(pieces)
        grid = fit_grid(self.cloud(fold), self._grid_counts(candidate.options))
        return None if grid is None else Graph(self.problem.input_shape, (self.surface(*grid.patches()),))

    def _knots(self, options: TableOptions) -> tuple[Knots, ...]:
        return self.for_each_input("knots", options.knots)

    def _grid_counts(self, options: TableOptions) -> tuple[int, ...]:
        """The knots of each input, before they are limited by its levels."""
        return tuple(len(self.problem.rows) if knots == "all" else knots for knots in self._knots(options))

    def _check_grid(self, options: TableOptions) -> None:
        if options.monotone:
            raise InputError("[model] monotone is for a table of one input. Remove it, or name one in data.inputs.")
        counts = self._grid_counts(options)
        if prod(counts) <= MAX_ENTRIES:
            return
        if (entries := prod(map(min, counts, count_levels(self.problem.rows)))) > MAX_ENTRIES:
            raise InputError(
                f"[model] The table would have {entries:,} entries, and the limit for several inputs is "
                f"{MAX_ENTRIES:,}. Use fewer knots."
            )

    def _pieces(self, points: Points, candidate: Candidate) -> Piecewise | None:
        options: TableOptions = candidate.options
        (wanted,) = self._knots(options)
        count = len(points) if wanted == "all" else wanted
        if not 2 <= count <= len(points):
            return None
        knots, values = points.x, points.y
        if count < len(points):
            # Cubing keeps most of a random candidate's knots near their good places.
            shifts = None if candidate.vector is None else options.reach * candidate.vector[: count - 2] ** 3
            knots = placed(points, count - 1, 1, shifts)
            values = least_squares(points, knots, 1).c
        return straight(knots, monotone_values(values) if options.monotone else values, self.ends)
