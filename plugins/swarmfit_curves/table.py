"""A piecewise linear table: knots placed from the data and moved by the search, values by least squares."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import swarmfit
from swarmfit import Candidate, Vector
from swarmfit.ops import Piecewise
from swarmfit_curves.curve import Curve, Points, straight
from swarmfit_curves.knots import at_ranks, least_squares, place, spaced
from swarmfit_curves.monotone import monotone_values

MAX_KNOTS = 4097


class TableOptions(swarmfit.Options):
    knots: Annotated[int, Field(ge=2, le=MAX_KNOTS)] | Literal["all"] = 9
    """The number of entries, both ends included. "all" has one for each distinct input: linear interpolation."""
    reach: float = Field(0.5, ge=0, le=1)
    """How far the search may move each inner knot from where the data puts it, as a share of the way to the next.
    With 0, the knots are not searched."""
    monotone: bool = False
    """Make each output only rise or only fall."""


class Lookup(Curve):
    Options = TableOptions

    def vector(self, options: TableOptions) -> Vector | None:
        if options.knots == "all" or options.knots == 2 or options.reach == 0:
            return None
        return Vector(-1, 1, (options.knots - 2,))

    def pieces(self, points: Points, candidate: Candidate) -> Piecewise | None:
        options: TableOptions = candidate.options
        count = len(points) if options.knots == "all" else options.knots
        if not 2 <= count <= len(points):
            return None
        knots, values = points.x, points.y
        if count < len(points):
            ranks = points.once(place, count - 1, 1)
            if candidate.vector is not None:
                # Cubing keeps most of a random candidate's knots near their good places.
                shifts, gaps = options.reach * candidate.vector[: count - 2] ** 3, np.diff(ranks)
                ranks = ranks.copy()
                ranks[1:-1] += shifts * np.where(shifts < 0, gaps[:-1], gaps[1:])
                ranks = spaced(ranks, 1)
            knots = at_ranks(points, ranks, 1)
            values = least_squares(points, knots, 1).c
        return straight(knots, monotone_values(values) if options.monotone else values, self.ends)
