"""What the rows of a calibration can vouch for between them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from swarmfit.contracts.levels import find_levels
from swarmfit.contracts.model import Rows
from swarmfit.data.neighbours import expect, windows
from swarmfit.data.setpoints import answer_levels, has_few, means, measured_inputs
from swarmfit.graph.coverage import Gap
from swarmfit.machine.arrays import Array

WIDE = 3
"""A stretch is wide if it is this many times as long as the stretches next to it."""
LARGE = 0.15
"""A wide stretch is a gap if it is also this share of the input's range."""
UNTESTED = 1.5
"""Under a limit, holding out its ends does not test a stretch this many times as long as one next to it."""
SURE = 0.4
"""The points around such a stretch must settle the curve there to within this share of the limit."""
MOST_GAPS = 8
ANSWER_SLACK = 0.02
"""Of the answer's range: an output this little beyond it is still vouched for."""


class Waypoints(NamedTuple):
    """Places between the rows that a curve must pass, as the points around them suggest."""

    rows: Rows
    doubt: Array
    """Rows x outputs."""


@dataclass(frozen=True, eq=False)
class Support:
    gaps: tuple[Gap, ...] = ()
    answers: Array | None = None
    """As in `Coverage`."""
    waypoints: Waypoints | None = None
    coarse: tuple[tuple[int, Array], ...] = ()
    """Each input with only two or three levels, and those. They can show a line or a parabola along it, no more."""


def find_support(rows: Rows, points: Array, limit: float | None, levels_tested: bool) -> Support:
    """`points` are the rows' set points. `limit` is on the largest error, if there is one."""
    features = measured_inputs(rows.x)
    if not features:
        return Support()
    if rows.x.shape[1] == 1:
        return _of_curve(Rows(means(rows.x, points), means(rows.y, points)), limit)
    gaps, coarse = [], []
    by_answer = answer_levels(rows.x, rows.y)
    for feature in features:
        levels = find_levels(values := rows.x[:, feature])
        places = means(values[:, None], levels)[:, 0]
        if has_few(levels) and len(places) <= 3:
            coarse.append((feature, places))
        if has_few(levels) and (len(places) == 2 or (limit and not levels_tested)):
            stretches = np.arange(len(places) - 1)
        elif by_answer and by_answer[1] == feature:  # its readings cluster around the answer's levels, so look at those
            stretches = np.flatnonzero(_is_gap(places) & _holds_no_level(places, values, *by_answer[:1], rows.y))
        else:
            stretches = np.flatnonzero(_is_gap(places))
        gaps += [Gap(feature, values[levels == at].max(), values[levels == at + 1].min()) for at in stretches]
    ends = np.array([rows.y.min(0), rows.y.max(0)])
    # Set answers span the range that was meant, while the corners of the inputs' box lie beyond it.
    answers = ends + ANSWER_SLACK * (ends - ends[::-1]) if by_answer else None
    return Support(_fewest(gaps), answers, None, tuple(coarse))


def _of_curve(points: Rows, limit: float | None) -> Support:
    points = points.take(np.unique(points.x[:, 0], return_index=True)[1])
    x = points.x[:, 0]
    if len(x) < 3:
        return Support()
    is_gap = _is_gap(x)
    if (np.diff(points.y[:, 0]) * (points.y[-1, 0] - points.y[0, 0]) > 0).mean() > 0.9:
        is_gap &= _is_gap(points.y[:, 0], large=0)  # even steps of the answer are as good as even steps of the input
    waypoints = None
    steps = np.diff(x)
    beside = np.minimum(np.append(np.inf, steps[:-1]), np.append(steps[1:], np.inf))
    untested = np.flatnonzero((steps > UNTESTED * beside) & ~is_gap)
    untested = np.sort(untested[np.argsort(-steps[untested])[:100]])
    if limit and len(untested) and len(x) >= 6:
        at = (x[untested, None] + steps[untested, None] * [0.25, 0.5, 0.75]).reshape(-1, 1)
        found = [expect(points.x, y, at, windows(points.x, at)) for y in points.y.T]
        value, doubt = np.array([each.value for each in found]).T, 2 * np.array([each.doubt for each in found]).T
        unsure = doubt.reshape(len(untested), -1).max(1) > SURE * limit
        wide = steps[untested] > UNTESTED * _longer_neighbour(steps)[untested]
        is_gap[untested[unsure & wide]] = True
        if (sure := np.repeat(~unsure, 3)).any():
            waypoints = Waypoints(Rows(at[sure], value[sure]), doubt[sure])
    return Support(_fewest([Gap(0, x[at], x[at + 1]) for at in np.flatnonzero(is_gap)]), waypoints=waypoints)


def _is_gap(places: Array, large: float = LARGE) -> Array:
    """For each stretch between places. One that is ordinary on a logarithmic scale is no gap."""

    def on_scale(values: Array, large: float) -> Array:
        steps = np.abs(np.diff(values))
        return (steps > WIDE * _longer_neighbour(steps)) & (steps > large * np.ptp(values))

    if len(places) < 3:
        return np.zeros(len(places) - 1, bool)
    return on_scale(places, large) & (on_scale(np.log(places), 0) if places.min() > 0 else True)


def _longer_neighbour(steps: Array) -> Array:
    """Beside two gaps around a lone point, the usual step counts instead."""
    longer = np.maximum(np.append(0, steps[:-1]), np.append(steps[1:], 0))
    return np.minimum(longer, WIDE * np.median(steps)) if len(steps) > 8 else longer


def _holds_no_level(places: Array, readings: Array, levels: Array, y: Array) -> Array:
    """For each stretch between an input's places, whether it lies within a gap between the answer's levels."""
    middles = means(readings[:, None], levels)[:, 0]
    found = np.zeros(len(places) - 1, bool)
    for at in np.flatnonzero(_is_gap(means(y, levels)[:, 0]) | (len(middles) == 2)):
        found |= (places[:-1] < max(middles[at : at + 2])) & (places[1:] > min(middles[at : at + 2]))
    return found


def _fewest(gaps: list[Gap]) -> tuple[Gap, ...]:
    """Firmware checks only a few gaps, so the closest are joined."""
    gaps = [Gap(feature, float(low), float(high)) for feature, low, high in sorted(gaps)]
    while len(gaps) > MOST_GAPS:
        apart = [b.low - a.high if a.feature == b.feature else np.inf for a, b in pairwise(gaps)]
        at = int(np.argmin(apart))
        gaps[at : at + 2] = [gaps[at]._replace(high=gaps[at + 1].high)]
    return tuple(gaps)
