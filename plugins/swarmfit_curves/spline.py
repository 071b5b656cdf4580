"""Cubic splines: interpolating, smoothing or least squares, and each of those made monotone."""

from typing import Annotated, Any, Literal

from pydantic import Field
from scipy.interpolate import CubicSpline

import swarmfit
from swarmfit import Array, Candidate, Fold, Goal, Graph, Problem
from swarmfit_curves.curve import Curve, Points, cubic
from swarmfit_curves.knots import least_squares, placed
from swarmfit_curves.monotone import monotone_slopes, monotone_values
from swarmfit_curves.smoothing import Smoother
from swarmfit_curves.suggestions import suggest_splines

MAX_SEGMENTS = 512
SMOOTHING_SEGMENTS = 100


class SplineOptions(swarmfit.Options):
    kind: Literal["cubic", "monotone"] = "cubic"
    """A monotone spline only rises or only falls, and never overshoots between its knots."""
    smoothing: Annotated[float, Field(ge=0, le=1000)] | Literal["auto"] | None = None
    """About the share of the input range that is averaged over; 0.001 to 0.3 is useful. 0 interpolates, and "auto"
    picks it from the training rows. By default "auto", or 0 (plain least squares) if `segments` is given."""
    segments: int | None = Field(None, ge=1, le=MAX_SEGMENTS)
    """The number of cubic pieces, placed where the curve bends. By default there is a knot at each distinct input,
    up to 100 pieces when smoothing."""
    derivative: int = Field(3, ge=2, le=3)
    """Which derivative smoothing keeps small. 2 is the classic smoothing spline, which flattens towards a line; 3
    flattens towards a parabola, and follows a curve that still bends at its ends."""


class Spline(Curve):
    Options = SplineOptions

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        return suggest_splines(goal)

    def fit(self, candidate: Candidate, fold: Fold) -> Graph | None:
        points = self.points(fold)
        options: SplineOptions = candidate.options
        segments, smoothing = options.segments, options.smoothing
        if len(points) < (2 if segments is None else segments + 3):
            return None
        if smoothing == 0 or (smoothing is None and segments) or len(points) <= options.derivative:
            knots, values, slopes = points.once(_unsmoothed, segments)
        else:
            width = None if smoothing == "auto" else smoothing
            knots, values, slopes = points.once(_smoothed, segments, options.derivative, width)
        if options.kind == "monotone":
            values = monotone_values(values)
            slopes = monotone_slopes(knots, values, slopes)
        return self.curve(cubic(knots, values, slopes, self.ends))


def _knots(points: Points, segments: int | None) -> Array:
    return points.x if segments is None else placed(points, segments, 3)


def _unsmoothed(points: Points, segments: int | None) -> tuple[Array, Array, Array]:
    knots = _knots(points, segments)
    spline = CubicSpline(knots, points.y) if segments is None else least_squares(points, knots, 3)
    return knots, spline(knots), spline(knots, 1)


def _smoothed(points: Points, segments: int | None, derivative: int, width: float | None) -> tuple[Array, Array, Array]:
    smoother = points.once(_smoother, segments, derivative)
    spline = smoother.spline(width)
    return smoother.knots, spline(smoother.knots), spline(smoother.knots, 1)


def _smoother(points: Points, segments: int | None, derivative: int) -> Smoother:
    if segments is None and len(points) >= SMOOTHING_SEGMENTS + 3:
        segments = SMOOTHING_SEGMENTS
    return Smoother(points, _knots(points, segments), derivative)
