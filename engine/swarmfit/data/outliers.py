"""Finds the rows of a calibration that lie plainly off its curve. A noisy table is left as it is, tails and all."""

from typing import NamedTuple

import numpy as np

from swarmfit.data.neighbours import WINDOWS, Expectation, expect, windows
from swarmfit.data.setpoints import MOST_INPUTS, set_points
from swarmfit.machine.arrays import Array

PLAINLY = 8
"""A point is off its curve from this many standard errors on. More are needed where few points stand behind them."""
CHANCE = 2e-4
"""At most this share of good points may be taken for bad ones."""
PRECISE = 0.01
"""In a calibration, points scatter about their curve by less than this share of its range."""
MATTERS = 1e-3
"""A deviation below this share of the range is never called a mistake, unless a limit on the error is finer."""
OPTIMISM = 1.5
"""The surest of many fits understates its standard error by about this factor."""
AS_SURE = 3
"""Two expectations are about as sure if their doubts are within this factor."""
FEWEST_POINTS = 6
EXAMINED = 200
"""Of more points than this, only those that stand out most from their neighbours are examined."""
MOST_POINTS = 20_000


class Outlier(NamedTuple):
    row: int
    expected: float | None
    """The answer that the other rows suggest there, if they reach that far."""
    rival: int | None = None
    """Another row, where leaving out either one makes the rest agree."""


class Verdicts(NamedTuple):
    """One entry for each point examined."""

    blame: Array
    """How far it lies from what the others expect, as a multiple of what is plainly too far."""
    noise: Array
    """The scatter of the others, as a share of their range."""


def is_precise(x: Array, y: Array, share: float = PRECISE) -> bool:
    """Whether the inputs settle the answer to within this share of its range."""
    points = np.unique(np.column_stack([x, y])[:: -(-len(x) // MOST_POINTS)], axis=0)
    if len(points) < FEWEST_POINTS or x.shape[1] > MOST_INPUTS:
        return False
    if len(points) <= 1.5 * WINDOWS[x.shape[1]][0]:  # then one mistake can spoil every fit but the one without it
        return bool(_judge(points, np.arange(len(points)), np.inf).noise.min() <= share)
    sample = np.arange(0, len(points), -(-len(points) // 24))
    return bool(np.quantile(_judge(points, sample, np.inf).noise, 0.3) <= share)


def find_outliers(x: Array, y: Array, limit: float | None = None) -> list[Outlier]:
    """For rows x inputs and one answer for each row."""
    rows = np.column_stack([x, y])
    points = set_points(x, y[:, None])
    if len(rows) >= 3 * (points.max() + 1):
        members = np.split(np.argsort(points, kind="stable"), np.cumsum(np.bincount(points))[:-1])
        middles = np.array([np.median(rows[each], axis=0) for each in members])
        found = [Outlier(row, float(middles[points[row], -1])) for row in _stray_readings(rows, middles[points])]
    else:
        members, middles, found = list(np.arange(len(rows))[:, None]), rows, []
    if len(middles) <= MOST_POINTS and is_precise(middles[:, :-1], middles[:, -1]):
        for point, expected, rival in _off_the_curve(middles, np.inf if limit is None else limit / 2):
            rival_row = None if rival is None else int(members[rival][0])
            found += [Outlier(int(row), expected, rival_row) for row in members[point]]
    return sorted({each.row: each for each in found}.values(), key=lambda each: each.row)


def _stray_readings(rows: Array, middles: Array) -> list[int]:
    """Repeated readings that are far from the others of their set point, if those agree closely."""
    strays, span = np.abs(rows - middles), np.ptp(middles, 0)
    usual = np.maximum(np.quantile(strays, 0.9, axis=0), [_last_digit(column) / 4 for column in rows.T])
    if (usual > 2 * PRECISE * span).any():
        return []
    excess = (strays / np.maximum(2 * PLAINLY * usual, MATTERS * span)).max(1)
    # In a heavy tail, the worst readings have others close behind them.
    return np.flatnonzero(excess > max(1, 2 * excess[excess <= 1].max(initial=0))).tolist()


def _off_the_curve(points: Array, matters: float) -> list[Outlier]:
    kept = np.arange(len(points))
    found: list[tuple[int, int | None, float]] = []
    while True:
        examined = _standing_out(points[kept])
        blame = _judge(points[kept], examined, matters).blame
        if blame.max() <= 1:
            blame = _unmasked(points[kept], examined, blame, matters)
        worst, second = np.argsort(-blame, kind="stable")[:2]
        if blame[worst] <= 1:
            break
        if len(found) >= max(2, len(points) // 10) or len(kept) < FEWEST_POINTS:
            return []  # so many are not mistakes but the shape or the noise of this data
        point, rival = int(kept[examined[worst]]), int(kept[examined[second]])
        unclear = blame[second] > max(1, blame[worst] / 2) and all(
            _fits(points, kept[kept != other], one, matters) for one, other in ((rival, point), (point, rival))
        )
        found.append((point, rival if unclear else None, blame[worst]))
        kept = kept[kept != point]
    # In a heavy tail, the worst points have others close behind them.
    plain = [(row, rival) for row, rival, size in found if size > 1.5 * blame.max()]
    return [Outlier(row, _expected(points[kept], points[row]), rival) for row, rival in plain]


def _fits(points: Array, kept: Array, point: int, matters: float) -> bool:
    return bool(_judge(points[kept], np.searchsorted(kept, [point]), matters).blame[0] <= 1)


def _unmasked(points: Array, examined: Array, blame: Array, matters: float) -> Array:
    """Two mistakes close together hide each other, so the likeliest is judged again without the next likeliest."""
    first, second = np.argsort(-blame, kind="stable")[:2]
    pair = examined[[first, second]]
    order = np.argsort(points[:, 0], kind="stable")
    at_an_end = set(pair) in (set(order[:2]), set(order[-2:]))  # where they may be a real bend
    if len(points) < 2 * FEWEST_POINTS or at_an_end:
        return blame
    blame = blame.copy()
    blame[first] = min(
        _judge(np.delete(points, other, 0), np.array([one - (one > other)]), matters).blame[0] / 2
        for one, other in (pair, pair[::-1])
    )
    return blame


def _standing_out(points: Array) -> Array:
    if len(points) <= EXAMINED:
        return np.arange(len(points))
    x, y = points[:, :-1], points[:, -1]
    if x.shape[1] == 1:
        order = np.argsort(x[:, 0], kind="stable")
        inner = np.argsort(-np.abs(np.diff(y[order], 2)))[: EXAMINED // 2] + 1
        return np.unique(order[[0, -1, *inner]])
    u = (x - x.mean(0)) / x.std(0)
    terms = np.column_stack([np.ones(len(u)), u, u**3, (u[:, :, None] * u[:, None]).reshape(len(u), -1)])
    misfit = np.abs(y - terms @ np.linalg.lstsq(terms, y)[0])
    return np.unique([*np.argsort(-misfit)[: EXAMINED // 4], *x.argmin(0), *x.argmax(0)])


def _judge(points: Array, examined: Array, matters: float) -> Verdicts:
    """Each point against the others, both ways round, since a curve may be simpler as its inverse.

    The surer way decides. Where both are about as sure, the kinder one does.
    """
    ranks = points.argsort(0).argsort(0)
    strongest = int(np.abs(np.array(np.corrcoef(ranks.T))[-1, :-1]).argmax())
    answer_span, ways = _span(points[:, -1]), []
    for answer in (points.shape[1] - 1, strongest):
        x, y = np.delete(points, answer, 1), points[:, answer]
        found, span = expect(x, y, x[examined], windows(x, x[examined], examined)), _span(y)
        distance = np.abs(y[examined] - found.value)
        least = max(1.5 * _last_digit(y), min(MATTERS, matters / answer_span) * span)
        too_far = np.maximum(_too_far(found, distance), least)
        ways.append((found.caution / span, distance / too_far, found.scatter / span))
    caution, blame, noise = np.array(ways).transpose(1, 0, 2)
    heard = np.isfinite(caution) & (caution <= AS_SURE * np.fmin.reduce(caution))
    blame, noise = (np.where(heard, each, np.inf).min(0) for each in (blame, noise))
    return Verdicts(np.where(heard.any(0), blame, 0), noise)


def _too_far(found: Expectation, distance: Array) -> Array:
    spread = OPTIMISM * found.spread
    if not (distance > PLAINLY * spread / 2).any():
        return PLAINLY * spread
    from scipy.special import stdtrit

    return np.maximum(PLAINLY, -stdtrit(found.spare, CHANCE / 2)) * spread


def _expected(points: Array, point: Array) -> float | None:
    x, at = points[:, :-1], point[None, :-1]
    found = expect(x, points[:, -1], at, windows(x, at))
    return float(found.value[0]) if found.spread[0] < abs(found.value[0] - point[-1]) / 3 else None


def _span(values: Array) -> float:
    """The range without its two extremes, either of which may be the mistake."""
    ordered = np.sort(values)
    return float(ordered[-2] - ordered[1]) or float(np.ptp(ordered)) or 1


def _last_digit(values: Array) -> float:
    """The step that the values were rounded to, where the smallest between two of them is a small power of ten."""
    step = float(np.diff(np.unique(values)).min(initial=np.inf))
    small = step < min(1.5, np.ptp(values) / 40)
    return step if small and abs(np.log10(step) - np.rint(np.log10(step))) < 1e-6 else 0
